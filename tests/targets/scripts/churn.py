"""Makes and drops code and garbage without end. made_N runs line N % 7 + 2 of its source."""
import itertools
import signal


def litter():
    cycle = [{"key": str(i) * 20} for i in range(20)]
    cycle.append(cycle)


signal.alarm(100)
print("ready", flush=True)
for n in itertools.count():
    gap = "\n" * (n % 7 + 1)
    names = {"litter": litter}
    source = f"def made_{n}():{gap} sum(range(2000)); litter()\nmade_{n}()"
    exec(compile(source, "made.py" if n % 2 else "<string>", "exec"), names)
    names.clear()
