"""stallmeter.c in Python, 20 different frames deep. On SIGTERM it prints each stop in
microseconds."""
import resource
import signal
from time import monotonic

finished = []


def switches():
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def level_19():
    stops = []
    print("ready", flush=True)
    before, last = switches(), monotonic()
    while not finished:
        now = monotonic()
        if now - last > 5e-6:
            seen = switches()
            if seen != before:
                stops.append(1e6 * (now - last))
            before, now = seen, monotonic()
        last = now
    return stops


for ending in signal.SIGTERM, signal.SIGALRM:
    signal.signal(ending, lambda *_: finished.append(True))
signal.alarm(120)
levels = {"level_19": level_19}
exec(compile("".join(f"def level_{n}(): return level_{n + 1}()\n" for n in range(1, 19)),
             "levels.py", "exec"), levels)
print(*levels["level_1"]())
