"""Code in no file: named by perf maps, and walked by frame pointers."""
import os
import time
from pathlib import Path

import pytest

from containers import start_in_container
from machine import needs_root
from stack_checks import assert_complete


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


def advice(profile, code):
    return " ".join(warning.message for warning in profile.warnings if warning.code == code)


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
