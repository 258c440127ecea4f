"""Windows: --begin, --end, --cancel, --during and --slower-than."""
import collections
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from pytest import approx

from harness import (IN_GUEST, STACKSHOT, THOROUGH, Profile, Row, error_line, interrupt, run,
                     wait_for)
from machine import IS_ROOT, needs_root, require_perf_events
from threads import wait_for_steps
from users import run_as_nobody

# Under emulation edges are so dear that without a rate they would be watched part of the time.
RATE = ("-r", "300") if IN_GUEST else ()
FUNCTIONS = ("--begin", "timer_set", "--end", "timer_fire", "--cancel", "timer_cancel", *RATE)
PROBES = ("--begin", "timers:timer-set", "--end", "timers:timer__fire",
          "--cancel", "timers:timer-cancel", *RATE)
GUARDED = ("-DSEMAPHORES", "-DGUARDED")
# Root without capabilities is refused all that an ordinary user is, and can still read tmp_path.
UNPRIVILEGED = ("setpriv", "--bounding-set", "-all") if IS_ROOT else ()

needs_uprobes = needs_root("uprobes")


@pytest.fixture(autouse=True)
def perf_events():
    require_perf_events()


def outcomes(profile):
    """The counts that are not zero, which the summary and the table must agree on."""
    counts = collections.Counter(window.outcome for window in profile.windows)
    for outcome in ("kept", "cancelled", "too_fast", "unfinished"):
        assert totals(profile)[outcome] == counts[outcome]
    return counts


def totals(profile):
    return Row(profile.document["window_summary"])


def kept_seconds(profile):
    return [window.seconds for window in profile.windows if window.outcome == "kept"]


def check_only_the_sleep_is_ranked(profile):
    assert profile.summary.samples >= 10
    assert profile.function("wait_for_timer").fraction > 0.5
    assert profile.function("cancelled_work").samples == 0
    assert profile.function("work_between").samples == 0
    assert all(profile.windows[sample.window].outcome == "kept" for sample in profile.samples)
    assert min(kept_seconds(profile)) >= 0.02


def check_hundred_timers(profile):
    assert outcomes(profile) == {"kept": 10, "cancelled": 90}
    assert "finished" in profile.stderr
    check_only_the_sleep_is_ranked(profile)


def check_running_timers(profile):
    counts = outcomes(profile)
    assert counts["kept"] >= 1 and counts["unfinished"] <= 1
    assert counts["cancelled"] == approx(9 * counts["kept"], abs=9)
    check_only_the_sleep_is_ranked(profile)


def check_calls(profile, least=0.004):
    """Each call is one window: as long as its sleep, and no longer than its caller found."""
    took = [float(text) for text in re.findall(r"took (\S+)", profile.stderr)]
    seconds = kept_seconds(profile)
    assert len(seconds) == len(took) > 0
    assert all(least <= ours <= theirs for ours, theirs in zip(sorted(seconds), sorted(took)))
    assert profile.function("outside").samples == 0


@pytest.fixture
def timers(build):
    return build("window_timers.c")


@pytest.fixture
def calls(build):
    return build("window_calls.c")


@pytest.mark.parametrize("edges", [FUNCTIONS, PROBES], ids=["functions", "probes"])
def test_timers(timers, launch, edges):
    profile = launch(timers, options=edges)
    check_hundred_timers(profile)
    assert profile.share_of_line("window_timers.c", "SLEEPS") > 0.5
    seconds = sorted(kept_seconds(profile))
    assert totals(profile).median_seconds == approx(seconds[4], rel=0.001)
    assert totals(profile).p99_seconds == totals(profile).longest_seconds == approx(seconds[-1])
    assert totals(profile).lost_events == 0
    assert not any(code.startswith("window") for code in profile.warning_codes)


@pytest.mark.parametrize("edges", [FUNCTIONS, PROBES], ids=["functions", "probes"])
def test_timers_as_an_ordinary_user(timers, open_folder, edges):
    user = {"user": 65534, "group": 65534, "extra_groups": []} if IS_ROOT else {}
    command = [shutil.copy(STACKSHOT, open_folder), "--json", *edges, "--",
               shutil.copy(timers, open_folder)]
    result = subprocess.run(command, capture_output=True, text=True, check=True, cwd="/", **user)
    check_hundred_timers(Profile(result.stdout, result.stderr))


