"""Whom a thread waits for, what that party was doing, and cycles through any kind of wait."""
import json
import re

import pytest

from harness import Profile, marked_line, next_seed, run, wait_for
from machine import PAUSE_CALL
from textreport import chain_of, first_screen, record, rows_of
from threads import descendants, states, switches


@pytest.fixture
def scene(build, start, tmp_path):
    """Samples a scene of parties.c, once all its processes are asleep."""
    def sample(name, *options, shots=20):
        target = start(build("parties.c"), name, tmp_path / "lockfile")
        wait_for(lambda: all(states(pid) == {"S"}
                             for pid in [target.pid, *descendants(target.pid)] * 5))
        text, profile = record(tmp_path / "run.json", "-p", target.pid, "-n", shots, "-r", 100,
                               *options)
        profile.pid, profile.children = target.pid, list(descendants(target.pid))
        return text, profile

    return sample


def last_rows(profile):
    names = {thread.tid: thread.name for thread in profile.threads}
    return {names[row.tid]: row for row in profile.samples}


@pytest.mark.alone
@pytest.mark.parametrize("transport, lock", [("unix", "flock"), ("tcp", "fcntl"),
                                             ("pipe", "flock")])
@pytest.mark.long
def test_a_chain_of_three_processes_has_the_shares_that_it_measures(user, open_folder, transport,
                                                                    lock, shares):
    saved = open_folder / "run.json"
    result = user.run("-o", saved, "-r", 500, *next_seed(), "--", user.build("chain.c"), transport,
                      lock, open_folder / "orders", 2)
    (truth,) = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
    text = run("report", saved, "--thread", "client", "--idle").stdout
    assert re.search(r", server \(pid \d+\)", rows_of(text)[0].label), text

    def share(pattern):
        return sum(line.share for line in chain_of(text) if re.match(pattern, line.text))

    found = {"parse": share("which was running"), "save": share(r"which was at .*orders"),
             "copy": share(r"held by backup \(pid \d+\), at copy")}
    # Rows under 2.5% are not shown, and each that is has been rounded.
    shares.assert_near(found, {**truth, "copy": truth["save"]},
                       Profile(saved.read_text()).summary.shots, bias=0.03)
    assert "DEADLOCK" not in result.stderr
    assert ("waits for server" if transport == "pipe" else "which was at") in result.stderr


def test_a_rwlock_names_its_writer_to_readers_and_writers(scene):
    text, profile = scene("rwlock")
    rows = last_rows(profile)
    assert rows["reader"].resource_id == rows["writer"].resource_id
    assert (rows["reader"].waiting_on, rows["reader"].wait) == ("table", "lock")
    assert rows["reader"].holder_tid == rows["writer"].holder_tid == profile.pid
    assert not rows["parties"].idle
    assert all(re.match(rf"held by thread {profile.pid} parties, at hold_on", line.text)
               for line in chain_of(text)) and chain_of(text)


def test_two_processes_locks_of_one_name_stay_apart(scene, tmp_path):
    _, profile = scene("twin_locks", "--children")
    waits = [row for row in profile.samples if row.waiting_on == "ledger"]
    assert {profile.resource_of(row).pid for row in waits} == {profile.pid, *profile.children}
    assert all(row.holder_tid == row.pid == row.awaited_pid for row in waits)
    text = run("report", tmp_path / "run.json", "--by", "function").stdout
    assert len(set(re.findall(r"ledger in pid (\d+): its holder was at", text))) == 2


def test_a_shared_mutex_is_followed_into_another_process(scene):
    text, profile = scene("shared_mutex", "--children")
    assert last_rows(profile)["waiter"].awaited_pid == profile.pid
    assert chain_of(text)[0].text.startswith(f"held by parties (pid {profile.pid}), at hold_on")


def test_a_thread_that_waits_for_its_siblings_child_is_not_given_its_own(scene):
    _, profile = scene("siblings_child")
    waiter = last_rows(profile)["waiter"]
    assert waiter.waiting_on == f"child {waiter.awaited_pid} (awaited)"


