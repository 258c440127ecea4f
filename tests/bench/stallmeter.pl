# stallmeter.c in Perl, 20 different frames deep. On SIGTERM it prints each stop in microseconds.
use strict;
use warnings;
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

my ($finished, @stops);
$SIG{TERM} = $SIG{ALRM} = sub { $finished = 1 };
alarm 120;

# getrusage(RUSAGE_THREAD).ru_nvcsw
sub switches {
    syscall 98, 1, my $usage = "\0" x 144;
    return unpack 'x128 q', $usage;
}

sub level_19 {
    STDOUT->printflush("ready\n");
    my ($switches, $last) = (switches(), clock_gettime(CLOCK_MONOTONIC));
    until ($finished) {
        my $now = clock_gettime(CLOCK_MONOTONIC);
        if ($now - $last > 5e-6) {
            my $seen = switches();
            push @stops, 1e6 * ($now - $last) if $seen != $switches;
            ($switches, $now) = ($seen, clock_gettime(CLOCK_MONOTONIC));
        }
        $last = $now;
    }
}

eval join '', "#line 1 levels.pl\n", map { "sub level_$_ { level_@{[ $_ + 1 ]}(); 1 }\n" } 1 .. 18;
level_1();
print "@stops\n";
