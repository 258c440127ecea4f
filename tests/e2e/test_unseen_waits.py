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


@for_each("ruby")
@pytest.mark.parametrize("script, has_notice", [("Fiber.new { sleep 0.2 }.resume", True),
                                                ("Thread.new { sleep 0.2 }.join", False)])
def test_rubys_fibers(interpreter, script, has_notice):
    heading = heading_of(interpreter.program, "--disable-gems", "-e", script)
    assert (NOTICE + "Ruby's fibers" in heading) == has_notice, heading


@for_each("ruby")
def test_rubys_threads_that_share_native_ones(interpreter):
    heading = heading_of(interpreter.program, "--disable-gems", "-e", "Thread.new{sleep 0.2}.join",
                         env={**os.environ, "RUBY_MN_THREADS": "1"})
    can_share = interpreter.output("-e", "print RUBY_VERSION") >= "3.3"
    assert (NOTICE + "Ruby's M:N threads" in heading) == can_share, heading
