"""Who holds an interpreter's global lock, and a script's own."""
from collections import Counter

import pytest

from harness import TARGETS, marked_line, wait_for
from interpreters import allow_tracing, for_each
from textreport import chain_of, first_screen, record
from threads import descendants, states


def python_build(interpreter):
    minor, flags = interpreter.output(
        "-c", "import sys; print(sys.version_info[1], sys.abiflags, sep=',')").split(",")
    return int(minor), "t" in flags


@for_each("python", "ruby")
def test_the_global_lock_is_held_by_the_thread_that_computes(interpreter, start, tmp_path):
    if interpreter.language == "python" and python_build(interpreter)[1]:
        pytest.skip("a free-threaded Python has no global lock")
    script = TARGETS / interpreter.script("threads_at_rest").removeprefix("scripts/")
    target = start(interpreter.program, script, preexec_fn=allow_tracing)
    text, profile = record(tmp_path / "run.json", "-p", target.pid, "-n", 150, "-r", 150)

    computing = {row.tid for row in profile.samples for name in
                 profile.names_of(profile.stacks[row.stack_id]) if name.endswith("compute")}
    holders = Counter()
    for row in profile.samples:
        if profile.resource_of(row).kind == "interpreter_lock" and row.tid in computing:
            holders[row.holder_tid in computing - {row.tid}] += row["count"]
    assert holders[True] > 50 and holders[True] > 4 * holders[False], holders
    assert any("held by" in line.text and "compute" in line.text for line in chain_of(text)), text


@for_each("python")
def test_idle_pools_of_processes_raise_no_alarm(interpreter, start, tmp_path):
    target = start(interpreter.program, TARGETS / "idle_pools.py", preexec_fn=allow_tracing)
    wait_for(lambda: all(states(pid) == {"S"}
                         for pid in [target.pid, *descendants(target.pid)] * 5))
    text, profile = record(tmp_path / "run.json", "-p", target.pid, "--children", "-n", 20,
                           "-r", 100)
    assert len(profile.processes) == 7
    assert "idle" in text.splitlines()[1].lower() and "lock at" not in text, text
    assert sum(row["count"] for row in profile.samples if not row.idle) < 10, text


@pytest.fixture
def guards(interpreter, start, tmp_path):
    def sample(scene, shots=30, *method):
        if python_build(interpreter)[0] < 11:
            pytest.skip("before 3.11, a frame does not show which of its slots are live")
        target = start(*interpreter.command("guards", scene), preexec_fn=allow_tracing)
        wait_for(lambda: all(states(target.pid) == {"S"} for _ in range(20)))
        return record(tmp_path / "run.json", "-p", target.pid, "-n", shots, "-r", 100, *method)

    return sample


@for_each("python")
def test_locks_that_are_taken_in_opposite_orders_are_a_deadlock(guards):
    text, profile = guards("crossed")
    (deadlock,) = profile.deadlocks
    names = {thread.tid: thread.name for thread in profile.threads}
    assert {names[tid] for tid in deadlock.tids} == {"one", "other"}
    assert text.startswith("DEADLOCK")
    assert first_screen(text).count(
        f"at take  guards.py:{marked_line('scripts/guards.py', 'WANTS')}") >= 2


@for_each("python")
def test_holders_are_found_also_when_all_are_paused(guards):
    text, _ = guards("crossed", 1, "--pause-all")
    assert text.startswith("In this shot 2 threads wait for each other"), text


@for_each("python")
def test_a_locks_holder_is_shown_where_it_is(guards):
    text, profile = guards("queued")
    (line,) = chain_of(text)
    assert f"holder, at hold  guards.py:{marked_line('scripts/guards.py', 'HOLDS')}" in line.text
    assert not profile.deadlocks


@for_each("python")
def test_a_thread_that_has_left_its_with_holds_nothing(guards):
    _, profile = guards("released")
    assert not any(row.holder_tid for row in profile.samples
                   if profile.resource_of(row).kind != "interpreter_lock")
