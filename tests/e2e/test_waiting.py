"""Why a program waits: locks and their holders, replies, deadlocks and idle threads."""
import os
import re
import signal

import pytest
from pytest import approx

from harness import TARGETS, marked_line, run, wait_for
from interpreters import allow_tracing
from textreport import chain_of, first_screen, record, rows_of
from threads import states


@pytest.fixture
def sample(build, start, tmp_path):
    def sample_target(source, *arguments, shots=50):
        target = start(build(source), *arguments)
        return record(tmp_path / "run.json", "-p", target.pid, "-n", shots, "-r", 100)

    return sample_target


def test_the_first_screen_names_the_lock_its_holder_and_the_idle_pool(sample, tmp_path):
    text, profile = sample("pool.c", tmp_path / "disk", shots=100)
    screen = first_screen(text)
    queues, holds, idles = (f"pool.c:{marked_line('pool.c', mark)}"
                            for mark in ("QUEUES", "HOLDS", "IDLES"))

    lock, disk = rows_of(screen)[:2]
    assert re.fullmatch(f"log_commit  {queues} -> pthread_mutex_lock +log_mutex", lock.label)
    assert re.fullmatch(f"log_commit  {holds} -> read +.*disk, pool \\(pid \\d+\\)", disk.label)
    assert (lock.share, disk.share) == approx((0.75, 0.25), abs=0.1)
    holder = chain_of(screen)[0]
    assert re.match(f"held by .*, at log_commit  {holds} -> read", holder.text)
    assert holder.share > 0.7 * lock.share
    by_function = run("report", tmp_path / "run.json", "--by", "function").stdout
    holder = re.search(rf"log_mutex: its holder was at log_commit  {holds} -> read in (\d+) of",
                       by_function)
    assert int(holder[1]) > 70
    assert re.search(rf"(59|60|61) threads  pool-\* +queue_pop  {idles} -> pthread_cond_wait",
                     screen)
    assert re.search(r"Mostly waiting: on average [23]\.\d threads on a lock", screen)

    assert [site.samples for site in profile.sites if site.notable] == [
        row.samples for row in rows_of(text)]
    assert profile.summary.ranked_samples < profile.summary.samples / 10
    assert not profile.deadlocks and "children_left_out" not in profile.warning_codes


def test_a_client_that_waits_in_poll_has_that_wait_on_top(sample):
    text, profile = sample("poll_client.c")
    top = rows_of(text)[0]
    assert top.label.startswith(
        f"ask  poll_client.c:{marked_line('poll_client.c', 'WAITS')} -> poll")
    assert top.share > 0.6
    assert not any(row.idle for row in profile.samples)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_a_deadlock_is_reported_first_with_each_thread(sample, threads):
    text, profile = sample("deadlock.c", "stuck", threads, shots=30)
    (deadlock,) = profile.deadlocks
    assert set(deadlock.locks) == set(["ledger", "accounts", "audit"][:threads])
    assert len(set(deadlock.tids)) == threads and deadlock.shots > 15

    assert text.startswith("DEADLOCK")
    site = f"stuck  deadlock.c:{marked_line('deadlock.c', 'STUCK')} -> pthread_mutex_lock"
    holders = deadlock.tids[1:] + deadlock.tids[:1]
    for tid, lock, holder in zip(deadlock.tids, deadlock.locks, holders):
        assert (f"thread {tid} deadlock waits for {lock}, held by thread {holder}\n"
                f"    at {site}\n") in first_screen(text)


@pytest.mark.parametrize("mode, threads", [("passing", 6), ("timed", 2)])
def test_a_wait_that_will_pass_is_no_deadlock(sample, mode, threads):
    text, profile = sample("deadlock.c", mode, threads)
    assert profile.share_of_samples(lambda row: row.syscall == "futex" and not row.idle) > 0.3
    assert not profile.deadlocks and "DEADLOCK" not in text


def test_one_shot_shows_a_cycle_but_cannot_call_it_a_deadlock(build, start):
    target = start(build("deadlock.c"), "stuck", 2)
    assert run("-p", target.pid, "-n", 20, "-r", 100).stdout.startswith("DEADLOCK")
    text = run("-p", target.pid, "-n", 1).stdout
    assert text.startswith("In this shot 2 threads wait for each other")
    assert "blocked in futex on ledger, held by thread" in text
    assert "DEADLOCK" not in text


def test_a_serial_sleep_under_make_is_ranked_and_those_waiting_for_it_are_idle(tmp_path):
    (tmp_path / "Makefile").write_text(
        "all: a b\na b: serial\n\t@sleep 0.1; true\nserial:\n\t@sleep 1; true\n")
    text, profile = record(tmp_path / "run.json", "--", "env", "-u", "MAKEFLAGS", "make", "-j2",
                           cwd=tmp_path)
    command = rows_of(text)[0]
    assert command.label.startswith("sleep") and command.share > 0.6
    idle = text[text.index("Idle, not ranked"):]
    assert re.search(r"thread +make ", idle) and re.search(r"threads? +sh ", idle)

    top = rows_of(run("report", "--by", "process", tmp_path / "run.json").stdout)[0]
    busiest = max(profile.processes, key=lambda process: process.fraction)
    assert top.label == f"{busiest.pid} sleep 1" and top.share > 0.5


@pytest.mark.parametrize("interpreter, script", [("/usr/bin/python3", "threads_at_rest.py"),
                                                 ("/usr/bin/ruby", "threads_at_rest.rb")])
def test_an_interpreters_lock_is_ranked_and_its_resting_threads_are_not(start, tmp_path,
                                                                        interpreter, script):
    target = start(interpreter, TARGETS / script, preexec_fn=allow_tracing)
    text, profile = record(tmp_path / "run.json", "-p", target.pid, "-n", 100, "-r", 100)
    computing = max(row.fraction for row in profile.functions if row.function.endswith("compute"))
    assert computing > 0.75
    assert "waiting for the interpreter's global lock" in text
    assert "tick" in text[text.index("Idle, not ranked"):]


def test_waits_keep_their_names_after_a_stop(build, start, attach):
    target = start(build("restarted_waits.c"))
    for number, state in (0, "S"), (signal.SIGSTOP, "T"), (signal.SIGCONT, "S"):
        os.kill(target.pid, number)
        wait_for(lambda: states(target.pid) == {state})
    profile = attach(target, shots=2)
    names = {thread.tid: thread.name for thread in profile.threads if thread.tid != target.pid}
    assert {row.tid: row.syscall for row in profile.samples if row.tid in names} == names
