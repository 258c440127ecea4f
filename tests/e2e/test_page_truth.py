"""The HTML page says what the text and the JSON say."""
import json
import re
import sys

import pytest
from selenium.webdriver.common.keys import Keys

from harness import Profile, run
from pages import (LANES_TOP, TIMELINE, assert_same_rows, cells, chain, click_lane, click_row, drag,
                   number, ranking, samples_by_label, x_of)
from scripted_runs import ScriptedRun, deadlocked_run, large_run, lock_run, loop, server_run
from textreport import chain_of, rows_of

SCOPES = {"active": [], "idle": ["--idle"], "cpu": ["--cpu"]}
SCRIPT = """import threading, time
def leaf(): return sum(i * i for i in range(300))
def middle(): return leaf() + len(repr(list(range(300))))
def work():
    while True: middle()
thread = threading.Thread(target=work, daemon=True)
thread.start()
print("ready")
thread.join(60)"""


@pytest.fixture
def python_run(start, tmp_path):
    target = start(sys.executable, "-uc", SCRIPT)
    run("-p", target.pid, "-n", 100, "-r", 500, "-o", tmp_path / "run.json")
    target.kill()
    return tmp_path / "run.json"


def open_page(browser, saved, *view):
    text = run("report", saved, "-o", saved.with_suffix(".html"), *view).stdout
    browser.open(saved.with_suffix(".html"))
    return text


def percent(fraction):
    whole = int(100 * fraction + 0.5)
    if whole == 0 and fraction > 0:
        return "<1%"
    return ">99%" if whole == 100 and fraction < 1 else f"{whole}%"


def assert_every_key_agrees(browser, saved, *view):
    """In each row's name, share, range, samples and own time."""
    open_page(browser, saved, "--all", *view)
    for scope, flags in SCOPES.items():
        profile = Profile(run("report", saved, "-j", "--by", "line", *flags, *view).stdout)
        browser.choose("#scope", scope)
        for key in "site", "line", "function", "module", "thread", "process":
            browser.choose("#by", key)
            browser.evaluate("""for (let more; more = document.querySelector(".more button");)
                more.click()""")
            text = run("report", saved, "--all", "--by", key, *flags, *view).stdout
            expected = re.findall(r"(?m)^ *(\S+%) +(\d+-\d+%) +([\d.,]+) ", text)
            assert sorted(row[:3] for row in ranking(browser, "#ranking")) == sorted(
                (*row[:2], number(row[2])) for row in expected), (scope, key)
            if key in ("line", "function", "module"):
                found = zip(browser.texts("#rows .name"), cells(browser, "#rows .ranked"))
                assert sorted((name, row[0], row[4]) for name, row in found) == sorted(
                    (row.get("function", row.module), percent(row.fraction),
                     percent(row.self_fraction))
                    for row in getattr(profile, key + "s") if row.samples), (scope, key)


def test_every_key_agrees_with_kernel_frames(browser, tmp_path):
    scripted = server_run()
    scripted.add(["main", ("flush", 0), ("vfs_write", -1), ("copy_page", -1)], 100, 25)
    assert_every_key_agrees(browser, scripted.save(tmp_path / "run.json"))
    browser.choose("#by", "function")
    browser.press("/", "flush")
    assert cells(browser, "#rows .ranked")[0][4] == "26%"


@pytest.mark.once
def test_every_key_agrees_with_script_frames(browser, python_run):
    assert Profile(python_run.read_text()).function("middle").self_samples
    assert_every_key_agrees(browser, python_run)


def test_tasks_agree_and_come_first_where_they_do_in_the_text(browser, go_build, start, tmp_path):
    target = start(go_build("go_tasks.go", "stripped"), "mutex", 1000)
    saved = tmp_path / "run.json"
    run("-p", target.pid, "-n", 25, "-r", 100, "-o", saved)
    target.kill()
    text = open_page(browser, saved)
    assert [row[2] for row in ranking(browser)] == [
        row.samples for row in rows_of(text.split("The threads:")[0])]
    assert "sync.(*Mutex).Lock" in ranking(browser)[0][-1]
    click_lane(browser, 0)
    browser.choose("#of", "threads")
    assert browser.text("#ranked").startswith(
        f"{Profile(saved.read_text()).summary.ranked_samples} sample")
    browser.driver.refresh()
    assert browser.text("#timeline-title") == "Threads over time"
    assert_every_key_agrees(browser, saved, "--tasks")


