"""Assertions about whole stacks."""
from harness import marked_line

# Samples of which no stack was taken say nothing about how stacks are walked.
NOT_WALKED = {"missed", "not_paused", "kernel"}
LEAST_WALKED = 0.98


def met_in_page_fault(profile):
    """The ids of stacks of a thread that waited outside any call. /proc then gives no frame
    pointer, and some threads may not be paused for it."""
    return {row.stack_id for row in profile.samples if row.state == "blocked" and not row.syscall
            and profile.stacks[row.stack_id].end == "unknown_register"}


def walked(profile, least=LEAST_WALKED):
    """So many must have been, but for one: the last shot of a run can go without its stack."""
    in_fault = met_in_page_fault(profile)
    stacks = [stack for stack in profile.stacks
              if stack.end not in NOT_WALKED and stack.id not in in_fault]
    count = sum(stack.samples for stack in stacks)
    assert count and count >= least * profile.summary.samples - 1, (count, profile.summary.samples)
    return stacks


def contains(names, chain):
    """Whether these frames follow each other somewhere in the stack."""
    return any(names[i:i + len(chain)] == list(chain) for i in range(len(names)))


def describe(profile, stack):
    return f"{stack.end}: " + " < ".join(f"{frame.function}@{frame.address}"
                                         for frame in profile.frames_of(stack)[:40])


def share(profile, condition, least_walked=LEAST_WALKED):
    stacks = walked(profile, least_walked)
    return (sum(stack.samples for stack in stacks if condition(stack))
            / sum(stack.samples for stack in stacks))


def assert_complete(profile, *chain, least=0.8, least_walked=LEAST_WALKED):
    """Every stack reaches its root, and most hold the chain, which is given leaf first."""
    for stack in walked(profile, least_walked):
        assert stack.complete, describe(profile, stack)
    found = share(profile, lambda stack: contains(profile.names_of(stack), chain), least_walked)
    assert found >= least, [describe(profile, stack) for stack in profile.stacks]


def assert_is_base(profile):
    """The functions, inlined frames and lines of base.c."""
    assert_complete(profile, "inlined_loop", "leaf", "mid", "main")
    lines = [marked_line("base.c", mark) for mark in ("CALLS_LOOP", "CALLS_LEAF", "CALLS_MID")]
    for stack in profile.stacks_through("inlined_loop"):
        frames = profile.frames_of(stack)
        assert [frame.line for frame in frames[1:4]] == lines
        assert frames[0].inlined and frames[-1].function == "_start"