def test_a_pause_at_an_edge_loses_no_later_edge(timers, start, attach):
    """On AArch64 it can fall while the kernel has the thread's breakpoints switched off."""
    profile = attach(start(timers, "rivals"), shots=300, rate=1000,
                     options=(*FUNCTIONS[:4], "--pause-all"))
    last_starts = {window.tid: window.start for window in profile.windows}
    assert len(last_starts) == 4 and min(last_starts.values()) > max(last_starts.values()) / 2


def test_text_report(timers):
    text = run(*FUNCTIONS, "--", timers).stderr
    assert re.search(r"10 kept, 90 cancelled; median .*, p99 .*, longest ", text)
    assert re.search(r"call site\n.*wait_for_timer", text)
    assert "cancelled_work" not in text


@pytest.mark.parametrize("mode", ["thread", "fork"])
def test_new_threads_and_forks_are_watched_from_the_start(timers, launch, mode):
    check_hundred_timers(launch(timers, mode, options=FUNCTIONS, prefix=UNPRIVILEGED))


def test_no_children(timers, launch):
    assert not launch(timers, "fork", options=(*FUNCTIONS, "--no-children")).windows


def test_wrapper_script_that_execs(timers, launch, tmp_path):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text(f'#!/bin/sh\ncd "$(dirname {timers})"\nexec env A=1 ./{timers.name}\n')
    wrapper.chmod(0o755)
    check_hundred_timers(launch(wrapper, options=FUNCTIONS, prefix=UNPRIVILEGED))


def test_library_function_through_a_wrapper(timers, launch):
    profile = launch("env", timers, options=("--during", "libc:usleep"))
    assert outcomes(profile) == {"kept": 10}


@pytest.mark.parametrize("script", ["{}; true", "exec {} spawn"])
def test_program_that_a_child_runs_is_watched_late_and_says_so(timers, launch, script):
    profile = launch("sh", "-c", script.format(timers), options=FUNCTIONS, prefix=UNPRIVILEGED)
    check_running_timers(profile)
    assert "windows_late" in profile.warning_codes


@pytest.mark.parametrize("flags", [["-static"], ["-no-pie"],
                                   ["-DSEMAPHORES", "-fno-toplevel-reorder"]], ids=str)
def test_other_builds(build, launch, flags):
    """The last has semaphores that it never tests, which need no privilege."""
    program = build("window_timers.c", *flags)
    check_hundred_timers(launch(program, options=PROBES, prefix=UNPRIVILEGED))


def test_static_functions_through_a_debug_file(timers, launch, tmp_path):
    program = tmp_path / "stripped"
    subprocess.run(["objcopy", "--strip-all", timers, program], check=True)
    assert "stripped, so install" in run("--during", "cancelled_work", "--", program,
                                         status=125).stderr
    subprocess.run(["objcopy", "--only-keep-debug", timers, tmp_path / "names"], check=True)
    subprocess.run(["objcopy", f"--add-gnu-debuglink={tmp_path}/names", program], check=True)
    check_hundred_timers(launch(program, options=FUNCTIONS))


def test_process_scope(timers, launch):
    options = (*FUNCTIONS, "--window-scope", "process", "--idle")
    profile = launch(timers, "elsewhere", options=options)
    assert outcomes(profile) == {"kept": 10, "cancelled": 90}
    assert profile.function("wait_for_timer").samples > 0
    assert profile.function("cancelled_work").samples == 0

    profile = launch(timers, "elsewhere", options=FUNCTIONS)
    assert outcomes(profile) == {"unfinished": 10, "cancelled": 90}
    assert "window_ends_elsewhere" in profile.warning_codes and not profile.samples


def test_attach_among_many_threads(timers, start, attach):
    """The main thread has exited, too."""
    profile = attach(start(timers, "crowd"), shots=40, rate=500, options=FUNCTIONS)
    assert profile.summary.shots == 40
    assert len({sample.tid for sample in profile.samples}) == 1
    check_running_timers(profile)


