"""Edges count towards the budget, and the heading owns up to them."""
import re

import pytest
from pytest import approx

from harness import Row, run
from machine import needs_root

pytestmark = pytest.mark.alone

DURING = ["--during", "serve", "--slower-than", "8ms"]
PROBES = ["--begin", "requests:begin", "--end", "requests:end", "--slower-than", "8ms"]


def windows_of(profile):
    return Row(profile.document["window_summary"])


def heading_of(profile):
    return run("report", "-", input=profile.text).stdout.split("\n\n")[0]


def test_frequent_edges_are_watched_part_time_and_no_kind_of_window_is_favoured(build, launch):
    profile = launch(build("window_requests.c"), 8, options=DURING, shots=5000)
    windows = windows_of(profile)
    assert 0 < windows.watched_fraction < 0.7 and "windows_part_time" in profile.warning_codes
    assert profile.summary.cost_fraction < 0.06
    assert windows.kept > 10 and windows.unfinished <= 2 and windows.longest_seconds >= 0.012
    chance = 4 * 0.5 / windows.kept ** 0.5
    assert profile.function("early_trouble").fraction == approx(0.5, abs=chance)
    assert profile.function("late_trouble").fraction == approx(0.5, abs=chance)
    assert re.search(r"slowed \d.*% of the time watched", heading_of(profile), re.DOTALL)


@needs_root("uprobes")
def test_uprobes_are_taken_away_between_slots_and_come_back(build, launch):
    profile = launch(build("window_requests.c"), 8, options=PROBES)
    assert 0 < windows_of(profile).watched_fraction < 0.7
    assert profile.function("late_trouble").samples


def test_with_a_rate_every_window_is_seen_and_the_cost_is_stated(build, launch):
    profile = launch(build("window_requests.c"), 1, options=[*DURING, "-r", 1000])
    windows, requests = windows_of(profile), int(re.search(r"requests (\d+)", profile.stderr)[1])
    assert windows.watched_fraction == 1 and "windows_part_time" not in profile.warning_codes
    seen = windows.kept + windows.too_fast + windows.unfinished + windows.lost_events / 2
    assert seen == approx(requests, rel=0.01)
    assert profile.summary.cost_fraction > profile.summary.paused_fraction + 0.01
    assert f"slowed {100 * profile.summary.cost_fraction:.1f}%" in heading_of(profile)
