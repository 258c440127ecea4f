# shares.pl SECONDS: 60% computing and 40% asleep. Prints the shares that it measured.
use strict;
use warnings;
use Time::HiRes qw(time);

sub compute {
    my $end = time + 0.06;
    while (time < $end) { my $sum = 0; $sum += $_ for 1 .. 200 } # COMPUTES
}

sub nap {
    select undef, undef, undef, 0.04; # SLEEPS
}

my ($computing, $napping) = (0, 0);

sub round {
    my $start = time;
    compute(); # CALLS
    my $middle = time;
    nap();
    $computing += $middle - $start;
    $napping += time - $middle;
}

round() while $computing + $napping < $ARGV[0];
printf "computing %.3f\n", $computing / ($computing + $napping);