def test_a_holder_whose_descriptors_are_closed_to_us_is_named(without_ticks, open_folder):
    result = without_ticks.run("-d", 0.8, "-r", 50, "--", "timeout", 1,
                               without_ticks.build("parties.c"), "hidden_holder",
                               open_folder / "lockfile", status=124)
    assert any(line.text.startswith("held by hidden") for line in chain_of(result.stderr)), (
        result.stderr)


def test_a_holder_is_found_though_the_search_takes_many_shots(build, start, tmp_path):
    target = start(build("parties.c"), "many_descriptors", tmp_path / "lockfile")
    text, _ = record(tmp_path / "run.json", "-p", target.pid, "-d", 3, "-r", 50)
    assert any(line.text.startswith("held by hoarder") for line in chain_of(text)), text


@pytest.mark.parametrize("transport", ["tcp", "unix"])
def test_a_connection_that_nobody_accepts_names_its_listener_outside_the_run(scene, transport):
    text, profile = scene(f"unaccepted_{transport}")
    (deaf,) = profile.children
    assert chain_of(text)[0].text.startswith(
        f"not yet accepted by deaf (pid {deaf}), blocked in {PAUSE_CALL}; "
        "--children would show where")
    assert profile.samples[-1].waiting_on.startswith(transport)
    assert profile.samples[-1].awaited_pid == deaf
    assert [process.pid for process in profile.processes] == [profile.pid]


@pytest.mark.parametrize("options", [[], ["--children"]], ids=["alone", "children"])
@pytest.mark.parametrize("name", ["join_cycle", "pipe_cycle", "socket_cycle", "file_lock_cycle"])
def test_a_cycle_through_any_wait_is_a_deadlock(scene, tmp_path, name, options):
    text, profile = scene(name, *options, shots=40)
    (deadlock,) = profile.deadlocks
    assert set(deadlock.pids) == {profile.pid, *profile.children}
    assert len(set(deadlock.tids)) == 2
    assert text.startswith("DEADLOCK: 2 threads wait for each other")
    assert run("report", tmp_path / "run.json").stdout == text
    assert not any(row.idle for row in profile.samples[-2:])


def test_what_is_found_after_the_last_shot_counts_towards_a_deadlock(scene):
    text, _ = scene("pipe_cycle", shots=2)
    assert text.startswith("DEADLOCK"), text


def test_one_shot_shows_a_child_that_is_blocked_writing_to_its_waiting_parent(scene):
    text, profile = scene("pipe_cycle", shots=1)
    (child,) = profile.children
    assert re.search(rf"talker \(pid {child}\) waits for room in pipe:\[\d+\], whose other end is "
                     rf"with parties \(pid {profile.pid}\)", first_screen(text)), text


def test_a_pipe_that_another_process_could_read_is_no_deadlock(scene):
    text, profile = scene("pipe_with_another_reader", "--children", shots=40)
    assert not profile.deadlocks and "DEADLOCK" not in text
    assert last_rows(profile)["talker"].syscall == "write"


@pytest.mark.parametrize("shots", [2, 40])
@pytest.mark.parametrize("options", [[], ["--children"]], ids=["alone", "children"])
def test_a_cycle_that_a_sockets_timeout_will_end_is_no_deadlock(scene, options, shots):
    text, profile = scene("socket_with_timeout", *options, shots=shots)
    assert not profile.deadlocks and "DEADLOCK" not in text
    assert last_rows(profile)["parties"].awaited_pid in profile.children


def test_a_party_is_named_though_the_shots_left_no_time_to_search(scene):
    text, profile = scene("socket_cycle", "-r", 10000, shots=3)
    assert last_rows(profile)["parties"].awaited_pid in profile.children
    assert f"talker (pid {profile.children[0]})" in text, text


@pytest.mark.parametrize("name", ["socket_cycle", "file_lock_cycle", "unaccepted_tcp"])
def test_following_a_wait_wakes_nobody(build, start, attach, tmp_path, name):
    target = start(build("parties.c"), name, tmp_path / "lockfile")
    pids = [target.pid, *descendants(target.pid)]
    wait_for(lambda: all(states(pid) == {"S"} for pid in pids * 5))
    before = list(map(switches, pids))
    assert attach(target).samples[-1].awaited_pid == pids[1]
    assert list(map(switches, pids)) == before


