"""HotSpot with no flags, against jstack."""
import re
import subprocess
from pathlib import Path

import pytest

from harness import TARGETS, marked_line, wait_for
from interpreters import allow_tracing, for_each_version
from planted import assert_planted_shares, wrong_calls
from stack_checks import describe
from textreport import chain_of, first_screen, record, rows_of

SOURCE = "java/Scenes.java"
each_java = for_each_version("java")


def version_of(home):
    said = subprocess.run([home / "java", "-version"], capture_output=True, text=True).stderr
    return int(re.search(r'version "(?:1\.)?(\d+)', said)[1])


@pytest.fixture
def java(start, classes):
    def start_scene(home, scene, *flags):
        return start(home / "java", *flags, "-cp", classes, "Scenes", scene,
                     preexec_fn=allow_tracing)

    return start_scene


def plain(name):
    """Without what differs between two runs, or is only jstack's."""
    return re.sub(r"[/+](0x)?[0-9a-f]+(?=\.)", "", name)


def jstack(home, pid):
    """The name and the frames of each thread that has any, by its id."""
    dump = subprocess.run([home / "jstack", str(pid)], capture_output=True, check=True).stdout
    Path(f"/tmp/.java_pid{pid}").unlink(missing_ok=True)
    threads = {}
    for part in dump.decode(errors="replace").split("\n\n"):
        frames = [(plain(name), int(line or 0))
                  for name, line in re.findall(r"\tat (\S+)\([^:\n]*:?(\d*)\)", part)]
        if frames:
            threads[int(re.search(r"nid=(\w+)", part)[1], 0)] = frames
    return threads


def java_frames(profile, stack):
    return [frame for frame in profile.frames_of(stack) if frame.language == "java"]


@each_java
@pytest.mark.parametrize("flags", [(), ("-Xint",), ("-XX:+PreserveFramePointer", "-Xbatch"),
                                   ("-XX:-UseCompressedOops", "-XX:-TieredCompilation", "-Xbatch")],
                         ids=["plain", "interpreted", "old-flags", "wide"])
@pytest.mark.once
def test_blocked_threads_equal_jstack(java, attach, home, flags):
    target = java(home, "blocked", *flags, "-XX:CompileCommand=quiet",
                  "-XX:CompileCommand=dontinline,Scenes::parkIf")
    profile = attach(target, shots=3)
    found = {row.tid: profile.stacks[row.stack_id] for row in profile.samples}
    expected = jstack(home, target.pid)
    assert len(expected) >= 7
    for tid, frames in expected.items():
        assert [(plain(frame.function), frame.line or 0)
                for frame in java_frames(profile, found[tid])] == frames
        assert found[tid].complete, describe(profile, found[tid])
    assert {"interpreted-with-a-long-name", "größe-線程", "main"} <= {
        thread.name for thread in profile.threads}
    assert "long Scenes.outer(boolean, int)" in {frame.full_name for frame in profile.frames}
    assert "-Xbatch" not in flags or any(frame.inlined for frame in profile.frames
                                         if frame.function == "Scenes.middle")


@each_java
def test_thread_names_under_other_collectors_and_headers(java, attach, home):
    version = version_of(home)
    flags = {"-XX:+UseSerialGC": 8, "-XX:+UseZGC": 17, "-XX:+UseCompactObjectHeaders": 25}
    for flag in (flag for flag, oldest in flags.items() if version >= oldest):
        profile = attach(java(home, "blocked", flag, "-Xmx256m"), shots=2)
        assert "größe-線程" in {thread.name for thread in profile.threads}, flag


@each_java
@pytest.mark.parametrize("scene, label, mark", [("monitor", "Scenes.class", "HOLDS_MONITOR"),
                                                ("lock", "a ReentrantLock", "HOLDS_LOCK")])
def test_the_holder_of_a_lock_is_on_the_first_screen(java, tmp_path, home, scene, label, mark):
    text, profile = record(tmp_path / "run.json", "-p", java(home, scene).pid, "-n", 60, "-r", 100)
    top = rows_of(text)[0]
    assert top.share > 0.6 and label in top.label, text
    assert f"Scenes.java:{marked_line(SOURCE, mark)}" in chain_of(first_screen(text))[0].text, text
    names = {thread.tid: thread.name for thread in profile.threads}
    ranked = [names[row.tid] for row in profile.samples if not row.idle and row.state == "blocked"]
    assert all(name.startswith("worker-") for name in ranked), text
    assert not profile.deadlocks


