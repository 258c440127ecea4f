"""Each blocked sample says what it waits on."""
import signal
import sys

import pytest

from harness import TARGETS, wait_for
from interpreters import allow_tracing
from machine import POLL_CALL
from threads import settled_switches, states, statuses


@pytest.mark.parametrize("method, was_stopped", [([], False), ([], True), (["--pause-all"], False)],
                         ids=["gentle", "after-a-stop", "pause-all"])
def test_files_peers_pipes_children_and_locks(build, start, attach, tmp_path, method, was_stopped):
    target = start(build("waits.c"), tmp_path)
    port, heap_lock = target.stdout.readline().split()
    wait_for(lambda: len(statuses(target.pid)) == 9 and states(target.pid) == {"S"})
    settled_switches(target.pid)
    if was_stopped:
        target.send_signal(signal.SIGSTOP)
        wait_for(lambda: states(target.pid) == {"T"})
        target.send_signal(signal.SIGCONT)
        wait_for(lambda: states(target.pid) == {"S"})
    profile = attach(target, shots=1, options=method)
    names = {thread.tid: thread.name for thread in profile.threads}
    found = {names[row.tid]: (row.syscall, row.wait, row.waiting_on, row.holder_tid)
             for row in profile.samples}
    assert found.pop("pipe")[2].startswith("pipe:[")
    assert found.pop("child")[2].startswith("child ")
    assert found == {
        "waits": ("clock_nanosleep", "sleep", None, None),
        "tcp": ("read", "socket", f"tcp 127.0.0.1:{port}", None),
        "unix": (POLL_CALL, "socket", "unix server.sock", None),
        "fifo": ("read", "file", str(tmp_path / "queue"), None),
        "file-lock": ("flock", "lock", str(tmp_path / "lockfile"), None),
        "named-lock": ("futex", "lock", "named_lock", target.pid),
        "heap-lock": ("futex", "lock", heap_lock, target.pid),
    }


@pytest.mark.parametrize("scene, wait, writing", [
    ("splice_from_empty_pipe", "pipe", False), ("vmsplice_to_full_pipe", "pipe", True),
    ("select_high_descriptor", "poll", False), ("select_with_a_limit_past_its_set", "poll", False)])
def test_uncommon_waits_for_a_pipe(start, attach, scene, wait, writing):
    target = start(sys.executable, TARGETS / "odd_waits.py", scene, preexec_fn=allow_tracing)
    inode = int(target.stdout.readline())
    wait_for(lambda: states(target.pid) == {"S"})
    profile = attach(target, shots=1)
    (sample,) = profile.samples
    assert (sample.wait, sample.waiting_on) == (wait, f"pipe:[{inode}]")
    assert profile.resource_of(sample).writing == writing
