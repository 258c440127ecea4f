"""stackshot diff -o, and its page."""
import json
import random
import re

import pytest

from harness import checked, error_line, run
from pages import BOX_HEIGHT, FLAME, box_at, cells, over_box
from scripted_runs import AWKWARD_NAMES, ScriptedRun


def launched(path, **shots):
    """A whole run, with so many shots in each function under main."""
    scripted, shot = ScriptedRun(launched=True, exit_code=0), 0
    for name, count in shots.items():
        scripted.add(["main", *name.split("/")], shot, count)
        shot += count
    return scripted.save(path)


@pytest.fixture
def runs(tmp_path):
    """`copy` is faster under parse, as much slower under store, and so no change as a function."""
    return (launched(tmp_path / "before.json", render=400, old_sum=150,
                     **{"parse/copy": 350, "store/copy": 100}),
            launched(tmp_path / "after.json", render=410, new_sum=140,
                     **{"parse/copy": 100, "store/copy": 350}))


def open_diff(browser, before, after):
    page = before.with_name("diff.html")
    text = run("diff", before, after, "-o", page).stdout
    browser.open(page)
    return text


def colour_of(browser, share, row):
    red, green, blue, _ = browser.pixel(FLAME, share * browser.width(FLAME), row * BOX_HEIGHT + 2)
    return "grey" if red == green == blue else "red" if red > blue else "blue"


def test_the_page_has_the_heading_and_the_rows_of_the_text(browser, runs):
    text = open_diff(browser, *runs)
    assert browser.text("#summary pre") == text.split("\n\n")[0]
    lines = [line for line in text.splitlines() if re.search(r"% -> ", line)]
    assert len(lines) >= 5
    for row, line in zip(cells(browser, "#rows tr"), lines, strict=True):
        assert re.sub(r"[ ()]", "", "".join(row).replace("→", "->")) == re.sub(r"[ ()]", "", line)
    browser.choose("#by", "function")
    browser.find("#all").click()
    browser.driver.refresh()
    assert len(cells(browser, "#rows tr")) == len(
        json.loads(run("diff", "-j", *runs).stdout)["functions"])


def test_each_path_is_judged_by_itself_and_noise_is_grey(browser, runs):
    open_diff(browser, *runs)
    found = {}
    for share, row in (0.5, 1), (0.2, 2), (0.5, 2), (0.75, 2), (0.88, 2), (0.97, 2):
        found[box_at(browser, share, row)[0]] = colour_of(browser, share, row)
    assert found == {"main": "grey", "render": "grey", "parse": "blue", "store": "red",
                     "old_sum": "blue", "new_sum": "red"}
    assert {colour_of(browser, share, 3) for share in (0.5, 0.75)} == {"blue", "red"}
    assert box_at(browser, 0.97, 2)[1].startswith("+14 s (new), beyond the noise of")
    over_box(browser, 0.2, 2).click().perform()
    assert browser.text("#flame-status").startswith("render: +1.0 s, within the noise")
    browser.driver.back()
    browser.choose("#width", "before")
    assert box_at(browser, 0.97, 2)[0] == "store"


def test_runs_that_differ_by_chance_are_wholly_grey(tmp_path):
    def by_chance(path):
        scripted = ScriptedRun()
        for shot in range(2000):
            scripted.add(["main", *(f"f{int(random.expovariate(0.5))}" for _ in range(3))], shot)
        return scripted.save(path)

    run("diff", by_chance(tmp_path / "a"), by_chance(tmp_path / "b"), "-o", tmp_path / "d.html")
    boxes = json.loads(re.search(r'(?s)id="run">(.*?)</script>',
                                 (tmp_path / "d.html").read_text())[1])["boxes"]
    assert len(boxes) > 200 and {box["trend"] for box in boxes} == {"noise"}
    for index, box in enumerate(boxes):
        below = sum(child["after"]["samples"] for child in boxes if child["parent"] == index)
        assert below in (0, box["after"]["samples"])


def test_markup_in_a_diff_stays_text(browser, tmp_path):
    def with_awkward(path, shots):
        scripted = ScriptedRun(command=AWKWARD_NAMES[1]).add(["main", "steady"], 0, 200)
        return scripted.add(["main", AWKWARD_NAMES[0]], 200, shots).save(path)

    open_diff(browser, with_awkward(tmp_path / "a", 100), with_awkward(tmp_path / "b", 900))
    assert box_at(browser, 0.2, 2)[0] == AWKWARD_NAMES[0]
    assert browser.driver.title == AWKWARD_NAMES[1] + " – stackshot"
    assert not re.search(r"\b(src|href)=|url\(|@import|https?:",
                         (tmp_path / "diff.html").read_text())


def test_the_ending_chooses_what_is_written(runs, tmp_path):
    text = run("diff", *runs, "-o", tmp_path / "d.TXT", "-o", tmp_path / "d.json").stdout
    assert (tmp_path / "d.TXT").read_text() == text
    assert checked((tmp_path / "d.json").read_text())["format"] == "stackshot-diff"
    for name in "d.svg", "d.png":
        assert ".html" in error_line(run("diff", *runs, "-o", tmp_path / name, status=2))


def test_a_diff_does_not_replace_a_run(runs, tmp_path):
    saved = runs[1].read_text()
    (tmp_path / "link.json").symlink_to(runs[1])
    assert "would replace" in error_line(run("diff", *runs, "-o", tmp_path / "link.json", status=2))
    assert runs[1].read_text() == saved
