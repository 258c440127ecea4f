"""What the edge of a window costs the target

The target times itself, so each figure includes the sampling that windows bring with them."""
import json
import os
import subprocess

from benchlib import SCRATCH, STACKSHOT, build, interleaved, table

BARE = "a bare perf breakpoint"
PROBES = ("--begin", "edges:begin", "--end", "edges:end")


def microseconds(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    if result.stdout:
        windows = json.loads(result.stdout)["window_summary"]
        assert 2 * windows["kept"] + windows["lost_events"] > 90000, "the edges were not watched"
    return float(result.stderr.splitlines()[0])


def run():
    guarded = build("edges.c", "-DGUARDED").rename(SCRATCH / "guarded_edges")
    program = build("edges.c")

    def watched(target, *options):
        return lambda: microseconds(STACKSHOT, "--json", "-r", "1000", *options, "--", target)

    contenders = {
        BARE: lambda: microseconds(program, "bare"),
        "functions": watched(program, "--begin", "begin", "--end", "end"),
        "probes": watched(program, *PROBES),
        "--during": watched(program, "--during", "begin"),
    }
    if os.geteuid() == 0:
        contenders["probes with semaphores"] = watched(guarded, *PROBES)
    costs = interleaved(contenders)
    return table(["edge", "us a pass", "ratio"],
                 [[name, f"{cost:.1f}", f"{cost / costs[BARE]:.2f}"]
                  for name, cost in costs.items()])
