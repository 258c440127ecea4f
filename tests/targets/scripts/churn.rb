# Makes and drops code and garbage without end. made_N runs line N % 7 + 2 of its eval.
def litter = Array.new(20) { |i| { key: i.to_s * 20 } }.size

puts "ready"
$stdout.flush
deadline = Time.now + 100
n = 0
while Time.now < deadline
  n += 1
  source = "def made_#{n}#{"\n" * (n % 7 + 1)}i = 0; i += 1 while i < 500; litter end"
  maker = Class.new
  n.even? ? maker.class_eval(source) : maker.class_eval(source, "made.rb")
  maker.new.send("made_#{n}")
  GC.compact if n % 3000 == 0
end
