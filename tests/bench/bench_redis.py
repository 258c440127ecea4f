"""redis-server under `redis-benchmark -P 16`"""
import contextlib
import json
import signal
import statistics
import subprocess
import time
from pathlib import Path

from benchlib import SCRATCH, STACKSHOT, interleaved, measure, perf_stacks, profile, table

SOCKET = SCRATCH / "redis.sock"
ROUNDS, REQUESTS = 15, 1500000


@contextlib.contextmanager
def background(*command):
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, cwd=SCRATCH)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


def load(requests):
    return ["redis-benchmark", "-s", str(SOCKET), "-P", "16", "-t", "set", "-n", str(requests),
            "--csv"]


def throughput():
    printed = subprocess.run(load(REQUESTS), capture_output=True, text=True, check=True).stdout
    return float(printed.splitlines()[-1].split(",")[1].strip('"'))


def slowdowns(server):
    for _ in range(ROUNDS):
        alone = throughput()
        with background(STACKSHOT, "-p", server.pid, "-d", 60):
            yield 1 - throughput() / alone


def shares(server):
    data = SCRATCH / "perf.data"
    with background(*load(200 * REQUESTS)):
        _, run = profile("-p", server.pid, "-n", 3000, "-r", 400, "--cpu")
        measure("perf", "record", "-e", "cpu-clock", "-F", 400, "--call-graph", "dwarf", "-N", "-o",
                data, "-p", server.pid, "--", "sleep", 8)
    stacks = perf_stacks(data)
    ours = next(row["fraction"] for row in run["functions"] if row["function"] == "processCommand")
    return ours, sum("processCommand" in stack for stack in stacks) / len(stacks)


def cpu_ns_for_each_command(server, commands=400000):
    def cpu_ns():
        return int(Path(f"/proc/{server.pid}/schedstat").read_text().split()[0])

    before = cpu_ns()
    subprocess.run(["redis-benchmark", "-s", SOCKET, "-c", "4", "-t", "get", "-n", str(commands)],
                   stdout=subprocess.DEVNULL, check=True)
    return (cpu_ns() - before) / commands


def cost_of_windows(server, *options):
    """The server's added CPU for each command, and the cost that the run owns up to."""
    saved = SCRATCH / "windows.json"
    alone = cpu_ns_for_each_command(server)
    with background(STACKSHOT, "-p", server.pid, "-d", 60, "-o", saved, "--during",
                    "processCommand", "--slower-than", "5ms", *options):
        watched = cpu_ns_for_each_command(server)
    saved_run = json.loads(saved.read_text())
    return {"lost": 1 - alone / watched, "stated": saved_run["summary"]["cost_fraction"],
            "watched": saved_run["window_summary"]["watched_fraction"]}


def windows_table(server):
    found = interleaved({"by default": lambda: cost_of_windows(server),
                         "with `-r 1000`": lambda: cost_of_windows(server, "-r", 1000)}, 7)
    return table(["`--during processCommand`", "time watched", "share of its CPU lost", "stated"],
                 [[name, *(f"{row[key]:.1%}" for key in ("watched", "lost", "stated"))]
                  for name, row in found.items()])


def run():
    with background("redis-server", "--port", 0, "--unixsocket", SOCKET, "--save", "") as server:
        time.sleep(0.5)
        found = list(slowdowns(server))
        ours, perfs = shares(server)
        windows = windows_table(server)
    mean, noise = statistics.mean(found), 2 * statistics.stdev(found) / ROUNDS ** 0.5
    return table(["work", "measured"], [
        [f"throughput lost at the default rate, {ROUNDS} pairs of runs",
         f"{mean:.1%}, give or take {noise:.1%}"],
        ["processCommand's share with --cpu", f"{ours:.1%}; perf says {perfs:.1%}"],
    ]) + "\n" + windows
