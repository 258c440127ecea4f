"""redis-server under `redis-benchmark -P 16`"""
import contextlib
import json
import math
import re
import signal
import socket
import statistics
import subprocess
import time
from pathlib import Path

from benchlib import SCRATCH, STACKSHOT, interleaved, measure, perf_stacks, profile, table

SOCKET = SCRATCH / "redis.sock"
ROUNDS, STRETCH_SECONDS = 600, 0.2
# The first shots load unwind tables, which would weigh too much in so short a stretch.
START_SECONDS = 0.3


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


def cpu_ns(server):
    return int(Path(f"/proc/{server.pid}/schedstat").read_text().split()[0])


def rates(server, client):
    """The logarithms of the commands for each second of the server's CPU, and of the clock."""
    def counters():
        client.sendall(b"INFO stats\r\n")
        commands = re.search(rb"total_commands_processed:(\d+)", client.recv(1 << 16))[1]
        return int(commands), cpu_ns(server), time.monotonic_ns()

    before = counters()
    time.sleep(STRETCH_SECONDS)
    commands, *times = (now - then for now, then in zip(counters(), before))
    return [math.log(commands / elapsed) for elapsed in times]


def losses(server):
    """The machine's speed drifts, so each short stretch is compared with those on either side."""
    with background(*load(2 * 10 ** 9)), socket.socket(socket.AF_UNIX) as client:
        client.connect(str(SOCKET))
        time.sleep(1)
        for _ in range(ROUNDS):
            before = rates(server, client)
            with background(STACKSHOT, "-p", server.pid, "-d", 60):
                time.sleep(START_SECONDS)
                sampled = rates(server, client)
            yield [(earlier + later) / 2 - during
                   for earlier, during, later in zip(before, sampled, rates(server, client))]


def with_noise(found):
    noise = 2 * statistics.stdev(found) / len(found) ** 0.5
    return f"{statistics.mean(found):.2%}, give or take {noise:.2%}"


def shares(server):
    data = SCRATCH / "perf.data"
    with background(*load(3 * 10 ** 8)):
        _, run = profile("-p", server.pid, "-n", 3000, "-r", 400, "--cpu")
        measure("perf", "record", "-e", "cpu-clock", "-F", 400, "--call-graph", "dwarf", "-N", "-o",
                data, "-p", server.pid, "--", "sleep", 8)
    stacks = perf_stacks(data)
    ours = next(row["fraction"] for row in run["functions"] if row["function"] == "processCommand")
    return ours, sum("processCommand" in stack for stack in stacks) / len(stacks)


def cpu_ns_for_each_command(server, commands=400000):
    before = cpu_ns(server)
    subprocess.run(["redis-benchmark", "-s", SOCKET, "-c", "4", "-t", "get", "-n", str(commands)],
                   stdout=subprocess.DEVNULL, check=True)
    return (cpu_ns(server) - before) / commands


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
        by_cpu, by_clock = zip(*losses(server))
        ours, perfs = shares(server)
        windows = windows_table(server)
    return table(["work", "measured"], [
        ["the server's added CPU for each command, at the default rate", with_noise(by_cpu)],
        ["throughput lost", with_noise(by_clock)],
        ["processCommand's share with --cpu", f"{ours:.1%}; perf says {perfs:.1%}"],
    ]) + "\n" + windows
