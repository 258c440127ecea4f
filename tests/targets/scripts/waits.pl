# Forks, and then two threads of the child wait for ever.
use threads;

sub wait_here { sleep 100 } # WAITS
sub worker { wait_here() }
sub leader { wait_here() }

exit(wait < 0) if fork;
threads->create(\&worker)->detach;
STDOUT->printflush("ready\n");
leader();
