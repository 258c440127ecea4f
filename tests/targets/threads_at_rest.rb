# Two threads compete for the global lock, beside a consumer and a ticker with nothing to do.
def compute
  x = 0
  x += 1 while true
end

def tick
  sleep 100
  exit!
end

Thread.new { Queue.new.pop }
Thread.new { tick }
workers = Array.new(2) { Thread.new { compute } }
Thread.new do
  sleep 0.5
  puts "ready"
  $stdout.flush
end
workers.last.join
