# Makes and drops code and garbage without end. made_N runs line N % 7 + 2 of its eval.
use strict;
use warnings;

alarm 100;
STDOUT->printflush("ready\n");

sub litter { return scalar map { { key => "$_" x 20 } } 1 .. 20 }

sub closures { my $n = shift; return sub { litter() + $n }->() }

for (my $n = 0;; $n++) {
    my $gap = "\n" x ($n % 7 + 1);
    eval "sub made_$n {${gap}my \$sum = 0; \$sum += \$_ for 1 .. 200; closures(\$sum) }\nmade_$n()"
        or die $@;
    delete $main::{"made_$n"};
}
