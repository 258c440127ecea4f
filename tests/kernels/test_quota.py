"""Quotas on CPU time: stackshot's own, as in a sidecar, or the target's. Only ever in a guest."""
import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import IN_GUEST, Profile, interrupt

pytestmark = pytest.mark.skipif(not IN_GUEST, reason="it changes the machine's cgroups")
CGROUPS = Path("/sys/fs/cgroup")


@pytest.fixture
def group(request):
    (CGROUPS / "cgroup.subtree_control").write_text("+cpu")
    limited = CGROUPS / f"limited-{os.urandom(4).hex()}"
    (limited / "inner").mkdir(parents=True)
    (limited / "cpu.max").write_text("80000 500000")
    return limited


def times_throttled(group):
    return int((group / "cpu.stat").read_text().split("nr_throttled ")[1].split()[0])


def inside(group):
    return ["sh", "-c", f'echo 0 >{group}/inner/cgroup.procs; exec "$@"', "sh"]


def test_running_out_of_our_quota_never_leaves_the_target_stopped(user, start, background, group):
    target = start(*user.become, user.build("touchy.c"), "calling_without_a_break", 40, ready=False)
    profiler = background("--json", "-p", target.pid, "-r", 1000, "-d", 90, prefix=user.prefix,
                          program=user.program)
    (group / "inner" / "cgroup.procs").write_text(str(profiler.pid))
    assert json.loads(target.communicate(timeout=90)[0])["failures"] == 0
    assert times_throttled(group) > 10
    (group / "cpu.max").write_text("max")
    profile = interrupt(profiler, 0)
    assert profile.function("calling_without_a_break").samples > 50
    assert user.has_ticks or any("quota" in row.message for row in profile.warnings)


def test_a_quota_that_the_target_shares_costs_no_stacks(without_ticks, group):
    without_ticks.prefix[:0] = inside(group)
    profile = without_ticks.launch(without_ticks.build("base.c"), 5)
    assert times_throttled(group) > 3
    assert profile.function("leaf").samples and "not_paused" not in profile.warning_codes


@pytest.mark.alone
def test_a_woken_thread_that_is_throttled_waits_for_a_cpu(shares, user, start, group):
    target = start(*inside(group), *user.become, user.build("../bench/hard_work.c"),
                   "naps_beside_work", 20, stderr=subprocess.PIPE)
    profile = Profile(user.run("--json", "-p", target.pid, "-r", 50, "-d", 40).stdout)
    truth = json.loads(target.communicate()[1])["measured"]
    assert times_throttled(group) > 10 and truth > 0.5
    rows = [row for row in profile.samples if row.tid == target.pid]
    samples = sum(row["count"] for row in rows)
    running = sum(row["count"] for row in rows if row.state == "running")
    shares.assert_near({"running": running / samples}, {"running": truth}, samples)
