"""Programs that mind being traced, or being left stopped."""
import os
import subprocess
from pathlib import Path

import pytest

from harness import IN_GUEST, interrupt, wait_for
from machine import NEEDS_ROOT, needs_root
from threads import switches
from users import SLOWNESS, STRETCH, launch_until

needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it takes two CPUs")


def play(user, scene, *more, seconds=1, options=()):
    profile = user.launch(user.build("touchy.c"), scene, seconds * SLOWNESS, *more,
                          options=["--idle", *options])
    assert profile.printed.failures == 0 < profile.printed.rounds
    return profile


def share_in_main_thread(profile, function):
    rows = [row for row in profile.samples if row.tid == profile.summary.pid]
    inside = [row for row in rows if function in profile.names_of(profile.stacks[row.stack_id])]
    return sum(row["count"] for row in inside) / sum(row["count"] for row in rows)


def note_on_missing_stacks(profile):
    return " ".join(row.message for row in profile.warnings if row.code == "not_paused")


def test_a_filter_that_lacks_restart_syscall_kills_nothing(user):
    assert play(user, "naps_in_sandbox").function("computing").fraction > 0.1
    assert play(user, "naps_in_sandbox", options=["--pause-all"]).summary.mended_calls


def test_under_such_a_filter_a_wait_is_paused_only_if_that_cannot_lengthen_it(user):
    profile = play(user, "waits_in_sandbox", options=["--no-children"])
    assert profile.function("wait_in_variable_frame").fraction > 0.8
    assert 0.3 < profile.function("waits_in_sandbox").fraction < 0.6
    assert "seccomp" in note_on_missing_stacks(profile)


def test_a_thread_beside_an_event_loop_has_its_stacks(user):
    assert share_in_main_thread(play(user, "beside_event_loop"), "computing") > 0.9


@pytest.mark.parametrize("scene", ["has_children_that_exit",
                                   pytest.param("gets_ignored_signals", marks=pytest.mark.alone)])
def test_a_signal_that_would_be_discarded_fails_no_other_threads_wait(user, scene):
    profile = play(user, scene, options=["--no-children"])
    assert profile.function("wait_in_epoll").fraction > 0.4
    if user.has_ticks:
        assert share_in_main_thread(profile, "computing") > 0.4
    else:
        assert "SIGCHLD" in note_on_missing_stacks(profile)


def test_a_script_that_has_a_child_and_an_event_loop_has_its_stacks(without_ticks):
    code = f"""
import select, subprocess, threading, time
def wait(): assert select.epoll().poll({SLOWNESS}) == []
def compute():
    while thread.is_alive(): subprocess.Popen(["sleep", "0.01"]), sum(range(2000000))
thread = threading.Thread(target=wait)
thread.start(), compute()
"""
    profile = without_ticks.launch("/usr/bin/python3", "-c", code, options=["--no-children"])
    assert "Error" not in profile.stderr and not note_on_missing_stacks(profile)
    assert share_in_main_thread(profile, "compute") > 0.3


@pytest.mark.parametrize("flags", [[], ["-static"], ["-static-pie"]],
                         ids=["shared", "static", "pie"])
def test_a_child_can_ask_to_be_traced(user, flags):
    profile = user.launch(user.build("asks_to_be_traced.c", *flags), 0.5 * SLOWNESS)
    assert profile.printed.failures == 0 < profile.printed.rounds
    assert profile.function("computing_at_length").samples > 20
    if user.has_ticks:
        assert profile.function("computing_briefly").samples
    else:
        assert "ask to be traced" in note_on_missing_stacks(profile)


@needs_root("to make a program that is setuid to another")
@pytest.mark.parametrize("mode, by_script", [(0o4755, False), (0o4111, False), (0o4755, True)],
                         ids=["readable", "hidden", "interpreter"])
