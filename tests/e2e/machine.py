"""What this machine lets the tests do, found out without stackshot."""
import ctypes
import functools
import os
import struct
import subprocess

import pytest

MACHINE = os.uname().machine
LIBRARIES = f"/usr/lib/{MACHINE}-linux-gnu"
LOADER = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}[MACHINE]
PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[MACHINE]
PAUSE_CALL = {"x86_64": "pause", "aarch64": "ppoll"}[MACHINE]
POLL_CALL = {"x86_64": "poll", "aarch64": "ppoll"}[MACHINE]
SIGNAL_RETURN = {"x86_64": "__restore_rt", "aarch64": "__kernel_rt_sigreturn"}[MACHINE]
JUMP_TO_ITSELF = {"x86_64": b"\xeb\xfe", "aarch64": b"\0\0\0\x14"}[MACHINE]
GUARD_BRANCHES = {"x86_64": "-fcf-protection", "aarch64": "-mbranch-protection=standard"}[MACHINE]
IS_ROOT = os.geteuid() == 0
# A skip with a reason that begins so is the only kind that CI expects, and only of another user.
CORES_GO_ELSEWHERE = "the core_pattern or the limit of this system keeps cores from tests"
NEEDS_ROOT = "needs root"


def needs_root(why):
    return pytest.mark.skipif(not IS_ROOT, reason=f"{NEEDS_ROOT}: {why}")


@functools.cache
def syscall_number(name):
    """As text, like /proc's."""
    return subprocess.run(["gcc", "-E", "-P", "-include", "sys/syscall.h", "-"], check=True,
                          input=f"SYS_{name}", text=True, capture_output=True).stdout.split()[-1]


@functools.cache
def allows_perf_events():
    software, size, cpu_clock = 1, 64, 0
    disabled_and_user_code_only = 0b1100001
    attributes = struct.pack("IIQ24xQ16x", software, size, cpu_clock, disabled_and_user_code_only)
    event = ctypes.CDLL(None).syscall(PERF_EVENT_OPEN, attributes, 0, -1, -1, ctypes.c_ulong(0))
    if event >= 0:
        os.close(event)
    return event >= 0


def require_perf_events():
    if not allows_perf_events():
        pytest.skip("perf events are not allowed here")