def test_a_scripts_callers_and_callees_are_those_of_focus(browser, python_run):
    open_page(browser, python_run, "--idle")
    browser.press("/", "leaf", Keys.ENTER)
    text = run("report", python_run, "--idle", "--all", "--focus", "leaf").stdout
    callers, callees = (rows_of(part) for part in text.split("\n\n")[1:3])
    assert browser.texts("#callers .entry > span")[::3] == ["100%", "middle"]
    assert [(row.share, row.label.split()[0]) for row in callers] == [(1, "middle")]
    spans = browser.texts("#callees .entry > span")
    assert dict(zip(spans[3::4], map(float, spans[2::4]))) == {
        row.label.split(" -> ")[1]: row.samples for row in callees if " -> " in row.label}
    assert "leaf.<locals>.<genexpr>" in spans


def test_a_join_is_no_lock(browser, show):
    scripted = ScriptedRun().add(["main", ("pthread_join", 0)], 0, 100, wait="futex",
                                 syscall="futex", waiting_on="0x7f12")
    text = show(scripted.add(["work"], 0, 100, tid=2), "--idle")
    drag(browser, 0.2, 0.6)
    (note,) = browser.texts("#rows .note")
    assert note == "waiting on another thread" and note in text
    browser.point_at(TIMELINE, x_of(browser, 0.5), LANES_TOP + 9).perform()
    assert note in browser.text("#tooltip")


def test_the_heading_and_the_rows_follow_the_choice_of_samples(browser, show, tmp_path):
    show(server_run(), "--cpu")
    for scope, flags in SCOPES.items():
        browser.choose("#scope", scope)
        text = run("report", tmp_path / "run.json", *flags).stdout
        assert browser.texts("#summary p") == text.split("\n\n")[0].splitlines()
        assert_same_rows(browser, text)


def test_a_live_page_has_the_rows_of_the_text_and_their_source(browser, build, tmp_path):
    text = run("-o", tmp_path / "run.html", "-n", 100, "--", build("two_phases.c"), 0.2).stderr
    browser.open(tmp_path / "run.html")
    assert_same_rows(browser, text)
    assert browser.text("#summary p") == text.splitlines()[0]
    assert "usleep((useconds_t)(seconds * 1e6));" in browser.texts("#ranking .source")


@pytest.mark.parametrize("view", [(), ("--idle",), ("--cpu",), ("--thread", "worker")], ids=str)
def test_the_page_opens_with_the_view_of_the_text(browser, show, view):
    assert_same_rows(browser, show(server_run(), *view))


def test_doubts_widen_its_ranges_alike_and_misses_come_last(browser, show):
    scripted = ScriptedRun(unseen_running_seconds=2, unseen_seconds=0.5)
    scripted.add(["main", "work"], 0, 30).add(["main", "read"], 30, 10, wait="file")
    scripted.add(["[missed]"], 40, 45, complete=False)
    text = show(scripted, "--by", "function", "--all")
    assert [row[:2] for row in ranking(browser)] == re.findall(r"(?m)^ *(\d+%) +(\d+-\d+%)", text)
    assert ranking(browser)[-1][-1].startswith("[missed]")


def test_the_rows_of_a_large_program_agree_too(browser, show):
    assert_same_rows(browser, show(large_run(1000)))


def test_a_deadlock_and_warnings_open_the_page(browser, tmp_path):
    document = json.loads(deadlocked_run().save(tmp_path / "run.json").read_text())
    document["warnings"] = [{"code": "no_debug_info", "message": "<b>srv</b> has no lines"}]
    run("report", "-", "-o", tmp_path / "run.html", input=json.dumps(document))
    browser.open(tmp_path / "run.html")
    assert browser.find("#summary").text.startswith("DEADLOCK")
    assert browser.find("#summary li").text == "<b>srv</b> has no lines"


