"""Shares on workloads that are hard to sample. `make bench BENCH=truth` is the long form."""
import json
import os
from itertools import groupby
from statistics import mean

import pytest

from harness import TARGETS, wait_for
from machine import needs_root, require_perf_events
from shares import unseen_share
from threads import statuses
from users import User

pytestmark = pytest.mark.alone

PROGRAM = "../bench/hard_work.c"
# A child's start and exit, and a call's first and last moments, are timed a little differently.
BIAS = 0.03
# The limit that docs/reading-a-report.md states.
BIAS_OF_SHORT_LIVES = 0.05
# Likewise.
BIAS_OF_PAUSES_IN_A_QUEUE = 0.09


def assert_measured(shares, profile, bias=BIAS):
    """Up to chance, the truth lies between the share and that with the stackless samples."""
    summary, share = profile.summary, profile.function("measured").fraction
    stackless = sum(stack.samples for stack in profile.stacks
                    if stack.end in ("missed", "not_paused", "kernel")) / summary.ranked_samples
    low, high = share - unseen_share(profile), share + stackless + unseen_share(profile)
    truth = profile.printed.measured
    shares.assert_near({"measured": sorted([low, truth, high])[1]}, {"measured": truth},
                       summary.ranked_draws, summary.method, bias)
    return high - low


@pytest.mark.once
def test_a_phase_that_is_dear_to_sample_keeps_its_share(shares, user):
    profile = user.launch(user.build(PROGRAM), "idle_threads_later", 2)
    (main,) = [thread for thread in profile.threads if thread.tid == profile.summary.pid]
    # Late shots are evenly spread and weighed by their gaps, so they add no chance of their own.
    shares.assert_near({"measured": profile.function("measured").samples / main.samples},
                       {"measured": profile.printed.of_main_thread}, main.samples, bias=BIAS)


def test_a_wait_for_a_cpu_that_ended_before_a_shot_found_the_thread_is_counted(user):
    profile = user.launch(user.build(PROGRAM), "pool_starts", 2, options=["-r", 5])
    assert profile.printed.queued > 0.1
    # The main thread adds a little.
    assert 0.99 < profile.summary.runnable_seconds / profile.printed.queued < 1.5


def test_a_daemon_child_is_not_lost(shares, user):
    assert assert_measured(shares, user.launch(user.build(PROGRAM), "daemon_child", 2)) < 0.3


@pytest.mark.long
def test_a_tick_that_outlasts_a_sleep_stands_for_no_later_shot(shares, build, launch):
    require_perf_events()
    profile = launch(build(PROGRAM), "bursts", 4, options=["-r", 800, "--no-pause"])
    inside = {stack.id for stack in profile.stacks_through("measured")}
    streaks = [[row.time for row in rows] for is_inside, rows
               in groupby(profile.samples, lambda row: row.stack_id in inside) if is_inside]
    # It lasts 1 ms, unless something takes its CPU.
    too_late = [time > streak[0] + 0.002 for streak in streaks for time in streak]
    assert len(too_late) > 50 and mean(too_late) < 0.05 + shares.other_load()


def test_a_burst_that_keeps_its_cpu_from_us_loses_nothing_to_the_next_wait(shares, launch):
    """A script has to be visited. Now and then a visit fails to preempt it, and under SCHED_BATCH
    always, so the next shot comes only once it has gone to sleep."""
    profile = launch("php", TARGETS / "scripts/scenes.php", "shares", 2, options=["-r", 700],
                     prefix=["chrt", "--batch", 0])
    truth = json.loads(profile.stderr.splitlines()[-1])["waits"]
    share, doubt = profile.function("Shop\\waits").fraction, unseen_share(profile)
    assert doubt < 0.1 + 2 * shares.other_load()
    shares.assert_near({"waits": sorted([share - doubt, truth, share + doubt])[1]},
                       {"waits": truth}, profile.summary.ranked_draws, bias=BIAS)


def test_a_long_system_call_gets_its_line(shares, without_ticks):
    """It outlasts the step in which the thread was asked to stop."""
    profile = without_ticks.launch(without_ticks.build(PROGRAM), "long_call", 0.6)
    assert assert_measured(shares, profile) < 0.3


@pytest.mark.parametrize("workload", ["short_children", "short_threads"])
def test_short_lives_are_neither_lost_nor_counted_twice(shares, build, public_folder, workload):
    require_perf_events()
    user = User(build, public_folder)
    profile = user.launch(user.build(PROGRAM), workload, 2, options=["-r", 500])
    assert_measured(shares, profile, BIAS_OF_SHORT_LIVES)
    # The program does one thing at a time.
    assert profile.summary.ranked_samples < 1.2 * profile.summary.shots


@pytest.mark.parametrize("workload", ["short_children", "short_threads"])
@pytest.mark.once
def test_the_misses_of_short_lives_widen_the_range_and_come_last(shares, without_ticks, workload):
    profile = without_ticks.launch(without_ticks.build(PROGRAM), workload, 1.5)
    assert_measured(shares, profile, BIAS_OF_SHORT_LIVES)
    row, missed = profile.function("measured"), profile.function("[missed]")
    assert row.high >= row.fraction + missed.fraction - 1e-6
    assert profile.functions[-1].function == "[missed]"
    assert not any(site.notable for site in profile.sites if site.function == "[missed]")


@pytest.mark.parametrize("workload", ["short_children", "short_threads"])
@pytest.mark.once
def test_lives_that_no_shot_found_are_in_the_cpu_time(build, start, attach, workload):
    """They take about as much as the main thread does."""
    target = start(build(PROGRAM), workload, 30, ready=False)
    profile = attach(target, shots=30, rate=20, options=["--children"])
    (main,) = [thread for thread in profile.threads if thread.tid == target.pid]
    assert 1.4 < profile.summary.cpu_seconds / main.cpu_seconds < 3


