"""The HTML page, as it is worked in: the timeline, the flame graph, search and the keys."""
import json
import re

import pytest
from selenium.webdriver.common.keys import Keys

from harness import run, wait_for
from pages import (BOX_HEIGHT, FLAME, LANE_HEIGHT, LANES_TOP, TIMELINE, assert_same_rows, box_at,
                   click_lane, click_row, drag, drawn_texts, lane_names, over_box, ranking,
                   samples_by_label, x_of)
from scripted_runs import (AWKWARD_NAMES, ScriptedRun, awkward_run, build_run, crowded_run,
                           lock_run, server_run)

# These are about the scripts. test_page_truth.py has stackshot write every kind of page.
pytestmark = pytest.mark.once


def test_what_the_view_filters_out_is_not_in_the_file(show, browser, tmp_path):
    show(server_run(), "--focus", "walk")
    assert browser.text("#ranked") == "20 samples in 20 shots"
    assert "wal.log" not in (tmp_path / "run.html").read_text()


def test_the_page_needs_no_other_file(show, tmp_path):
    show(server_run())
    page = (tmp_path / "run.html").read_text()
    assert not re.search(r"\b(src|href)=|url\(|@import|https?:", page)


def test_a_stretch_keeps_the_times_of_the_whole_run(browser, show):
    show(server_run(), "--from", 4.5)
    marks = {text["text"]: text["x"] for text in drawn_texts(browser, TIMELINE) if text["y"] < 10}
    assert "0 s" not in marks and abs(marks["5.0 s"] - 5 - x_of(browser, 0.5 / 5.5)) < 8, marks
    drag(browser, 0.2, 0.8)
    start, end = map(float, re.findall(r"[\d.]+", browser.text("#chosen")))
    assert abs(start - 5.6) < 0.1 and abs(end - 8.9) < 0.1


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
    assert browser.texts("#rows .note") == ["/var/wal.log"]
    assert len(browser.texts("#rows .nested")) == 2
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
    click_lane(browser, 1)
    assert browser.text("#chosen") == "worker (tid 2)"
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
    assert "up to 2 at work" in [text["text"] for text in drawn_texts(browser, TIMELINE)]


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
    browser.press("/", "ALK")
    assert browser.text("#found") == "in 20 samples, 15%"
    marked, other = (browser.pixel(FLAME, *spot) for spot in spots)
    assert marked[2] > marked[1] and before[0][2] < before[0][1]  # from orange to violet
    assert other[2] < other[1] and other[3] < before[1][3]
    assert samples_by_label(browser) == {"work srv.c:8 -> walk": 20, "walk srv.c:9 -> walk": 13,
                                         "walk srv.c:9 -> checksum": 20}
    browser.press(Keys.ESCAPE, Keys.ESCAPE)
    assert [browser.pixel(FLAME, *spot) for spot in spots] == before


def test_callers_and_callees_of_a_chosen_function(browser, show):
    show(server_run(), "--by", "function")
    click_row(browser, "checksum")
    assert browser.text("#function-share") == "31% (40 samples); in itself 31% (40 samples)"

    def entries(name):
        spans = browser.texts(f"#{name} .entry > span")
        return [" ".join(spans[i:i + 4]) for i in range(0, len(spans), 4)]

    # Its share of the function, its share of the run, and its samples.
    assert entries("callers") == ["50% 15% 20 walk", "25% 8% 10 load"]
    browser.find("#callers .entry").click()
    assert browser.text("#function-name") == "walk"
    assert browser.texts(".chosen .name") == ["walk"]
    assert entries("callers") == ["100% 15% 20 work", "65% 10% 13 walk"]
    assert entries("callees") == ["100% 15% 20 checksum", "65% 10% 13 walk"]
    assert entries("lines") == ["100% 15% 20 srv.c:9"]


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
    assert browser.text("#chosen") == "worker (tid 2), 0.5 s to 3.0 s"
    assert browser.text("#ranked") == "25 samples in 25 shots"
    browser.press(Keys.ESCAPE, "b", "a", "i", "?")
    assert browser.text("#ranked") == "130 samples in 100 shots"
    assert browser.text("#rows th.what") == "line"
    assert browser.find("#all").is_selected() and browser.find("#inverted").is_selected()
    assert browser.find("#keys").is_displayed()


