"""The counts of `stackshot count` against those of other tools, and of the program itself."""
import shutil
import struct
import subprocess

import pytest

from counting import by_callgrind, by_stepping, count, within
from harness import THOROUGH, WITHOUT_LEAK_CHECK, marked_line

ROUNDS = 30 if THOROUGH else 1


def test_a_plain_loop(build):
    counts = count("main", build("count_loop.c", "-O0"))

    def on_line(mark):
        return [row["count"] for row in counts.instructions
                if row.line == marked_line("count_loop.c", mark)]

    assert set(on_line("ENTRY")) == set(on_line("EXIT")) == {1}
    assert on_line("BODY") == [100]
    assert counts.of_mnemonic("cmp", "main") == counts.of_mnemonic("jle", "main") == [101]
    assert counts.calls == {"main": 1}


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ()), ("gcc", ("-O0",)), ("clang", ("-gdwarf-4",)),
    ("gcc", ("-no-pie", "-fno-pie", "-fcf-protection")),
])
def test_optimised_code_in_two_threads_agrees_with_callgrind(build, tmp_path, compiler, flags):
    program = build("count_mixed.c", *flags, compiler=compiler)
    counts = count("work_*", program)
    assert counts.by_address == within(by_callgrind(program, tmp_path), program, "work_")
    assert counts.stderr == subprocess.check_output([program], text=True)
    assert (counts.calls["work_switch"], counts.calls["work_thread"]) == (2 * 601, 2)
    assert not any(row.single_stepped for row in counts.functions)


def test_there_are_fewer_stops_than_blocks(build):
    counts = count("work_*", build("count_mixed.c"))
    assert counts.summary.stops < sum(block["count"] for block in counts.blocks)
    assert counts.summary.stops < counts.summary.instructions / 3


def test_other_code_is_not_stopped(build):
    few, many = (count("main", build("count_mixed.c"), rounds) for rounds in (1, 3000000))
    assert many.summary.stops <= few.summary.stops + 5


def test_a_cold_part_comes_with_its_function(build):
    counts = count("work_rarely", build("count_mixed.c"))
    assert counts.calls == {"work_rarely": 601, "work_rarely.cold": 0}
    assert counts.of_mnemonic("call", "work_rarely.cold") == [13]


def test_a_stripped_program_has_the_same_counts(build, tmp_path):
    program, stripped = build("count_mixed.c"), tmp_path / "bare"
    subprocess.run(["strip", program, "-o", stripped], check=True)
    named = count("work_*", program)
    whole = count("bare", stripped, option="--module")
    assert within(whole.by_address, program, "work_") == named.by_address
    assert 0 not in (row.instructions for row in whole.functions)

    # Its cold part has no name now, and jumps back into the middle of it.
    (rarely,) = [row for row in named.functions if row.function == "work_rarely"]
    (alone,) = count(f"bare+{rarely.address}", stripped).functions
    assert (alone.calls, alone.instructions) == (rarely.calls, rarely.instructions)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_exceptions_agree_with_callgrind(build, tmp_path, compiler):
    program = build("count_exceptions.cc", "-gdwarf-4", compiler=compiler)
    counts = count("work::*", program)
    assert counts.by_address == within(by_callgrind(program, tmp_path), program, "4work")
    assert counts.calls["work::thrower"] == 40


def test_tricky_assembly_agrees_with_single_stepping(build, tmp_path):
    program = build("count_tricks.c", "-static")
    stepped = by_stepping(build("count_stepper.c"), program, tmp_path)
    counts = count("trick_*", program)
    assert counts.by_address == within(stepped, program, "trick_")
    assert set(counts.calls.values()) == {9}
    assert {row.function for row in counts.functions if row.single_stepped} == {
        "trick_data_after_call", "trick_overlap", "trick_unknown"}

    whole = count(program, program, option="--module")
    for word in "trick_", "outsider", "__libc_start_call_main", "__run_exit_handlers", "_exit":
        assert within(whole.by_address, program, word) == within(stepped, program, word)


