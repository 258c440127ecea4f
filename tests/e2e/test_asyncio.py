"""asyncio's tasks against all_tasks()."""
import json
import signal
from collections import Counter

import pytest

from harness import marked_line
from interpreters import DEBIAN, allow_tracing, for_each
from task_rows import mean_tasks, tasks_at_last_shot
from textreport import first_screen, record, rows_of

SOURCE = "scripts/tasks.py"


@pytest.fixture
def scene(start):
    def start_scene(interpreter, *arguments):
        target = start(*interpreter.command("tasks", *arguments), ready=False,
                       preexec_fn=allow_tracing)
        return target, json.loads(target.stdout.readline().removeprefix("ready"))

    return start_scene


def assert_chains_are_equal(scene, attach, interpreter, *arguments):
    target, chains = scene(interpreter, "parked", *arguments)
    profile = attach(target, shots=3)
    found = tasks_at_last_shot(profile, lambda row, frames: row.root != "main" and tuple(
        (frame.function, frame.line) for frame in frames))
    assert found.pop(False) == 1
    assert found == Counter(tuple(map(tuple, chain)) for chain in chains) and len(found) == 7
    assert {row.reason for row in profile.task_samples} == {
        "sleep", "lock or semaphore", "queue get", "event or condition"}
    assert not profile.summary.pauses


@for_each("python")
def test_await_chains_equal_the_programs_own(scene, attach, interpreter):
    assert_chains_are_equal(scene, attach, interpreter)


def test_and_under_uvloop(scene, attach):
    assert_chains_are_equal(scene, attach, DEBIAN["python"], 0, "uvloop")


@for_each("python")
def test_parents_are_the_callers_of_their_children(scene, attach, interpreter):
    profile = attach(scene(interpreter, "parents")[0], shots=3)
    found = tasks_at_last_shot(profile, lambda row, frames: " ".join(
        frame.function for frame in frames if frame.file.endswith(SOURCE)))
    has_groups = interpreter.output("-c", "import asyncio; print(hasattr(asyncio, 'TaskGroup'))")
    assert found == {
        "main": 1, "forever directly": 1, "forever by_gather": 2, "forever by_wait": 1,
        "forever by_wait_for": 1, "forever by_shield": 1, "by_nobody": 1, "forever deep": 1,
        "forever items consume": 1, **({"forever by_group": 1} if "True" in has_groups else {})}


@for_each("python")
@pytest.mark.alone
@pytest.mark.long
def test_planted_shares_among_ten_thousand_idle(shares, scene, tmp_path, interpreter):
    target, _ = scene(interpreter, "requests", 10000)
    text, profile = record(tmp_path / "run.json", "-p", target.pid, "-n", 200, "-r", 80)
    target.send_signal(signal.SIGUSR1)
    truth = float(target.stdout.readline())

    def waits(name):
        return mean_tasks(profile, lambda row: row.state == "blocked" and name in profile.names_of(
            profile.stacks[row.stack_id]))

    assert mean_tasks(profile, lambda row: row.idle) > 9900
    shares.assert_near({"query": waits("query") / waits("requests")}, {"query": truth}, 200)
    assert any(f"tasks.py:{marked_line(SOURCE, 'QUERIES')}" in row.label or "query" in row.label
               for row in rows_of(first_screen(text))[:3]), text


@for_each("python")
def test_the_running_task_has_its_threads_frames_under_its_parent(scene, tmp_path, interpreter):
    text, profile = record(tmp_path / "run.json", "-p", scene(interpreter, "renders")[0].pid,
                           "-n", 60, "-r", 100)

    def names(row):
        return profile.names_of(profile.stacks[row.stack_id]) if row.state == "running" else []

    assert mean_tasks(profile, lambda row: names(row)[-2:] == ["render", "renders"]) > 0.8
    assert any(len(names(row)) > 2 and names(row)[-2:] == ["render", "renders"]
               for row in profile.task_samples)
    assert "render  tasks.py" in rows_of(text)[0].label and "The threads:" not in text, text
