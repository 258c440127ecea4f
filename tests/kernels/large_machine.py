"""A guest with room for 1,100 CPUs, of which 0 and 2 are online, and with huge pages."""
import os
from pathlib import Path

import pytest

from counting import count
from harness import IN_GUEST
from stack_checks import assert_complete
from test_windows import FUNCTIONS, outcomes

pytestmark = pytest.mark.skipif(not IN_GUEST, reason="it takes a CPU offline")
CPUS = Path("/sys/devices/system/cpu")


@pytest.fixture(scope="module", autouse=True)
def gap_among_the_cpus():
    assert (CPUS / "possible").read_text() == "0-1099\n"
    (CPUS / "cpu1" / "online").write_text("0")
    assert os.sched_getaffinity(0) == {0, 2}


@pytest.mark.parametrize("cpu", [0, 2])
def test_a_thread_is_sampled_on_any_cpu(user, cpu):
    profile = user.launch("taskset", "-c", cpu, user.build("../bench/chatty.c"), 3,
                          options=["-r", 100])
    assert "cpu_out_of_reach" not in profile.warning_codes
    assert profile.function("main").fraction > 0.8


@pytest.mark.parametrize("cpu", [0, 2])
def test_windows_are_seen_on_any_cpu(build, launch, cpu):
    profile = launch(build("window_timers.c"), "thread", options=FUNCTIONS,
                     prefix=["taskset", "-c", cpu])
    assert outcomes(profile) == {"kept": 10, "cancelled": 90}


def test_a_counted_program_keeps_its_cpus():
    counts = count("sched_getaffinity*", "nproc")
    assert counts.summary.instructions and counts.stderr == "2\n"


def test_code_in_huge_pages_keeps_its_names(build, start, attach):
    target = start(build("awkward_stacks.c", "-Wl,-z,max-page-size=0x200000"), "moves_its_code",
                   "to_huge_pages")
    assert "/anon_hugepage" in Path(f"/proc/{target.pid}/maps").read_text()
    assert_complete(attach(target, rate=50), "leaf", "moves_its_code", "mid", "main", least=1)
