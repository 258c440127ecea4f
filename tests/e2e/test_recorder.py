"""Long runs: --every and --keep, and outputs that are written on the way."""
import gzip
import json
import re
import signal
from collections import Counter

import pytest
from pytest import approx

from harness import Profile, error_line, interrupt, next_seed, run, wait_for
from threads import is_free


def load(path):
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz"
                      else path.read_bytes())


def parts_in(folder):
    return sorted(folder.glob("2*"))


@pytest.fixture
def server(build, start):
    return start(build("stalls.c"), "steady", 99, 0)


@pytest.mark.once
def test_100_parts_lose_and_repeat_no_shot(server, background, tmp_path):
    profiler = background("-p", server.pid, "-r", 200, "--every", "20ms",
                          "-o", tmp_path / "%t.json.gz", "--json")
    wait_for(lambda: len(parts_in(tmp_path)) >= 100, seconds=90)
    last = interrupt(profiler)
    parts = [load(path) for path in parts_in(tmp_path)]
    summaries = [part["summary"] for part in parts]
    assert [summary["part"] for summary in summaries] == list(range(len(parts)))
    assert parts[-1] == last.document
    for before, after in zip(summaries, summaries[1:]):
        assert before["started_unix"] + before["wall_seconds"] == approx(after["started_unix"],
                                                                         abs=0.003)
    # It has one thread, so each shot has one sample, which lies inside its part's time.
    for part in parts:
        shots = [row["shot"] + i for row in part["samples"] for i in range(row["count"])]
        assert shots == list(range(part["summary"]["shots"]))
        assert all(row["time"] <= part["summary"]["wall_seconds"] for row in part["samples"])

    whole = Profile(run("report", *parts_in(tmp_path), "--json").stdout)
    assert (whole.summary.runs, whole.summary.parts, len(whole.threads)) == (1, len(parts), 1)
    assert whole.summary.pid == server.pid and "uneven_rates" not in whole.warning_codes
    assert whole.summary.samples == sum(summary["shots"] for summary in summaries) > 100


@pytest.mark.alone
@pytest.mark.long
def test_parts_hold_the_shots_that_one_run_would_have(server, tmp_path):
    sampling = "-p", server.pid, "-d", 2, *next_seed()
    alone = Profile(run(*sampling, "--json").stdout)
    run(*sampling, "--every", "100ms", "-o", tmp_path / "%t.json")
    joined = Profile(run("report", *parts_in(tmp_path), "--json").stdout)
    assert joined.summary.parts >= 15
    assert joined.summary.shots == approx(alone.summary.shots, abs=1)
    assert joined.summary.wall_seconds == approx(alone.summary.wall_seconds, abs=0.1)


def test_a_stall_across_parts_is_one_and_a_stretch_finds_it(build, start, background, tmp_path):
    target = start(build("stalls.c"), "sleeps", 1.5, 0.6)
    profiler = background("-p", target.pid, "-r", 100, "--every", "200ms",
                          "-o", tmp_path / "%t.json", "--json")
    began, seconds = map(float, target.stdout.readline().split())
    count = len(parts_in(tmp_path))
    wait_for(lambda: len(parts_in(tmp_path)) > count + 2)
    interrupt(profiler)
    whole = Profile(run("report", *parts_in(tmp_path), "--json").stdout)
    (stall,) = [stall for stall in whole.stalls
                if "sleeps" in whole.names_of(whole.stacks[stall.stack_id])]
    assert stall.seconds == approx(seconds, abs=0.2)
    text = run("report", *parts_in(tmp_path)).stdout
    assert re.search(r"ms at \d\d:\d\d:\d\d\.\d   sleeps", text), text

    into = began - whole.summary.started_unix
    inside = Profile(run("report", *parts_in(tmp_path), "--json", "--from", into + 0.15,
                         "--to", into + seconds - 0.15).stdout)
    assert inside.function("sleeps").fraction > 0.9 and inside.summary.runs == 1
    assert inside.summary.started_unix == approx(began + 0.15, abs=0.02)
    assert inside.summary.wall_seconds == approx(seconds - 0.3, abs=0.01)


def test_a_missing_part_is_not_bridged(server, background, tmp_path):
    profiler = background("-p", server.pid, "--every", "50ms", "-o", tmp_path / "%t.json", "--json")
    wait_for(lambda: len(parts_in(tmp_path)) > 2)
    interrupt(profiler)
    first, _, *rest = parts_in(tmp_path)
    assert Profile(run("report", first, *rest, "--json").stdout).summary.runs == 2


def test_keep_deletes_only_the_parts_of_this_run(server, background, tmp_path):
    older = tmp_path / "20010101T000000.000Z.json"
    older.write_text("older")
    profiler = background("-p", server.pid, "--every", "30ms", "--json",
                          "-o", tmp_path / "%t.json", "-o", tmp_path / "%t.pb.gz",
                          "-o", tmp_path / "latest.json", "--keep", 1)
    seen = set()
    wait_for(lambda: seen.update(tmp_path.glob("2*.json")) or len(seen) > 6)
    last = interrupt(profiler)
    assert Counter(path.suffix for path in tmp_path.iterdir()) == {".json": 3, ".gz": 1}
    assert older.read_text() == "older"
    assert load(max(tmp_path.glob("2*.json"))) == load(tmp_path / "latest.json") == last.document


