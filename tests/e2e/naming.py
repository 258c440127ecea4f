"""Shared by the tests of names and of debug files."""
import re
import subprocess

from harness import marked_line

BASE_CALLS = [("inlined_loop", "LOOP", True), ("leaf", "CALLS_LOOP", False),
              ("mid", "CALLS_LEAF", False), ("main", "CALLS_MID", False)]


def tool(*command, **options):
    return subprocess.run([*map(str, command)], check=True, stdout=subprocess.PIPE, text=True,
                          **options).stdout


def build_id(program):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", program))[1]


def commonest(profile):
    """The frames of the commonest stack, leaf first."""
    return profile.frames_of(max(profile.stacks, key=lambda stack: stack.samples))


def calls_of(profile):
    return [(frame.function, frame.line, frame.inlined) for frame in commonest(profile)]


def assert_calls(profile, source, calls):
    """Checks the leaf's end of the commonest stack against (function, mark, inlined) rows."""
    assert calls_of(profile)[:len(calls)] == [
        (function, marked_line(source, mark), inlined) for function, mark, inlined in calls]
    assert all(frame.file.endswith("/" + source) for frame in commonest(profile)[:len(calls)])
