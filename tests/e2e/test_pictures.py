"""The HTML page, the SVG and the speedscope export, in a browser."""
import json
import re

import pytest
from selenium.webdriver.common.keys import Keys

from browser import Browser
from harness import Profile, run, wait_for
from scripted_runs import (AWKWARD_NAMES, ScriptedRun, awkward_run, crowded_run, large_run,
                           server_run)
from textreport import chain_of, rows_of

pytestmark = pytest.mark.xdist_group("browser")

FLAME, TIMELINE = "#flame canvas", "#timeline canvas"
BOX_HEIGHT, LANE_HEIGHT, LANES_TOP, NAMES_WIDTH = 20, 18, 60, 190


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("browser"))
    yield started
    started.driver.quit()


@pytest.fixture
def browser(chromium):
    chromium.errors()
    yield chromium
    assert chromium.errors() == []


@pytest.fixture
def show(browser, tmp_path):
    """Opens a picture of a scripted run, and returns the text report."""
    def show_run(scripted, *view, name="run.html"):
        text = run("report", scripted.save(tmp_path / "run.json"), "-o", tmp_path / name, *view)
        browser.open(tmp_path / name)
        return text.stdout

    return show_run


def ranking(browser):
    """Rows of share, range, samples and label, spelt as in the text report."""
    rows = browser.evaluate("""return Array.from(document.querySelectorAll("#ranking tbody tr"),
        row => [0, 2, 3].map(i => row.cells[i].textContent)
            .concat(row.querySelector(".label").textContent.trim()))""")
    return [(share, interval.replace("–", "-"), int(samples), label.replace("→", "->"))
            for share, interval, samples, label in rows]


def samples_by_label(browser):
    return {label: samples for _, _, samples, label in ranking(browser)}


def assert_same_rows(browser, text):
    lines = [" ".join(line.split()) for line in text.splitlines()
             if re.match(r" *\S+% +\d+-", line)]
    rows = [" ".join(map(str, row)) for row in ranking(browser)]
    assert rows and len(rows) == len(lines)
    for row, line in zip(rows, lines):
        assert (line + " ").startswith(row + " ")


def over_box(browser, share, row):
    return browser.point_at(FLAME, share * browser.width(FLAME), (row + 0.5) * BOX_HEIGHT)


def box_at(browser, share, row):
    over_box(browser, share, row).perform()
    return browser.texts("#tooltip:not([hidden]) p")[:2]


def x_of(browser, share):
    return NAMES_WIDTH + share * (browser.width(TIMELINE) - NAMES_WIDTH)


def drag(browser, start, end):
    actions = browser.point_at(TIMELINE, x_of(browser, start), 30).click_and_hold()
    browser.point_at(TIMELINE, x_of(browser, end), 30, actions).release().perform()


def test_a_live_page_has_the_rows_of_the_text_and_their_source(browser, build, tmp_path):
    text = run("-o", tmp_path / "run.html", "-n", 100, "--", build("two_phases.c"), 0.2).stderr
    browser.open(tmp_path / "run.html")
    assert_same_rows(browser, text)
    assert browser.text("#summary p") == text.splitlines()[0]
    assert "usleep((useconds_t)(seconds * 1e6));" in browser.texts("#ranking .source")


def test_a_page_of_tasks_has_the_rows_of_the_text(browser, go_build, start, tmp_path):
    target = start(go_build("go_tasks.go", "stripped"), "mutex", 1000)
    text = run("-p", target.pid, "-n", 25, "-r", 100, "--tasks", "-o", tmp_path / "run.html").stdout
    rows = ranking(browser.open(tmp_path / "run.html"))
    assert [round(samples / 25, 1) for _, _, samples, _ in rows] == [
        row.samples for row in rows_of(text)]
    assert "sync.(*Mutex).Lock" in rows[0][-1]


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


def test_what_the_view_filters_out_is_not_in_the_file(show, browser, tmp_path):
    show(server_run(), "--focus", "walk")
    assert browser.text("#ranked") == "20 samples in 20 shots"
    assert "wal.log" not in (tmp_path / "run.html").read_text()


def test_the_page_needs_no_other_file(show, tmp_path):
    show(server_run())
    page = (tmp_path / "run.html").read_text()
    assert not re.search(r"\b(src|href)=|url\(|@import|https?:", page)


def test_every_key_and_scope_ranks_as_the_json_does(browser, show, tmp_path):
    show(server_run(), "--all")
    for scope, flags in ("active", []), ("idle", ["--idle"]), ("cpu", ["--cpu"]):
        profile = Profile(run("report", tmp_path / "run.json", "-j", "--by", "line", *flags).stdout)
        browser.choose("#scope", scope)
        for key in "site", "line", "function", "module":
            browser.choose("#by", key)
            expected = [(row.samples, row.get("function", row.module))
                        for row in getattr(profile, key + "s") if row.samples]
            assert sorted((samples, label.split()[0])
                          for *_, samples, label in ranking(browser)) == sorted(expected)
    browser.choose("#by", "thread")
    assert samples_by_label(browser) == {"srv (tid 1) srv (pid 1)": 40,
                                         "worker (tid 2) srv (pid 1)": 30}


