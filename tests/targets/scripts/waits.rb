# Forks, and then two threads of the child wait for ever.
def wait_here = sleep(100) # WAITS
def worker = wait_here
def leader = wait_here

exit Process.wait.zero? if fork
thread = Thread.new { worker }
Thread.pass until thread.stop?
puts "ready"
$stdout.flush
leader
