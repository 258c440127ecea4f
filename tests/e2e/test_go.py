"""Go programs have no .eh_frame, and stripped ones nothing but their own table."""
import pytest

from harness import THOROUGH, marked_line
from stack_checks import assert_complete, contains, describe, walked

# A position-independent one has the whole standard library compiled again.
BUILDS = ["plain", "stripped"] + ["trimmed-pie"] * THOROUGH
CALLERS = ("main.mid", "main.main", "runtime.main", "runtime.goexit")


def lines_of(profile, function):
    return {frame.line for frame in profile.frames if frame.function == function}


def assert_callers(profile, function):
    stacks = profile.stacks_through(function)
    assert stacks
    for stack in stacks:
        assert contains(profile.names_of(stack), (function, *CALLERS)), describe(profile, stack)


@pytest.mark.parametrize("kind", BUILDS)
def test_running_with_names_lines_and_inlined_calls(go_build, start, attach, kind):
    # Long enough that one wait for a CPU, by a helper thread of Go's, is no large share of it.
    profile = attach(start(go_build("go_work.go", kind), "spins"), shots=300, rate=1000)
    assert_complete(profile, least=0)
    assert_callers(profile, "main.spins")
    assert lines_of(profile, "main.inlinedStep") == {marked_line("go_work.go", "STEP")}
    assert marked_line("go_work.go", "LOOP") in lines_of(profile, "main.spins")
    assert marked_line("go_work.go", "CALLS_WORK") in lines_of(profile, "main.mid")
    assert lines_of(profile, "main.main") == {marked_line("go_work.go", "CALLS_MID")}


def test_blocked(go_build, start, attach):
    profile = attach(start(go_build("go_work.go", "stripped"), "blocks"), shots=20)
    assert_complete(profile, least=0)
    assert_callers(profile, "main.blocks")
    assert marked_line("go_work.go", "READS") in lines_of(profile, "main.blocks")


@pytest.mark.alone
@pytest.mark.parametrize("work, switch", [("readsClock", "time.now"),
                                          ("allocates", "runtime.systemstack")])
def test_across_the_switch_to_the_system_stack(go_build, start, attach, work, switch):
    """The collector's threads also wait for microseconds, and those samples are missed."""
    profile = attach(start(go_build("go_work.go", "stripped"), work), shots=300, rate=1000)
    assert_callers(profile, f"main.{work}")
    assert any(stack.complete for stack in profile.stacks_through(switch))
    incomplete = [stack for stack in walked(profile, least=0.95) if not stack.complete]
    assert sum(stack.samples for stack in incomplete) < 0.03 * profile.summary.samples, \
        [describe(profile, stack) for stack in incomplete]


def test_between_the_scheduler_and_a_goroutine(go_build, start, attach):
    """Nearly 1% of the samples fall there."""
    profile = attach(start(go_build("go_work.go", "stripped"), "yields"), shots=1500, rate=2000)
    assert profile.function("runtime.mcall").samples
    assert [stack.end for stack in profile.stacks_through("gogo") if not stack.complete] == []


def test_c_called_from_go(go_build, start, attach):
    profile = attach(start(go_build("go_calls_c.go", "plain")), shots=20, rate=1000)
    stacks = profile.stacks_through("in_c")
    assert stacks
    for stack in stacks:
        chain = ("runtime.asmcgocall", "runtime.cgocall", "main._Cfunc_in_c", *CALLERS)
        assert contains(profile.names_of(stack), chain), describe(profile, stack)
