"""The text report, and the options that choose what it ranks."""
import os
import pty
import re
import shutil
import subprocess
import termios

import pytest
from pytest import approx

from harness import STACKSHOT, Profile, marked_line, run
from textreport import record, rows_of

SHOTS = 200


@pytest.fixture(scope="module")
def saved(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("views") / "run.json"
    with subprocess.Popen([build("views.c")], stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            run("-p", target.pid, "-n", SHOTS, "-r", 200, "-o", path)
        finally:
            target.kill()
    return path


def view(saved, *options):
    """The text and the JSON of one view."""
    return (run("report", saved, *options).stdout,
            Profile(run("report", saved, "--json", *options).stdout))


def test_the_default_view_ranks_work_and_replies_and_lists_the_rest(saved):
    text, profile = view(saved)
    assert profile.summary.ranked_samples == approx(2 * SHOTS, rel=0.05)
    assert profile.function("fetch").fraction == approx(0.5, abs=0.03)
    ranked, idle = text.split("Idle, not ranked")
    assert "keep_house" in idle and "main  views.c" in idle
    assert not re.search("keep_house|start_thread|clone", ranked)
    assert "recv(ends[0], &reply, 1, 0);" in ranked


@pytest.mark.parametrize("options, threads", [
    (["--idle"], {"views", "compute", "fetch", "housekeeper"}),
    (["--cpu"], {"compute"}),
    (["--thread", "f*"], {"fetch"}),
    (["--thread", "housekeeper"], {"housekeeper"}),
    (["--focus", "check*"], {"compute"}),
])
def test_a_view_shapes_the_rankings_and_keeps_every_sample(saved, options, threads):
    text, profile = view(saved, "--by", "thread", *options)
    rows = rows_of(text[text.index("n  thread\n"):])
    assert {row.label.split()[1] for row in rows} == threads
    assert {thread.name for thread in profile.threads if thread.ranked_samples} == threads
    assert profile.summary.ranked_samples == sum(row.samples for row in rows)
    assert profile.samples == Profile(saved.read_text()).samples


@pytest.mark.parametrize("key, name", [("function", "checksum"), ("line", "encode"),
                                       ("module", "views")])
def test_self_and_inclusive_shares_stand_side_by_side(saved, key, name):
    text, profile = view(saved, "--by", key)
    expected = next(row for row in getattr(profile, key + "s")
                    if row["module" if key == "module" else "function"] == name)
    row = next(row for row in rows_of(text) if row.label.split()[2] == name)
    assert (row.samples, int(row.label.split()[1])) == (expected.samples, expected.self_samples)


def test_focus_gives_callers_callees_and_whole_stacks(saved):
    text, profile = view(saved, "--focus", "checksum")
    callers = rows_of(text[:text.index("callees and lines of checksum")])
    assert {row.label for row in callers} == {
        f"encode  views.c:{marked_line('views.c', 'ENCODES')} -> checksum",
        f"verify  views.c:{marked_line('views.c', 'VERIFIES')} -> checksum"}
    assert sum(row.samples for row in callers) == profile.summary.ranked_samples
    assert re.search(r"checksum  views.c:\d+ -> spin_for", text)
    assert re.search(r"#\d+ +compute  views.c:\d+\n +#\d+ +start_thread", text)


def test_all_shows_every_site(saved):
    text, profile = view(saved, "--all")
    assert [row.samples for row in rows_of(text)] == [site.samples for site in profile.sites]


def test_stacks_are_grouped_commonest_first(saved):
    text, profile = view(saved, "--stacks", "--idle", "--all")
    counts = [int(count) for count in re.findall(r"^\S+ \(\S+\): (\d+) sample", text, re.M)]
    assert counts == sorted(counts, reverse=True) and sum(counts) == profile.summary.samples


def test_one_shot_names_every_thread_and_its_wait(build, start):
    target = start(build("views.c"))
    text = run("-p", target.pid, "-n", 1).stdout
    for tid in os.listdir(f"/proc/{target.pid}/task"):
        assert f"thread {tid} " in text
    assert "compute: running\n" in text
    assert re.search(r"fetch: blocked in recvfrom.*\n(  #.*\n)*  #\d+ +fetch  views.c:\d+", text)


def test_a_run_without_shots_says_so(tmp_path):
    text, profile = record(tmp_path / "run.json", "-r", "0.01", "--seed", 1, "--", "true")
    assert profile.summary.shots == 0 and "too short to sample" in text


def on_terminal(*arguments, columns):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    output = b""
    with subprocess.Popen([STACKSHOT, *map(str, arguments)], stdout=theirs, env=environment):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while True:
                output += terminal.read(4096)
    return output.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("options", [["-n", 1], ["-n", 10], ["-n", 10, "--by", "thread"]])
def test_hostile_names_stay_text_on_a_terminal(build, start, tmp_path, options):
    program = shutil.copy(build("views.c"), tmp_path / "a\x1b]0;title\x07")
    target = start(program, os.fsdecode(b"\x1b[2J\xff\n\r\xc2\x9b"))
    shown = on_terminal("-p", target.pid, "-r", 200, *options, columns=60)
    plain = re.sub(r"\x1b\[[\d;]+m", "", shown)
    assert plain != shown, "no colour"
    assert r"\x1b[2J" in plain and r"a\x1b]0;title\x07" in plain
    assert all(line.isprintable() and len(line) <= 60 for line in plain.split("\n"))


def test_the_hot_line_of_a_ruby_extension_is_on_top(build, tmp_path):
    flags = subprocess.check_output(["pkg-config", "--cflags", "ruby"], text=True).split()
    extension = build("hot_extension.c", "-shared", "-fPIC", *flags, name="hot_extension.so")
    (tmp_path / "run.rb").write_text(f"require '{extension}'\n100.times {{ Hot.digest(600) }}\n")
    text, profile = record(tmp_path / "run.json", "-n", 200, "-c", "/usr/bin/ruby run.rb",
                           cwd=tmp_path)
    top = rows_of(text)[0]
    assert top.label == f"scramble  hot_extension.c:{marked_line('hot_extension.c', 'HOT')}"
    assert top.share > 0.5
    assert "x = x * 6364136223846793005U" in text
    assert next(site for site in profile.sites if site.notable).function == "scramble"