@pytest.mark.parametrize("method", [(), ("--no-pause",)], ids=str)
def test_sleep_just_after_a_window_is_not_in_it(timers, start, attach, method):
    """A look at 200 threads outlasts a window, so each sample needs its own time."""
    profile = attach(start(timers, "crowd"), shots=100, rate=1000,
                     options=("--during", "cancelled_work", *method))
    assert profile.function("cancelled_work").fraction > 0.5
    assert profile.function("wait_for_timer").samples == 0


@pytest.mark.parametrize("method", [(), ("--pause-all",)], ids=["default", "pause-all"])
def test_stack_that_is_taken_late_is_judged_by_its_own_moment(timers, start, background, method):
    """A thread can leave its window between the look at it and the taking of its stack."""
    target = start(timers, "rivals")
    profiler = background("--json", "-p", target.pid, "-r", 2000, *FUNCTIONS, *method)
    for _ in range(600):
        profiler.send_signal(signal.SIGSTOP)
        time.sleep(random.uniform(0.0003, 0.002))
        profiler.send_signal(signal.SIGCONT)
        time.sleep(random.uniform(0.0003, 0.002))
    profile = interrupt(profiler)
    assert profile.function("work_inside").samples > 20
    assert profile.function("work_between").samples == 0


def test_threads_that_are_born_while_attaching(build, start):
    """One that got its breakpoints twice could not create a thread, and the target aborts."""
    target = start(build("window_calls.c"), "relay")
    for _ in range(20 if THOROUGH else 2):
        profile = Profile(run("-j", "-p", target.pid, "-d", 0.3, "--begin", "tick", "--end", "tock",
                              "--cancel", "nap").stdout)
        assert outcomes(profile)["kept"] > 0 and min(kept_seconds(profile)) >= 0.004
        assert "windows_overlap" not in profile.warning_codes
        assert target.poll() is None


def test_windows_before_the_delay_are_not_counted(timers, launch):
    assert not launch(timers, options=(*FUNCTIONS, "--delay", "1m")).windows


def test_too_few_descriptors(timers, start):
    result = run("-p", start(timers, "crowd").pid, *FUNCTIONS, status=1,
                 prefix=("prlimit", "--nofile=400"))
    assert "ulimit -Hn" in error_line(result)


@needs_uprobes
@pytest.mark.parametrize("mode", ["once", "thread"])
def test_semaphores(build, launch, mode):
    check_hundred_timers(launch(build("window_timers.c", *GUARDED), mode, options=PROBES))


@needs_uprobes
def test_semaphores_in_a_fork(build, launch):
    check_running_timers(launch(build("window_timers.c", *GUARDED), "fork", options=PROBES))


def test_semaphores_without_privilege(build):
    result = run(*PROBES, "--", build("window_timers.c", *GUARDED), status=125, prefix=UNPRIVILEGED)
    assert re.search("semaphore.*run as root", error_line(result))
    assert result.stdout == ""


@needs_uprobes
def test_python_collections(launch):
    script = "import gc\ngc.disable()\nx = [[] for _ in range(300000)]\n" + "gc.collect()\n" * 10
    profile = launch("/usr/bin/python3", "-c", script,
                     options=("--begin", "python:gc-start", "--end", "python:gc-done"))
    assert set(outcomes(profile)) == {"kept"} and outcomes(profile)["kept"] >= 10
    assert profile.summary.samples > 0


def test_every_site_of_a_name(calls, launch):
    edges = ("--begin", "calls:many-sites", "--end", "tock")
    refusal = error_line(run(*edges, "--", calls, "many_sites", status=125, prefix=UNPRIVILEGED))
    assert "7 sites (calls:many-sites has 6)" in refusal and "run as root" in refusal
    if IS_ROOT:
        assert outcomes(launch(calls, "many_sites", options=edges)) == {"kept": 12}


