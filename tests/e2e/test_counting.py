"""Shares, against what the targets measure themselves."""
import json
import os

import pytest
from pytest import approx

from harness import Profile, run
from shares import BIAS, unseen_share

pytestmark = pytest.mark.alone

GENTLE_METHODS = pytest.mark.parametrize("method", [[], ["--no-pause"]], ids=["pause", "no-pause"])
# In four seconds, enough shots to resolve a few points.
OFTEN = ["-r", 2000]
# The limit that docs/reading-a-report.md states, for a thread that blocks 3,000 times a second.
BIAS_OF_TICKS_AT_SWITCHES = 0.03
# And for work that repeats at the rate of the shots.
SCATTER_OF_STEADY_TICKS = 2


def own_timings(profile):
    return [json.loads(line) for line in profile.stderr.splitlines() if line.startswith("{")]


def assert_functions_agree(shares, profile, scatter=1):
    (truth,) = own_timings(profile)
    sampled = {name: profile.function(name).fraction for name in truth}
    shares.assert_near(sampled, truth, profile.summary.shots / scatter**2, profile.summary.method)


@pytest.mark.long
@pytest.mark.parametrize("method", [[], ["--no-pause"]], ids=["pause", "no-pause"])
def test_planted_shares_are_each_on_the_line_of_their_call(shares, build, launch, method):
    """At a rate at which an ordinary user's visits can give most shots a stack of their own."""
    profile = launch(build("planted.c"), options=["-r", 500, *method])
    (truth,) = own_timings(profile)
    sampled = {mark: profile.share_of_line("planted.c", mark) for mark in truth}
    sampled["blocked"] = profile.share_of_samples(lambda row: row.state == "blocked")
    assert profile.summary.shots > 6000
    shares.assert_near(sampled, {**truth, "blocked": truth["SLEEPS"]}, profile.summary.shots,
                       profile.summary.method)


@pytest.mark.long
def test_recursion_counts_once_at_any_depth(shares, build, launch):
    """A sanitized build walks 500 frames too slowly to keep up with a higher rate."""
    profile = launch(build("recursion.c", "-fno-ipa-icf"), options=["-r", 500])
    assert_functions_agree(shares, profile)
    assert profile.function("pong").samples == approx(profile.function("ping").samples, abs=5)
    assert max(len(stack.frames) for stack in profile.stacks_through("deep")) > 500
    assert all(row.fraction <= 1 for row in profile.sites + profile.functions)


def test_one_dear_call_outweighs_a_thousand_cheap_ones(shares, build, launch):
    profile = launch(build("cheap_and_dear.c"), options=OFTEN)
    assert_functions_agree(shares, profile)
    assert profile.function("once").fraction > 0.8


@pytest.mark.long
@GENTLE_METHODS
def test_periodic_work_does_not_keep_step_with_the_shots(shares, build, launch, method):
    """Its period is the mean gap, but not the millisecond of the machine's own timers."""
    scatter = SCATTER_OF_STEADY_TICKS if method else 1
    profile = launch(build("alternating.c"), 0.0004, 4000 * scatter**2,
                     options=["-r", 1250, *method])
    assert profile.summary.shots > 1500
    assert_functions_agree(shares, profile, scatter)


@pytest.mark.long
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


def assert_requests_agree(shares, profile, undisturbed, held_up, bias=BIAS):
    """The two truths are the same on a quiet machine. On a busy one, queueing lies between."""
    sampled = {phase: profile.function(phase).fraction for phase in held_up}
    sampled["reply"] += profile.function("[kernel]").fraction
    # The rest is the target's own timekeeping, which it books to the phases.
    in_phases = sum(sampled.values())
    assert in_phases > 0.95
    sampled = {phase: share / in_phases for phase, share in sampled.items()}
    # Rounds that we held up are time awake too, and divide like the others.
    awake = (1 - held_up["nap"]) / (1 - undisturbed["nap"])
    undisturbed = {phase: share if phase == "nap" else share * awake
                   for phase, share in undisturbed.items()}
    nearest = {phase: sorted([undisturbed[phase], held_up[phase], sampled[phase]])[1]
               for phase in sampled}
    # Without a CPU to spare, stackshot tends to get one when the target has gone to sleep.
    bias += unseen_share(profile) * shares.other_load()
    shares.assert_near(sampled, nearest, profile.summary.ranked_draws, profile.summary.method, bias)