def share_first_cpu(start, program):
    start("taskset", "-c", min(os.sched_getaffinity(0)), program, "spins", 30, ready=False)


def test_a_wait_for_a_cpu_after_a_nap_goes_to_the_nap(shares, user, start):
    share_first_cpu(start, user.build(PROGRAM))
    assert_measured(shares, user.launch(user.build(PROGRAM), "wakes_and_queues", 2))


@pytest.mark.long
def test_with_no_pause_it_does_not_go_to_what_runs_next(shares, build, public_folder, start):
    require_perf_events()
    user = User(build, public_folder)
    share_first_cpu(start, build(PROGRAM))
    profile = user.launch(user.build(PROGRAM), "wakes_and_queues", 3, options=["--no-pause"])
    assert_measured(shares, profile)


def test_a_thread_that_queues_is_found_where_it_waits(shares, user, start):
    share_first_cpu(start, user.build(PROGRAM))
    profile = user.launch(user.build(PROGRAM), "queues", 2)
    assert_measured(shares, profile)
    assert profile.summary.ranked_draws < profile.summary.shots


@pytest.mark.parametrize("workload", ["yields", "yields_later", "yields_and_naps"])
@pytest.mark.long
def test_a_call_that_gives_the_cpu_away_gets_the_wait(shares, user, start, workload):
    """It returns within a microsecond of getting the CPU back, which is before any tick."""
    share_first_cpu(start, user.build(PROGRAM))
    profile = user.launch(user.build(PROGRAM), workload, 3)
    assert profile.printed.measured > 0.2
    assert_measured(shares, profile, BIAS_OF_PAUSES_IN_A_QUEUE)


@needs_root("to see into the kernel")
def test_a_queued_thread_is_read_where_it_left_its_cpu(shares, build, public_folder, start):
    require_perf_events()
    root = User(build, public_folder)
    share_first_cpu(start, build(PROGRAM))
    profile = root.launch(root.build(PROGRAM), "yields", 3, options=["--no-pause"])
    assert assert_measured(shares, profile) < 0.3


@needs_root("to run a real-time thread")
def test_a_periodic_real_time_thread(shares, build, public_folder):
    for forbidden in [], ["perf"]:
        root = User(build, public_folder, forbidden=forbidden)
        assert_measured(shares, root.launch(root.build(PROGRAM), "real_time", 1))


def test_a_woken_thread_that_gets_no_cpu_is_not_asleep(shares, user, start):
    share_first_cpu(start, user.build(PROGRAM))
    profile = user.launch(user.build(PROGRAM), "wakes_in_vain", 2, options=["-r", 300])
    (main,) = [thread for thread in profile.threads if thread.tid == profile.summary.pid]
    napping = {stack.id for stack in profile.stacks_through("measured")}
    woken = sum(row["count"] for row in profile.samples
                if row.stack_id in napping and row.state == "running")
    truth = profile.printed.queued / profile.summary.wall_seconds
    assert truth > 0.3
    shares.assert_near({"woken": woken / main.samples}, {"woken": truth}, main.samples, bias=BIAS)


def test_many_busy_threads_get_their_stacks(build, start, attach):
    require_perf_events()
    target = start(build(PROGRAM), "busy_threads", 60, ready=False)
    wait_for(lambda: len(statuses(target.pid)) == 51)
    profile = attach(target, shots=20, rate=20)
    assert profile.function("count_up").fraction > 0.8


@pytest.mark.once
def test_a_single_shot_is_taken_again_if_it_missed(without_ticks, start):
    """Without that, about a third of them would."""
    target = start(*without_ticks.become, without_ticks.build(PROGRAM), "short_threads", 60,
                   ready=False)
    wait_for(lambda: len(statuses(target.pid)) > 1)
    shots = [without_ticks.run("-p", target.pid, "-n", 1, "--json").stdout for _ in range(40)]
    assert sum('"missed"' in text for text in shots) <= 4


@pytest.mark.long
def test_a_lowered_rate_rises_again(shares, without_ticks, launch):
    program = without_ticks.build(PROGRAM)
    profile = launch(program, "dear_at_first", 5, prefix=without_ticks.prefix,
                     program=without_ticks.program, cwd="/")
    assert "slowed_down" in profile.warning_codes
    times = {row.time for row in profile.samples}
    assert sum(time > 4 for time in times) > 1.5 * sum(time < 1 for time in times)
    shares.assert_near({"measured": profile.function("measured").fraction}, {"measured": 0.2},
                       profile.summary.ranked_draws / 4)


@needs_root("to see into the kernel")
def test_pauses_end_once_the_stack_is_in_one_piece_again(build, public_folder):
    require_perf_events()
    root = User(build, public_folder)
    profile = root.launch(root.build(PROGRAM), "leaves_other_stack", 3)
    assert profile.function("measured").samples > 20
    assert profile.function("main").fraction > 0.95
    assert profile.summary.ticks > profile.summary.pauses > 20


@pytest.mark.long
def test_bursts_between_short_waits_stay_in_their_phase(shares, without_ticks):
    profile = without_ticks.launch(without_ticks.build("busy_calls.c"), "epoll_wait", 8)
    calling, computing = (profile.function(name).samples for name in ("calling", "computing"))
    shares.assert_near({"calling": calling / (calling + computing)},
                       {"calling": profile.printed.calling}, calling + computing)
