"""Reporting on a large saved run, beside jq's time to parse it"""
import json
import random
import subprocess

from benchlib import SCRATCH, STACKSHOT, interleaved, measure, table

THREADS = 20


def write_run(path, rows):
    """A busy server with a distinct stack, 10 to 40 frames deep, for every twenty rows."""
    chance = random.Random(1)
    frames = [{"function": f"function_{i // 4}", "file": f"/src/file_{i // 80}.c", "line": i + 1,
               "module": "srv", "address": hex(4096 + 16 * i)} for i in range(4000)]
    stacks = [{"frames": [chance.randrange(min(4000, 3 * level ** 2))
                          for level in range(chance.randint(10, 40), 0, -1)], "complete": True}
              for _ in range(rows // 20)]
    samples = [{"shot": i // THREADS, "time": i / 2000, "pid": 100, "tid": 100 + i % THREADS,
                "stack_id": chance.randrange(len(stacks)),
                **({"state": "running"} if i % 3 else
                   {"state": "blocked", "wait": "file", "syscall": "read", "waiting_on": "/data"})}
               for i in range(rows)]
    summary = {"command": ["srv"], "shots": rows // THREADS, "wall_seconds": rows / 2000}
    document = {"format": "stackshot", "version": 1, "summary": summary, "frames": frames,
                "stacks": stacks, "samples": samples}
    # Through stackshot, so that the file has every field and table of a real one.
    subprocess.run([STACKSHOT, "report", "-", "-o", path], input=json.dumps(document), text=True,
                   stdout=subprocess.DEVNULL, check=True)


def run():
    path = SCRATCH / "large.json"
    lines, seconds = [], {}
    for rows in 100_000, 1_000_000:
        write_run(path, rows)
        costs = interleaved({"report": lambda: measure(STACKSHOT, "report", path)._asdict(),
                             "jq": lambda: measure("jq", "length", path)._asdict()})
        ours, theirs = costs["report"], costs["jq"]
        seconds[rows] = ours["seconds"]
        ratio = ours["seconds"] / theirs["seconds"]
        lines.append([f"{rows:,}", f"{path.stat().st_size / 2 ** 20:.0f} MiB",
                      f"{ours['seconds']:.2f} s, {ours['peak_mb']:.0f} MiB",
                      f"{theirs['seconds']:.2f} s, {theirs['peak_mb']:.0f} MiB",
                      f"{ratio:.2f}"])
    path.unlink()
    growth = seconds[1_000_000] / seconds[100_000]
    return (table(["sample rows", "file", "report", "jq length", "time ratio"], lines) +
            f"\nTen times the rows take {growth:.1f} times as long.\n")
