"""What /proc says of the threads of a target."""
import contextlib
import os
import re
import struct
from pathlib import Path

from harness import wait_for
from machine import MACHINE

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


def wait_for_steps(profiler, count):
    """Until it has sampled for so many whole steps of 0.1 s. Each has a thread of its own."""
    seen = {profiler.pid}
    wait_for(lambda: seen.update(switches(profiler.pid)) or len(seen) > count + 1, seconds=60)


def run_ns(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


def wait_until_it_has_run(pid, seconds):
    """For so much more CPU time, in its main thread."""
    began_ns = run_ns(pid)
    wait_for(lambda: run_ns(pid) > began_ns + seconds * 1e9)


def descendants(pid):
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for child in map(int, path.read_text().split()):
                yield child
                yield from descendants(child)


def settled_switches(pid):
    """The switches of all threads but the main one, once they are all asleep."""
    def if_asleep():
        others = [status for status in statuses(pid) if int(status["Pid"]) != pid]
        return all(status["State"] == "S" for status in others) and others

    def if_unchanged():
        first = if_asleep()
        return first == if_asleep() and first

    return {int(status["Pid"]): int(status["voluntary_ctxt_switches"])
            for status in wait_for(if_unchanged, seconds=60)}


def last_call(task):
    """Of a stopped thread, as /proc has it. AArch64 forgets the number, but the code loads it."""
    number, *_, pc = (task / "syscall").read_text().split() * 2
    if number != "-1" or MACHINE != "aarch64":
        return number
    with open(task / "mem", "rb", buffering=0) as memory:
        code = struct.unpack("17I", os.pread(memory.fileno(), 68, int(pc, 16) - 64))
    supervisor_call, load_x8 = 0xd4000001, 0xd2800008
    if supervisor_call not in code[-2:]:
        return number
    loaded = [word >> 5 & 0xffff for word in code if word & 0xffe0001f == load_x8]
    return str(loaded[-1]) if loaded else "through syscall()"
