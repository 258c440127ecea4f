"""A call that a pause meets returns what it would have, with every byte in order."""
import json
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from harness import IN_GUEST, TARGETS, THOROUGH, Profile, Row, interrupt, wait_for
from machine import syscall_number
from threads import is_free, last_call, states, statuses, switches
from users import SLOWNESS, launch_until

KINDS = re.findall(r'^\t\{ "(\w+)"', (TARGETS / "busy_calls.c").read_text(), re.MULTILINE)
# A pause meets these only in a short moment, or disturbs them only on some kernels.
SELDOM_MENDED = {"epoll_wait", "io_getevents", "io_uring", "terminal_minimum", "tcdrain",
                 "fallocate"}
# Under emulation this one is nearly always found waiting, so --pause-all has to show its mend.
WAITS_IN_GUEST = ["recv_tcp"] if IN_GUEST else []
SELDOM_MENDED.update(WAITS_IN_GUEST)
# The target does not time its start and its exit, and a run is only a few dozen phases long.
# Under emulation a visit outlasts a burst of work, so such a stack is sometimes taken a phase late.
BIAS = 0.12 if IN_GUEST else 0.03
UNHARMED = dict(odd=0, last_result=0, changed_registers=0, wrong_bytes=0, unread_bytes=0)


def harm(printed):
    return {name: printed[name] for name in UNHARMED}


def check_kind(shares, user, kind, least_mends, options=()):
    program = user.build("busy_calls.c")
    seen = Row(samples=0, draws=0, calling=0, call=0, computing=0, truth=0)

    def launch_and_check():
        profile = user.launch(program, kind, 0.65 * SLOWNESS,
                              options=["--no-children", *options])
        assert harm(profile.printed) == UNHARMED
        assert profile.summary.shortened_transfers == 0
        samples = profile.summary.samples
        seen["samples"] += samples
        seen["draws"] += profile.summary.ranked_draws
        seen["truth"] += profile.printed.calling * samples
        for name in "calling", "call", "computing":
            seen[name] += profile.function(name).samples
        return profile

    # After a stall of the machine, one shot stands for many.
    launch_until(lambda total: total.mended_calls >= least_mends
                 and total.pauses + total.ticks >= 100 and seen.samples >= 550
                 and (seen.draws >= 400 or IN_GUEST), launch_and_check)
    # The target does not time its start and its exit.
    timed = seen.calling + seen.computing
    assert timed > 0.7 * seen.samples and seen.call > 0.1 * seen.calling
    shares.assert_near({"calling": seen.calling / timed}, {"calling": seen.truth / seen.samples},
                       timed, "pause-all" if options else "pause", BIAS)


@pytest.mark.alone
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_call_is_whole(shares, user, kind):
    check_kind(shares, user, kind, 0 if user.has_ticks or kind in SELDOM_MENDED else 3)


@pytest.mark.alone
@pytest.mark.parametrize("kind", ["epoll_wait", "io_getevents", "io_uring", "terminal_minimum",
                                  *WAITS_IN_GUEST])
def test_waits_are_whole_when_every_shot_stops_them(shares, without_ticks, kind):
    check_kind(shares, without_ticks, kind, 3, ["--pause-all"])


@pytest.mark.alone
@pytest.mark.parametrize("kind", ["write_unix", "writev_unix", "sendmsg", "send_tcp", "recv_all",
                                  "recvmsg_all", "sendfile_unix", "copy_file_range"])
def test_calls_are_mended_where_descriptors_cannot_be_borrowed(shares, without_ticks, kind):
    """As in Docker."""
    check_kind(shares, without_ticks.also_forbidden("getfd"), kind, 3)


def test_dd_copies_every_block(user):
    profile = user.launch("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=50")
    assert "50+0 records out" in profile.stderr
    assert profile.function("read").fraction > 0.7


def test_unbuffered_python_loses_no_line(user):
    code = "for i in range(300): print(i, 'x' * 300000)"

    def launch_and_check():
        script = '/usr/bin/python3 -u -c "$0" | cut -c 1-5 | tr -d x'
        profile = user.launch("sh", "-c", script, code)
        assert profile.stderr.split() == [str(i) for i in range(300)]
        assert profile.function("<module>").samples
        return profile

    launch_until(lambda total: total.mended_calls >= 3, launch_and_check)