def test_libraries_that_come_and_go(build, tmp_path):
    small, large = (build("count_plugins.c", "-shared", "-fPIC", f"-DPLUGIN={size}", name=name)
                    for size, name in ((3, "libsmall.so"), (40, "liblarge.so")))
    host = build("count_plugins.c")
    counts = count("plugin_*", host, small, large, small)
    assert {(row.module, row.function): row.calls for row in counts.functions} == {
        ("libsmall.so", "plugin_work"): 10, ("libsmall.so", "plugin_start"): 2,
        ("liblarge.so", "plugin_work"): 5, ("liblarge.so", "plugin_start"): 1}
    assert max(row["count"] for row in counts.instructions) == 5 * 40
    only = count("libsmall", host, small, large, option="--module")
    assert {row.module for row in only.functions} == {"libsmall.so"}


def test_a_function_of_libc_through_a_shell(build):
    program = build("count_loop.c", "-O0")
    once, thrice = (count("getpid", shutil.which("sh"), "-c", f"{program};" * times + "true")
                    for times in (1, 3))
    assert thrice.functions[0].calls - once.functions[0].calls == 200


def test_an_ifunc_stands_for_its_implementations(build):
    counts = count("strlen", build("count_loop.c", "-O0"))
    assert len(counts.functions) > 1 and counts.functions[0].calls > 0


@pytest.mark.parametrize("hazard, status, first, second", [
    ("threads", 0, 400, 400),
    ("timer_returns", 0, None, None),
    ("timer_jumps", 0, None, None),
    ("fault_returns", 0, 20, 20),
    ("fault_jumps", 0, 41, 21),
    ("fault_kills", 128 + 11, 6, 5),
    ("own_traps", 0, 20, 20),
    ("trap_blocked", 0, 10, 10),
    ("trap_blocked_elsewhere", 0, None, None),
    ("trap_ignored", 0, 3, 3),
    ("forks", 0, 240, 240),
    ("orphan", 0, 7, 7),
    ("spawns", 0, 403, 403),
    ("exit_meanwhile", 0, None, None),
    ("exec_meanwhile", 0, None, None),
    ("killed", 128 + 9, None, None),
    ("main_exits_first", 0, 400, 400),
    ("job_control", 0, 800, 800),
    ("undisturbed", 0, 600, 600),
])
@pytest.mark.parametrize("flags", [(), ("-DSTEPPED",)], ids=["blocks", "stepped"])
def test_counts_equal_the_programs_own(build, tmp_path, hazard, status, first, second, flags):
    for attempt in range(ROUNDS):
        ledger = tmp_path / f"ledger{attempt}"
        counts = count("work", build("count_hazards.c", *flags), ledger, hazard, status=status)
        truth = list(struct.unpack("2q", ledger.read_bytes()))
        assert counts.of_mnemonic("lock inc", "work") == truth
        assert truth == [first, second] if first else truth[0] > 0
        assert counts.functions[0].single_stepped == bool(flags)
        assert not counts.warning_codes


def test_a_main_thread_that_an_exec_kills_while_we_handle_its_trap(build, tmp_path):
    """With our every request held up, that befalls about one run in seven."""
    held_up = "strace", "-o/dev/null", "--trace=ptrace", "--inject=ptrace:delay_enter=100"
    for attempt in range(25):
        ledger = tmp_path / f"ledger{attempt}"
        counts = count("work", build("count_hazards.c"), ledger, "exec_beside_main",
                       prefix=held_up, env=WITHOUT_LEAK_CHECK)
        assert counts.of_mnemonic("lock inc", "work") == list(
            struct.unpack("2q", ledger.read_bytes()))


def test_the_programs_own_traps_are_instructions_too(build, tmp_path):
    counts = count("faulty", build("count_hazards.c"), tmp_path / "ledger", "own_traps")
    assert [(row.mnemonic, row["count"]) for row in counts.instructions] == [
        ("ud2", 0), ("int3", 10), ("ret", 10)]
