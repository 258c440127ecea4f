# Two threads compete for the global lock, beside two consumers and a ticker with nothing to do.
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
Thread.new do
  mutex = Mutex.new
  mutex.synchronize { ConditionVariable.new.wait(mutex) }
end
workers = Array.new(2) { Thread.new { compute } }
Thread.new do
  sleep 0.5
  puts "ready"
  $stdout.flush
end
workers.last.join
