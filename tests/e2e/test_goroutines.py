"""Goroutines against runtime.Stack, and what the reports make of tasks."""
import gzip
import json
import re
from collections import Counter

import pytest

from harness import Profile, error_line, marked_line, run, wait_for
from interpreters import for_each_version
from task_rows import mean_tasks, tasks_at_last_shot
from textreport import first_screen, record, rows_of
from threads import states

SOURCE = "go_tasks.go"
each_go = for_each_version("go")


def place(mark):
    return f"{SOURCE}:{marked_line(SOURCE, mark)}"


@pytest.fixture
def scene(go_build, start, tmp_path):
    def sample(*arguments, shots=60, delay=0):
        target = start(go_build(SOURCE, "stripped"), *arguments)
        if arguments == ("parked",):  # its main goroutine is still at work when it says "ready"
            wait_for(lambda: states(target.pid) == {"S"})
        return record(tmp_path / "run.json", "-p", target.pid, "-n", shots, "-r", 100,
                      "--delay", delay)

    return sample


def is_shown(file):
    """Go's own dump leaves most of the runtime out."""
    return not re.search(r"(^|/)runtime/\w+\.(go|s)$", file)


def parse_dump(dump):
    found = Counter()
    for part in dump.split("\n\n")[1:]:
        places = [(file, int(line)) for file, line in re.findall(r"\t(\S+):(\d+)", part)]
        found[re.search(r"\[(.*)\]", part)[1],
              tuple(place for place in places[:-1] if is_shown(place[0])), places[-1]] += 1
    return found


@each_go
@pytest.mark.parametrize("kind", ["plain", "stripped", "trimmed-pie"])
def test_frames_lines_reasons_and_creators_equal_gos_own(go_build, start, attach, home, kind):
    target = start(go_build(SOURCE, kind, home), "parked", ready=False)
    expected = parse_dump(json.loads(target.stdout.readline().removeprefix("ready")))
    profile = attach(target, shots=3)

    def as_in_dump(row, frames):
        if row.created_by is None or not row.root.startswith("main."):
            return None
        creator = profile.frames[row.created_by]
        return (row.reason, tuple((frame.file, frame.line) for frame in frames
                                  if is_shown(frame.file)), (creator.file, creator.line))

    found = tasks_at_last_shot(profile, as_in_dump)
    del found[None]
    assert found == expected and sum(found.values()) == 36
    assert all(row.idle for row in profile.task_samples if row.root.startswith("runtime."))


@each_go
@pytest.mark.alone
@pytest.mark.long
def test_planted_shares_among_ten_thousand_idle(shares, go_build, start, attach, home):
    target = start(go_build(SOURCE, "stripped", home), "requests", 10000)
    profile = attach(target, shots=200, rate=100, options=["--tasks"])
    truth = float(target.communicate("\n")[0])
    assert mean_tasks(profile, lambda row: row.idle) > 9900
    shares.assert_near({"query": profile.function("main.query").samples
                        / profile.function("main.request").samples}, {"query": truth}, 800)
    assert profile.function("main.request").fraction > 0.8


def test_a_queue_at_a_mutex_and_its_holder_lead_the_text(scene):
    text, profile = scene("mutex", 2000)
    rows = rows_of(first_screen(text))
    assert re.search(r"4\d\.\d goroutines at work on average, 2,0\d\d idle", text), text
    assert place("QUEUES") in rows[0].label and rows[0].share > 0.85, text
    assert any(place("HOLDS") in row.label for row in rows[:4]), text
    assert not profile.document["view"]["tasks"] and profile.function("main.lookup").fraction < 0.5


def test_threads_lead_where_the_time_is_spent_computing(scene):
    text, profile = scene("computes", 2000)
    assert "main.compute" in rows_of(text)[0].label and "--tasks ranks them" in text, text
    assert mean_tasks(profile, lambda row: row.root == "main.compute") > 0.8


@pytest.mark.parametrize("delay", [0, 0.5], ids=["few", "a crowd"])
def test_a_leak_is_listed_with_its_growth_and_not_ranked(scene, delay):
    text, _ = scene("leak", delay=delay, shots=100)
    assert re.search(rf"Waiting throughout.*\n +\d+  main.inlined  {place('HANGS')}.*grew from",
                     first_screen(text)), text
    # Each runs that line on its way to the wait, so the threads' own ranking may have it.
    of_goroutines = rows_of(text.partition("The threads:")[0])
    assert of_goroutines and not any("main.inlined" in row.label for row in of_goroutines), text


def test_where_nothing_moves_the_heading_says_so_and_the_waits_are_ranked(scene):
    text, _ = scene("parked")
    assert re.search(r"No goroutine was at work: \d+ in one wait throughout", text), text
    assert any("sync.(*Mutex).Lock" in row.label for row in rows_of(text)), text


def test_one_shot_lists_them_grouped(scene):
    text, _ = scene("parked", shots=1)
    assert re.search(r"10 goroutines: chan receive; created by main.parkEverywhere.*\n.*chanrecv1"
                     rf".*\n.*main.inlined  {place('HANGS')}", first_screen(text)), text
    assert "The threads:" in text


def test_every_table_and_export_takes_tasks(scene, tmp_path):
    text, profile = scene("mutex")
    saved = tmp_path / "run.json"
    assert run("report", saved).stdout == text
    ranked = Profile(run("report", saved, "--tasks", "--json").stdout)
    assert ranked.samples == profile.samples and ranked.task_samples == profile.task_samples
    total = ranked.summary.ranked_samples
    assert total == round(60 * mean_tasks(profile, lambda row: not row.idle))

    folded = run("report", saved, "--tasks", "--format", "folded").stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == total
    speedscope = json.loads(run("report", saved, "--tasks", "--format", "speedscope").stdout)
    assert speedscope["profiles"][0]["endValue"] == total
    gecko = json.loads(run("report", saved, "--tasks", "--format", "gecko").stdout)
    times = [[row[1] for row in thread["samples"]["data"]] for thread in gecko["threads"]]
    assert sum(map(len, times)) == total and times == list(map(sorted, times))
    run("report", saved, "--tasks", "-o", tmp_path / "a.svg", "-o", tmp_path / "a.pb.gz")
    assert "sync.(*Mutex).Lock" in (tmp_path / "a.svg").read_text()
    assert b"sync.(*Mutex).Lock" in gzip.decompress((tmp_path / "a.pb.gz").read_bytes())
    assert "main.repeat.func1" in rows_of(
        run("report", saved, "--tasks", "--by", "thread").stdout)[0].label
    assert "main.lookup" in run("diff", saved, saved, "--tasks", "--all").stdout
    assert "mutex.Lock()" in run("annotate", "main.lookup", saved, "--tasks").stdout

    merged = Profile(run("report", saved, saved, "--tasks", "--json").stdout)
    assert merged.summary.ranked_samples == 2 * total


def test_a_saved_run_with_impossible_tasks_is_refused(scene, tmp_path):
    _, profile = scene("parked", shots=2)
    for field, value in ("tasks", 0), ("tasks", 10**9), ("created_by", 10**6), ("shot", 2):
        document = json.loads(profile.text)
        document["task_samples"][0][field] = value
        refusal = run("report", "-", input=json.dumps(document), status=1)
        assert "task_samples[0]" in error_line(refusal)


def test_tasks_are_asked_of_a_program_that_has_none(build, start):
    text = run("-p", start(build("base.c")).pid, "-n", 3, "--tasks").stdout
    assert "No goroutines or asyncio tasks were seen" in text
