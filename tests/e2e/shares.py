"""How far a sampled share may lie from the one that a target has measured itself."""
import os
from pathlib import Path

from threads import descendants

# By chance alone, one comparison in 150,000 lies further off.
SIGMAS = 4.5
# What sampling itself may add on a quiet machine. docs/performance.md has the measured figure.
BIAS = 0.01
# And what it may add if other programs take all the CPUs, since shots then come late and find a
# thread queueing. --no-pause charges that wait to the code that runs next.
BIAS_IF_BUSY = {"pause": 0.15, "pause-all": 0.3, "no-pause": 0.4}


def ticks_of(pid):
    """With those of the children that it has waited for."""
    try:
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[11:15]))
    except (FileNotFoundError, ProcessLookupError):
        return 0


def cpu_ticks():
    """Of our CPUs: all of their time, and what of it went to other programs."""
    ours = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = [[int(word) for word in words[1:9]]
            for words in map(str.split, Path("/proc/stat").read_text().splitlines())
            if words[0] in ours]
    total, idle = sum(map(sum, rows)), sum(row[3] + row[4] for row in rows)
    own = sum(map(ticks_of, [os.getpid(), *descendants(os.getpid())]))
    return total, total - idle - own


def unseen_share(profile):
    """Of the ranked samples: how far a share may be off by the run's own account."""
    summary = profile.summary
    running = summary.unseen_running_seconds * summary.shots / summary.ranked_samples
    return (summary.unseen_seconds + running) / summary.wall_seconds


class Shares:
    def __init__(self):
        self.began = cpu_ticks()

    def other_load(self):
        total, others = (now - then for now, then in zip(cpu_ticks(), self.began))
        return max(others, 0) / max(total, 1)

    def assert_near(self, sampled, truth, samples, method="pause", bias=BIAS):
        load = self.other_load()
        margins = {name: bias + BIAS_IF_BUSY[method] * load
                   + SIGMAS * (share * (1 - share) / samples) ** 0.5
                   for name, share in truth.items()}
        assert all(abs(sampled[name] - truth[name]) <= margins[name] for name in truth), (
            sampled, truth, margins, load)
