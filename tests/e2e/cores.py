"""Makes core files, by the kernel and by gdb, and reads them with gdb."""
import json
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from harness import Profile, run
from interpreters import allow_tracing
from machine import CORES_GO_ELSEWHERE

GDB = ("gdb", "-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off",
       "-iex", "set debug-file-directory /nonexistent")


def allow_cores():
    """A preexec_fn."""
    allow_tracing()
    most = resource.getrlimit(resource.RLIMIT_CORE)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (most, most))


def require_kernel_cores():
    pattern = Path("/proc/sys/kernel/core_pattern").read_text().strip()
    if not pattern.startswith("core") or not resource.getrlimit(resource.RLIMIT_CORE)[1]:
        pytest.skip(CORES_GO_ELSEWHERE)


def await_core(target):
    """Of a target that was started with allow_cores, and is about to die."""
    target.wait(60)
    (core,) = Path(target.folder).glob("core*")
    return core


def kernel_core(target):
    require_kernel_cores()
    target.send_signal(signal.SIGABRT)
    return await_core(target)


def gcore(target, pid=None):
    core = target.folder / "gcore"
    subprocess.run([*GDB, "--readnever", "-p", str(pid or target.pid), "-ex", f"gcore {core}"],
                   capture_output=True, check=True)
    return core


def read_core(core, *options, **run_options):
    result = run("--json", "--core", core, *options, **run_options)
    return Profile(result.stdout, result.stderr)


def in_gdb(script, *arguments, after=()):
    """Runs one of the scripts of this folder, and returns what it says, in lines of JSON."""
    result = subprocess.run([*GDB, *map(str, arguments), "-x", Path(__file__).with_name(script),
                             *map(str, after)],
                            capture_output=True, text=True, errors="replace")
    said = [json.loads(line.split(" ", 1)[1]) for line in result.stdout.splitlines()
            if line.startswith("FRAMES ")]
    assert said, result.stdout + result.stderr
    return said
