"""Exact counts: the time of a whole run, beside callgrind's and the program's own"""
import json
import random

from benchlib import SCRATCH, STACKSHOT, build, installed, interleaved, measure, table

PERL_LOOP = "my %h; $h{$_ % 5003} .= chr(97 + $_ % 26) for 1 .. 3e6"


def words_file():
    chance, path = random.Random(1), SCRATCH / "words"
    words = [chance.randbytes(4).hex() for _ in range(5000)]
    path.write_text(" ".join(chance.choices(words, k=1_000_000)))
    return path


def row(name, choice, *command):
    result = SCRATCH / "counts.json"
    seconds = interleaved({
        "alone": lambda: measure(*command).seconds,
        "count": lambda: measure(STACKSHOT, "count", "-o", result, *choice, "--", *command).seconds,
        "callgrind": lambda: measure("valgrind", "--tool=callgrind", "--dump-instr=yes",
                                     f"--callgrind-out-file={SCRATCH}/callgrind.out",
                                     *command).seconds})
    summary = json.loads(result.read_text())["summary"]
    return [name, f"{summary['instructions']:,}", f"{summary['stops']:,}",
            *(f"{figure:.3f} s" for figure in seconds.values()),
            f"{seconds['count'] / seconds['callgrind']:.2f}"]


def run():
    if not installed("valgrind"):
        return "Skipped: needs valgrind.\n"
    program = build("count_work.c")
    return table(
        ["counted", "instructions", "stops", "alone", "count", "callgrind", "to callgrind"],
        [row("branchy code", ["-f", "work*"], program, 50_000),
         row("the same, for longer", ["-f", "work*"], program, 14_000_000),
         row("all of gzip", ["--module", "gzip"], "gzip", "-c", words_file()),
         row("all of perl", ["--module", "perl"], "perl", "-e", PERL_LOOP)])
