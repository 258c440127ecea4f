"""Stalls, and the stretch that --from and --to pick."""
import datetime
import os
import re

import pytest
from pytest import approx

from harness import Profile, error_line, next_seed, run
from scripted_runs import ScriptedRun, loop
from textreport import first_screen, record, rows_of

# Once it has read a line, each serves every 4 ms, and is in rotate_log for 0.4 s the 200th time.
SCRIPTS = {
    "python": ["/usr/bin/python3", "-uc", """import time
def rotate_log(): time.sleep(.4)
def handle(n): n == 200 and rotate_log()
print("ready")
input()
for n in range(9000): handle(n); time.sleep(.004)"""],
    "perl": ["/usr/bin/perl", "-e", """sub rotate_log { select undef, undef, undef, .4 }
$| = 1; print "ready\\n"; <STDIN>;
for my $n (1..9000) { rotate_log() if $n == 200; select undef, undef, undef, .004 }"""],
    "ruby": ["/usr/bin/ruby", "-e", """def rotate_log = sleep(0.4)
puts "ready"; $stdout.flush; gets
9000.times { |n| rotate_log if n == 200; sleep 0.004 }"""],
    "node": ["node", "-e", """function rotate_log() {
  for (const end = Date.now() + 400; Date.now() < end;);
}
let n = 0;
console.log("ready");
process.stdin.once("data", () =>
  setInterval(() => ++n == 200 ? rotate_log() : n > 9000 && process.exit(), 4));"""],
}


def names_in(profile, stall):
    return profile.names_of(profile.stacks[stall.stack_id])


@pytest.mark.alone
@pytest.mark.long
def test_200_ms_once_in_20_s_is_named_by_default_and_steady_programs_have_none(
        build, start, tmp_path):
    plan = {"computes": 5, "sleeps": 10, "queues": 15, "steady": 99, "plods": 99}
    targets = {how: start(build("stalls.c"), how, at, 0.2) for how, at in plan.items()}
    pids = ",".join(str(target.pid) for target in targets.values())
    _, profile = record(tmp_path / "run.json", "-p", pids, "-d", 20, *next_seed())
    assert len(profile.stalls) == 3, profile.stalls
    for how in "computes", "sleeps", "queues":
        began, seconds = map(float, targets[how].stdout.readline().split())
        (stall,) = [stall for stall in profile.stalls if stall.tid == targets[how].pid]
        assert how in names_in(profile, stall)
        assert profile.summary.started_unix + stall.start == approx(began, abs=0.06)
        assert stall.seconds == approx(seconds, abs=0.11)
        text = run("report", tmp_path / "run.json", "--thread", stall.tid).stdout
        listed = re.search(rf"1 stall of thread {stall.tid} .*\n +\d+ ms at (.*\n.*)",
                           first_screen(text))
        assert listed and re.search(rf"\b{how}\b", listed[1]), text


@pytest.mark.parametrize("language", SCRIPTS)
def test_a_script_has_its_stall_on_the_first_screen(start, background, tmp_path, language):
    target = start(*SCRIPTS[language])
    profiler = background("-o", tmp_path / "run.json", "-p", target.pid, "-d", 3, "-r", 100)
    print(file=target.stdin, flush=True)
    text = profiler.communicate(timeout=60)[0]
    assert profiler.returncode == 0
    assert re.search(r"\n +\d+ ms at [\d.]+ s   \S*rotate_log ", first_screen(text)), text
    only = Profile(run("report", tmp_path / "run.json", "--stalls", "--json").stdout)
    assert max(row.fraction for row in only.functions if "rotate_log" in row.function) > 0.5


def test_a_function_of_a_script_is_no_edge(start):
    target = start("/usr/bin/python3", "-uc", "import time\ndef handle(): time.sleep(.01)\n"
                   "print('ready')\nfor _ in range(9000): handle()")
    message = error_line(run("-p", target.pid, "--during", "handle", "-d", 80, status=1,
                             timeout=60))
    assert "cannot be an edge" in message and "--stalls" in message
    message = run("--during", "never_seen", "--", "/usr/bin/perl", "-e", "1", status=125).stderr
    assert "cannot be an edge" in message and "--stalls" in message


def stalls_of(scripted, folder, *options):
    profile = Profile(run("report", scripted.save(folder / "run.json"), "--json", *options).stdout)
    return [(names_in(profile, stall)[0], round(stall.start, 2), round(stall.seconds, 2))
            for stall in profile.stalls]


SYNC = ("sync", {"wait": "file", "count": 3})
STALL = [("sync", 4.95, 0.3)]


@pytest.mark.parametrize("absences, expected", [
    ({50: SYNC}, STALL),
    ({50 + i: ("sync", {"wait": "file", "continued": i > 0}) for i in range(3)}, STALL),
    ({50 + i: ("sync", {"waits": 7}) for i in range(3)}, STALL),
    ({50 + i: ("sync", {"waits": 7 + i}) for i in range(2)}, []),
    ({50 + i: ("sync", {"wait": "file"}) for i in range(2)}, []),
    ({50 + i: ("sync", {"wait": "file"}) for i in range(9)}, [("sync", 4.95, 0.9)]),
    ({0: SYNC}, []),
    ({shot: SYNC for shot in range(1, 195, 5)}, []),
], ids=["did not run", "in rows", "did not wait", "waited", "could be chance", "beyond chance",
        "its start", "its habit"])
