# backtraces.pl spin|sleep: goes round the scenes, stopping in each for a moment.
# Prints "ready" and, in JSON, what `caller` says at each stop.
use strict;
use warnings;
use utf8;
use threads;
use JSON::PP;
use List::Util qw(first);
use Time::HiRes qw(time);

alarm 100;
my $sleeps = $ARGV[0] eq 'sleep';
our $backtrace;

sub stop {
    my @frames;
    for (my $i = 0; my (undef, $file, $line, $sub, undef, undef, $text, $require) = caller $i; $i++) {
        next if $sub eq '(eval)' && !defined $text && !$require;
        $frames[-1][0] = $sub if @frames;
        utf8::decode($file);
        push @frames, [ '(main)', $file, $line ];
    }
    pop @frames if threads->tid;
    $backtrace = \@frames;
    my $end = time + 0.002;
    $sleeps ? select(undef, undef, undef, 0.002) : 1 while time < $end; # WAITS
    return 1;
}

sub recurse {
    my $depth = shift;
    return stop() unless $depth;
    return 1 + recurse($depth - 1);
}

sub in_simple_block {
    if ($_[0]) {
        stop();
    }
    return;
}

sub compare { stop(); return 0 }

sub sort_block {
    my @sorted = sort {
        compare()
    } 1, 2;
    return @sorted;
}

sub sort_sub { my @sorted = sort compare 1, 2; return @sorted }

sub predicate { stop(); return 1 }

sub through_xs {
    my $found = first {
        predicate() + 0;
    } 1;
    return $found;
}

sub string_eval {
    eval "1;\n\nstop();\n1" or die $@;
    return;
}

sub block_eval {
    eval {
        my $unused = 1;
        stop();
    } or die $@;
    return;
}

package Số {
    use overload '+' => \&add, '-' => \&subtract;
    sub add { eval { main::through_xs() }; return 1 }
    sub subtract { eval '1'; main::through_xs(); return 1 }
    sub größe { main::stop(); return 1 }
}

sub regex_block { return 'a' =~ /a(?{ compare() })/ }

sub in_thread { through_xs(); return $backtrace }

my $closure = do { my $depth = 1; sub { recurse($depth); return } };
my $number = bless {}, 'Số';
my $long = eval "sub {\n" . "\$_[0]++;\n" x 300 . "stop(); return }" or die $@;

my @scenes = (
    sub { recurse(30) },
    sub { in_simple_block(1) },
    \&sort_block, \&sort_sub, \&through_xs, \&string_eval, \&block_eval, \&regex_block, $closure,
    sub { $long->(my $count) },
    sub { my $sum = $number + 1 },
    sub { my $difference = $number - 1 },
    sub { $number->größe },
    sub { $backtrace = threads->create({ context => 'scalar' }, \&in_thread)->join },
);

for (my $round = 0;; $round++) {
    my @backtraces;
    for my $scene (@scenes) {
        $scene->();
        push @backtraces, $backtrace;
    }
    STDOUT->printflush('ready ', JSON::PP->new->ascii->encode(\@backtraces), "\n") unless $round;
}
