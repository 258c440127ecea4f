"""Shared by the tests of names and of debug files."""
import re
import subprocess
from collections import Counter
from itertools import groupby

from harness import marked_line

BASE_CALLS = [("inlined_loop", "LOOP", True), ("leaf", "CALLS_LOOP", False),
              ("mid", "CALLS_LEAF", False), ("main", "CALLS_MID", False)]


def tool(*command, **options):
    return subprocess.run([*map(str, command)], check=True, stdout=subprocess.PIPE, text=True,
                          **options).stdout


def build_id(program):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", program))[1]


def commonest(profile):
    """The frames of the commonest calls, leaf first. A thread that waits for a CPU shows one stack
    in many shots, wherever it happens to stand, so a streak counts for less than its length."""
    votes, stacks = Counter(), {}
    by_thread = sorted(profile.samples, key=lambda row: row.tid)
    for (_, stack_id), streak in groupby(by_thread, lambda row: (row.tid, row.stack_id)):
        frames = profile.frames_of(profile.stacks[stack_id])
        calls = tuple((frame.function, frame.line) for frame in frames)
        votes[calls] += sum(row["count"] for row in streak) ** 0.25
        stacks.setdefault(calls, frames)
    return stacks[max(votes, key=votes.get)]


def calls_of(profile):
    return [(frame.function, frame.line, frame.inlined) for frame in commonest(profile)]


def assert_calls(profile, source, calls):
    """Checks the leaf's end of the commonest stack against (function, mark, inlined) rows."""
    assert calls_of(profile)[:len(calls)] == [
        (function, marked_line(source, mark), inlined) for function, mark, inlined in calls]
    assert all(frame.file.endswith("/" + source) for frame in commonest(profile)[:len(calls)])
