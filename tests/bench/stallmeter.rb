# stallmeter.c in Ruby, 20 different frames deep. On SIGTERM it prints each stop in microseconds.

# getrusage(RUSAGE_THREAD).ru_nvcsw
def switches
  syscall(98, 1, usage = "x" * 144)
  usage.unpack1("x128q")
end

def level_19
  stops = []
  puts "ready"
  $stdout.flush
  before = switches
  last = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  deadline = last + 120
  until $finished || last > deadline
    now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    if now - last > 5e-6
      seen = switches
      stops << 1e6 * (now - last) if seen != before
      before = seen
      now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
    last = now
  end
  stops
end

trap("TERM") { $finished = true }
eval (1..18).map { |n| "def level_#{n} = level_#{n + 1}\n" }.join, nil, "levels.rb"
puts level_1.join(" ")