def test_a_write_is_finished_to_a_pipe_that_another_user_made(without_ticks):
    """As a container's standard output is. It cannot be opened anew."""
    size = 1 << 21
    code = f"import os\nfor i in range(20): os.write(1, b'%07d ' % i * {size // 8})"
    written = "".join(f"{i:07} " * (size // 8) for i in range(20))

    def launch_and_check():
        result = without_ticks.run("--json", "-r", 1000, "--", "/usr/bin/python3", "-c", code)
        assert result.stderr == written
        return Profile(result.stdout)

    launch_until(lambda total: total.mended_calls >= 3, launch_and_check)


@pytest.fixture
def in_mend(without_ticks, start, background):
    """Starts a target with a slow peer, and gives it with a profiler that is mending its call."""
    program = without_ticks.build("busy_calls.c")

    def is_held(target):
        for _ in range(5):
            if states(target.pid) != {"t"}:
                return False
            time.sleep(0.001)
        return True

    def begin(kind, target=None, user=without_ticks):
        target = target or start(*user.become, program, kind, 90, 5000)
        profiler = background("--json", "-p", target.pid, "-r", 2000, "-d", 60,
                              prefix=user.prefix, program=user.program)
        try:
            wait_for(lambda: is_held(target), seconds=60)
        except AssertionError:
            profile = interrupt(profiler)
            pytest.fail(f"no mend was seen: {profile.summary}, {profile.warnings}")
        return target, profiler

    return begin


def result_of(target):
    target.terminate()
    return Row(json.loads(target.communicate(timeout=60)[0]))


def is_frozen_outside_a_piece(profiler):
    """It takes two calls to count a piece and to move it, and a kill between them is the one
    that docs/safety.md says nothing can make up for."""
    moving = ["write", "lseek", "sendto", "ptrace", "vmsplice", "process_vm_writev"]
    profiler.send_signal(signal.SIGCONT)
    time.sleep(random.uniform(0, 0.001))
    profiler.send_signal(signal.SIGSTOP)
    wait_for(lambda: states(profiler.pid) == {"T"})
    last_calls = {last_call(task) for task in Path(f"/proc/{profiler.pid}/task").iterdir()}
    return not last_calls & {"running", "-1", *map(syscall_number, moving)}


@pytest.mark.parametrize("kind", ["write_pipe", "sendmsg", "sendfile_unix", "recv_all"])
def test_killing_the_profiler_in_a_mend_leaves_a_true_count(in_mend, kind):
    rounds = 100 if THOROUGH else 2 if IN_GUEST else 4
    chance, target = random.Random(1), None
    for _ in range(rounds):
        target, profiler = in_mend(kind, target)
        time.sleep(chance.uniform(0, 0.03))
        wait_for(lambda: is_frozen_outside_a_piece(profiler))
        profiler.kill()
        profiler.communicate(timeout=60)
        wait_for(lambda: is_free(target.pid))
    result = result_of(target)
    assert (result.wrong_bytes, result.unread_bytes, result.changed_registers) == (0, 0, 0)
    assert result.odd <= rounds


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTSTP], ids=["INT", "TSTP"])
def test_ending_or_suspending_the_profiler_waits_for_the_mend(in_mend, number):
    target, profiler = in_mend("write_pipe")
    profiler.send_signal(number)
    if number == signal.SIGINT:
        profiler.communicate(timeout=60)
    else:
        wait_for(lambda: states(profiler.pid) == {"T"})
    assert is_free(target.pid)
    assert harm(result_of(target)) == UNHARMED


def peer_of(target):
    return int(Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text())


def stands_still(pid):
    """Whether it stays stopped for a while, and is not just passing through stops."""
    before = switches(pid)
    time.sleep(0.03)
    return states(pid) == {"t"} and switches(pid) == before