@pytest.fixture
def event_loop(build, start, tmp_path):
    def sample(*arguments, options=()):
        target = start(build("event_loop.c"), *arguments)
        upstream = int(target.stdout.readline())
        text, profile = record(tmp_path / "run.json", "-p", target.pid, "-n", 100, "-r", 50,
                               *options)
        rows = [row for row in profile.samples if row.tid == target.pid]
        replies = sum(row["count"] for row in rows if profile.resource_of(row).kind == "reply")
        return text, profile, upstream, replies / profile.summary.shots

    return sample


@pytest.mark.parametrize("scene_words", ["epoll tcp each", "poll tcp each", "epoll tcp kept",
                                         "epoll unix each"])
def test_a_loop_that_awaits_a_reply_is_not_idle(event_loop, scene_words):
    text, _, upstream, share = event_loop(*scene_words.split(), options=["--children"])
    assert share > 0.5, text
    assert re.search(rf"await_events .* awaits a reply from {scene_words.split()[1]} \S+, "
                     rf"upstream \(pid {upstream}\)", first_screen(text)), text
    assert any(line.text.startswith("which was at think") for line in chain_of(text)), text


@pytest.mark.parametrize("scene_words", ["epoll tcp quick", "poll unix quick"])
def test_a_loop_whose_request_has_been_answered_is_idle(event_loop, scene_words):
    text, profile, _, share = event_loop(*scene_words.split())
    assert share < 0.1, text
    assert "idle" in "".join(text.splitlines()[1:3]).lower(), text
    assert re.search(r"listening on \w+ \S+, clients, outgoing \w+ \S+", text), text
    assert (1, 1, 1) in {(row.listeners, row.clients, row.outgoing) for row in profile.resources}


@pytest.fixture
def workers(build, start, tmp_path):
    def sample(name):
        target = start(build("workers.c"), name)
        wait_for(lambda: "fork" in name or
                 all(states(target.pid) == {"S"} for _ in range(20)))
        return record(tmp_path / "run.json", "-p", target.pid, "-n", 50, "-r", 100, "--children")

    return sample


def test_a_wait_inside_a_piece_of_work_is_ranked_and_the_wait_for_work_is_not(workers):
    text, profile = workers("row_lock")
    (top,) = rows_of(text)
    assert top.label.startswith(
        f"lock_row  workers.c:{marked_line('workers.c', 'ROW')} -> wait_latch"), text
    assert top.samples == profile.summary.ranked_samples == 150
    idle = text[text.index("Idle, not ranked"):]
    assert "next_job" in idle and "keep_house" in idle


@pytest.mark.parametrize("name", ["no_jobs", "turns", "quiet_clients"])
def test_a_healthy_idle_server_raises_no_alarm(workers, name):
    text, profile = workers(name)
    assert all(row.idle for row in profile.samples), text
    assert text.splitlines()[1].startswith("Every thread was idle")


def test_preforked_workers_in_select_are_idle(workers):
    text, profile = workers("preforked")
    assert profile.function("compute").fraction > 0.9, text
    assert re.search(r"3 threads .*await_connection .* listening on tcp 127.0.0.1:\d+", text), text


@pytest.mark.parametrize("name", ["forks_in_handler", "reads_and_forks_in_handler"])
def test_a_process_forked_in_a_signal_handler_is_not_in_its_parents_wait(workers, name):
    _, profile = workers(name)
    stacks = profile.stacks_through("compute")
    assert stacks and {profile.names_of(stack)[-1] for stack in stacks} == {"fork_in_handler"}


def test_attaching_to_a_parent_whose_children_work_says_so(build, start, tmp_path):
    target = start(build("workers.c"), "preforked")
    text, profile = record(tmp_path / "run.json", "-p", target.pid, "-n", 20, "-r", 50)
    assert re.fullmatch(r"Its children did the work .* add --children\.", text.splitlines()[1])
    assert "children_left_out" in profile.warning_codes and text.count("--children") == 1
