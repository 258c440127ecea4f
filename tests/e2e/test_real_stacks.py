"""Debian's own programs at work: the same frames as gdb finds, and nearly all stacks whole."""
import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from cores import in_gdb
from harness import THOROUGH, wait_for
from machine import JUMP_TO_ITSELF, allows_perf_events
from mappings import agree_with_gdb, load_biases, pcs_of
from stack_checks import NOT_WALKED, describe
from threads import is_off_its_cpu, wait_until_it_has_run

STOPS = 30 if THOROUGH else 2
SHOTS = 5000 if THOROUGH else 1500

PYTHON = """
import json, re, signal, time, zlib
signal.alarm(100); print("ready", flush=True)
while True:
    text = json.dumps(sorted(({"n": str(i * i)} for i in range(500)), key=lambda row: row["n"]))
    zlib.compress(re.sub(r"\\d+", lambda match: match[0][::-1], text).encode())
    json.loads(text); time.sleep(0.0001)
"""
PERL = """
use List::Util "sum"; alarm 100; $| = 1; print "ready\\n";
while (1) {
    my %rows = map { $_ => sprintf "%x", $_ * $_ } 1..1000;
    (my $text = join ",", sort { $b cmp $a } values %rows) =~ s/(\\d+)/sum(split "", $1)/ge;
    eval "1 + " . length $text; select undef, undef, undef, 0.0001;
}
"""
RUBY = """
require "json"; finish = Time.now + 100; puts "ready"; STDOUT.flush
while Time.now < finish
  text = JSON.generate((1..500).map { |i| { n: (i**9).to_s } }.sort_by { |row| row[:n] })
  JSON.parse(text.gsub(/\\d+/) { |digits| digits.reverse }); sleep 0.0001
end
"""
BASH = """
fib() { if (($1 < 2)); then sum=$((sum + $1)); else fib $(($1 - 1)); fib $(($1 - 2)); fi; }
echo ready
while ((SECONDS < 100)); do fib 10; [[ $(printf %x $sum) =~ a+ ]]; text=${PATH//:/ }; done
"""
SQL = """
with recursive rows(n) as (select 1 union all select n + 1 from rows limit 300000000)
select count(distinct printf('%x', n * n % 99991)), max(upper(hex(random()))) from rows
"""
COMMANDS = {
    "python3": ("/usr/bin/python3", "-c", PYTHON),
    "perl": ("/usr/bin/perl", "-e", PERL),
    "ruby": ("/usr/bin/ruby", "-e", RUBY),
    "bash": ("/bin/bash", "-c", BASH),
    "sqlite3": ("sh", "-c", 'echo ready; ulimit -t 100; exec /usr/bin/sqlite3 :memory: "$0"', SQL),
}


@pytest.fixture(params=[*COMMANDS, "redis-server"])
def target(request, start, tmp_path):
    if request.param in COMMANDS:
        process = start(*COMMANDS[request.param])
        wait_for(lambda: os.readlink(f"/proc/{process.pid}/exe") != os.path.realpath("/bin/sh"))
        return process
    server = start("sh", "-c", "ulimit -t 100; exec redis-server --port 0 --unixsocket socket "
                   "--save '' --logfile log", ready=False, cwd=tmp_path)
    wait_for((tmp_path / "socket").exists)
    start("redis-benchmark", "-s", "socket", "-n", 20000, "-P", 16, "-r", 10000, "-l", "--csv",
          "-t", "set,get,zadd,sadd,hset", ready=False, cwd=tmp_path, stderr=subprocess.DEVNULL)
    return server


def is_stopped(pid):
    return all("(stopped)" in (task / "status").read_text()
               for task in Path(f"/proc/{pid}/task").iterdir())


def gdb_frames(pid):
    (threads,) = in_gdb("gdb_frames.py", "-p", pid)
    return {int(tid): pcs for tid, pcs in threads.items()}


def stop_somewhere(target):
    time.sleep(random.uniform(0.01, 0.05))
    stop(target)
    return gdb_frames(target.pid), load_biases(target.pid)