@pytest.fixture
def stick_in_mend(in_mend):
    """The same, with the peer stopped, so that the mend cannot end."""
    peers = []

    def stick(kind, **options):
        for _ in range(20):
            target, profiler = in_mend(kind, **options)
            peers.append(peer_of(target))
            os.kill(peers[-1], signal.SIGSTOP)
            wait_for(lambda: states(peers[-1]) == {"T"})
            wait_for(lambda: stands_still(target.pid) or is_free(target.pid))
            if not is_free(target.pid):
                return target, profiler, peers[-1]
            profiler.kill()
        pytest.fail("each mend was over before its peer had stopped")

    yield stick
    for peer in filter(states, peers):
        os.kill(peer, signal.SIGKILL)


@pytest.fixture(params=["write_pipe", "sendmmsg_stream"], ids=["outside", "inside"])
def stuck_in_mend(request, stick_in_mend):
    return stick_in_mend(request.param)


@pytest.mark.parametrize("kind, can_borrow", [
    ("sendmmsg_packets", True), ("sendmmsg_stream", True), ("splice_out", True),
    ("recvmmsg", True), ("write_unix", False), ("sendfile_unix", False), ("recv_all", False)])
def test_killing_the_profiler_while_a_thread_awaits_its_peer_in_a_mend_from_inside(
        without_ticks, stick_in_mend, kind, can_borrow):
    user = without_ticks if can_borrow else without_ticks.also_forbidden("getfd")
    target, profiler, peer = stick_in_mend(kind, user=user)
    tracer = int(statuses(target.pid)[0]["TracerPid"])

    def is_frozen_between_tries():
        """It has had many turns in which it left the thread alone, and has begun no new try."""
        profiler.send_signal(signal.SIGCONT)
        before, turns = switches(target.pid), switches(profiler.pid)[tracer]
        wait_for(lambda: switches(profiler.pid)[tracer] > turns + 10)
        return (is_frozen_outside_a_piece(profiler) and states(target.pid) == {"t"}
                and switches(target.pid) == before)

    wait_for(is_frozen_between_tries)
    profiler.kill()
    wait_for(lambda: is_free(target.pid))
    os.kill(peer, signal.SIGCONT)
    result = result_of(target)
    assert (result.wrong_bytes, result.unread_bytes, result.changed_registers) == (0, 0, 0)
    assert result.odd <= 1


def test_a_mend_that_outlasts_the_run_is_seen_through(stuck_in_mend):
    target, profiler, peer = stuck_in_mend
    profiler.send_signal(signal.SIGINT)
    report = "".join(iter(profiler.stdout.readline, "}\n")) + "}"
    assert "waiting to finish a call" in profiler.stderr.readline()
    os.kill(peer, signal.SIGCONT)
    assert profiler.wait(timeout=60) == 0
    assert harm(result_of(target)) == UNHARMED
    profile = Profile(report)
    last = profile.samples[-1]
    assert (last.state, last.wait, last.syscall) in [("blocked", "pipe", "write"),
                                                     ("blocked", "socket", "sendmmsg")]
    assert "calling" in profile.names_of(profile.stacks[last.stack_id])


def test_a_real_signal_ends_a_call_that_is_being_mended(stuck_in_mend):
    target, _, peer = stuck_in_mend
    target.terminate()
    wait_for(lambda: is_free(target.pid))
    os.kill(peer, signal.SIGCONT)
    assert harm(result_of(target)) == UNHARMED


def test_an_ignored_signal_does_not(stuck_in_mend):
    target, profiler, peer = stuck_in_mend
    target.send_signal(signal.SIGWINCH)
    with pytest.raises(AssertionError):
        wait_for(lambda: is_free(target.pid), seconds=0.2)
    os.kill(peer, signal.SIGCONT)
    profiler.send_signal(signal.SIGINT)
    profiler.communicate(timeout=60)
    assert harm(result_of(target)) == UNHARMED


def test_a_target_that_is_killed_in_a_mend_is_not_kept_from_its_parent(stuck_in_mend):
    target, profiler, _ = stuck_in_mend
    target.kill()
    assert target.wait(timeout=20) == -signal.SIGKILL
    assert "target_exited" in interrupt(profiler, 0).warning_codes
