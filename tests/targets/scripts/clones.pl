# Does nothing but start threads, each of which takes long to copy from this one and to free.
use strict;
use warnings;
use threads;

alarm 100;
our @ballast = map { [$_] } 1 .. 200_000;

sub spawn { threads->create(sub { })->join }

STDOUT->printflush("ready\n");
spawn() while 1;