@pytest.mark.long
@pytest.mark.parametrize("naps", [[], [20]], ids=["busy", "napping"])
def test_short_system_calls_get_their_share_and_no_more(shares, user, naps):
    """At this rate several shots share a pause, so it takes longer to get enough draws."""
    profile = user.launch(user.build("../bench/chatty.c"), 8, *naps, options=OFTEN)
    bias = BIAS_OF_TICKS_AT_SWITCHES if naps and profile.summary.ticks else BIAS
    undisturbed, held_up = own_timings(profile)
    assert_requests_agree(shares, profile, undisturbed, held_up, bias)
    if not profile.summary.ticks:
        # A visit holds the thread up in its call, but no sample may be taken of that.
        shares.assert_near({"reply": profile.function("reply").fraction},
                           {"reply": undisturbed["reply"]}, profile.summary.pauses)


@pytest.mark.long
def test_so_they_do_with_no_pause(shares, build, launch):
    profile = launch(build("../bench/chatty.c"), 4, options=[*OFTEN, "--no-pause"])
    assert_requests_agree(shares, profile, *own_timings(profile))


@GENTLE_METHODS
@pytest.mark.long
def test_more_running_threads_than_cpus_weigh_the_same(shares, build, start, attach, method):
    target = start("taskset", "-c", ",".join(map(str, two_cpus())), build("crowd.c"), 6)
    profile = attach(target, shots=1200, rate=100, options=method)
    assert {thread.samples for thread in profile.threads} == {1200}
    assert profile.function("[missed]").fraction + profile.function("[not paused]").fraction < 0.05
    # The rest is mostly in sched_setaffinity, where a thread queues for its new CPU.
    seen = profile.function("steps").samples
    assert seen > 0.6 * profile.summary.samples
    shares.assert_near({"quarter": profile.function("quarter").samples / seen}, {"quarter": 0.25},
                       profile.summary.ranked_draws, profile.summary.method)
    # Six threads on two CPUs wait at least twice as long as they run.
    assert profile.summary.runnable_seconds > 1.5 * profile.summary.cpu_seconds


@pytest.mark.long
def test_a_thread_that_stops_merely_computing_is_not_misplaced(shares, build, launch):
    """Its first phase earns it pauses from another CPU, which would skew the other two."""
    profile = launch(build("change_of_habit.c"), options=OFTEN)
    (truth,) = own_timings(profile)
    for phase in "calling", "faulting":
        inside = sum(stack.samples for stack in profile.stacks_through(phase)
                     if "burn" not in profile.names_of(stack))
        samples = profile.function(phase).samples
        shares.assert_near({phase: inside / samples}, {phase: truth[phase]}, samples)


def two_cpus():
    return sorted(os.sched_getaffinity(0))[:2]


@pytest.mark.long
def test_a_target_on_cpus_that_we_were_not_given_is_still_caught_fairly(shares, build, launch):
    ours, *_, theirs = two_cpus() * 2
    profile = launch("taskset", "-c", theirs, build("../bench/chatty.c"), 4, options=OFTEN,
                     prefix=["taskset", "-c", ours])
    assert_requests_agree(shares, profile, *own_timings(profile))


def test_a_target_on_cpus_that_we_cannot_reach(shares, build, start, attach):
    """As in another cpuset: perf events step in, and without them the report has a warning."""
    if len(two_cpus()) < 2:
        pytest.skip("it takes two CPUs")
    ours, theirs = two_cpus()
    target = start("taskset", "-c", theirs, build("../bench/chatty.c"), 60)
    forbid = build("forbid.c")
    confined = ["taskset", "-c", ours, forbid, "affinity"]
    profile = attach(target, shots=6000, rate=2000, prefix=confined)
    unaided = attach(target, shots=100, rate=500, prefix=[*confined, forbid, "perf"])
    target.terminate()
    assert_requests_agree(shares, profile, *map(json.loads, target.stdout))
    assert "cpu_out_of_reach" not in profile.warning_codes
    assert "cpu_out_of_reach" in unaided.warning_codes
