"""Many threads, many shots, deep stacks and long runs"""
import resource

from benchlib import SCRATCH, build, profile, running, table


def few_open_files():
    resource.setrlimit(resource.RLIMIT_NOFILE,
                       (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


def attached(depth, idle_threads, shots, rate):
    with running(build("stallmeter.c"), depth, idle_threads) as target:
        return profile("-p", target.pid, "-n", shots, "-r", rate, "--seed", 1,
                       preexec_fn=few_open_files)


def crowd():
    cost, run = attached(30, 2000, 200, 20)
    megabytes = (SCRATCH / "run.json").stat().st_size / 1e6
    on_time = attached(30, 0, 200, 20)[1]["summary"]["wall_seconds"]
    seconds = run["summary"]["wall_seconds"]
    cpu_us = 1e6 * cost.cpu_seconds / run["summary"]["samples"]
    return [
        ["2,000 idle threads and one busy, 200 shots",
         f"{seconds:.2f} s; with one thread {on_time:.2f} s"],
        ["our CPU a sample, report included", f"{cpu_us:.1f} us"],
        ["its JSON", f"{megabytes:.2f} MB"],
    ]


def growth(name, small, large):
    (before, _), (after, _) = attached(*small), attached(*large)
    cpu, memory = after.cpu_seconds / before.cpu_seconds, after.peak_mb / before.peak_mb
    return [name, f"CPU x{cpu:.1f}, memory x{memory:.1f}"]


def long_run():
    loop = "timeout {} sh -c 'while :; do ls / >/dev/null; done'; true"
    short, long = (profile("--", "sh", "-c", loop.format(length))[0].peak_mb for length in (5, 50))
    return ["a launched loop of short processes, 5 s and 50 s", f"{short:.0f} MB and {long:.0f} MB"]


def run():
    return table(["work", "measured"], [
        *crowd(),
        growth("1,000 shots to 10,000", (30, 0, 1000, 1000), (30, 0, 10000, 1000)),
        growth("200 threads to 2,000", (30, 200, 100, 40), (30, 2000, 100, 40)),
        growth("depth 200 to 2,000", (200, 0, 300, 100), (2000, 0, 300, 100)),
        long_run(),
    ])