def test_a_setuid_program_keeps_its_privilege(user, mode, by_script):
    program = user.build("touchy.c")
    os.chown(program, 1, 1)
    program.chmod(mode)
    if by_script:
        script = program.with_name("script")
        script.write_text(f"#!{program}\n")
        script.chmod(0o755)
        program = script

    def launch_and_check():
        profile = play(user, "runs_setuid_program", program, 1, seconds=0.5)
        assert profile.function("computing").samples
        return profile

    launch_until(lambda total: user.has_ticks or total.mended_calls >= 3, launch_and_check)


@pytest.mark.parametrize("scene", [pytest.param("exits_soon", marks=pytest.mark.alone),
                                   "exits_beside_a_thread"])
def test_a_leak_checker_can_trace_its_own_threads(user, scene):
    program = user.build("touchy.c", "-fsanitize=address")
    command = f"{program} {scene} {0.005 * STRETCH}"
    script = f"for i in $(seq {150 // STRETCH}); do {command} || exit; done"
    profile = user.launch("sh", "-c", script)
    # A lone thread is paused if that can be done within 0.3 ms of a check, so not under emulation.
    if user.has_ticks or (scene == "exits_soon" and not IN_GUEST):
        assert profile.function("computing").samples > 20
    else:
        assert "detect_leaks=0" in note_on_missing_stacks(profile)


def test_without_its_leak_check_a_sanitized_program_is_paused(without_ticks):
    program = without_ticks.build("touchy.c", "-fsanitize=address")
    profile = without_ticks.launch("env", "ASAN_OPTIONS=detect_leaks=0", program,
                                   "exits_beside_a_thread", 0.5 * SLOWNESS)
    assert profile.function("computing").fraction > 0.5
    assert not note_on_missing_stacks(profile)


@pytest.mark.alone
def test_an_exec_by_another_thread_is_not_left_waiting(user):
    profile = play(user, "execs_from_a_thread", seconds=2)
    assert profile.function("computing").samples > 0.2 * profile.summary.shots


@pytest.mark.alone
@needs_two_cpus
@pytest.mark.parametrize("forbidden", [[], ["perf"]], ids=["ticks", "without-ticks"])
def test_a_real_time_thread_cannot_catch_us_in_a_pause(build, launch, forbidden):
    if subprocess.run(["chrt", "-f", "1", "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip(f"{NEEDS_ROOT}: to run real-time threads")
    prefix = [word for name in forbidden for word in (build("forbid.c"), name)]
    profile = launch(build("touchy.c"), "beside_real_time", 3, options=["-r", 1000], prefix=prefix)
    assert '"failures": 0' in profile.stderr
    assert profile.function("calling_without_a_break").fraction > 0.35
    assert profile.function("in_bursts").fraction > 0.35


@needs_two_cpus
@pytest.mark.parametrize("policy, chrt", [(os.SCHED_IDLE, "--idle"), (os.SCHED_BATCH, "--batch")],
                         ids=["idle", "batch"])
def test_we_keep_to_the_cpus_and_the_policy_that_we_were_given(build, start, background, policy,
                                                               chrt):
    ours, theirs = sorted(os.sched_getaffinity(0))[:2]
    target = start("taskset", "-c", theirs, build("../bench/chatty.c"), 90)
    confined = ["taskset", "-c", ours, "chrt", chrt, 0, build("forbid.c"), "perf"]
    profiler = background("--json", "-p", target.pid, "-r", 1000, "-d", 80, prefix=confined)
    seen = set()

    def has_seen_several_steps():
        for task in Path(f"/proc/{profiler.pid}/task").iterdir():
            try:
                tid = int(task.name)
                assert (os.sched_getaffinity(tid), os.sched_getscheduler(tid)) == ({ours}, policy)
                seen.add(tid)
            except ProcessLookupError:
                pass
        return len(seen) > 4

    wait_for(has_seen_several_steps, seconds=60)
    # On a busy CPU, steps of so low a priority can pass without a pause.
    before = switches(target.pid)[target.pid]
    wait_for(lambda: switches(target.pid)[target.pid] > before + 3, seconds=60)
    assert interrupt(profiler).function("main").samples
