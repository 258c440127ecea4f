"""The pause with --split and --args, and arguments beside gdb's"""
import sys

from benchlib import HERE, SCRATCH, build, interleaved, profile, table

sys.path.append(str(HERE.parent / "e2e"))
from arguments import compare_with_gdb  # noqa: E402

STOPS = 150


def pause_with(*options):
    def contender():
        _, run = profile("-r", 300, *options, "--", build("../targets/statements.c"), "computes", 3)
        return run["summary"]["pause_median_us"]

    return contender


def beside_gdb(compiler):
    program = build("../targets/text_work.cc", compiler=compiler)
    same, missing, different = map(len, compare_with_gdb([program], SCRATCH, STOPS))
    program.unlink()
    total = same + missing + different
    return [compiler, f"{total:,}", f"{same / total:.1%}", different]


def run():
    pauses = interleaved({"none": pause_with(), "--split": pause_with("--split", "run_query:sql"),
                          "--args": pause_with("--args")})
    return (table(["option", "median pause", "to none"],
                  [[name, f"{pause:.0f} us", f"{pause / pauses['none']:.1f}"]
                   for name, pause in pauses.items()]) + "\n"
            + table(["-O2 -g", "arguments that gdb has", "we have", "that differ"],
                    [beside_gdb("g++"), beside_gdb("clang++")]))
