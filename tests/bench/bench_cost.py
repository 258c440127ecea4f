"""What a sample costs the target, beside every peer"""
import re
import signal
import time

from benchlib import SCRATCH, build, interleaved, measure, perf_stacks, profile, running, table

RATE, SECONDS, IDLE_THREADS = 200, 2, 200
PERF_DATA = SCRATCH / "perf.data"

# Each sampler returns its cost, its number of samples, and the function names of each stack.


def stackshot(*options, prefix=()):
    def sample(pid, rate, seconds):
        cost, run = profile("-p", pid, "-n", rate * seconds, "-r", rate, *options, prefix=prefix)
        names = [{run["frames"][i]["function"] for i in stack["frames"]} for stack in run["stacks"]]
        stacks = [names[row["stack_id"]] for row in run["samples"] if row["tid"] == pid
                  for _ in range(row["count"])]
        return cost, len(stacks), stacks
    return sample


def floor(*way):
    def sample(pid, rate, seconds):
        count = rate * seconds
        return measure(build("floor.c"), pid, count, 1000000 // rate, *way), count, []
    return sample


def perf(pid, rate, seconds):
    cost = measure("perf", "record", "-e", "cpu-clock", "-F", rate, "--call-graph", "dwarf", "-N",
                   "-o", PERF_DATA, "-p", pid, "--", "sleep", seconds)
    return cost, None, None


def repeated(count, command):
    def sample(pid, rate, seconds):
        printed = SCRATCH / "stacks.txt"
        script = f"for i in $(seq {count}); do {command.format(pid)}; echo @; sleep 0.005; done"
        cost = measure("sh", "-c", script, output=printed)
        stacks = [set(re.findall(r"\w+", text)) for text in printed.read_text().split("@\n")[:-1]]
        return cost, count, stacks
    return sample


SAMPLERS = {
    "stackshot": stackshot(),
    "stackshot --no-pause": stackshot("--no-pause"),
    "stackshot, perf events forbidden": stackshot(prefix=[build("../targets/forbid.c"), "perf"]),
    "floor": floor(),
    "perf record --call-graph dwarf": perf,
    "eu-stack": repeated(40, "eu-stack -p {}"),
    "gdb": repeated(4, "gdb -nx -batch -p {} -ex bt"),
}


def left_alone(pid, rate, seconds):
    time.sleep(seconds)
    return None, 0, []


def completed(sampled):
    """perf makes its report in a second step, for which the target need not be running."""
    cost, _, stacks = sampled
    if stacks is not None:
        return sampled
    stacks = perf_stacks(PERF_DATA)
    report = measure("perf", "report", "--stdio", "--no-inline", "-i", PERF_DATA)
    return (cost._replace(cpu_seconds=cost.cpu_seconds + report.cpu_seconds,
                          peak_mb=max(cost.peak_mb, report.peak_mb)),
            len(stacks), stacks)


def felt(sampler, depth=30, idle_threads=0, rate=RATE, work=()):
    with running(build("stallmeter.c"), depth, idle_threads, *work) as target:
        target.send_signal(signal.SIGUSR1)
        began = time.monotonic()
        sampled = sampler(target.pid, rate, SECONDS)
        seconds = time.monotonic() - began
    cost, samples, _ = completed(sampled)
    return {**target.result, "seconds": seconds, "samples": samples,
            "cpu_ms": cost and 1e3 * cost.cpu_seconds / samples or 0,
            "peak_mb": cost and cost.peak_mb or 0}


def lost_us(found, alone):
    """All that the target lost for each sample, stopped or not, beyond what it loses anyway."""
    anyway = alone["other_lost_us"] * found["seconds"] / alone["seconds"]
    return (found["total_us"] + found["other_lost_us"] - anyway) / found["samples"]


def error_points(sampler, seconds=SECONDS):
    with running(build("chatty.c"), 100) as target:
        sampled = sampler(target.pid, 500, seconds)
    stacks = completed(sampled)[2]
    return stacks and 100 * max(abs(sum(phase in stack for stack in stacks) / len(stacks) - share)
                                for phase, share in target.result.items())


def compare(names, rounds=3, **conditions):
    samplers = {**SAMPLERS, "bare visit": floor("visit"), "alone": left_alone}
    return interleaved({name: lambda name=name: felt(samplers[name], **conditions)
                        for name in names}, rounds)


def peers(shallow):
    crowded = compare([name for name in SAMPLERS if name != "floor"], 1, idle_threads=IDLE_THREADS,
                      rate=20)
    rows = []
    for name, sampler in SAMPLERS.items():
        found, error = shallow[name], error_points(sampler) if name != "floor" else None
        rows.append([
            name,
            f"{lost_us(found, shallow['alone']):,.0f} us",
            f"{crowded[name]['idle_wakeups']:,.0f}" if name in crowded else "",
            f"{found['cpu_ms']:.2f} ms", f"{found['peak_mb']:.0f} MB",
            f"{error:.1f} points" if error is not None else ""])
    return table(["sampler", "lost a sample", "idle wake-ups", "CPU a sample", "peak memory",
                  "worst error"], rows)


def pauses(shallow):
    ours = "stackshot, perf events forbidden"
    deep = compare([ours, "floor"], 5, depth=200)
    measured = [(name, 30, shallow) for name in (ours, "floor", "eu-stack", "gdb")]
    return table(["sampler", "depth", "median pause", "to the floor", "p99"], [
        [name, depth, f"{found[name]['median_us']:,.0f} us",
         f"{found[name]['median_us'] / found['floor']['median_us']:,.2f}",
         f"{found[name]['p99_us']:,.0f} us"]
        for name, depth, found in measured + [(name, 200, deep) for name in deep]])


def run():
    shallow = compare([*SAMPLERS, "alone"], 5)
    ours, perfs, alone = compare(
        ["stackshot --no-pause", "perf record --call-graph dwarf", "alone"], 5, rate=1000).values()
    ours_us, perfs_us = lost_us(ours, alone), lost_us(perfs, alone)
    return (f"{peers(shallow)}\nAt 1,000 samples a second, --no-pause loses {ours_us:.1f} us for "
            f"each and perf {perfs_us:.1f} us: {ours_us / perfs_us:.2f} times as much.\n\n"
            + pauses(shallow))
