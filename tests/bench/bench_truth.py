"""How often the 95% range holds on hard workloads"""
import contextlib
import json
import os
import subprocess
from collections import namedtuple
from statistics import mean

from benchlib import STACKSHOT, build, table

# For each row, and a quarter of it without perf events. A longer workload gets fewer runs.
SECONDS = int(os.environ.get("TRUTH_SECONDS", 100))

Workload = namedtuple("Workload", "title seconds has_rival", defaults=[1, False])
WORKLOADS = {
    "quiet": Workload("one thread on a quiet machine"),
    "short_threads": Workload("threads that live 500 us"),
    "short_children": Workload("children that live 1 ms"),
    "queues": Workload("queues for a CPU half the time", has_rival=True),
    "wakes_and_queues": Workload("naps, and shares its CPU", has_rival=True),
    "yields": Workload("yields a CPU that it shares", has_rival=True),
    "idle_threads_later": Workload("3,000 idle threads in the second half", 2),
    "busy_threads": Workload("50 busy threads", 3),
    "long_call": Workload("one long system call", 2),
    "daemon_child": Workload("a daemonised child"),
    "real_time": Workload("a periodic real-time thread"),
}
UNSEEN = {"missed", "not_paused", "kernel"}

Outcome = namedtuple("Outcome", "truth share low high shots_a_second unseen")


@contextlib.contextmanager
def rival_on_first_cpu():
    rival = subprocess.Popen(["taskset", "-c", str(min(os.sched_getaffinity(0))), "bash", "-c",
                              "while ((SECONDS < 60)); do :; done"])
    try:
        yield
    finally:
        rival.kill()
        rival.wait()


def outcome_of(profiler, program, name):
    """`profiler` is a command that lacks only its target, and prints JSON."""
    workload = WORKLOADS[name]
    with rival_on_first_cpu() if workload.has_rival else contextlib.nullcontext():
        result = subprocess.run([*map(str, [*profiler, "--", program, name, workload.seconds])],
                                capture_output=True, text=True, check=True, timeout=120)
    (truth,) = [json.loads(line)["measured"] for line in result.stderr.splitlines()
                if line.startswith("{")]
    run = json.loads(result.stdout)
    rows = [row for row in run["functions"] if row["function"] == "measured"]
    row = rows[0] if rows else dict(fraction=0, low=0, high=0)
    summary = run["summary"]
    unseen = sum(stack["samples"] for stack in run["stacks"] if stack["end"] in UNSEEN)
    return Outcome(truth, row["fraction"], row["low"], row["high"],
                   summary["shots"] / summary["wall_seconds"],
                   unseen / max(sum(stack["samples"] for stack in run["stacks"]), 1))


def ways():
    forbid = build("../targets/forbid.c")
    return {"default": [STACKSHOT], "--no-pause": [STACKSHOT, "--no-pause"],
            "no perf events": [forbid, "perf", STACKSHOT]}


def row_of(outcomes):
    held = sum(each.low <= each.truth <= each.high for each in outcomes)
    return held, [f"{held} of {len(outcomes)}",
                  f"{100 * mean(each.share - each.truth for each in outcomes):+.1f}",
                  f"{100 * mean(each.high - each.low for each in outcomes):.1f}",
                  f"{mean(each.shots_a_second for each in outcomes):.0f}",
                  f"{mean(each.unseen for each in outcomes):.0%}"]


def run():
    program = build("hard_work.c")
    rows, all_held, all_runs = [], 0, 0
    for name in os.environ.get("TRUTH_WORKLOADS", "").split() or WORKLOADS:
        if name == "real_time" and os.geteuid():
            continue
        for way, profiler in ways().items():
            seconds = SECONDS // 4 if way == "no perf events" else SECONDS
            seeds = range(max(seconds // WORKLOADS[name].seconds, 1))
            held, cells = row_of([outcome_of([*profiler, "--json", "--seed", seed], program, name)
                                  for seed in seeds])
            rows.append([WORKLOADS[name].title, way, *cells])
            all_held, all_runs = all_held + held, all_runs + len(seeds)
    headings = ["workload", "way", "range holds", "mean error", "mean width", "shots a second",
                "without a stack"]
    return table(headings, rows) + f"\nOver all, it holds in {all_held / all_runs:.1%}.\n"
