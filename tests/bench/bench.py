"""Runs the benchmarks that are named on the command line, or all of them."""
import importlib
import sys

from benchlib import HERE

every = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
for name in sys.argv[1:] or every:
    benchmark = importlib.import_module("bench_" + name)
    print(f"### {benchmark.__doc__.splitlines()[0]}\n\n{benchmark.run()}", flush=True)
