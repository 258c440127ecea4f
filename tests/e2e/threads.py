"""What /proc says of the threads of a target."""
import re
import time
from pathlib import Path

FIELD = re.compile(r"\n(State|Pid|TracerPid|voluntary_ctxt_switches):\t(\w+)")


def statuses(pid):
    found = []
    for path in Path(f"/proc/{pid}/task").glob("*/status"):
        try:
            text = path.read_text(errors="replace")
        except (FileNotFoundError, ProcessLookupError):
            continue
        found.append(dict(FIELD.findall(text)))
    return found


def states(pid):
    return {status["State"][0] for status in statuses(pid)}


def is_free(pid):
    """Whether it is alive, with no thread stopped or traced."""
    found = statuses(pid)
    return found and all(status["TracerPid"] == "0" and status["State"][0] not in "TtZ"
                         for status in found)


def is_off_its_cpu(pid):
    """A thread takes on a state a moment before it leaves. This file waits for that."""
    return not Path(f"/proc/{pid}/syscall").read_text().startswith("running")


def switches(pid):
    """For each thread, how often it has gone to sleep."""
    return {int(status["Pid"]): int(status["voluntary_ctxt_switches"]) for status in statuses(pid)}


def is_sampling(profiler):
    """It has one thread until its first step."""
    return len(statuses(profiler.pid)) > 1


def settled_switches(pid):
    """The same for all threads but the main one, once none has changed for a moment."""
    last, now = None, {}
    while now != last:
        time.sleep(0.1)
        last, now = now, switches(pid)
        del now[pid]
    return now