def test_keep_holds_for_one_output_while_another_fails(server, background, tmp_path):
    folder = tmp_path / "pictures"
    folder.mkdir()
    profiler = background("-p", server.pid, "--every", "30ms", "--keep", 2,
                          "-o", tmp_path / "%t.json", "-o", folder / "%t.svg")
    wait_for(lambda: parts_in(folder))
    folder.rename(tmp_path / "moved")
    seen = set()
    wait_for(lambda: seen.update(parts_in(tmp_path)) or len(seen) > 8)
    profiler.terminate()
    profiler.communicate(timeout=60)
    assert profiler.returncode == 1 and len(parts_in(tmp_path)) == 2


def test_all_the_parts_of_a_launched_program_are_a_whole_run(tmp_path):
    run("--every", "50ms", "-r", 200, "-o", tmp_path / "%t.json", "--", "sh", "-c",
        f"for i in $(seq 900); do sleep 0.1; [ $(ls {tmp_path} | wc -l) -lt 4 ] || exit 0; done")
    parts = parts_in(tmp_path)
    for chosen, is_partial in (parts, False), (parts[1:], True), (parts[-1:], True):
        merged = Profile(run("report", *chosen, "--json").stdout)
        assert ("partial_run" in merged.warning_codes) == is_partial


def test_a_launched_program_is_recorded_to_its_exit_without_our_writers(background, tmp_path):
    script = "for i in $(seq 900); do sleep 0.1; [ ! -e stop ] || exit 3; done"
    profiler = background("--every", "50ms", "--keep", 4, "-r", 200, "-o", "%t.json",
                          "--", "sh", "-c", script, cwd=tmp_path)
    seen = set()
    wait_for(lambda: seen.update(parts_in(tmp_path)) or len(seen) > 8, seconds=80)
    (tmp_path / "stop").touch()
    profiler.communicate(timeout=60)
    assert profiler.returncode == 3
    whole = Profile(run("report", *parts_in(tmp_path), "--json").stdout)
    assert (whole.summary.parts, whole.summary.exit_code) == (4, 3) and whole.summary.part > 0
    assert {"sh"} <= {process.command[0] for process in whole.processes} <= {"sh", "seq", "sleep"}


def test_a_part_that_cannot_be_written_does_not_end_the_recording(server, background, tmp_path):
    folder = tmp_path / "parts"
    folder.mkdir()
    profiler = background("-p", server.pid, "--every", "30ms", "-o", folder / "%t.json")
    folder.rename(tmp_path / "moved")
    assert "cannot write" in profiler.stderr.readline()
    folder.mkdir()
    wait_for(lambda: len(parts_in(folder)) > 1)
    profiler.terminate()
    assert profiler.wait(timeout=60) == 1 and is_free(server.pid)


def test_sigusr1_writes_the_outputs_and_sampling_goes_on(server, background, tmp_path):
    saved, page = tmp_path / "run.json", tmp_path / "run.html"
    profiler = background("-p", server.pid, "-d", 90, "-r", 200, "-o", saved, "-o", page)
    profiler.send_signal(signal.SIGUSR1)
    assert " shot" in profiler.stdout.readline()
    so_far = Profile(saved.read_text()).summary
    assert page.exists()

    def has_grown():
        profiler.send_signal(signal.SIGUSR1)
        return load(saved)["summary"]["shots"] > so_far.shots + 20

    wait_for(has_grown)
    profiler.send_signal(signal.SIGQUIT)
    profiler.communicate(timeout=60)
    assert profiler.returncode == 0 and load(saved)["summary"]["started"] == so_far.started


def test_sigusr1_within_windows_leaves_them_watched(server, background, tmp_path):
    saved = tmp_path / "run.json"
    profiler = background("-p", server.pid, "-d", 90, "--during", "serve", "-o", saved, "--json")

    def has_kept_more_than(count):
        profiler.send_signal(signal.SIGUSR1)
        return saved.exists() and load(saved)["window_summary"]["kept"] > count

    wait_for(lambda: has_kept_more_than(0))
    so_far = load(saved)["window_summary"]["kept"]
    wait_for(lambda: has_kept_more_than(so_far + 100))
    profile = interrupt(profiler)
    assert profile.function("serve").fraction > 0.5 and profile.stderr == ""


def test_sigkill_loses_only_the_tail(server, background, tmp_path):
    saved = tmp_path / "run.json.gz"
    profiler = background("-p", server.pid, "-d", 90, "-o", saved, "-o", tmp_path / "run.html")
    wait_for(saved.exists, seconds=60)
    profiler.kill()
    profile = Profile(run("report", saved, "--json").stdout)
    assert profile.summary.wall_seconds > 8 and profile.function("await_request").samples > 50
    assert not (tmp_path / "run.html").exists()


@pytest.mark.parametrize("arguments, cause", [
    (["--every", "1m"], "%t"), (["--every", "1m", "-o", "run.json"], "--keep 1"),
    (["--every", "1m", "-o", "%%t.json"], "--keep 1"), (["--keep", "3"], "--every"),
    (["--every", "1ms", "-o", "%t.json"], "10ms"), (["--every", "1m", "--keep", "0"], "from 1"),
    (["--every", "1m", "-o", "%t.json", "-n", "5"], "-d"),
    (["--every", "1m", "-o", "%t.json", "--during", "main"], "--stalls"),
])
def test_wrong_usage(tmp_path, arguments, cause):
    assert cause in error_line(run(*arguments, "-c", "true", status=2, cwd=tmp_path))
    assert not list(tmp_path.iterdir())
