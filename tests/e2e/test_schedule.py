"""How many shots are taken, and when."""
import os
import resource
import signal
import statistics
import time

import pytest
from pytest import approx

from harness import Profile, interrupt, next_seed, run, wait_for
from threads import settled_switches, states, switches, wait_for_steps

pytestmark = pytest.mark.alone


@pytest.fixture
def busy(build, start):
    return start(build("alternating.c"))


def profile_of(*arguments, **options):
    return Profile(run("--json", *next_seed(), *arguments, **options).stdout)


def gaps(profile):
    times = [row.time for row in profile.samples]
    return [later - earlier for earlier, later in zip(times, times[1:])]


@pytest.mark.long
def test_gaps_are_memoryless_and_a_seed_repeats_them(busy, attach):
    first, again, other = (attach(busy, shots=40, rate=60, options=["--seed", seed])
                           for seed in (7, 7, 8))
    assert first.summary.seed == 7

    def distance(a, b):
        return statistics.median(abs(x - y) for x, y in zip(gaps(a), gaps(b)))

    assert distance(first, again) < distance(first, other) / 2
    assert statistics.stdev(gaps(first)) / statistics.mean(gaps(first)) == approx(1, abs=0.4)


def test_shots_with_a_duration_are_spread_over_it(busy):
    profile = profile_of("-p", busy.pid, "-n", 30, "-d", "900ms")
    assert profile.summary.shots == 30
    assert profile.samples[0].time < 0.45 < profile.samples[-1].time


def test_a_duration_alone_samples_at_the_default_rate(busy):
    profile = profile_of("-p", busy.pid, "-d", "0.02m", "--seed", 1)
    assert profile.summary.wall_seconds >= 1.2
    assert profile.summary.shots == approx(24, abs=12)


def test_a_delay_leaves_out_the_beginning(build, launch):
    profile = launch(build("alternating.c"), 0.4, 1, options=["--delay", "600ms"])
    assert profile.function("first").samples < profile.function("second").samples / 2
    assert "partial_run" in profile.warning_codes


@pytest.mark.parametrize("spelling", ["{0},{1}", "{0} {1}\r\n", " {1}, {0},{0}"])
def test_several_pids_as_people_type_them(build, start, spelling):
    pids = [start(build("base.c")).pid for _ in range(2)]
    profile = profile_of("-p", spelling.format(*pids), "-n", 5, "-r", "200Hz")
    assert {row.pid: row.samples for row in profile.processes} == dict.fromkeys(pids, 5)


def test_children_are_followed_when_attaching_only_on_request(start, attach, build):
    shell = start("sh", "-c", f"{build('base.c')} 3; true")
    assert len(attach(shell, shots=5).processes) == 1
    assert len(attach(shell, shots=5, options=["--children"]).processes) == 2


def test_children_of_a_launched_program_can_be_left_out(launch):
    profile = launch("sh", "-c", "sleep 0.2; true", options=["--no-children"])
    assert [row.command[0] for row in profile.processes] == ["sh"]


def test_the_exit_of_an_attached_target_still_gives_a_named_report(build, start, attach):
    profile = attach(start(build("alternating.c"), 0.5, 1), shots=100000)
    assert "target_exited" in profile.warning_codes
    assert profile.function("second").samples


def test_a_target_that_wakes_only_to_exit_is_not_taken_to_sleep_on(build, start):
    target = start(build("wake_and_exit.c", "-static"))
    profile = profile_of("-p", target.pid, "-d", 30, "-r", 200)
    assert "target_exited" in profile.warning_codes


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_a_signal_still_gives_the_report_and_the_files(busy, background, tmp_path, number):
    profiler = background("--json", "-p", busy.pid, "-d", 60, "-r", 200, "-o", tmp_path / "%p.json")
    wait_for_steps(profiler, 2)
    profile = interrupt(profiler, number)
    assert 0 < profile.summary.wall_seconds < 30 and profile.function("main").samples
    assert Profile((tmp_path / f"{busy.pid}.json").read_text()).document == profile.document


def test_time_for_which_we_were_suspended_is_owned_up_to(busy, background):
    profiler = background("--json", "-p", busy.pid, "-d", 60, "-r", 200)
    profiler.send_signal(signal.SIGTSTP)
    wait_for(lambda: states(profiler.pid) == {"T"})
    time.sleep(0.6)
    profiler.send_signal(signal.SIGCONT)
    wait_for_steps(profiler, 2)
    profile = interrupt(profiler)
    assert "fell_behind" in profile.warning_codes
    assert max(gaps(profile) + [profile.samples[0].time]) > 0.5, "no burst makes up for it"


@pytest.mark.long
def test_long_pauses_slow_the_shots_down_unless_a_rate_was_given(shares, build, launch):
    target = build("huge_frame.c")
    slowed = launch(target, 3)
    assert "slowed_down" in slowed.warning_codes
    shares.assert_near({"first": slowed.function("first").fraction}, {"first": 0.5},
                       slowed.summary.shots)
    assert "slowed_down" not in launch(target, 0.5, options=["-r", 300]).warning_codes


@pytest.mark.once
def test_a_rate_that_cannot_be_kept_is_lowered_evenly(build, start):
    target = start(build("crowd.c"), 1, 500)
    profile = profile_of("-p", target.pid, "-r", 10000, "-d", 3)
    assert "fell_behind" in profile.warning_codes
    assert {thread.samples for thread in profile.threads} == {profile.summary.shots}


@pytest.mark.long
def test_the_last_shots_of_a_slow_run_get_their_stacks(build, start, attach):
    """At the eighth, the thread earns steady ticks, whose first would come after the end."""
    profile = attach(start(build("../bench/chatty.c"), 60), shots=8, rate=1.5)
    assert (profile.summary.samples, profile.summary.incomplete_samples) == (8, 0)


@pytest.mark.parametrize("hard_limit", [1024, None], ids=["hard", "soft"])
def test_two_thousand_idle_threads_within_1024_open_files(build, start, hard_limit):
    # On one CPU, since a move to another is a wait too short to be read.
    target = start("taskset", "-c", min(os.sched_getaffinity(0)), build("crowd.c"), 1, 2000)
    before = settled_switches(target.pid)
    limits = (1024, hard_limit or resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    result = run("--json", "-p", target.pid, "-n", 20,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits))
    assert len(before) == 2000 and before.items() <= switches(target.pid).items(), "none woke"
    profile = Profile(result.stdout)
    assert profile.summary.samples == 2001 * 20
    assert len(profile.samples) < 2100, "an idle thread costs one row"
    assert profile.function("idle").samples == 0 and len(profile.stacks_through("idle")) == 1
    assert profile.summary.incomplete_samples == 0
    assert len(os.fsencode(result.stdout)) < 2_000_000
