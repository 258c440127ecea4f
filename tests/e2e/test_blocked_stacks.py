"""A blocked thread shows no frame pointer, yet its stack must be whole or honestly cut short."""
from pathlib import Path

import pytest

from harness import marked_line, wait_for
from machine import GUARD_BRANCHES
from stack_checks import describe

FIXED_SHAPES = {"plain", "buffer", "pushes"}
DISTURBED_BY_A_PAUSE = {"epoll", "sigw", "recv"}


def switches_once_asleep(pid):
    """How often each thread has left a CPU; None while any of them runs."""
    counts = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        status = (task / "status").read_text()
        if "(sleeping)" not in status:
            return None
        counts[int(task.name)] = [line for line in status.splitlines() if "ctxt_switches" in line]
    return counts


def settled_switches(pid):
    counts = switches_once_asleep(pid)
    return counts if counts == switches_once_asleep(pid) else None


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O2"),
    ("gcc", "-O0"),
    ("gcc", f"-O2 -fno-omit-frame-pointer -fstack-clash-protection {GUARD_BRANCHES}"),
    ("gcc", "-O0 -static"),
    ("gcc", "-O0 -fno-asynchronous-unwind-tables"),
    ("clang", "-O0"),
    ("clang", "-O2 -fno-omit-frame-pointer"),
])
def test_never_a_wrong_frame_and_no_needless_wake_up(build, start, attach, compiler, flags):
    target = start(build("blocked_frames.c", *flags.split(), compiler=compiler))
    before = wait_for(lambda: settled_switches(target.pid))
    profile = attach(target, shots=3)
    after = wait_for(lambda: settled_switches(target.pid))
    assert target.poll() is None

    names = {thread.tid: thread.name for thread in profile.threads if thread.tid != target.pid}
    assert len(names) == 77
    assert profile.share_of_samples(lambda row: profile.stacks[row.stack_id].complete) > 0.7
    for sample in (sample for sample in profile.samples if sample.tid in names):
        shape, wait = names[sample.tid].split(":")
        stack = profile.stacks[sample.stack_id]
        context = f"{shape}:{wait} {describe(profile, stack)}"
        own = [frame.function for frame in profile.frames_of(stack)
               if not frame.inlined and (frame.file or "").endswith("blocked_frames.c")]
        truth = [shape] * (2 if shape == "recursive" else 1) + ["outer", "thread_main"]
        woken = before[sample.tid] != after[sample.tid]

        if stack.complete:
            assert own == truth, context
        else:
            assert (own, stack.end) == ([shape], "unknown_register"), context
            assert wait in DISTURBED_BY_A_PAUSE, context
        if shape in FIXED_SHAPES or (shape, wait) == ("vla", "epoll"):
            assert stack.complete and not woken, context
        if wait in DISTURBED_BY_A_PAUSE:
            assert not woken, context


@pytest.mark.parametrize("flags", ["-O2", GUARD_BRANCHES, "-static", f"-O0 {GUARD_BRANCHES}"])
def test_the_caller_of_a_blocked_leaf(build, start, attach, flags):
    """On AArch64 it is in a register that /proc does not show."""
    target = start(build("blocked_leaves.c", *flags.split()))
    before = wait_for(lambda: settled_switches(target.pid))
    profile = attach(target, shots=3)
    after = wait_for(lambda: settled_switches(target.pid))
    names = {thread.tid: thread.name for thread in profile.threads if thread.tid != target.pid}
    assert len(names) == 7
    for sample in (sample for sample in profile.samples if sample.tid in names):
        name, stack = names[sample.tid], profile.stacks[sample.stack_id]
        context = f"{name} {describe(profile, stack)}"
        own = [frame.function for frame in profile.frames_of(stack)
               if not frame.inlined and (frame.file or "").endswith("blocked_leaves.c")]
        assert stack.complete and own[-3:] == [name, "outer", "thread_main"], context
        assert own[:-3] == ["own_leaf"] * (name == "in_own_leaf"), context
        # The others have no direct call, or two in one function, so only a pause can tell.
        if name in ("in_syscall", "in_flock", "in_own_leaf"):
            assert before[sample.tid] == after[sample.tid], context
    assert {frame.line for frame in profile.frames if frame.function == "in_two_places"} == {
        marked_line("blocked_leaves.c", "SECOND_PLACE")}