def stop(target):
    target.send_signal(signal.SIGSTOP)
    wait_for(lambda: is_stopped(target.pid))


def assert_same_frames(profile, sample, theirs, biases, may_end=()):
    stack = profile.stacks[sample.stack_id]
    ours = pcs_of(profile, stack, biases)
    assert agree_with_gdb(ours, theirs)
    if stack.end not in may_end:
        assert stack.complete and len(ours) == len(theirs), describe(profile, stack)


@pytest.mark.once
def test_same_frames_as_gdb_when_stopped(target, attach):
    """A pause would send its parent a SIGCHLD, so it is only read, which shows no frame pointer.
    The rare stop in a function that uses alloca is then right as far as it goes."""
    whole = 0
    for _ in range(STOPS + 4):
        truth, biases = stop_somewhere(target)
        profile = attach(target, shots=1, options=["--native-only"])
        target.send_signal(signal.SIGCONT)
        assert {sample.tid for sample in profile.samples} == set(truth)
        for sample in profile.samples:
            assert_same_frames(profile, sample, truth[sample.tid], biases, ["unknown_register"])
        whole += all(stack.complete for stack in profile.stacks)
        if whole == STOPS:
            break
    assert whole == STOPS


@contextlib.contextmanager
def running_on_the_spot(target):
    """The main thread is stopped somewhere, and then jumps to where it is, with one stack.
    gdb is asked only then, since a signal's handler may have come to the same place first."""
    time.sleep(random.uniform(0.01, 0.05))
    stop(target)
    wait_for(lambda: is_off_its_cpu(target.pid))
    pc = int(Path(f"/proc/{target.pid}/syscall").read_text().split()[-1], 16)
    with open(f"/proc/{target.pid}/mem", "r+b", buffering=0) as memory:
        code = os.pread(memory.fileno(), len(JUMP_TO_ITSELF), pc)
        os.pwrite(memory.fileno(), JUMP_TO_ITSELF, pc)
        target.send_signal(signal.SIGCONT)
        wait_until_it_has_run(target.pid, 0.01)
        stop(target)
        truth = gdb_frames(target.pid)
        target.send_signal(signal.SIGCONT)
        yield truth, load_biases(target.pid)
        stop(target)
        os.pwrite(memory.fileno(), code, pc)
        target.send_signal(signal.SIGCONT)


@pytest.mark.once
def test_same_frames_as_gdb_when_paused_or_ticked(target, build, attach):
    """The shots span several turns on a busy CPU, as those of one wait share a tick, and an
    ordinary user's tick shows nothing if it falls in an interrupt. Even a thread that jumps on the
    spot waits when the kernel moves or reclaims its page, and is then read, not paused."""
    ways = [("pauses", [], [build("forbid.c"), "perf"])]
    ways += [("ticks", ["--no-pause"], [])] * allows_perf_events()
    for _ in range(STOPS):
        with running_on_the_spot(target) as (truth, biases):
            for way, options, prefix in ways:
                profile = attach(target, shots=20, options=["--native-only", *options],
                                 prefix=prefix)
                running = [row for row in profile.samples if row.tid == target.pid
                           and profile.stacks[row.stack_id].end not in NOT_WALKED
                           and (row.state != "blocked" or row.syscall)]
                assert profile.summary[way] and {row.state for row in running} == {"running"}
                for sample in running:
                    assert_same_frames(profile, sample, truth[target.pid], biases)


@pytest.mark.alone
def test_nearly_all_live_stacks_are_complete(target, attach):
    profile = attach(target, shots=SHOTS, rate=1000, options=["--native-only"], timeout=600)
    own = [profile.stacks[row.stack_id] for row in profile.samples if row.tid == target.pid
           for _ in range(row["count"])]
    incomplete = [stack for stack in own if not stack.complete]
    print(f"{len(own) - len(incomplete)} of {len(own)} complete")
    reasons = [describe(profile, stack) for stack in incomplete]
    assert len(own) == SHOTS
    assert len(incomplete) <= 0.005 * SHOTS, reasons
