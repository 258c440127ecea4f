"""How long the report takes once sampling is over

For a small program with libc's debug
information, and against `perf report` for a C++ program with over 100 MB of DWARF."""
import contextlib
import json
import os
import re
import signal
import subprocess
import time

from benchlib import HERE, SCRATCH, STACKSHOT, build, installed, interleaved, measure, table

DWARF_MB = 110
SAMPLES = 500
PATIENCE_SECONDS = 120
OFFLINE = {**os.environ, "DEBUGINFOD_URLS": ""}


def dwarf_mb(path):
    sizes = subprocess.check_output(["size", "-A", path], text=True)
    return sum(map(int, re.findall(r"^\.debug_\w+ +(\d+)", sizes, re.MULTILINE))) / 1e6


def build_large_program():
    source, unit, program = HERE / "large_unit.cc", SCRATCH / "unit.o", SCRATCH / "large"
    compiler = ["g++", "-std=c++17", "-O2", "-g"]
    subprocess.run([*compiler, "-c", source, "-o", unit], check=True)
    copies = 10
    while True:
        subprocess.run([*compiler, "-DMAIN", source, *[unit] * copies, "-o", program], check=True)
        if dwarf_mb(program) >= DWARF_MB:
            return program
        copies = 10 * int(copies * DWARF_MB / dwarf_mb(program) / 10 + 1)


@contextlib.contextmanager
def running(program):
    with subprocess.Popen([program], stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            yield target.pid
        finally:
            target.kill()


def stackshot(program, *options):
    """Its whole run but for the sampling, so starting up counts too."""
    saved = SCRATCH / "large.json"
    with running(program) as pid:
        cost = measure(STACKSHOT, "-p", pid, *options, "-o", saved)
    run = json.loads(saved.read_text())
    assert any(frame["inlined"] and frame["line"] for frame in run["frames"])
    return {"seconds": cost.seconds - run["summary"]["wall_seconds"], "peak_mb": cost.peak_mb}


def perf_report_seconds(program):
    """None where perf may not record."""
    data = SCRATCH / "perf.data"
    with running(program) as pid:
        recording = subprocess.run(
            ["perf", "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-F", str(SAMPLES // 2),
             "--call-graph", "dwarf", "-o", data, "-p", str(pid), "sleep", "2"],
            capture_output=True, env=OFFLINE)
    if recording.returncode:
        return None
    began = time.monotonic()
    with subprocess.Popen(["perf", "report", "--stdio", "--sort", "srcline", "-i", data],
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=OFFLINE,
                          start_new_session=True) as report:
        try:
            assert report.wait(PATIENCE_SECONDS) == 0, "perf report failed"
        except subprocess.TimeoutExpired:
            os.killpg(report.pid, signal.SIGKILL)
    return time.monotonic() - began


def run():
    small, large = build("../targets/base.c"), build_large_program()
    ours = interleaved({"small": lambda: stackshot(small, "-n", 50),
                        "large": lambda: stackshot(large, "-n", SAMPLES, "-d", 2)})
    perf = perf_report_seconds(large) if installed("perf") else None
    cost = {name: f"{found['seconds']:.2f} s, {found['peak_mb']:.0f} MB"
            for name, found in ours.items()}
    versus = "cannot record here"
    if perf:
        over = "over " * (perf >= PATIENCE_SECONDS)
        versus = f"{over}{perf:.1f} s, {perf / ours['large']['seconds']:.0f} times as long"
    return table(["time to the report", "stackshot", "perf report"], [
        ["`-p PID -n 50`, a small C program", cost["small"], ""],
        [f"{SAMPLES} samples, C++ with {dwarf_mb(large):.0f} MB of DWARF", cost["large"], versus]])