def test_a_stall_takes_proof(tmp_path, absences, expected):
    assert stalls_of(loop(absences), tmp_path) == expected


@pytest.mark.parametrize("middle", [
    {50: ("sync", {"wait": "file", "count": 5})},
    {50 + i: ("sync", {"waits": 8}) for i in range(5)}], ids=["blocked", "computing"])
def test_the_ordinary_requests_on_either_side_are_no_part_of_a_stall(tmp_path, middle):
    requests = {shot: ("serve", {"waits": shot}) for shot in (10, 49, 55, 120)}
    assert stalls_of(loop({**requests, **middle}), tmp_path) == [("sync", 4.95, 0.5)]


def test_a_contended_mutex_is_no_usual_wait_though_it_often_has_no_holder(tmp_path):
    scripted = ScriptedRun(turns=5000)
    scripted.add(["worker", ("sem_wait", 0)], 100, 5, wait="futex", last_time=10.36, time=10)
    for shot in [*range(100), *range(105, 200)]:
        scripted.add(["worker", "commit", ("pthread_mutex_lock", 0), ("__lll_lock_wait", 0)], shot,
                     wait="futex", time=shot * 0.09 + 1)
    assert stalls_of(scripted, tmp_path) == []


def test_slower_than_sets_the_least_length(tmp_path):
    scripted = loop({50: SYNC, 100: ("dump", {"wait": "file", "count": 8})})
    assert [name for name, *_ in stalls_of(scripted, tmp_path)] == ["sync", "dump"]
    assert stalls_of(scripted, tmp_path, "--slower-than", "500ms") == [("dump", 9.95, 0.8)]
    text = run("report", tmp_path / "run.json", "--stalls", "--slower-than", "500ms").stdout
    assert [(row.share, row.samples) for row in rows_of(text) if "dump" in row.label] == [(1, 8)]
    assert "No stall was found" in run("report", tmp_path / "run.json", "--stalls",
                                       "--slower-than", "5s").stdout


def test_a_long_ranking_leaves_a_stall_on_the_first_screen(tmp_path):
    scripted = loop({50: SYNC})
    for shot in range(200):
        scripted.add(["work", f"job_{shot % 40}"], shot, tid=2)
    text = run("report", scripted.save(tmp_path / "run.json"), "--all").stdout
    assert len(rows_of(text)) > 24 and "1 stall of thread 1 " in first_screen(text)


def test_one_that_outlasts_the_run_says_so(tmp_path):
    saved = loop({190: ("sync", {"wait": "file", "count": 10})}).save(tmp_path / "run.json")
    assert "so far, from 18.9 s" in run("report", saved).stdout
    assert Profile(run("report", saved, "--json").stdout).stalls[0].unfinished


def test_a_run_without_counters_does_not_claim_to_have_none(tmp_path):
    saved = loop({50: SYNC}, turns=None).save(tmp_path / "run.json")
    assert "without the scheduler's counters" in run("report", saved, "--stalls").stdout


START = datetime.datetime(2031, 5, 6, 23, 59, 55, tzinfo=datetime.timezone.utc)


@pytest.fixture
def two_phases(tmp_path):
    """It computes until midnight, and then waits in one row."""
    scripted = ScriptedRun(started_unix=START.timestamp())
    for shot in range(50):
        scripted.add(["main", "early"], shot)
    scripted.add(["main", "late"], 50, 150, wait="file", last_time=19.9)
    return scripted.save(tmp_path / "run.json")


@pytest.mark.parametrize("stretch", [
    ["--from", "3.95", "--to", "7.95s"], ["--from", "3950MS", "--to", " 0:00:02.95 z"],
    ["--from", "1:59:58.95", "--to", "02:00:02.95"],
    ["--from", "2031-05-07 01:59:58.95", "--to", "2031-05-07T00:00:02.95+00:00"],
])
def test_a_stretch_as_people_type_it(two_phases, stretch):
    in_berlin = {**os.environ, "TZ": "CEST-2"}
    profile = Profile(run("report", two_phases, "--json", *stretch, env=in_berlin).stdout)
    assert (profile.function("early").samples, profile.function("late").samples) == (10, 30)
    assert (profile.summary.ranked_samples, profile.summary.samples) == (40, 200)


def test_a_stretch_reaches_every_format(two_phases):
    stretch = "--to", "5.95"
    assert run("report", two_phases, "--format", "folded", *stretch).stdout.split() == [
        "main;early", "50", "main;late", "10"]
    assert "Only from 0.0 s to 6.0 s" in run("report", two_phases, *stretch).stdout
    assert "Only from 0.0 s to 6.0 s" in run("report", two_phases, "--format", "html",
                                             *stretch).stdout


@pytest.mark.parametrize("arguments, status, cause", [
    (["--from", "noon"], 2, "14:03"), (["--from", "25:00"], 2, "14:03"),
    (["--from", "5", "--to", "2"], 2, "later than"), (["--stalls", "--tasks"], 2, "not both"),
    (["--from", "1m"], 1, "lasts 20.0 s"), (["--from", "2031-05-08 10:00"], 1, "from 2031-05-0"),
])
def test_a_stretch_that_cannot_be(two_phases, arguments, status, cause):
    assert cause in error_line(run("report", two_phases, *arguments, status=status))
