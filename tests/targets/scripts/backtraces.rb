# backtraces.rb spin|sleep EXTENSION: goes round the scenes, stopping in each for a moment.
# Prints "ready" and, in JSON, what caller_locations says at each stop.
require ARGV[1]

SLEEPS = ARGV[0] == "sleep"
DEADLINE = Time.now + 100

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

def stop
  $backtrace = caller_locations
  finish = now + 0.002
  (sleep 0.002 if SLEEPS) while now < finish # WAITS
  0
end

def recurse(depth)
  return stop if depth.zero?
  1 + recurse(depth - 1)
end

module Shop
  module Taxed
    def tax
      "a" =~ /a/
      stop
    end
  end

  class Số
    include Taxed

    def größe = tax

    def self.build
      [1].each do
        { a: 1 }.each_pair do
          stop
        end
      end
    end

    def sorted = [2, 1].sort { stop }

    def rescuing
      raise "no"
    rescue RuntimeError
      stop
    end

    define_method(:defined) { stop }
  end
end

def through_extension
  Burner.call_back do
    recurse(0)
  end
end

def string_eval = eval("1\n\nstop\n")

def block_in_eval = [1].each { eval("[1].each { eval 'stop' }") }

def ensuring
  [1].each do
    raise "no"
  ensure
    stop
  end
rescue RuntimeError
  nil
end

eval "def long(n)\n#{"n += n.abs\n" * 300}stop\nend", nil, __FILE__, 1000

scenes = [
  -> { recurse(30) },
  -> { Shop::Số.new.größe },
  -> { Shop::Số.build },
  -> { Shop::Số.new.sorted },
  -> { Shop::Số.new.rescuing },
  -> { Shop::Số.new.defined },
  -> { Class.new { def anonymous = stop }.new.anonymous },
  -> { (1..2).each_slice(2).map { through_extension } },
  -> { string_eval },
  -> { block_in_eval },
  -> { ensuring },
  -> { long(0) },
  -> { Fiber.new { recurse(1) }.resume },
  -> { Thread.new { through_extension }.join }
]

ready = false
while Time.now < DEADLINE
  backtraces = scenes.map do |scene|
    scene.call
    $backtrace
  end
  next if ready
  rows = backtraces.map { |all| all.map { |frame| [frame.label, frame.path, frame.lineno] } }
  quote = ->(text) { "\"#{text.dup.force_encoding("UTF-8")}\"" }
  json = rows.map { |all| "[#{all.map { |f| "[#{quote[f[0]]},#{quote[f[1]]},#{f[2]}]" } * ","}]" }
  puts "ready [#{json * ","}]"
  ready = $stdout.flush
end
