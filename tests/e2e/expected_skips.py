"""A plugin for CI, in which a test that is skipped for anything but the lack of root fails.
The one exception is a system that takes cores away, which a test may not change."""
import pytest

from machine import CORES_GO_ELSEWHERE, IS_ROOT, NEEDS_ROOT


def fail_if_unexpected(report):
    if not report.skipped:
        return
    reason = report.longrepr[2].removeprefix("Skipped: ")
    if reason != CORES_GO_ELSEWHERE and (IS_ROOT or not reason.startswith(NEEDS_ROOT)):
        report.outcome, report.longrepr = "failed", f"CI expects no such skip: {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_if_unexpected((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_unexpected((yield).get_result())
