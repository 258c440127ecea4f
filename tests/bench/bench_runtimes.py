"""Pauses of Java and Node, and the cost of 10,000 tasks"""
import contextlib
import functools
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

from benchlib import ROOT, SCRATCH, build, interleaved, profile, table

TARGETS = ROOT / "tests" / "targets"
SHOTS, RATE, TASKS = 300, 20, 10000
SHOTS_IN_AN_HOUR, MOST_ROWS = 3600 * RATE, 2000000


@contextlib.contextmanager
def started(*command):
    with subprocess.Popen([*map(str, command)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            time.sleep(0.5)
            yield target.pid
        finally:
            target.kill()


def median_pause_us(*command):
    """Without perf events, since with them these are not paused at all."""
    with started(*command) as pid:
        _, run = profile("-p", pid, "-n", SHOTS, "-r", 100,
                         prefix=[build("../targets/forbid.c"), "perf"])
    return run["summary"]["pause_median_us"]


def jstack_stop_us(java):
    log = SCRATCH / "safepoints"
    with started(java[0], f"-Xlog:safepoint:file={log}", *java[1:]) as pid:
        for _ in range(5):
            subprocess.run(["jstack", str(pid)], stdout=subprocess.DEVNULL, check=True)
        Path(f"/tmp/.java_pid{pid}").unlink()
        stops = re.findall(r'"(?:PrintThreads|ThreadDump)".*Total: (\d+) ns', log.read_text())
    return statistics.median(map(int, stops)) / 1000


def pauses():
    subprocess.run(["javac", "-encoding", "UTF-8", "-d", SCRATCH, TARGETS / "java/Scenes.java"],
                   check=True)
    java = ["java", "-cp", SCRATCH, "Scenes", "busy"]
    commands = {"C, 20 frames deep": [build("stallmeter.c"), 20, 0], "Java": java,
                "Node": ["node", TARGETS / "scripts/scenes.js", "busy"]}
    us = interleaved({name: functools.partial(median_pause_us, *command)
                      for name, command in commands.items()})
    native = us["C, 20 frames deep"]
    us["every thread of the JVM, by jstack"] = jstack_stop_us(java)
    return table(["stopped", "median", "to C"],
                 [[name, f"{time:.0f} us", f"{time / native:.2f}"] for name, time in us.items()])


def task_row(name, *command):
    """A run of a few shots has all the costs that do not grow with their number."""
    with started(*command) as pid:
        few, _ = profile("-p", pid, "-n", 10, "-r", RATE)
        many, run = profile("-p", pid, "-n", 10 + SHOTS, "-r", RATE)
    rows = (len(run["samples"]) + len(run["task_samples"])) / run["summary"]["shots"]
    megabytes = (SCRATCH / "run.json").stat().st_size / 1e6 / run["summary"]["shots"]
    stopped = run["summary"]["paused_fraction"]
    return [name, f"{1000 * (many.cpu_seconds - few.cpu_seconds) / SHOTS:.1f} ms",
            f"{stopped:.3%}", f"{many.peak_mb:.0f} MB",
            f"{rows * SHOTS_IN_AN_HOUR / MOST_ROWS:.0%}", f"{megabytes * SHOTS_IN_AN_HOUR:.0f} MB"]


def tasks():
    program = SCRATCH / "go_tasks"
    subprocess.run(["go", "build", "-o", program, TARGETS / "go_tasks.go"], check=True,
                   env={**os.environ, "CGO_ENABLED": "0", "GOCACHE": str(SCRATCH / "cache")})
    return table([f"{TASKS:,} of", "our CPU a shot", "paused", "our memory",
                  "an hour, of the limit on rows", "its JSON"],
                 [task_row("goroutines", program, "requests", TASKS),
                  task_row("asyncio tasks", "/usr/bin/python3", TARGETS / "scripts/tasks.py",
                           "requests", TASKS)])


def run():
    return pauses() + "\n" + tasks()
