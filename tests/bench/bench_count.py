"""Exact counts: instructions a second, beside stepping in gdb and callgrind"""
import json

from benchlib import SCRATCH, STACKSHOT, build, installed, interleaved, measure, table

ROUNDS = 50_000
GDB_STEPS = 20_000


def run():
    program, result = build("count_work.c"), SCRATCH / "counts.json"

    def count():
        return measure(STACKSHOT, "count", "--json", "-f", "work*", "--", program, ROUNDS,
                       output=result).seconds

    def gdb(steps):
        return measure("gdb", "-nx", "-batch", "-ex", "break work", "-ex", "run",
                       "-ex", f"stepi {steps}", "--args", program, ROUNDS).seconds

    def callgrind():
        return measure("valgrind", "--tool=callgrind", "--dump-instr=yes",
                       f"--callgrind-out-file={SCRATCH}/callgrind.out", program, ROUNDS).seconds

    if not installed("gdb") or not installed("valgrind"):
        return "Skipped: needs gdb and valgrind.\n"
    seconds = interleaved({"count": count, "callgrind": callgrind,
                           "gdb": lambda: gdb(GDB_STEPS + 1) - gdb(1)})
    summary = json.loads(result.read_text())["summary"]
    instructions = summary["instructions"]
    seconds["gdb"] *= instructions / GDB_STEPS
    names = {"count": "stackshot count, start-up included",
             "gdb": f"gdb's stepi, without start-up, scaled up from {GDB_STEPS:,} steps",
             "callgrind": "callgrind, start-up included"}
    rows = [[name, f"{seconds[key]:.2f}", f"{instructions / seconds[key]:,.0f}"]
            for key, name in names.items()]
    ratio = seconds["gdb"] / seconds["count"]
    return (f"{instructions:,} instructions in {summary['stops']:,} stops.\n\n"
            + table(["tool", "seconds", "instructions a second"], rows)
            + f"\ncount is {ratio:.0f} times as fast as gdb, "
            f"and takes {seconds['count'] / seconds['callgrind']:.1f} times callgrind's time.\n")