def test_a_dragged_range_ranks_only_its_shots(browser, show):
    text = show(server_run())
    # Shots 35 to 59: five of parsing, and the first 20 of the 60 that one row stands for.
    drag(browser, 0.595, 0.345)
    assert browser.text("#ranked") == "25 samples in 25 shots"
    assert ranking(browser) == [
        ("80%", "61-91%", 20, "commit srv.c:7 -> fsync"),
        ("20%", "9-39%", 5, "main srv.c:1 -> load"),
        ("16%", "6-35%", 4, "parse srv.c:4"),
        ("4%", "1-20%", 1, "checksum srv.c:6")]
    assert browser.texts("#ranking .note") == ["/var/wal.log"]
    assert len(browser.texts("#ranking .nested")) == 2
    assert box_at(browser, 0.5, 3) == ["commit", "20 samples, 80%"]
    browser.find("#clear-range").click()
    assert_same_rows(browser, text)


def test_a_range_goes_by_time_where_shots_are_uneven(browser, show):
    scripted = ScriptedRun().add(["main", "dense"], 0, 90).add(["main", "sparse"], 90, 10, time=5)
    show(scripted)
    drag(browser, 0.2525, 0.725)
    assert samples_by_label(browser) == {"dense srv.c:1": 44, "sparse srv.c:1": 5}


def test_the_timeline_shows_each_state_and_picks_a_thread(browser, show):
    show(server_run())

    def colour(share, lane):
        return browser.pixel(TIMELINE, x_of(browser, share), LANES_TOP + (lane + 0.5) * LANE_HEIGHT)

    running, waiting, ended, idle = colour(0.2, 0), colour(0.8, 0), colour(0.8, 1), colour(0.5, 2)
    assert colour(0.2, 1) == running and len({running, waiting, ended, idle}) == 4
    assert ended[3] == 0
    browser.point_at(TIMELINE, x_of(browser, 0.8), LANES_TOP + 9).perform()
    assert "/var/wal.log" in browser.text("#tooltip") and "commit" in browser.text("#tooltip")
    browser.point_at(TIMELINE, 40, LANES_TOP + LANE_HEIGHT + 9).click().perform()
    assert browser.text("#range") == "worker (tid 2)"
    assert browser.text("#ranked") == "30 samples in 30 shots"


def test_the_flame_graph_zooms_and_inverts(browser, show):
    show(server_run())
    assert box_at(browser, 0.97, 1) == ["[incomplete]", "10 samples, 8%"]
    over_box(browser, 0.6, 3).click().perform()
    assert browser.text("#function-name") == "load"
    assert box_at(browser, 0.7, 4) == ["parse", "30 samples, 23%"]
    assert box_at(browser, 0.8, 4) == ["checksum", "10 samples, 8%"]
    browser.find("#zoom-out").click()
    assert box_at(browser, 0.4, 4) == ["fsync", "60 samples, 46%"]
    browser.find("#inverted").click()
    assert box_at(browser, 0.6, 1) == ["checksum", "40 samples, 31%"]
    assert box_at(browser, 0.5, 2) == ["walk", "20 samples, 15%"]


def test_runtime_frames_can_be_hidden_but_for_the_call_into_them(browser, show):
    show(server_run())
    browser.press("r")
    assert [box_at(browser, 0.2, row)[0] for row in (1, 2, 3)] == ["main", "commit", "fsync"]


def test_the_timeline_is_blank_between_windows(browser, tmp_path):
    scripted = ScriptedRun()
    for shot in range(100):
        for tid in 1, 2:
            scripted.add(["main"], shot, tid=tid, time=shot / 1000 + (8 if shot >= 50 else 2))
    document = json.loads(scripted.save(tmp_path / "run.json").read_text())
    document["window_summary"] = {"description": "during main", "kept": 2}
    run("report", "-", "-o", tmp_path / "run.html", input=json.dumps(document))
    browser.open(tmp_path / "run.html")
    painted = [browser.pixel(TIMELINE, x_of(browser, share), LANES_TOP + 9)[3] > 0
               for share in (0.1, 0.2025, 0.5, 0.8075, 0.9)]
    assert painted == [False, True, False, True, False]
    assert browser.evaluate("return Math.max(...TimelinePanel.totals(timeline.overview))") == (
        pytest.approx(2, abs=0.01))


