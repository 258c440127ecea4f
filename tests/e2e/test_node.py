"""V8 with no flags of ours, against Error().stack."""
import json
import subprocess
from pathlib import Path

import pytest

from harness import TARGETS, marked_line
from interpreters import allow_tracing, for_each_version
from planted import assert_planted_shares, wrong_calls
from stack_checks import describe
from textreport import first_screen, record, rows_of

SOURCE = "scripts/scenes.js"
TURBOFAN, MAGLEV = "OptimizeFunctionOnNextCall", "OptimizeMaglevOnNextCall"
each_node = for_each_version("node")


def has_maglev(home):
    asked = [home / "node", "-p", "process.config.variables.v8_enable_maglev"]
    return subprocess.check_output(asked, text=True).strip() == "1"


@pytest.fixture
def node(start, tmp_path):
    def start_scene(home, *arguments, flags=(), **options):
        return start(home / "node", "--allow-natives-syntax", "--expose-gc", *flags,
                     TARGETS / SOURCE, *arguments, ready=False, encoding="utf-8", cwd=tmp_path,
                     preexec_fn=allow_tracing, **options)

    return start_scene


def stop_of(target, attach):
    """What the script says of its stack, and what we do, from `stop` outwards."""
    expected = json.loads(target.stdout.readline().removeprefix("ready"))
    profile = attach(target, shots=10)
    stack = max(profile.stacks_through("sleep"), key=lambda stack: stack.samples)
    assert stack.complete, describe(profile, stack)
    frames = [frame for frame in profile.frames_of(stack) if frame.language == "javascript"]
    first = [frame.function for frame in frames].index("stop")
    return expected, frames[first:], profile


def assert_same(expected, frames):
    """Built-in functions come and go with inlining, and V8 qualifies names in its own way."""
    ours = [frame for frame in frames if frame.file]
    theirs = [call for call in expected if call[1]]
    assert [(frame.file, frame.line) for frame in ours] == [tuple(call[1:]) for call in theirs]
    assert [frame.function for frame in ours if frame.file == str(TARGETS / SOURCE)] == [
        name or "(anonymous)" for name, file, _ in theirs if file == str(TARGETS / SOURCE)]


@each_node
@pytest.mark.parametrize("tier", ["interpreter", "baseline", "optimized"])
def test_frames_and_lines_equal_the_scripts_own(node, attach, home, tier):
    optimizers = [TURBOFAN, MAGLEV] if has_maglev(home) else [TURBOFAN]
    for argument in optimizers if tier == "optimized" else [tier]:
        target = node(home, "stop", argument, flags=["--maglev"] * (argument == MAGLEV))
        expected, frames, _ = stop_of(target, attach)
        assert_same(expected, frames)
        assert any(frame.inlined for frame in frames) == (tier == "optimized"), argument


@each_node
def test_native_only_still_walks_through_them(node, attach, home):
    target = node(home, "stop", TURBOFAN)
    target.stdout.readline()
    profile = attach(target, shots=5, options=["--native-only"])
    assert {frame.language for frame in profile.frames} == {"native"}
    assert all(stack.complete for stack in profile.stacks)
    assert profile.stacks_through("node::Start")


@each_node
def test_a_process_that_was_started_with_the_old_flags(node, attach, home):
    target = node(home, "stop", "interpreter",
                  flags=["--perf-basic-prof", "--interpreted-frames-native-stack"])
    try:
        expected, frames, profile = stop_of(target, attach)
    finally:
        Path(f"/tmp/perf-{target.pid}.map").unlink(missing_ok=True)
    assert_same(expected, frames)
    assert not any(frame.language == "jit" for frame in profile.frames)


@each_node
def test_an_unknown_version_has_names_and_no_lines(node, attach, home):
    target = node(home, "stop", TURBOFAN)
    target.stdout.readline()
    subprocess.run(["gdb", "-q", "-batch", "-readnever", "-p", str(target.pid), "-ex",
                    "set *(int *)&_ZN2v88internal7Version6major_E = 99"],
                   check=True, capture_output=True)
    profile = attach(target, shots=10)
    frames = [frame for frame in profile.frames if frame.language == "javascript"]
    assert {"stop", "outer", "stopIn"} <= {frame.function for frame in frames}
    assert not any(frame.line or frame.inlined for frame in frames)
    assert "unknown_interpreter" in profile.warning_codes


@each_node
def test_a_hot_line_and_the_notice_are_on_the_first_screen(node, tmp_path, home):
    target = node(home, "busy")
    target.stdout.readline()
    text, _ = record(tmp_path / "run.json", "-p", target.pid, "-n", 100, "-r", 200, "--delay", 0.3)
    assert f"spin  scenes.js:{marked_line(SOURCE, 'SPINS')}" in rows_of(text)[0].label, text
    assert "waits in an await" in first_screen(text)


@each_node
@pytest.mark.alone
@pytest.mark.long
def test_planted_shares(shares, launch, home):
    assert_planted_shares(shares, launch(home / "node", TARGETS / SOURCE, "shares", 3,
                                         options=["-r", 700]))


@each_node
@pytest.mark.alone
@pytest.mark.long
def test_no_wrong_name_under_collection_and_deoptimisation(node, attach, home):
    lines = {"a_b_c": 4, "a_b_d": 5, "a_b": 6, "a_e": 7, "a_e_f": 7, "a": 8}
    target = node(home, "churn", flags=["--max-semi-space-size=1"])
    target.stdout.readline()
    count = 0
    while count < 5000:
        profile = attach(target, shots=3000, rate=1500)
        found, wrong = wrong_calls(profile, "javascript")
        assert found > 100 and not wrong
        assert not [frame for frame in profile.frames if frame.function in lines
                    and frame.line not in (None, lines[frame.function])]
        count += found
