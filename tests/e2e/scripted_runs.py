"""Saved runs whose every sample is known, for the tests of pictures and exports."""
import json
import random

AWKWARD_NAMES = [
    "</script><script>document.title='pwned'</script>",
    "<!--<script>",
    "<img src=x onerror=\"document.title='pwned'\">",
    "say \"hi\" & 'bye' \\ ]]>",
    "<[u8; 4] as Größe>::関数",
    "__proto__",
    "handler 12",
]


class ScriptedRun:
    """Ten shots a second. A stack is a list of names, root first, each with an optional line."""

    def __init__(self, command="./srv", source="/src/srv.c", turns=None, **summary):
        self.turns = turns
        self.command, self.source, self.summary = command, str(source), summary
        self.frames, self.stacks, self.threads, self.samples = {}, {}, {}, []
        self.processes = {1: [command]}

    def add(self, stack, shot, count=1, tid=1, name="srv", complete=True, **fields):
        places = [place if isinstance(place, tuple) else (place, 1) for place in stack]
        ids = tuple(self.frames.setdefault(place, len(self.frames)) for place in reversed(places))
        self.threads.setdefault((fields.get("pid", 1), tid), name)
        self.samples.append({
            "shot": shot, "count": count, "time": shot / 10, "pid": 1, "tid": tid,
            "stack_id": self.stacks.setdefault((ids, complete), len(self.stacks)),
            "state": "blocked" if "wait" in fields else "running", **fields})
        return self

    def frame(self, name, line):
        """Line 0 is in libc, and line -1 in the kernel."""
        if line < 0:
            return {"function": name, "language": "kernel"}
        if name == "[missed]":
            return {"function": name}
        if line:
            return {"function": name, "file": self.source, "line": line, "module": "srv"}
        return {"function": name, "module": "libc.so.6"}

    def end_of(self, ids, complete):
        if ids == (self.frames.get(("[missed]", 1)),):
            return "missed"
        return "root" if complete else "no_unwind_info"

    def save(self, path):
        shots = max((row["shot"] + row["count"] for row in self.samples), default=0)
        path.write_text(json.dumps({
            "format": "stackshot", "version": 1,
            "summary": {"command": [self.command], "pid": 1, "shots": shots,
                        "wall_seconds": shots / 10, **self.summary},
            "modules": [{"module": "srv", "path": "/opt/srv"},
                        {"module": "libc.so.6", "path": "/usr/lib/libc.so.6"}],
            "processes": [{"pid": pid, "command": words} for pid, words in self.processes.items()],
            "threads": [{"pid": pid, "tid": tid, "name": name, "turns": self.turns}
                        for (pid, tid), name in self.threads.items()],
            "frames": [self.frame(*place) for place in self.frames],
            "stacks": [{"frames": ids, "complete": complete,
                        "end": self.end_of(ids, complete)}
                       for ids, complete in self.stacks],
            "samples": sorted(self.samples, key=lambda row: row["shot"])}))
        return path


def server_run(source="/src/srv.c"):
    """100 shots. One thread parses for 40 and then waits in fsync, which is one row. Another
    recurses for 20 and then has 10 incomplete stacks. A third is idle."""
    run = ScriptedRun(source=source)
    start = [("_start", 0)]
    for shot in range(40):
        leaf = ("parse", 4) if shot % 4 else ("checksum", 6)
        run.add([*start, ("main", 1), ("load", 3 if shot % 4 else 5), leaf], shot)
    run.add([*start, ("main", 2), ("commit", 7), ("fsync", 0)], 40, 60,
            wait="file", syscall="fsync", waiting_on="/var/wal.log")
    for shot in range(20):
        run.add([*start, ("work", 8), *[("walk", 9)] * (1 + shot % 3), ("checksum", 6)], shot,
                tid=2, name="worker")
    run.add([("checksum", 6)], 20, 10, tid=2, name="worker", complete=False)
    run.add([*start, ("serve", 10), ("epoll_wait", 0)], 0, 100, tid=3, name="listener",
            wait="event", syscall="epoll_wait", idle=True)
    return run


def build_run():
    """make waits while cc1 compiles 45 files, each for two shots, and then ld links for ten."""
    run = ScriptedRun(command="make")
    run.add(["main", ("wait4", 0)], 0, 100, name="make", wait="child", idle=True)
    for pid in range(2, 47):
        run.processes[pid] = ["/usr/lib/gcc/cc1", "-quiet", "-O2", f"unit_{pid}.c"]
        run.add(["main", "compile"], 2 * (pid - 2), 2, tid=pid, name="cc1", pid=pid)
    run.processes[47] = ["ld", "-o", "prog"]
    return run.add(["main", "link"], 90, 10, tid=47, name="ld", pid=47)


def lock_run():
    """Two threads queue for a lock. Its holder is in audit for 60 shots, and then in fsync."""
    run = ScriptedRun()
    for tid in 2, 3:
        run.add(["work", ("take", 2)], 0, 100, tid, f"teller-{tid}", wait="lock",
                waiting_on="ledger", holder_tid=1)
    run.add(["main", ("audit", 3)], 0, 60)
    return run.add(["main", ("commit", 4), ("fsync", 0)], 60, 40, wait="file",
                   waiting_on="/var/wal.log")


def deadlocked_run():
    run = ScriptedRun()
    for tid, lock in (1, "ledger"), (2, "accounts"):
        run.add(["main", "take"], 0, 50, tid, wait="lock", waiting_on=lock, holder_tid=3 - tid)
    return run


def loop(absences, shots=200, turns=5000, **summary):
    """A thread that is found in a new wait at each shot, but for the rows that are given."""
    scripted, shot = ScriptedRun(turns=turns, **summary), 0
    while shot < shots:
        name, fields = absences.get(shot, ("await", {"wait": "event"}))
        count = fields.get("count", 1)
        scripted.add(["main", name], shot, last_time=(shot + count - 1) / 10, **fields)
        shot += count
    return scripted


def awkward_run():
    run = ScriptedRun(command=AWKWARD_NAMES[0], source="/src/" + AWKWARD_NAMES[1])
    for i, name in enumerate([*AWKWARD_NAMES, "two\nlines\x1b[2J\uffff"]):
        run.add([("main", i + 1), name], 0, 10 + i, tid=i + 1, name=name, wait="file",
                waiting_on=name)
    return run


def crowded_run(threads=2000, depth=10000):
    run = ScriptedRun().add(["main", *[("descend", 2)] * depth, "bottom"], 0, 5000)
    for tid in range(2, threads + 1):
        run.add(["pool", "wait"], 0, 2, tid=tid, name=f"pool-{tid}", wait="lock")
    return run


def large_run(samples, threads=10, functions=3000, straight=0.85):
    """Stacks about 25 deep in which each call is the commonest one with the chance `straight`."""
    chance = random.Random(1)
    weights = [straight, *(share * (1 - straight) for share in (0.65, 0.2, 0.15))]
    callees = [chance.choices(range(functions), k=4) for _ in range(functions)]
    run = ScriptedRun()
    for i in range(samples):
        stack, function = [], 0
        for branch in chance.choices(range(4), weights, k=chance.randint(15, 35)):
            stack.append((f"function_{function}", 10 * function + branch + 1))
            function = callees[function][branch]
        run.add(stack, i // threads, tid=1 + i % threads)
    return run
