"""Shares, against what the targets measure themselves."""
import json
import os

import pytest
from pytest import approx

from harness import Profile, run

# --no-pause charges a wait for a CPU to the code that runs next, so it needs a CPU to spare.
GENTLE_METHODS = pytest.mark.parametrize("method", [
    pytest.param([], id="pause"),
    pytest.param(["--no-pause"], id="no-pause", marks=pytest.mark.alone)])


def own_timings(profile):
    return [json.loads(line) for line in profile.stderr.splitlines() if line.startswith("{")]


def margin(profile, points=0.02):
    """Four and a half standard errors of a share of one half, and a little for start-up."""
    return points + 4.5 * 0.5 / profile.summary.shots ** 0.5


def assert_functions_agree(profile):
    (truth,) = own_timings(profile)
    shares = {name: profile.function(name).fraction for name in truth}
    assert shares == approx(truth, abs=margin(profile))


@GENTLE_METHODS
def test_planted_shares_are_each_on_the_line_of_their_call(build, launch, method):
    profile = launch(build("planted.c"), options=["-r", 700, *method])
    (truth,) = own_timings(profile)
    shares = {mark: profile.share_of_line("planted.c", mark) for mark in truth}
    assert profile.summary.shots > 200
    assert shares == approx(truth, abs=margin(profile, 0))
    blocked = profile.share_of_samples(lambda row: row.state == "blocked")
    assert blocked == approx(truth["SLEEPS"], abs=margin(profile))


def test_recursion_counts_once_at_any_depth(build, launch):
    profile = launch(build("recursion.c", "-fno-ipa-icf"), options=["-r", 700])
    assert_functions_agree(profile)
    assert profile.function("pong").samples == approx(profile.function("ping").samples, abs=5)
    assert max(len(stack.frames) for stack in profile.stacks_through("deep")) > 500
    assert all(row.fraction <= 1 for row in profile.sites + profile.functions)


def test_one_dear_call_outweighs_a_thousand_cheap_ones(build, launch):
    profile = launch(build("cheap_and_dear.c"), options=["-r", 700])
    assert_functions_agree(profile)
    assert profile.function("once").fraction > 0.8


@GENTLE_METHODS
def test_periodic_work_does_not_keep_step_with_the_shots(build, launch, method):
    profile = launch(build("alternating.c"), 0.005, 300, options=["-r", 100, *method])
    assert profile.summary.shots > 200
    assert_functions_agree(profile)


def test_few_shots_are_spread_over_the_whole_of_a_launched_run(build, launch):
    profile = launch(build("alternating.c"), 2, 1, shots=50)
    assert profile.summary.shots == 50
    assert profile.function("first").fraction == approx(0.5, abs=0.16)
    assert profile.function("second").fraction == approx(0.5, abs=0.16)
    assert profile.samples[0].time < 0.6 and profile.samples[-1].time > 3.4


@pytest.mark.parametrize("program, status", [("true", 0), ("false", 1)])
def test_a_run_too_short_to_sample_says_so(program, status):
    result = run("--json", "-r", 0.001, "--seed", 1, "--", program, status=status)
    profile = Profile(result.stdout)
    assert (profile.summary.shots, profile.summary.exit_code) == (0, status)
    assert "too_short" in profile.warning_codes
    assert run("-r", 0.001, "--seed", 1, "-c", program,
               status=status).stderr.count("too short") == 1


@pytest.mark.parametrize("naps, method", [([], []), ([20], []), ([], ["--no-pause"])],
                         ids=["busy", "napping", "no-pause"])
def test_short_system_calls_get_their_share_and_no_more(build, launch, naps, method):
    profile = launch(build("../bench/chatty.c"), 4, *naps, options=["-r", 500, *method])
    # The two are the same on a quiet machine. On a busy one, queueing for a CPU lies between.
    undisturbed, held_up = own_timings(profile)
    shares = {phase: profile.function(phase).fraction for phase in held_up}
    shares["reply"] += profile.function("[kernel]").fraction
    for phase, share in shares.items():
        low, high = sorted([undisturbed[phase], held_up[phase]])
        assert low - 0.08 <= share <= high + 0.08, (shares, undisturbed, held_up)


@GENTLE_METHODS
def test_more_running_threads_than_cpus_weigh_the_same(build, start, attach, method):
    target = start("taskset", "-c", ",".join(map(str, two_cpus())), build("crowd.c"), 6)
    profile = attach(target, shots=150, rate=70, options=method)
    assert {thread.samples for thread in profile.threads} == {150}
    assert profile.function("[missed]").fraction + profile.function("[not paused]").fraction < 0.05
    # The rest is mostly in sched_setaffinity, where a thread queues for its new CPU.
    seen = profile.function("steps").samples
    assert seen > 0.6 * profile.summary.samples
    assert profile.function("quarter").samples / seen == approx(0.25, abs=0.11)
    # Six threads on two CPUs wait at least twice as long as they run.
    assert profile.summary.runnable_seconds > 1.5 * profile.summary.cpu_seconds


def test_a_thread_that_stops_merely_computing_is_not_misplaced(build, launch):
    """Its first phase earns it pauses from another CPU, which would skew the other two."""
    profile = launch(build("change_of_habit.c"), options=["-r", 700])
    (truth,) = own_timings(profile)
    for phase in "calling", "faulting":
        inside = sum(stack.samples for stack in profile.stacks_through(phase)
                     if "burn" not in profile.names_of(stack))
        assert inside / profile.function(phase).samples == approx(truth[phase], abs=0.15)


def two_cpus():
    return sorted(os.sched_getaffinity(0))[:2]


def test_a_target_on_cpus_that_we_were_not_given_is_still_caught_fairly(build, launch):
    ours, *_, theirs = two_cpus() * 2
    profile = launch("taskset", "-c", theirs, build("../bench/chatty.c"), 2, options=["-r", 500],
                     prefix=["taskset", "-c", ours])
    assert profile.function("reply").fraction == approx(own_timings(profile)[0]["reply"], abs=0.1)


def test_a_target_on_cpus_that_we_cannot_reach(build, start, attach):
    """As in another cpuset: perf events step in, and without them the report has a warning."""
    if len(two_cpus()) < 2:
        pytest.skip("it takes two CPUs")
    ours, theirs = two_cpus()
    target = start("taskset", "-c", theirs, build("../bench/chatty.c"), 60)
    forbid = build("forbid.c")
    confined = ["taskset", "-c", ours, forbid, "affinity"]
    profile = attach(target, shots=400, rate=500, prefix=confined)
    unaided = attach(target, shots=100, rate=500, prefix=[*confined, forbid, "perf"])
    target.terminate()
    truth = json.loads(target.stdout.readline())
    assert profile.function("compute").fraction == approx(truth["compute"], abs=0.15)
    assert "cpu_out_of_reach" not in profile.warning_codes
    assert "cpu_out_of_reach" in unaided.warning_codes
