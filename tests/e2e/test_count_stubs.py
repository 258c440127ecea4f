"""The code that counts inside the program: it never shows, and hot code takes no stops."""
import pytest

from counting import count

LAYOUTS = pytest.mark.parametrize("flags", [(), ("-no-pie", "-fno-pie")], ids=["pie", "fixed"])


def counts_of(counts, function):
    return [row["count"] for row in counts.instructions if row.function == function]


def check_keeps(counts):
    calls = int(counts.stderr)
    assert counts.calls["subject_keeps"] == calls
    assert counts_of(counts, "subject_returns") == [3 * calls]
    *always, never, last = counts_of(counts, "subject_keeps")
    assert (set(always), never, last) == ({calls}, 0, calls)
    assert not counts.warning_codes


@LAYOUTS
def test_a_signal_at_any_moment_finds_the_programs_own_registers(build, flags):
    check_keeps(count("subject_*", build("count_stubs.c", *flags), "signals", 1500))


@pytest.mark.parametrize("scene", ["threads", "processes"])
def test_no_count_is_lost_between_cpus(build, scene):
    counts = count("subject_*", build("count_stubs.c"), scene, 2_000_000)
    check_keeps(counts)
    assert counts.summary.stops < 1000


@LAYOUTS
def test_uncounted_code_may_jump_to_any_instruction(build, flags):
    counts = count("subject_slide", build("count_stubs.c", *flags), "middle", 20)
    assert counts_of(counts, "subject_slide") == [20, 40, 60, 80, 100, 120, 140, 160, 160, 160]


def test_code_may_run_without_a_stack(build):
    counts = count("subject_stackless", build("count_stubs.c"), "stackless", 20)
    assert set(counts_of(counts, "subject_stackless")) == {20}


@pytest.mark.parametrize("padding", [(), ("-DPADDED",)], ids=["tight", "padded"])
@LAYOUTS
def test_a_block_of_one_byte_takes_no_stops(build, flags, padding):
    counts = count("subject_short", build("count_stubs.c", *flags, *padding), "short", 100_000)
    assert counts_of(counts, "subject_short") == [100_000, 100_000]
    assert counts.summary.stops < 100


def test_a_lock_prefix_may_be_jumped_over(build):
    counts = count("subject_locks", build("count_stubs.c"), "lock", 3000)
    assert counts_of(counts, "subject_locks") == [3000, 3000, 2000, 1000, 3000]
    assert counts.summary.stops < 100


def test_another_thread_may_ignore_sigtrap_meanwhile(build):
    counts = count("subject_slide", build("count_stubs.c"), "ignored", 500)
    assert counts_of(counts, "subject_slide")[:8] == list(range(500, 4001, 500))


def test_nothing_is_mapped_in_a_sandbox(build):
    counts = count("subject_short", build("count_stubs.c"), "sandbox", 100)
    assert counts_of(counts, "subject_short") == [100, 100]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ()), ("gcc", ("-O0",)), ("clang", ("-gdwarf-4",)),
    ("gcc", ("-no-pie", "-fno-pie", "-fcf-protection")),
])
def test_compiled_code_stops_no_more_for_running_longer(build, compiler, flags):
    program = build("count_mixed.c", *flags, compiler=compiler)
    few, many = (count("work_*", program, rounds) for rounds in (2000, 200_000))
    assert many.summary.instructions > 50 * few.summary.instructions
    assert many.summary.stops <= few.summary.stops + 20


def test_goroutines_may_be_preempted_anywhere(go_build):
    program = go_build("count_preempted.go", "plain")
    counts = count(program.name, program, option="--module")
    calls = int(counts.stderr)
    assert counts.calls["main.step"] == sum(counts.of_mnemonic("ret", "main.step")) == calls
    assert counts_of(counts, "main.step")[:2] == [calls, calls]