def test_a_range_does_not_rank_the_runtime_under_every_stack(browser, show):
    start = [("_start", 0), ("start_main", 0)]
    show(ScriptedRun().add([*start, ("load_locale", 0)], 0, 10).add([*start, "main"], 10, 90))
    drag(browser, 0, 0.495)
    assert samples_by_label(browser) == {"main srv.c:1": 40, "load_locale in libc.so.6": 10}


@pytest.mark.parametrize("name, first_line, quoted", [
    ("id_rsa", "", False), ("tool", "#!/usr/bin/perl", True), ("Old.F90", "", True)])
def test_only_programs_are_quoted(name, first_line, quoted, tmp_path):
    (tmp_path / name).write_text(first_line + "\nthe second line\n")
    saved = ScriptedRun(source=tmp_path / name).add([("main", 2)], 0).save(tmp_path / "run.json")
    assert ("the second line" in run("report", saved, "--format", "html").stdout) == quoted


def test_search_marks_boxes_and_counts_recursion_once(browser, show):
    show(server_run())
    spots = [(share * browser.width(FLAME), 3 * BOX_HEIGHT + 2) for share in (0.9, 0.6)]
    before = [browser.pixel(FLAME, *spot) for spot in spots]
    browser.press("/", "WAL")
    assert browser.text("#flame-status") == "“WAL” is in 20 samples, 15%"
    marked, other = (browser.pixel(FLAME, *spot) for spot in spots)
    assert marked[2] > marked[1] and before[0][2] < before[0][1]  # from orange to violet
    assert other[2] < other[1] and other[3] < before[1][3]
    assert samples_by_label(browser) == {"work srv.c:8 -> walk": 20, "walk srv.c:9 -> walk": 13,
                                         "walk srv.c:9 -> checksum": 20}
    browser.press(Keys.ESCAPE)
    assert [browser.pixel(FLAME, *spot) for spot in spots] == before


def test_callers_and_callees_of_a_chosen_function(browser, show):
    show(server_run(), "--by", "function")
    labels = [label.split()[0] for *_, label in ranking(browser)]
    browser.find(f"#ranking tbody tr:nth-child({labels.index('checksum') + 1})").click()
    assert browser.text("#function-share") == "31%, 31% in itself"
    assert browser.texts("#callers .entry") == ["15%walk", "8%load"]
    browser.find("#callers .entry").click()
    assert browser.text("#function-name") == "walk"
    assert browser.texts("#callers .entry") == ["15%work", "10%walk"]
    assert browser.texts("#callees .entry") == ["15%checksum", "10%walk"]
    assert browser.texts("#lines .entry") == ["15%srv.c:9"]


def test_the_keys_alone_reach_everything(browser, show):
    show(server_run())
    browser.press("2", Keys.DOWN)
    assert browser.text("#function-name") == ranking(browser)[1][3].split()[0]
    browser.press("3", Keys.DOWN, Keys.DOWN, Keys.RIGHT, Keys.ENTER)
    assert browser.text("#flame-status") == "work: 20 samples, 15%"
    assert browser.find("#zoom-out").is_displayed()
    browser.press(Keys.ESCAPE, "1", Keys.RIGHT, Keys.RIGHT, Keys.DOWN, Keys.DOWN)
    browser.press(Keys.RIGHT, holding=Keys.SHIFT)
    assert not browser.find("#zoom-out").is_displayed()
    assert browser.text("#range") == "worker (tid 2), 0.5 s to 3.0 s"
    assert browser.text("#ranked") == "25 samples in 25 shots"
    browser.press(Keys.ESCAPE, "b", "a", "i", "?")
    assert browser.text("#ranked") == "130 samples in 100 shots"
    assert browser.text("#ranking-key") == "line"
    assert browser.find("#all").is_selected() and browser.find("#inverted").is_selected()
    assert browser.find("#keys").is_displayed()


def test_the_theme_follows_the_system_and_can_be_switched(browser, show):
    def is_dark():
        panel = browser.find("section").value_of_css_property("background-color")
        box = browser.pixel(FLAME, 200, 2)
        assert (int(re.search(r"\d+", panel)[0]) < 128) == (box[0] < 128)
        return box[0] < 128

    for scheme in "dark", "light":
        browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        show(server_run())
        assert is_dark() == (scheme == "dark")
    browser.press("t")
    assert is_dark()


