"""What a sample costs a thread that makes system calls"""
from bench_cost import SAMPLERS, compare, error_points, lost_us
from benchlib import table

OURS = ["stackshot", "stackshot, perf events forbidden"]
YARDSTICKS = ["floor", "bare visit"]


def run():
    found = compare([*OURS, *YARDSTICKS, "alone"], 11, work=["syscalls"])
    lost = {name: lost_us(found[name], found["alone"]) for name in OURS + YARDSTICKS}
    return table(["sampler", "lost a sample", "to the floor", "worst error of 10,000 samples"], [
        [name, f"{lost[name]:.0f} us", f"{lost[name] / lost['floor']:.2f}",
         f"{error_points(SAMPLERS[name], 20):.1f} points" if name in OURS else ""]
        for name in lost])