def test_markup_in_names_and_sources_stays_text(browser, show, tmp_path):
    scripted = awkward_run()
    scripted.source = str(tmp_path / "<!--<script>.c")
    (tmp_path / "<!--<script>.c").write_text(AWKWARD_NAMES[0] + "\n")
    show(scripted, "--all")
    assert browser.driver.title == AWKWARD_NAMES[0] + " – stackshot"
    assert set(browser.texts("#rows .name")) == {
        "main", *AWKWARD_NAMES, "two\\x0alines\\x1b[2J\uffff"}
    assert set(browser.texts("#rows .source")) == {AWKWARD_NAMES[0]}
    assert box_at(browser, 0.99, 2)[0] == AWKWARD_NAMES[0]
    browser.press("/", "onerror=\"")
    assert browser.text("#found") == "in 12 samples, 11%"
    assert browser.texts("img") == [] and "pwned" != browser.driver.title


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
    assert browser.text("#chosen") == "pool-2000 (tid 2000)"
    browser.press(Keys.ESCAPE, Keys.ESCAPE, "i")
    drag(browser, 0.2, 0.4)
    assert [label for *_, label in ranking(browser)] == ["bottom srv.c:1"]


def test_a_run_without_samples_says_so(browser, show):
    show(ScriptedRun())
    browser.press("1", Keys.RIGHT, Keys.DOWN, "2", "3", Keys.DOWN, Keys.ENTER, "/", "x")
    assert "no such samples" in browser.text("#ranking-notes")


def view_of(browser):
    return (browser.texts("#chosen, #ranked, #found, #flame-status, #function-name"),
            ranking(browser), [text["text"] for text in drawn_texts(browser, FLAME)],
            browser.evaluate("""return Array.from(document.querySelectorAll("input, select"),
                control => [control.value, control.checked])"""))


def test_the_address_holds_the_view_and_back_and_forward_go_through_it(browser, show, tmp_path):
    show(server_run())
    steps = [lambda: drag(browser, 0.123, 0.777), lambda: click_lane(browser, 0),
             lambda: browser.choose("#scope", "cpu"), lambda: browser.choose("#by", "line"),
             lambda: browser.find("#inverted").click(),
             lambda: over_box(browser, 0.2, 1).click().perform(),
             lambda: browser.press("/", "load &=#%")]
    views = [view_of(browser)]
    for step in steps:
        step()
        views.append(view_of(browser))
        assert views[-1] != views[-2]
    browser.driver.refresh()
    assert view_of(browser) == views[-1]
    for expected in reversed(views[:-1]):
        browser.driver.back()
        wait_for(lambda: view_of(browser) == expected)
    for expected in views[1:-1]:
        browser.driver.forward()
        wait_for(lambda: view_of(browser) == expected)

    fragment = browser.evaluate("return location.hash")
    assert view_of(browser.open((tmp_path / "run.html").rename(tmp_path / "sent.html"),
                                fragment)) == views[-2]


def test_an_address_that_makes_no_sense_opens_the_whole_run(browser, show, tmp_path):
    text = show(server_run())
    browser.open(tmp_path / "run.html", "#of=tasks&scope=stalls&range=9-x&only=length&by=__proto__"
                 "&function=-1&zoom=9.9.9&%=%")
    assert_same_rows(browser, text)
    assert not browser.find("#zoom-out").is_displayed()


@pytest.mark.xdist_group("browser")
def test_a_key_that_is_held_down_still_reaches_the_address(chromium, tmp_path):
    """Chromium ignores all but 200 changes of the address in ten seconds."""
    run("report", server_run().save(tmp_path / "run.json"), "-o", tmp_path / "run.html")
    browser = chromium.open(tmp_path / "run.html")
    browser.evaluate("""for (let i = 0; i < 210; i++)
        dispatchEvent(new KeyboardEvent("keydown", {key: "a", repeat: true}))""")
    browser.press("i")
    wait_for(lambda: "inverted=1" in browser.evaluate("return location.hash"), 30)


def test_a_build_is_ranked_laid_out_and_split_by_command(browser, show):
    assert_same_rows(browser, show(build_run()))
    assert samples_by_label(browser, ".command") == {"cc1 45 processes": 90, "ld": 10}
    assert lane_names(browser) == ["▸ cc1, 45 processes", "ld (tid 47)", "make (tid 1)"]
    assert box_at(browser, 0.5, 1) == ["cc1", "90 samples, 90%"]
    assert box_at(browser, 0.95, 2) == ["main", "10 samples, 10%"]
    browser.find("#commands").click()
    assert box_at(browser, 0.95, 1) == ["main", "100 samples, 100%"]

    browser.choose("#by", "command")
    assert browser.texts("#rows .source") == [
        "the busiest: /usr/lib/gcc/cc1 -quiet -O2 unit_2.c", "ld -o prog"]
    click_row(browser, "cc1")
    assert browser.text("#ranked") == "90 samples in 90 shots"
    assert lane_names(browser)[:2] == ["▾ cc1, 45 processes", "  cc1 (tid 2)"]
    assert browser.texts("#rows .command-line")[-1].endswith("-O2 unit_46.c")
    click_row(browser, "cc1 (pid 7)")
    assert samples_by_label(browser) == {"compile srv.c:1": 2}