def test_markup_in_names_and_sources_stays_text(browser, show, tmp_path):
    scripted = awkward_run()
    scripted.source = str(tmp_path / "<!--<script>.c")
    (tmp_path / "<!--<script>.c").write_text(AWKWARD_NAMES[0] + "\n")
    show(scripted, "--all")
    assert browser.driver.title == AWKWARD_NAMES[0] + " – stackshot"
    assert set(browser.texts("#ranking .name")) == {
        "main", *AWKWARD_NAMES, "two\\x0alines\\x1b[2J\uffff"}
    assert set(browser.texts("#ranking .source")) == {AWKWARD_NAMES[0]}
    assert box_at(browser, 0.99, 2)[0] == AWKWARD_NAMES[0]
    browser.press("/", "onerror=\"")
    assert browser.text("#flame-status").endswith("in 12 samples, 11%")
    assert browser.texts("img") == [] and "pwned" != browser.driver.title


def test_a_deadlock_and_warnings_open_the_page(browser, tmp_path):
    scripted = ScriptedRun()
    for tid, lock in (1, "ledger"), (2, "accounts"):
        scripted.add(["main", "take"], 0, 50, tid, wait="lock", waiting_on=lock, holder_tid=3 - tid)
    document = json.loads(scripted.save(tmp_path / "run.json").read_text())
    document["warnings"] = [{"code": "no_debug_info", "message": "<b>srv</b> has no lines"}]
    run("report", "-", "-o", tmp_path / "run.html", input=json.dumps(document))
    browser.open(tmp_path / "run.html")
    assert browser.find("#summary").text.startswith("DEADLOCK")
    assert browser.find("#summary li").text == "<b>srv</b> has no lines"


def test_a_row_of_the_page_has_its_chain(browser, show):
    scripted = ScriptedRun()
    scripted.add(["main", "take"], 0, 50, 1, wait="lock", waiting_on="ledger", holder_tid=2)
    scripted.add(["main", "<b>audit</b>"], 0, 50, 2)
    (link,) = chain_of(show(scripted))
    (detail,) = browser.texts("#ranking .detail")
    assert "held by" in link.text and "<b>audit</b>" in link.text
    assert " ".join(link.text.split()) in " ".join(detail.split())


def test_the_last_of_many_threads_and_the_end_of_a_deep_stack_are_reached(browser, show):
    assert_same_rows(browser, show(crowded_run()))
    browser.evaluate("""for (const id of ["flame", "timeline"]) {
        const scroller = document.getElementById(id);
        scroller.scrollTop = scroller.scrollHeight;
    }""")
    height = browser.find(FLAME).size["height"]
    wait_for(lambda: browser.pixel(FLAME, browser.width(FLAME) - 20, 30)[3] == 0)
    browser.point_at(FLAME, 100, height - 10).click().perform()
    assert browser.text("#flame-status") == "bottom: 5,000 samples, 56%"
    browser.point_at(TIMELINE, 40, browser.find(TIMELINE).size["height"] - 9).click().perform()
    assert browser.text("#range") == "pool-2000 (tid 2000)"
    browser.press(Keys.ESCAPE, Keys.ESCAPE, "i")
    drag(browser, 0.2, 0.4)
    assert [label for *_, label in ranking(browser)] == ["bottom srv.c:1"]


def test_a_run_without_samples_says_so(browser, show):
    show(ScriptedRun())
    browser.press("1", Keys.RIGHT, Keys.DOWN, "2", "3", Keys.DOWN, Keys.ENTER, "/", "x")
    assert "no such samples" in browser.text("#ranking-notes")


def test_the_svg_zooms_and_searches(browser, show):
    show(server_run(), name="run.svg")

    def box(name):
        return browser.find(f".box:nth-child({browser.texts('.box text').index(name) + 1}) rect")

    whole = box("all").rect["width"]
    assert box("load").rect["width"] == pytest.approx(whole * 40 / 130, abs=2)
    box("load").click()
    assert box("parse").rect["width"] == pytest.approx(whole * 0.75, abs=2)
    assert not box("commit").is_displayed()
    browser.press(Keys.ESCAPE)
    assert box("commit").is_displayed()
    browser.find("#search").click()
    browser.driver.switch_to.alert.send_keys("WALK")
    browser.driver.switch_to.alert.accept()
    assert browser.text("#search") == '"WALK" is in 20 of 130 samples'
    assert browser.texts(".match text") == ["walk"] * 3


def test_markup_in_the_svg_stays_text(browser, show):
    show(awkward_run(), name="run.svg")
    assert browser.text("#heading") == AWKWARD_NAMES[0]
    assert set(browser.texts(".box text")) > set(AWKWARD_NAMES)
    assert len(browser.texts("script")) == 1


def test_speedscopes_viewer_shows_our_shares(chromium, tmp_path):
    export = tmp_path / "run.speedscope.json"
    run("report", server_run().save(tmp_path / "run.json"), "-o", export)
    chromium.open_in_speedscope(export)
    chromium.press("3")
    rows = wait_for(lambda: [row for row in chromium.texts("tr") if "%" in row])
    assert "40 (31%)40 (31%)checksum" in rows and "100 (77%)0 (<0.01%)main" in rows