def test_a_crash_opens_the_page(browser, tmp_path):
    document = json.loads(ScriptedRun(method="core").add(["main", "parse"], 0)
                          .save(tmp_path / "run.json").read_text())
    document["threads"][0]["signal"] = "SIGSEGV"
    run("report", "-", "-o", tmp_path / "run.html", input=json.dumps(document))
    browser.open(tmp_path / "run.html")
    assert browser.text("#summary").startswith("CRASH: thread 1 srv got")


def test_chains_are_those_of_the_text_and_follow_any_selection(browser, show):
    text = show(lock_run())
    audit = "held by thread 1 srv, running in audit srv.c:3"
    commit = "held by thread 1 srv, at commit srv.c:4 -> fsync"
    assert chain(browser) == [("40%", audit), ("27%", commit)]
    for (share, said), line in zip(chain(browser), chain_of(text), strict=True):
        assert share == percent(line.share) and " ".join(line.text.split()).startswith(said)
    drag(browser, 0.495, 0.895)
    click_lane(browser, 0)
    assert chain(browser) == [("75%", commit), ("25%", audit)]
    assert browser.texts(".chain .note") == ["/var/wal.log"]
    assert browser.text("#summary .holders") == (
        "ledger: its holder was at audit  srv.c:3 in 60 of 100 shots.")


def test_a_click_on_a_chain_goes_to_the_party_waited_for(browser, show):
    show(lock_run())
    drag(browser, 0.495, 0.895)
    click_row(browser, "held by thread 1 srv, running")
    assert browser.text("#chosen").startswith("srv (tid 1, main), ")
    assert browser.text("#function-name") == "audit"
    assert samples_by_label(browser) == {"commit srv.c:4 -> fsync": 30, "audit srv.c:3": 10}


def test_a_lock_that_changes_hands_has_one_line_until_one_holder_is_left(browser, show):
    scripted = ScriptedRun()
    for shot, holder, waiter in (0, 1, 2), (50, 2, 1):
        scripted.add(["work", ("<b>audit</b>", 3)], shot, 50, holder)
        scripted.add(["work", "take"], shot, 50, waiter, wait="lock", waiting_on="ledger",
                     holder_tid=holder)
    show(scripted)
    assert chain(browser) == [
        ("50%", "held by one thread or another, running in <b>audit</b> srv.c:3")]
    drag(browser, 0.6, 0.9)
    assert chain(browser) == [("50%", "held by thread 2 srv, running in <b>audit</b> srv.c:3")]


def test_stalls_are_marked_and_each_can_be_ranked_alone(browser, show, tmp_path):
    show(loop({50: ("sync", {"wait": "file", "count": 3}), 100: ("dump", {"count": 8})}))
    assert browser.texts(".stall .name") == ["Stall of 800 ms at 9.9 s", "Stall of 300 ms at 5.0 s"]
    marked = [browser.pixel(TIMELINE, x_of(browser, share), 18)[3] > 0
              for share in (0.2, 0.257, 0.4, 0.52)]
    assert marked == [False, True, False, True]
    browser.find(".stall").click()
    assert samples_by_label(browser) == {"dump srv.c:1": 8}
    browser.press("s")
    assert samples_by_label(browser) == {"sync srv.c:1": 3}
    browser.press(Keys.ESCAPE)
    browser.choose("#scope", "stalls")
    assert_same_rows(browser, run("report", tmp_path / "run.json", "--stalls").stdout)


def test_split_values_agree_are_masked_and_can_be_ranked_alone(browser, build, start, tmp_path):
    target = start(build("statements.c", "-O0"), "computes", 60)
    saved = tmp_path / "run.json"
    run("-p", target.pid, "-n", 100, "-r", 500, "--split", "run_query:sql", "--unmasked",
        "-o", saved)
    target.kill()
    text = open_page(browser, saved)
    assert "'paid'" in saved.read_text() and "paid" not in saved.with_suffix(".html").read_text()
    values = rows_of(text.split("\n\n")[1])
    assert samples_by_label(browser, ".value") == {row.label: row.samples for row in values}
    for share, interval, *_ in ranking(browser, ".value"):
        assert re.search(rf"{share} +{interval}", text)
    click_row(browser, values[0].label)
    assert browser.text("#ranked").startswith(f"{values[0].samples:.0f} samples")
