"""Runs `stackshot count`, and the tools that it is compared with."""
import collections
import subprocess

from harness import Row, checked, run


class Counts:
    def __init__(self, text, stderr=""):
        document = checked(text)
        self.stderr = stderr
        self.summary = Row(document["summary"])
        self.warnings = {warning["code"]: warning["message"] for warning in document["warnings"]}
        self.warning_codes = set(self.warnings)
        for table in "functions", "instructions", "blocks", "mnemonics":
            setattr(self, table, [Row(row) for row in document[table]])
        self.calls = {row.function: row.calls for row in self.functions}
        self.by_address = {int(row.address, 16): row["count"]
                           for row in self.instructions if row["count"]}

    def of_mnemonic(self, mnemonic, function):
        return [row["count"] for row in self.instructions
                if (row.mnemonic, row.function) == (mnemonic, function)]


def count(glob, *command, option="-f", **run_options):
    result = run("count", "--json", option, glob, "--", *command, **run_options)
    return Counts(result.stdout, result.stderr)


def within(counts_by_address, program, word):
    """Keeps the addresses of the functions that, going by nm, have this word in their names."""
    symbols = subprocess.check_output(["nm", "-S", "--defined-only", program], text=True)
    ranges = [range(int(fields[0], 16), int(fields[0], 16) + int(fields[1], 16))
              for fields in map(str.split, symbols.splitlines())
              if len(fields) == 4 and fields[2] in "tT" and word in fields[3]]
    kept = {address: number for address, number in counts_by_address.items()
            if any(address in code for code in ranges)}
    assert kept
    return kept


def by_callgrind(program, folder):
    output = folder / "callgrind.out"
    subprocess.run(["valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no",
                    "--skip-plt=no", "--compress-pos=no", "--compress-strings=no",
                    f"--callgrind-out-file={output}", program],
                   check=True, stdout=subprocess.DEVNULL)
    counts, in_program = collections.Counter(), False
    lines = iter(output.read_text().splitlines())
    for line in lines:
        if line.startswith("ob="):
            in_program = line == f"ob={program}"
        elif line.startswith("calls="):
            next(lines)  # the cost of the callee
        elif line.startswith("0x") and in_program:
            address, number = line.split()
            counts[int(address, 16)] += int(number)
    return counts


def by_stepping(stepper, program, folder):
    output = folder / "steps"
    subprocess.run([stepper, output, program], check=True)
    return {int(address, 16): int(number)
            for address, number in map(str.split, output.read_text().splitlines())}
