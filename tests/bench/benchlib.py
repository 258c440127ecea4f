"""Shared by the benchmarks. Each is a file bench_NAME.py with a function run(), which returns
Markdown. Figures are ratios to a peer that was measured in the same run."""
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import namedtuple
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
STACKSHOT = os.environ.get("STACKSHOT", str(ROOT / "build" / "stackshot"))
_scratch = tempfile.TemporaryDirectory(prefix="stackshot-bench-")
SCRATCH = Path(_scratch.name)

Cost = namedtuple("Cost", "seconds cpu_seconds peak_mb")


def build(source, *flags, compiler="gcc"):
    program = SCRATCH / Path(source).stem
    if not program.exists():
        subprocess.run([compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", HERE / source, *flags,
                        "-o", program], check=True)
    return program


def installed(program):
    return shutil.which(program) is not None


def measure(*command, output=os.devnull, **options):
    """Runs a command to its end. GNU time gives its peak memory without this interpreter's."""
    figures = SCRATCH / "time"
    with open(output, "w") as out:
        began = time.monotonic()
        child = subprocess.Popen(["/usr/bin/time", "-f", "%M", "-o", figures, *map(str, command)],
                                 stdout=out, stderr=subprocess.DEVNULL, **options)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - began
    if status:
        raise RuntimeError(f"{command} failed")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, int(figures.read_text()) / 1024)


def interleaved(contenders, rounds=3):
    """Calls each function in turn, several times over, and returns the medians of the numbers or
    dictionaries of numbers that they give."""
    results = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            results[name].append(contender())
    return {name: {key: statistics.median(result[key] for result in found) for key in found[0]}
            if isinstance(found[0], dict) else statistics.median(found)
            for name, found in results.items()}


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


@contextlib.contextmanager
def running(*command):
    """A target that has printed "ready". SIGTERM ends it, and `result` is then its first JSON."""
    target = subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True)
    try:
        target.stdout.readline()
        yield target
    finally:
        target.terminate()
        printed = target.communicate()[0].splitlines()
    target.result = json.loads(printed[0])


def profile(*arguments, prefix=(), **options):
    """Runs stackshot, and returns its cost and its JSON."""
    saved = SCRATCH / "run.json"
    cost = measure(*prefix, STACKSHOT, "-o", saved, *arguments, **options)
    return cost, json.loads(saved.read_text())


def perf_stacks(data):
    """The function names of each sample that `perf record` saved."""
    script = subprocess.run(["perf", "script", "-i", data, "-F", "ip,sym", "--no-inline"],
                            capture_output=True, text=True, check=True).stdout
    return [{line.split()[-1] for line in sample.splitlines() if line.strip()}
            for sample in script.split("\n\n") if sample.strip()]
