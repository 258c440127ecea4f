# calls.rb ROUNDS: two methods take turns, each looping that many times.
def left(rounds) = (rounds -= 1 while rounds > 0) # LEFT
def right(rounds) = (rounds -= 1 while rounds > 0) # RIGHT

Thread.new { sleep 100; exit! }
rounds = ARGV[0].to_i
puts "ready"
$stdout.flush
while true
  left(rounds) # CALLS_LEFT
  right(rounds) # CALLS_RIGHT
end
