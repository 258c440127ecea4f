# calls.pl ROUNDS: two subs take turns, each looping that many times.
sub left {
    my $i = 0; $i++ while $i < $_[0]; # LEFT
}

sub right {
    my $i = 0; $i++ while $i < $_[0]; # RIGHT
}

alarm 100;
STDOUT->printflush("ready\n");
while (1) {
    left($ARGV[0]); # CALLS_LEFT
    right($ARGV[0]); # CALLS_RIGHT
}
