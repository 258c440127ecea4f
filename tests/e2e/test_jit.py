"""Code in no file: named by perf maps, and walked by frame pointers."""
import os
import subprocess
import time
from pathlib import Path

import pytest

from containers import start_in_container
from harness import TARGETS, marked_line
from machine import needs_root
from stack_checks import assert_complete, contains, describe, met_in_page_fault, walked

NODE_FLAGS = ("--perf-basic-prof", "--interpreted-frames-native-stack")


@pytest.fixture
def start_jit(start, tmp_path):
    """Also removes the map, which can only be in /tmp."""
    started = []

    def start_target(*command, **options):
        started.append(start(*command, cwd=tmp_path, **options))
        return started[-1]

    yield start_target
    for target in started:
        map_of(target).unlink(missing_ok=True)


def map_of(target):
    return Path(f"/tmp/perf-{target.pid}.map")


def advice(profile, code="jit_flags"):
    return " ".join(warning.message for warning in profile.warnings if warning.code == code)


def assert_called_by(profile, function, *callers):
    in_fault = met_in_page_fault(profile)
    stacks = [stack for stack in profile.stacks_through(function) if stack.id not in in_fault]
    assert sum(stack.samples for stack in stacks) > profile.summary.shots / 3
    wrong = [stack for stack in stacks
             if not (stack.complete and contains(profile.names_of(stack), (function, *callers)))]
    assert [describe(profile, stack) for stack in wrong] == []


def test_node_with_its_flags(start_jit, attach):
    profile = attach(start_jit("node", *NODE_FLAGS, TARGETS / "jit_work.js"))
    assert_called_by(profile, "fib", "middle", "outer")
    assert {(frame.language, frame.file, frame.line) for frame in profile.frames
            if frame.function == "fib"} == {
                ("jit", str(TARGETS / "jit_work.js"), marked_line("jit_work.js", "FIB"))}
    assert advice(profile) == ""


def test_node_interpreter_whose_handlers_have_no_frames(start_jit, attach):
    target = start_jit("node", *NODE_FLAGS, "--no-opt", "--no-sparkplug",
                       TARGETS / "jit_work.js", "boxes")
    # On a busy machine, faster shots would share their stacks, and so a rare bad one.
    profile = attach(target, shots=600, rate=300)
    whole = [stack for stack in profile.stacks_through("boxes") if stack.complete
             and contains(profile.names_of(stack), ("boxes", "busy", "outer"))]
    assert sum(stack.samples for stack in whole) >= 0.97 * profile.function("boxes").samples > 50


def test_node_blocked_with_flags_from_the_environment(start_jit, attach):
    target = start_jit("node", TARGETS / "jit_work.js", "blocks",
                       env={**os.environ, "NODE_OPTIONS": " ".join(NODE_FLAGS)})
    profile = attach(target, shots=20)
    assert_called_by(profile, "outer", "(anonymous)")
    assert advice(profile) == ""


@pytest.mark.parametrize("flags, missing", [((), " ".join(NODE_FLAGS)),
                                            (NODE_FLAGS[:1], NODE_FLAGS[1])])
def test_node_without_its_flags(start_jit, attach, flags, missing):
    profile = attach(start_jit("node", *flags, TARGETS / "jit_work.js"), shots=20)
    assert f"Start node with {missing}" in advice(profile)


@pytest.fixture(scope="session")
def java_command(tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    subprocess.run(["javac", "-d", classes, TARGETS / "JitWork.java"], check=True)
    return ("-Xbatch", "-XX:-Inline", "-cp", classes, "JitWork")


def test_java_with_frame_pointers_before_and_after_jcmd(start_jit, attach, java_command):
    target = start_jit("java", "-XX:+PreserveFramePointer", *java_command)
    assert f"jcmd {target.pid} Compiler.perfmap" in advice(attach(target, shots=10), "no_perf_map")

    subprocess.run(["jcmd", str(target.pid), "Compiler.perfmap"], check=True, capture_output=True)
    profile = attach(target)
    Path(f"/tmp/.java_pid{target.pid}").unlink()
    assert_called_by(profile, "JitWork.fib", "JitWork.outer")
    assert "long JitWork.fib(int)" in {frame.full_name for frame in profile.frames}
    assert advice(profile) == advice(profile, "no_perf_map") == ""


def test_java_without_frame_pointers_is_not_guessed_at(start_jit, attach, java_command):
    profile = attach(start_jit("java", *java_command), shots=100)
    assert "-XX:+PreserveFramePointer" in advice(profile)
    in_java = [stack for stack in walked(profile) if profile.frames_of(stack)[0].module is None]
    assert {stack.end for stack in in_java} == {"unknown_code"}
    # Only at the very end of a function is its caller certain.
    longer = [stack for stack in in_java if len(stack.frames) > 1]
    assert sum(stack.samples for stack in longer) < sum(stack.samples for stack in in_java) / 2


@pytest.fixture
def tiny_jit(build, start_jit):
    """A target with code in anonymous memory, and the line that would name that code."""
    target = start_jit(build("tiny_jit.c"))
    return target, target.stdout.readline()


def assert_unnamed(profile):
    assert not any(frame.language == "jit" and "generated" in frame.function
                   for frame in profile.frames)
    assert {stack.end for stack in profile.stacks_through("leaf")} == {"unknown_code"}


def test_later_lines_win_and_names_stay_text(tiny_jit, attach):
    target, line = tiny_jit
    place = line.removesuffix(" generated\n")
    map_of(target).write_bytes(f"{line}junk\n{place} a b \x1b[2J\r\n{place} unfinis".encode())
    assert_complete(attach(target, shots=20), "leaf", "a b \x1b[2J", "main")


def test_map_is_followed_as_it_grows(build, launch):
    profile = launch(build("tiny_jit.c"), "renames")
    map_of(profile.summary).unlink()
    assert profile.function("generated").samples > 0 and profile.function("renamed").samples > 0


def test_map_inside_a_container(build, start, attach):
    pid = start_in_container(
        start, 'exec 3<"$1"; mount -t tmpfs none /tmp; cat <&3 >/tmp/jit;'
        'chmod +x /tmp/jit; exec /tmp/jit publishes', build("tiny_jit.c"))
    assert_complete(attach(pid, shots=20), "leaf", "generated", "main")


def test_map_that_is_a_fifo(tiny_jit, attach):
    target, _ = tiny_jit
    os.mkfifo(map_of(target))
    assert_unnamed(attach(target, shots=10))


def test_map_left_by_an_earlier_process(tiny_jit, attach):
    target, line = tiny_jit
    map_of(target).write_text(line)
    os.utime(map_of(target), (time.time() - 3600,) * 2)
    assert_unnamed(attach(target, shots=10))


def test_map_over_the_limit(tiny_jit, attach):
    target, line = tiny_jit
    map_of(target).write_text(line)
    os.truncate(map_of(target), 1 << 30)
    profile = attach(target, shots=10)
    assert_unnamed(profile)
    assert "limit" in advice(profile, "perf_map_ignored")


@needs_root("to give a file away")
def test_map_of_another_user(tiny_jit, attach):
    target, line = tiny_jit
    map_of(target).write_text(line)
    os.chown(map_of(target), 12345, 12345)
    profile = attach(target, shots=10)
    assert_unnamed(profile)
    assert "12345" in advice(profile, "perf_map_ignored")
