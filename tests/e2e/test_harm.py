"""The target is never harmed."""
import os
import random
import signal
import time

import pytest

from harness import IN_GUEST, THOROUGH, Profile, interrupt, run, wait_for
from machine import MACHINE
from threads import (is_free, is_off_its_cpu, states, switches, wait_for_steps,
                     wait_until_it_has_run)

ANY_METHOD = pytest.mark.parametrize("method", [[], ["--no-pause"], ["--pause-all"]],
                                     ids=["pause", "no-pause", "pause-all"])


def finish(target):
    return target.communicate("\n", timeout=60)[0]


def disturbed_calls(target, background, *options):
    profiler = background("--json", "-p", target.pid, "-r", 200, "-d", 60, "--idle", *options)
    wait_for_steps(profiler, 3)
    verdicts = dict(line.split(" ", 1) for line in finish(target).splitlines())
    profile = interrupt(profiler, 0)
    assert len(verdicts) == 40
    return {name: verdict for name, verdict in verdicts.items() if verdict != "ok"}, profile


@pytest.mark.parametrize("flags", [[], ["-O0"]], ids=["O2", "O0"])
def test_blocking_calls_return_as_when_left_alone(build, start, background, flags):
    disturbed, profile = disturbed_calls(start(build("blocking_calls.c", *flags)), background)
    assert disturbed == {}
    assert sum(thread.samples > 20 for thread in profile.threads) > 40
    # On AArch64 a few wait in leaves whose callers only a harmful pause would show.
    assert profile.function("run_case").fraction > (0.8 if MACHINE == "aarch64" else 0.9)


def test_pause_all_fails_no_call_and_cuts_none_short(build, start, background):
    target = start(build("blocking_calls.c"))
    summary = Profile(run("--json", "-p", target.pid, "-n", 1, "--pause-all").stdout).summary
    assert summary.pauses > 30 and summary.mended_calls >= 2 and not summary.shortened_transfers
    assert disturbed_calls(target, background)[0] == {}


def test_a_call_that_is_paused_on_its_way_in_does_not_fail(build, start, attach):
    target = start(build("busy_epoll.c"))
    assert attach(target, shots=300, rate=500, options=["--pause-all"]).summary.pauses > 100
    attach(target, shots=500, rate=1000)
    assert finish(target) == "0\n"


@pytest.mark.parametrize("way", ["own-stack", "altstack"])
def test_a_wait_is_interrupted_by_each_real_signal_and_by_nothing_else(build, start, attach, way):
    target = start(build("signalled_waits.c"), way)
    summary = attach(target, shots=600, rate=1000, options=["--pause-all"]).summary
    assert summary.mended_calls > 50
    signals, unnoticed, unexplained = map(int, finish(target).split())
    assert signals > 50 and (unnoticed, unexplained) == (0, 0)


def test_a_read_that_a_signal_broke_is_not_made_on_another_descriptor(build, start, attach):
    target = start(build("signalled_reads.c"))
    assert attach(target, shots=1000, rate=1000, options=["--pause-all"]).summary.pauses > 500
    signals, strayed = map(int, finish(target).split())
    assert signals > 50 and strayed == 0


def test_killing_or_suspending_the_profiler_leaves_no_mark(build, start, background):
    rounds = 1000 if THOROUGH else 8 if IN_GUEST else 24
    target = start(build("signal_storm.c"), 100 + rounds)
    chance = random.Random(1)
    for round_number in range(rounds):
        method = ["--pause-all"] if round_number % 3 == 2 else []
        profiler = background("-p", target.pid, "-r", 1000, "-d", 30, "-o", os.devnull, *method,
                              prefix=[build("forbid.c"), "perf"])
        time.sleep(chance.uniform(0, 0.06))
        number = [signal.SIGINT, signal.SIGTERM, signal.SIGTSTP, signal.SIGKILL][round_number % 4]
        profiler.send_signal(number)
        if number == signal.SIGTSTP:
            wait_for(lambda: states(profiler.pid) == {"T"})
            assert is_free(target.pid), f"round {round_number}"
            profiler.kill()
        profiler.communicate(timeout=60)
        assert is_free(target.pid), f"round {round_number}"
    sent, arrived_once = map(int, finish(target).split())
    assert arrived_once == sent > 100


@ANY_METHOD
def test_a_stopped_target_is_sampled_and_stays_stopped(build, start, attach, method):
    target = start(build("base.c"))
    wait_until_it_has_run(target.pid, 0.01)
    target.send_signal(signal.SIGSTOP)
    wait_for(lambda: states(target.pid) == {"T"} and is_off_its_cpu(target.pid))
    before = switches(target.pid)
    profile = attach(target, shots=20, options=method)
    assert {row.state for row in profile.samples} == {"stopped"}
    assert profile.function("main").samples == 20
    assert states(target.pid) == {"T"} and switches(target.pid) == before


