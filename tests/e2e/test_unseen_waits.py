"""Where waiting cannot be seen, the heading says so."""
import os

import pytest

from harness import run
from interpreters import DEBIAN, for_each

NOTICE = "Waiting is not seen in "


def heading_of(*command, **options):
    return run("--", *command, **options).stderr.split("\n\n")[0]


def test_greenlets():
    script = "import gevent; gevent.spawn(lambda: [gevent.sleep(0.01) for _ in range(30)]).join()"
    assert NOTICE + "greenlets" in heading_of(DEBIAN["python"].program, "-c", script)


def test_a_greenlets_stack_is_whole_and_has_no_frames_of_another(launch):
    script = ("import gevent, time\n"
              "def work():\n    for _ in range(10): time.sleep(0.02); gevent.sleep(0.01)\n"
              "gevent.joinall([gevent.spawn(work) for _ in range(2)])")
    profile = launch(DEBIAN["python"].program, "-c", script)
    stacks = [*profile.stacks_through("work"), *profile.stacks_through("Hub.run")]
    assert sum(stack.samples for stack in stacks) > 20
    for stack in stacks:
        assert stack.complete and "inner_bootstrap" in profile.frames_of(stack)[-1].function


@for_each("ruby")
@pytest.mark.parametrize("script, has_notice", [("Fiber.new { sleep 0.2 }.resume", True),
                                                ("Thread.new { sleep 0.2 }.join", False)])
def test_rubys_fibers(interpreter, script, has_notice):
    heading = heading_of(interpreter.program, "--disable-gems", "-e", script)
    assert (NOTICE + "Ruby's fibers" in heading) == has_notice, heading


@for_each("ruby")
def test_rubys_threads_that_share_native_ones(interpreter):
    script = "Thread.new { stop = Time.now + 0.2; nil while Time.now < stop }.join"
    heading = heading_of(interpreter.program, "--disable-gems", "-e", script,
                         env={**os.environ, "RUBY_MN_THREADS": "1"})
    can_share = interpreter.output("-e", "print RUBY_VERSION") >= "3.3"
    assert (NOTICE + "Ruby's M:N threads" in heading) == can_share, heading
    assert "fibers" not in heading