def test_the_command_lines_of_what_is_filtered_out_are_not_in_the_file(tmp_path):
    page = run("report", build_run().save(tmp_path / "run.json"), "--thread", "ld",
               "--format", "html").stdout
    assert "ld -o prog" in page and "unit_7.c" not in page


def test_enter_opens_the_function_of_just_that_name_and_leaves_the_box(browser, show):
    scripted = ScriptedRun().add(["main", "reparse_all"], 0, 70)
    show(scripted.add(["main", "load", "parse", "lex"], 70, 30))
    browser.press("/", "parse", Keys.ENTER)
    assert browser.text("#function-name") == "parse"
    assert ranking(browser)[0][-1] == "parse srv.c:1 -> lex"
    browser.press("i", "/", Keys.ESCAPE, "b")
    assert browser.find("#inverted").is_selected() and browser.text("#rows th.what") == "line"
    assert browser.find("#search").get_property("value") == "parse"


def test_all_that_is_on_the_screen_can_be_searched_for(browser, show, tmp_path):
    (tmp_path / "bank.c").write_text("\n\n\tfor (each : entry)\n")
    scripted = lock_run().add(["serve", ("epoll_wait", 0)], 0, 100, 4, wait="event", idle=True)
    scripted.source = str(tmp_path / "bank.c")
    show(scripted)
    for typed, found, first_row in [
            ("ledger", "in 200 samples, 67%", "take bank.c:2"),
            ("WAL.log", "in 40 samples, 13%", "commit bank.c:4 -> fsync"),
            (" audit  ", "in 60 samples, 20%", "audit bank.c:3"),
            ("bank.c:3", "in 60 samples, 20%", "audit bank.c:3"),
            ("libc.so.6", "in 40 samples, 13%", "fsync in libc.so.6"),
            ("each : entry", "in 60 samples, 20%", "audit bank.c:3"),
            ("teller-3", "in 100 samples, 33%", "take bank.c:2"),
            ("epoll_wait", "only in 100 samples not ranked here", None),
            ("nowhere", "not found", None)]:
        browser.press("/", typed, Keys.ESCAPE)
        assert browser.text("#found") == found, typed
        assert next(iter(samples_by_label(browser)), None) == first_row, typed


@pytest.mark.parametrize("width", [1200, 390])
def test_a_zoom_moves_nothing_so_a_double_click_hits_one_box(browser, show, tmp_path, width):
    show(ScriptedRun().add(["main", "flat"], 0, 60).add(["main", *[("deep", 2)] * 20], 60, 40))
    browser.open_framed(tmp_path / "run.html", width)
    browser.evaluate("scrollTo(0, document.body.scrollHeight)")
    place = "return JSON.stringify(document.getElementById('flame').getBoundingClientRect())"
    before = browser.evaluate(place)
    over_box(browser, 0.3, 2).double_click().perform()
    assert browser.text("#flame-status") == "flat: 60 samples, 60%"
    assert browser.evaluate(place) == before


def test_boxes_too_thin_to_draw_share_one_that_says_so(browser, show):
    scripted = ScriptedRun().add(["main", "hot"], 0, 3000)
    for i in range(1000):
        scripted.add(["main", f"leaf_{i}"], 3000 + i)
    show(scripted)
    browser.press("i")
    assert box_at(browser, 0.99, 1) == ["1,000 functions, each too thin to draw",
                                        "1,000 samples, 25%"]


def test_another_thread_drops_the_zoom_and_the_function_that_it_lacks(browser, show):
    show(server_run())
    over_box(browser, 0.2, 3).click().perform()
    assert browser.text("#function-name") == "commit"
    click_lane(browser, 0)
    assert browser.text("#flame-status") == "commit: 60 samples, 60%"
    click_lane(browser, 1)
    assert not browser.find("#zoom-out").is_displayed()
    assert browser.texts("#function-name") == browser.texts(".chosen .name") != ["commit"]
    assert "commit" not in browser.text("#flame-status")


def test_the_main_thread_is_marked(browser, show):
    show(server_run())
    assert lane_names(browser) == ["srv (tid 1, main)", "worker (tid 2)", "listener (tid 3)"]
