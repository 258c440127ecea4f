"""The SVG flame graph, in a browser."""
import re

import pytest
from selenium.webdriver.common.keys import Keys

from harness import wait_for
from scripted_runs import AWKWARD_NAMES, awkward_run, deadlocked_run, server_run

# For each text: its edges, and the right edge of its box or of the picture.
EDGES = """return Array.from(document.querySelectorAll("text"), text => {
    const {left, right, top, bottom} = text.getBoundingClientRect();
    const box = text.closest(".box")?.querySelector("rect") || document.getElementById("paper");
    return [text.textContent, left, right, top, bottom, box.getBoundingClientRect().right];
}).filter(([text]) => text)"""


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
    box("load").click()
    browser.find("#reset").click()
    assert box("commit").is_displayed()
    assert browser.text(".hint text") == "Click a box to zoom in."
    browser.find("#search").click()
    browser.driver.switch_to.alert.send_keys("WALK ")
    browser.driver.switch_to.alert.accept()
    wait_for(lambda: browser.text(".hint text") == '"WALK" is in 20 of 130 samples')
    assert browser.texts(".match text") == ["walk"] * 3


def test_markup_in_the_svg_stays_text(browser, show):
    show(awkward_run(), name="run.svg")
    assert browser.text(".heading text") == AWKWARD_NAMES[0]
    assert {title.rsplit(": ", 1)[0] for title in browser.texts(".box title")} > set(AWKWARD_NAMES)
    assert len(browser.texts("script")) == 1


@pytest.mark.parametrize("width, has_script", [(1200, True), (390, True), (1200, False)])
def test_no_text_is_clipped_or_overprinted(browser, show, tmp_path, width, has_script):
    scripted = awkward_run()
    scripted.command = "./srv " + "--option " * 30
    show(scripted.add(["main", "rare"], 20, 1).add(["main", "関数" * 40], 30, 30), name="run.svg")
    picture = tmp_path / "run.svg"
    if not has_script:
        picture.write_text(re.sub(r"(?s)<script>.*</script>", "", picture.read_text()))
    texts = browser.open_framed(picture, width).evaluate(EDGES)
    assert any("…" in text or "..." in text for text, *_ in texts[1:])
    for i, (text, left, right, top, bottom, limit) in enumerate(texts):
        assert right <= limit <= width, text
        assert not [other for other, *edges in texts[:i] if edges[0] < right and left < edges[1]
                    and edges[2] < bottom - 1 and top + 1 < edges[3]], text


def test_a_deadlock_is_told_above_the_boxes(browser, show):
    text = show(deadlocked_run(), name="run.svg")
    assert browser.texts(".alarm text") == text.split("\n\n")[0].splitlines()
    assert text.startswith("DEADLOCK")
