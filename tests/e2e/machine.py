"""What this machine lets the tests do, found out without stackshot."""
import ctypes
import functools
import os
import struct

import pytest

IS_ROOT = os.geteuid() == 0
# A skip with a reason that begins so is the only kind that CI expects, and only of another user.
CORES_GO_ELSEWHERE = "the core_pattern or the limit of this system keeps cores from tests"
NEEDS_ROOT = "needs root"


def needs_root(why):
    return pytest.mark.skipif(not IS_ROOT, reason=f"{NEEDS_ROOT}: {why}")


@functools.cache
def allows_perf_events():
    perf_event_open, software, size, cpu_clock = 298, 1, 64, 0
    disabled_and_user_code_only = 0b1100001
    attributes = struct.pack("IIQ24xQ16x", software, size, cpu_clock, disabled_and_user_code_only)
    event = ctypes.CDLL(None).syscall(perf_event_open, attributes, 0, -1, -1, ctypes.c_ulong(0))
    if event >= 0:
        os.close(event)
    return event >= 0


def require_perf_events():
    if not allows_perf_events():
        pytest.skip("perf events are not allowed here")
