"""A core of 200 threads, beside gdb and eu-stack"""
import subprocess

from benchlib import SCRATCH, STACKSHOT, build, interleaved, measure, table

THREADS = 200


def dump(program):
    core = SCRATCH / "core"
    with subprocess.Popen([program, "wait", str(THREADS - 1)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        measure("gdb", "-nx", "-batch", "-p", target.pid, "-ex", f"gcore {core}")
        target.kill()
    return core


def timed(*command):
    def contender():
        cost = measure(*command, output=SCRATCH / "stacks")
        if "take_ledger" not in (SCRATCH / "stacks").read_text():
            raise RuntimeError(f"{command} gave no stacks")
        return cost._asdict()

    return contender


def run():
    program = build("../targets/crashes.c")
    core = dump(program)
    costs = interleaved({
        "stackshot": timed(STACKSHOT, "--core", core),
        "gdb, thread apply all bt": timed("gdb", "-nx", "-batch", "-iex",
                                          "set debuginfod enabled off", "-ex",
                                          "thread apply all bt", program, core),
        "eu-stack -s -i": timed("eu-stack", "-s", "-i", "-e", program, "--core", core),
        "eu-stack, with no lines": timed("eu-stack", "-e", program, "--core", core)}, rounds=7)
    ours = costs["stackshot"]["seconds"]
    return table(["tool", "time", "to ours", "peak memory"],
                 [[name, f"{cost['seconds']:.3f} s", f"{cost['seconds'] / ours:.2f}",
                   f"{cost['peak_mb']:.0f} MB"] for name, cost in costs.items()])
