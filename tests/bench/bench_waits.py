"""What following waits costs, with 2,000 idle threads"""
import re
from pathlib import Path

from benchlib import SCRATCH, build, profile, running, table

SHOTS = 200


def switches_of_sleepers(pid):
    return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", path.read_text())[1])
               for path in Path(f"/proc/{pid}/task").glob("*/status")
               if path.parent.name != str(pid))


def row(sockets):
    opens = SCRATCH / "opens"
    with running(build("many_waits.c"), sockets, SCRATCH / "lock") as target:
        profile("-p", target.pid, "-n", 20, "-r", 20,
                prefix=["strace", "-f", "--seccomp-bpf", "-o", opens, "-e", "trace=openat"])
    with running(build("many_waits.c"), sockets, SCRATCH / "lock") as target:
        profile("-p", target.pid, "-n", 1)
        before = switches_of_sleepers(target.pid)
        cost, run = profile("-p", target.pid, "-n", SHOTS, "-r", 20, "--seed", 1)
        woken = switches_of_sleepers(target.pid) - before
    held = sum(sample["count"] for sample in run["samples"] if sample["holder_tid"])
    return [f"{sockets:,}", f"{1e6 * cost.cpu_seconds / run['summary']['samples']:.1f} us", woken,
            f"{1000 * target.result['longest']:.1f} ms", f"{target.result['share']:.2%}",
            f"{held / SHOTS:.0%}", opens.read_text().count('"/proc/locks"')]


def run():
    return table(["sockets in an epoll set", "our CPU a sample", "threads woken",
                  "the loop's longest delay", "its time lost", "shots with a file lock's holder",
                  "reads of /proc/locks"], [row(sockets) for sockets in (10, 10000)])