@pytest.mark.parametrize("scene, function, least", [
    ("recursive", "recursive", 0.004),
    ("threads", "recursive", 0.004),
    ("tail_calls_library", "tail_calls_library", 0.004),
    ("tail_calls_neighbour", "tail_calls_neighbour", 0.004),
    ("six_returns", "six_returns", 0.004),
    ("loops_to_entry", "loops_to_entry", 0.012),
])
def test_during(calls, launch, scene, function, least):
    profile = launch(calls, scene, options=("--during", function), prefix=UNPRIVILEGED)
    assert set(outcomes(profile)) == {"kept"}
    check_calls(profile, least)


def test_during_learns_where_a_call_by_pointer_returns(calls, launch):
    profile = launch(calls, "pointer", options=("--during", "tail_calls_library"),
                     prefix=UNPRIVILEGED)
    counts = outcomes(profile)
    assert counts["kept"] >= 1 and counts["kept"] + counts["unfinished"] == 12
    assert profile.function("outside").samples == 0


def test_during_with_more_returns_and_callers_than_slots(build, launch):
    program, options = build("window_calls.c", "-DSIX_CALLERS"), ("--during", "six_returns")
    profile = launch(program, "six_returns", options=options, prefix=UNPRIVILEGED)
    assert "window_returns_unwatched" in profile.warning_codes
    assert outcomes(profile)["unfinished"] >= 12 and profile.function("outside").samples == 0
    if IS_ROOT:
        check_calls(launch(program, "six_returns", options=options))


# The kernel has one lock for all uprobes, and closing each of another test's holds it for longer
# than this thread can spare.
@pytest.mark.alone
@needs_uprobes
def test_new_thread_gets_its_uprobes_late_and_says_so(build, launch):
    profile = launch(build("window_calls.c", "-DSIX_CALLERS"), "six_returns", "in a thread",
                     options=("--during", "six_returns"))
    assert set(outcomes(profile)) == {"kept"} and "windows_late" in profile.warning_codes
    assert min(kept_seconds(profile)) >= 0.004 and profile.function("outside").samples == 0


def test_longjmp_leaves_a_call_unfinished_and_hides_no_other(calls, launch):
    profile = launch(calls, "jumps_out", options=("--during", "jumps_out"), prefix=UNPRIVILEGED)
    assert outcomes(profile) == {"kept": 12, "unfinished": 12}
    assert "window_returns_unseen" in profile.warning_codes
    check_calls(profile)


@pytest.mark.parametrize("name, windows", [
    ("shop::Server::handle(int)", 10), ("_ZN4shop6Server6handleEi", 10),
    ("shop::Server::handle(char const *)", 1),
])
def test_exceptions_and_cxx_names(build, launch, name, windows):
    profile = launch(build("window_throws.cc"), options=("--during", name), prefix=UNPRIVILEGED)
    assert "caught 5" in profile.stderr
    assert outcomes(profile) == {"kept": windows}
    assert min(kept_seconds(profile)) >= 0.004 and profile.function("outside").samples == 0


def test_short_name_stands_for_every_overload(build, launch):
    name = "shop::Server::handle"
    profile = launch(build("window_throws.cc"), options=("--begin", name, "--end", "outside"))
    assert outcomes(profile) == {"kept": 10, "unfinished": 1}


def test_slower_than(calls, launch):
    profile = launch(calls, "sometimes_slow",
                     options=("--during", "sometimes_slow", "--slower-than", "150ms"))
    assert outcomes(profile) == {"kept": 3, "too_fast": 9}
    assert profile.function("inside").fraction > 0.9


def test_second_begin_starts_the_window_again(calls, launch):
    profile = launch(calls, "overlap", options=("--begin", "tick", "--end", "tock"))
    assert outcomes(profile) == {"kept": 12, "unfinished": 12}
    assert "windows_overlap" in profile.warning_codes
    check_calls(profile)


def test_same_edge_ends_one_window_and_begins_the_next(calls, launch):
    profile = launch(calls, "overlap", options=("--begin", "tock", "--end", "tock"))
    assert outcomes(profile) == {"kept": 11, "unfinished": 1}


def test_inlined_copies_are_warned_of(calls, launch):
    profile = launch(calls, "overlap", options=("--begin", "also_inlined", "--end", "tock"))
    assert [row.message.split(":")[0] for row in profile.warnings
            if row.code == "window_edge_inlined"] == ["--begin also_inlined"]