@each_java
def test_a_deadlock_between_a_monitor_and_a_lock(java, tmp_path, home):
    text, profile = record(tmp_path / "run.json", "-p", java(home, "deadlock").pid, "-n", 40,
                           "-r", 100)
    names = {thread.tid: thread.name for thread in profile.threads}
    assert [sorted(map(names.get, cycle.tids)) for cycle in profile.deadlocks] == [
        ["first", "second"]], text


@each_java
def test_holders_are_found_also_when_all_are_paused(java, attach, home):
    target = java(home, "deadlock")
    wait_for(lambda: attach(target, shots=10).deadlocks)
    for _ in "before", "after its waits have been restarted":
        profile = attach(target, shots=1, options=["--pause-all"])
        names = {thread.tid: thread.name for thread in profile.threads}
        assert {names[row.tid]: names[row.holder_tid] for row in profile.samples
                if row.holder_tid} == {"first": "second", "second": "first"}


@each_java
def test_the_report_says_when_lines_are_coarse(java, attach, home):
    assert "jit_lines" in attach(java(home, "busy", "-Xbatch")).warning_codes
    exact = "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"
    assert "jit_lines" not in attach(java(home, "busy", *exact)).warning_codes


@each_java
def test_virtual_threads_are_said_to_be_unseen(java, tmp_path, home):
    has_them = version_of(home) >= 21
    target = java(home, "virtual" if has_them else "blocked")
    text, _ = record(tmp_path / "run.json", "-p", target.pid, "-n", 5)
    assert ("virtual threads" in first_screen(text)) == has_them, text


@each_java
@pytest.mark.alone
@pytest.mark.long
def test_planted_shares(shares, launch, classes, home):
    profile = launch(home / "java", "-cp", classes, "Scenes", "shares", 3, options=["-r", 700])
    assert_planted_shares(shares, profile, "Scenes.{}".format)


@each_java
@pytest.mark.alone
@pytest.mark.long
def test_no_wrong_name_under_collection_and_deoptimisation(java, attach, home):
    target = java(home, "churn", "-Xmx32m", "-XX:+UseSerialGC")
    count = 0
    while count < 5000:
        profile = attach(target, shots=3000, rate=1500)
        found, wrong = wrong_calls(profile, "java")
        assert found > 100 and not wrong
        count += found


@each_java
def test_a_copy_that_waits_for_a_page_keeps_its_callers(java, start, attach, disk_folder, home):
    path = disk_folder / "mapped"
    path.write_bytes(bytes(8 << 20))
    target = java(home, "copies", f"-Dfile={path}")
    # A direct write takes the pages out of the cache.
    start("timeout", 20, "sh", "-c", 'while dd if=/dev/zero of="$0" bs=8M count=1 status=none '
          "oflag=direct conv=notrunc; do :; done", path, ready=False)
    profile = attach(target, shots=300)
    (tid,) = [thread.tid for thread in profile.threads if thread.name == "copies"]
    stacks = [profile.stacks[row.stack_id] for row in profile.samples
              if row.tid == tid and row.state == "blocked"]
    whole = ["Scenes.copies" in profile.names_of(stack) for stack in stacks
             if stack.end != "missed"]
    assert sum(whole) > max(5, 0.9 * len(whole)), {describe(profile, stack) for stack in stacks}


@each_java
@pytest.mark.alone
@pytest.mark.long
def test_the_stacks_of_javac_reach_main(launch, tmp_path, home):
    for number in range(150):
        (tmp_path / f"Scenes{number}.java").write_bytes(
            (TARGETS / SOURCE).read_bytes().replace(b"Scenes", b"Scenes%d" % number))
    profile = launch(home / "javac", "-encoding", "UTF-8", *tmp_path.glob("*.java"),
                     options=["-r", 1000])
    (main,) = {row.tid for row in profile.samples if "com.sun.tools.javac.Main.main"
               in profile.names_of(profile.stacks[row.stack_id])}
    stacks = [profile.stacks[row.stack_id] for row in profile.samples if row.tid == main]
    whole = ["com.sun.tools.javac.Main.main" in profile.names_of(stack) for stack in stacks]
    first, last = whole.index(True), len(whole) - whole[::-1].index(True)
    broken = [describe(profile, stack)[:300] for stack, is_whole
              in list(zip(stacks, whole))[first:last] if not is_whole and stack.end != "missed"]
    assert not [text for text in broken if text.startswith("root")]
    assert last - first > 500 and len(broken) <= 0.01 * (last - first), broken[:20]