@ANY_METHOD
def test_job_control_works_while_we_sample(build, start, background, method):
    target = start(build("base.c"))
    profiler = background("--json", "-p", target.pid, "-r", 500, "-d", 60, *method)
    for _ in range(60):
        target.send_signal(signal.SIGSTOP)
        wait_for(lambda: states(target.pid) == {"T"})
        time.sleep(random.uniform(0, 0.01))
        target.send_signal(signal.SIGCONT)
        wait_until_it_has_run(target.pid, 0.001)
    profile = interrupt(profiler)
    assert {"stopped", "running"} <= {row.state for row in profile.samples}
    assert profile.function("leaf").fraction > 0.8
    assert is_free(target.pid)


@ANY_METHOD
def test_threads_and_children_that_come_and_go(build, start, attach, method):
    target = start(build("churn.c"))
    profile = attach(target, shots=200, rate=300, options=["--children", "--idle", *method])
    assert next(row.samples for row in profile.threads if row.tid == target.pid) == 200
    # Each fork makes it take page faults, in which an ordinary user's tick sees no stack.
    in_kernel = sum(row["count"] for row in profile.samples
                    if row.tid == target.pid and profile.stacks[row.stack_id].end == "kernel")
    assert profile.function("steady").samples > max(170 - in_kernel, 100)
    assert not profile.warning_codes & {"not_permitted", "cannot_pause", "already_traced"}
    assert is_free(target.pid)


def test_a_script_that_ends_in_exec(build, launch):
    profile = launch("sh", "-c", f"sleep 0.2; exec {build('base.c')} 1", options=["--idle"])
    assert profile.function("leaf").samples and profile.function("clock_nanosleep").samples
    (launched,) = (row for row in profile.processes if row.pid == profile.summary.pid)
    assert launched.command[0] == str(build("base.c"))


@ANY_METHOD
def test_a_program_that_keeps_replacing_itself(build, launch, method):
    one, other = (build("exec_loop.c", f"-DWORK=work_of_{name}", "-no-pie",
                        "-fno-optimize-sibling-calls", "-Wl,-z,now", name=name)
                  for name in ("one", "other"))
    seen, cut_short = {"one": 0, "other": 0}, []

    def has_seen_enough_of_both():
        profile = launch(one, other, 40, options=["-r", 500, *method])
        for name in seen:
            for stack in profile.stacks_through("work_of_" + name):
                seen[name] += stack.samples * stack.complete
                names = profile.names_of(stack)
                callers = names[names.index("work_of_" + name) + 1:]
                # An exec can take a thread's memory away while it is being read.
                cut_short.extend([stack.end] * stack.samples * (not stack.complete))
                assert callers[0] in ("main", "also_work") if callers else not stack.complete
                modules = {frame.module for frame in profile.frames_of(stack)}
                assert modules <= {name, "libc.so.6", "[vdso]"}
        return min(seen.values()) > 10

    wait_for(has_seen_enough_of_both, seconds=60)
    assert len(cut_short) < sum(seen.values()) / 2, cut_short


@ANY_METHOD
def test_a_thread_that_cannot_stop_holds_nothing_up(build, start, background, method):
    target = start(build("vfork_parent.c"))
    profiler = background("--json", "-p", target.pid, "-r", 200, "-d", 60, "--idle", *method)
    wait_for_steps(profiler, 4)
    profile = interrupt(profiler)
    assert profile.function("spawn").samples == profile.summary.shots > 10
    assert profile.function("keep_busy").samples > 0.7 * profile.summary.shots
    assert is_free(target.pid)


def test_slow_forks_keep_finishing(build, start, background):
    target = start(build("slow_fork.c"))
    profiler = background("--json", "-p", target.pid, "-r", 1000, "-d", 90)
    assert finish(target) == "finished\n"
    assert interrupt(profiler, 0).function("fork").samples


DD = ["dd", "if=/dev/zero", "of=/dev/null", "bs=256M"]


def test_no_pause_shortens_no_transfer_and_counts_time_in_the_kernel(launch):
    profile = launch(*DD, "count=40", options=["--no-pause"])
    assert "40+0 records in" in profile.stderr
    assert profile.summary.pauses == 0
    assert profile.function("read").fraction + profile.function("[kernel]").fraction > 0.8


def test_no_pause_stops_nothing(build, start, attach):
    target = start(build("base.c"))
    before = switches(target.pid)
    assert attach(target, shots=100, options=["--no-pause"]).function("leaf").fraction > 0.9
    assert switches(target.pid) == before