@pytest.fixture
def plugins(build):
    return [build("window_plugin.c", "-shared", "-fPIC", f"-DPLUGIN={name}", name=f"lib{name}.so")
            for name in ("alpha_request", "omega_request")]


def test_library_that_is_loaded_at_start_up(build, launch, plugins):
    """The other one takes its address afterwards, and must not pass for it."""
    profile = launch(build("window_plugin.c"), *plugins, options=("--during", "alpha_request"),
                     prefix=UNPRIVILEGED)
    assert outcomes(profile) == {"kept": 20}
    assert profile.function("omega_request").samples == 0


def test_library_that_is_loaded_later(build, start, plugins):
    target = start(build("window_plugin.c"), "late", *plugins)
    profiler = start(STACKSHOT, "-j", "-p", target.pid, "-d", 60, "--during", "omega_request",
                     ready=False)
    wait_for(lambda: count_events(profiler.pid) >= 3 * os.cpu_count())
    target.stdin.close()
    profile = Profile(profiler.stdout.read())
    assert 1 <= outcomes(profile)["kept"] <= 60
    assert "windows_late" in profile.warning_codes
    assert profile.function("alpha_request").samples == 0


def test_lost_events_are_counted_and_make_no_window(calls, tmp_path):
    """The lost ones include an end, so the first begin of the gap and the last end don't pair."""
    pairs = 8000
    with subprocess.Popen([STACKSHOT, "-o", tmp_path / "run.json", "--begin", "tick", "--end",
                           "tock", "--", "taskset", "-c", str(min(os.sched_getaffinity(0))),
                           calls, "flood", str(pairs)], text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as profiler:
        target = int(profiler.stdout.readline())
        wait_for(lambda: "pipe" in Path(f"/proc/{target}/wchan").read_text())
        wait_for_steps(profiler, 1)
        profiler.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, profiler.pid, os.WSTOPPED)
        profiler.stdin.write("\n")
        assert profiler.stdout.readline() == "flooded\n"
        profiler.send_signal(signal.SIGCONT)
        profiler.stdin.write("\n")
    profile = Profile((tmp_path / "run.json").read_text())
    counts, lost = outcomes(profile), totals(profile).lost_events
    assert lost > 0 and "window_events_lost" in profile.warning_codes
    assert 2 * counts["kept"] + counts["unfinished"] + lost == approx(2 * pairs + 4, abs=2)
    assert max(kept_seconds(profile)) < 0.5


def executable_memory(pid):
    with open(f"/proc/{pid}/mem", "rb") as memory:
        line = next(line for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                    if " r-xp " in line)
        start, end = (int(address, 16) for address in line.split()[0].split("-"))
        return os.pread(memory.fileno(), end - start, start)


def ask(target):
    """The target forks, and answers with the value of its semaphore."""
    target.stdin.write("\n")
    target.stdin.flush()
    answer = target.stdout.readline()
    assert answer.endswith("\n")
    return answer.strip()


def count_events(pid):
    links = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True).stdout
    return links.count("perf_event")


@pytest.mark.parametrize("flags", [(), pytest.param(GUARDED, marks=needs_uprobes)],
                         ids=["breakpoints", "uprobes"])
def test_killing_the_profiler_leaves_the_target_as_it_was(build, start, flags):
    target = start(build("window_timers.c", *flags), "serve")
    code = executable_memory(target.pid)
    for _ in range(50 if THOROUGH else 3):
        profiler = start(STACKSHOT, "-p", target.pid, "-d", 60, *PROBES, ready=False)
        if flags:
            wait_for(lambda: ask(target) == "1" and executable_memory(target.pid) != code)
        else:
            wait_for(lambda: count_events(profiler.pid) >= 10 * os.cpu_count())
        time.sleep(random.uniform(0, 0.05))
        profiler.kill()
        assert profiler.wait() == -signal.SIGKILL
        wait_for(lambda: executable_memory(target.pid) == code)
        wait_for(lambda: ask(target) in ("", "0"))
    assert "TracerPid:\t0\n" in Path(f"/proc/{target.pid}/status").read_text()


