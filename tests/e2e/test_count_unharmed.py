"""A counted program gets the results that it would have got alone, and outlives stackshot."""
import re
import signal
import subprocess
import time

import pytest

from counting import Counts, count
from harness import STACKSHOT

BYTES = 4 << 20


@pytest.mark.parametrize("scene", ["writes", "writes_vector", "receives", "gets_random_bytes",
                                   "loses_its_reader"])
def test_an_ignored_signal_cuts_no_transfer(build, scene):
    counts = count("work", build("count_bystander.c"), scene)
    assert counts.stderr == "right\n" and counts.calls == {"work": 5}


def test_a_transfer_in_counted_code_is_one_call(build):
    counts = count("write_raw", build("count_bystander.c"), "writes_raw")
    assert counts.stderr == "right\n"
    assert counts.of_mnemonic("syscall", "write_raw") == [5]


def interrupt_a_write(build, start):
    counter = start(STACKSHOT, "count", "-f", "main", "--", build("count_bystander.c"),
                    "writes_when_told", stderr=subprocess.DEVNULL)
    counter.terminate()
    return counter


def test_letting_go_waits_for_a_transfer(build, start):
    counter = interrupt_a_write(build, start)
    time.sleep(0.2)
    assert counter.communicate(timeout=60)[0] == f"read {BYTES}\nwrote {BYTES}\n"


def test_a_transfer_that_stays_blocked_has_a_true_count(build, start):
    counter = interrupt_a_write(build, start)
    assert counter.wait(60) == 128 + signal.SIGTERM
    assert re.fullmatch(r"read (\d+)\nwrote \1\n", counter.communicate(timeout=60)[0])


def test_data_after_a_call_is_left_alone(build):
    counts = count("subject_*", build("count_bystander.c"), "data_after_calls")
    assert "right" in counts.stderr.splitlines()
    assert counts.calls == {"subject_popped": 5, "subject_added": 5}
    assert "Data may follow the call" in counts.warnings["not_counted"]


@pytest.mark.parametrize("flags", [(), ("-fno-plt",), ("-static",)], ids=["plt", "got", "static"])
def test_sigtrap_may_be_blocked_through_the_syscall_function(build, flags):
    counts = count("work", build("count_bystander.c", "-DRAW", *flags), "blocks_trap")
    assert counts.stderr == "right\n" and counts.calls == {"work": 10}


def test_other_uses_of_the_syscall_function_take_no_stops(build):
    assert count("work", build("count_bystander.c"), "wakes_futexes").summary.stops < 1000


def test_the_program_outlives_a_killed_stackshot(build, start, tmp_path):
    saved = tmp_path / "counts.json"
    counter = start(STACKSHOT, "count", "-f", "work", "-o", saved, "--", build("count_hazards.c"),
                    tmp_path / "ledger", "lives_on", stderr=subprocess.PIPE)
    counter.kill()
    assert any("is still running" in line for line in counter.stderr)
    assert counter.communicate(timeout=60)[0] == "whole 1\n"
    assert Counts(saved.read_text()).summary.interrupted