def test_killing_the_profiler_while_it_holds_a_launch(start):
    script = "echo ready; i=0; while [ $i -lt 300 ]; do i=$((i+1)); : >/dev/null; done; echo done"
    for _ in range(200 if THOROUGH else 8):
        profiler = start(STACKSHOT, *FUNCTIONS, "--", "sh", "-c", script,
                         stderr=subprocess.DEVNULL)
        time.sleep(random.uniform(0, 0.01))
        profiler.kill()
        assert profiler.stdout.read() == "done\n"


@needs_uprobes
@pytest.mark.parametrize("wrapper", [[], ["env"]], ids=["directly", "through a wrapper"])
def test_setuid_program_keeps_its_privilege(open_folder, setuid_id, wrapper):
    command = [shutil.copy(STACKSHOT, open_folder), *FUNCTIONS, "--", *wrapper, setuid_id, "-u"]
    assert run_as_nobody(*command).stdout == "65533\n"


@pytest.mark.parametrize("options, words", [
    (("--during", "timer_sett"), "did you mean timer_set"),
    (("--during", "Timer_Set"), "did you mean timer_set"),
    (("--begin", "timers:timer-st", "--end", "timer_fire"), "did you mean timers:timer-set"),
    (("--begin", "timer__set", "--end", "timer_fire"), "timers:timer__set"),
    ((*FUNCTIONS[:4], "--cancel", "timer_cancle"), "--cancel timer_cancle: no such function"),
    (("--during", "timers:timer-set"), "is a probe; use --begin and --end"),
    (("--during", "strlen"), "the loader picks one of several"),
])
def test_bad_name_stops_a_launch_before_main(timers, options, words):
    result = run(*options, "--", "env", timers, status=125)
    assert words in error_line(result) and "before its main" in result.stderr
    assert result.stdout == ""


def test_bad_name_that_might_have_come_later_fails_at_the_end():
    result = run("--during", "no_such_thing", "--", "sh", "-c", "echo ran", status=125)
    assert result.stdout == "ran\n" and "no_such_thing: no such function" in error_line(result)


def test_bad_name_when_attaching(timers, start):
    result = run("-p", start(timers, "serve").pid, "--during", "timer_sett", status=1)
    assert "did you mean timer_set" in error_line(result) and "after 10 s" not in result.stderr
    assert "FILE:timer_sett" in result.stderr


def test_program_that_cannot_be_run():
    assert "not found" in error_line(run(*FUNCTIONS, "--", "/no/such/program", status=127))


def test_without_perf_events(build, timers):
    result = run(*FUNCTIONS, "--", timers, status=125, prefix=[build("window_sandbox.c")])
    assert re.search("cannot watch for windows: .*seccomp.*PERFMON", error_line(result))
    assert result.stdout == ""


def test_slots_that_another_profiler_has_taken(timers, start):
    target = start(timers, "serve")
    other = start(STACKSHOT, "-p", target.pid, "-d", 60, *FUNCTIONS, ready=False)
    wait_for(lambda: count_events(other.pid) >= 10 * os.cpu_count())
    if IS_ROOT:
        check_running_timers(Profile(run("-j", "-p", target.pid, "-n", 40, *FUNCTIONS).stdout))
    else:
        assert "are taken" in error_line(run("-p", target.pid, *FUNCTIONS, status=1))


def test_redis_commands(start, tmp_path):
    socket = tmp_path / "s"
    server = start("redis-server", "--port", 0, "--unixsocket", socket.name, "--save", "",
                   "--enable-debug-command", "yes", "--logfile", "/dev/null", cwd=tmp_path,
                   ready=False)
    wait_for(socket.exists)
    for command in (["debug", "sleep", 0.05], ["ping"]):
        start("redis-cli", "-s", socket.name, "-r", 5000, "-i", 0.01, *command, cwd=tmp_path,
              ready=False)
    result = run("-j", "-p", server.pid, "-n", 100, "--during", "processCommand",
                 "--slower-than", "45ms")
    profile = Profile(result.stdout)
    assert outcomes(profile)["kept"] >= 1
    assert profile.function("debugCommand").fraction > 0.5
    assert profile.function("epoll_wait").samples == 0
