"""The HTML page on narrow screens, and in both themes."""
import itertools
import re

import pytest

from harness import run
from pages import FLAME, TIMELINE, click_lane, drawn_texts, lane_names, over_box
from scripted_runs import ScriptedRun, build_run, lock_run, server_run

# These are about the scripts. test_page_truth.py has stackshot write every kind of page.
pytestmark = pytest.mark.once

POOL = "org.example.billing.reconciliation.worker"
# The controls and the lines of text: those that another covers, that are cut, or that stick out.
SPOILT = """
const spoilt = [];
for (const item of document.querySelectorAll("h1, h2, select, input, button, .label, .note")) {
    if (!item.getClientRects().length || item.disabled)
        continue;
    item.scrollIntoView({block: "center"});
    const {left, right, top, bottom} = item.getClientRects()[0];
    const isOnTop = [top + 3, bottom - 3].every(y =>
        item.contains(document.elementFromPoint((left + right) / 2, y)));
    const isCut = item.scrollWidth > item.clientWidth + 1 && item.clientWidth || right - left < 10;
    if (!isOnTop || isCut || right > item.closest("section, header").getBoundingClientRect().right)
        spoilt.push(item.id || item.textContent);
}
return spoilt;
"""
# For each text of the page, its colour and the first that is behind it.
COLOURS = """
const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
const pairs = [];
while (texts.nextNode()) {
    let behind = texts.currentNode.parentElement;
    const {color} = getComputedStyle(behind);
    while (getComputedStyle(behind).backgroundColor === "rgba(0, 0, 0, 0)")
        behind = behind.parentElement;
    if (texts.currentNode.data.trim() && !texts.currentNode.parentElement.closest("select"))
        pairs.push([texts.currentNode.data, color, getComputedStyle(behind).backgroundColor]);
}
return pairs;
"""


def pool_run():
    """Names that differ only at their ends."""
    scripted = ScriptedRun(command="/opt/billing/bin/reconcile --config /etc/billing/prod.toml")
    for tid in range(2, 32):
        scripted.add([f"{POOL}.run", f"{POOL}.settle_batch_{tid % 10}"], 0, 100, tid, POOL,
                     wait="file", waiting_on="/var/lib/billing/journal/2031-05-06.log")
    return scripted


@pytest.mark.parametrize("width", [640, 390])
def test_nothing_is_covered_or_cut_on_a_narrow_screen(browser, tmp_path, width):
    for scripted, fragment in (build_run(), ""), (pool_run(), "#by=thread"), (pool_run(), "#all=1"):
        run("report", scripted.save(tmp_path / "run.json"), "-o", tmp_path / "run.html")
        browser.open_framed(tmp_path / "run.html", width, fragment=fragment)
        assert browser.evaluate(SPOILT) == []
        assert browser.evaluate("return document.documentElement.scrollWidth") <= width
        for one, other in itertools.combinations(drawn_texts(browser, TIMELINE), 2):
            assert abs(one["y"] - other["y"]) >= 11 or one["x"] + one["width"] < other["x"]
        names = lane_names(browser)
        assert len(set(names)) == len(names) >= 3


def channels(colour):
    if colour.startswith("#"):
        return list(bytes.fromhex(colour[1:]))
    return [float(number) for number in re.findall(r"[\d.]+", colour)[:3]]


def over(colour, alpha, behind):
    return [alpha * front + (1 - alpha) * back for front, back in zip(colour, behind)]


def contrast(*colours):
    """As WCAG defines it."""
    darker, lighter = sorted(
        sum(weight * (part / 3294.6 if part <= 10 else ((part / 255 + 0.055) / 1.055) ** 2.4)
            for weight, part in zip((0.2126, 0.7152, 0.0722), colour)) for colour in colours)
    return (lighter + 0.05) / (darker + 0.05)


def assert_legible(browser):
    panel = channels(browser.find("section").value_of_css_property("background-color"))
    for text in drawn_texts(browser, "canvas"):
        behind = over(text["under"], text["under"][3] / 255, panel)
        assert contrast(over(channels(text["colour"]), text["alpha"], behind), behind) >= 4.5, text
    for text, *colours in browser.evaluate(COLOURS):
        assert contrast(*map(channels, colours)) >= 4.5, text


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_label_is_legible_also_where_it_is_faded(browser, show, tmp_path, scheme):
    show(lock_run())
    assert_legible(browser.open_framed(tmp_path / "run.html", scheme=scheme))
    click_lane(browser, 2)
    over_box(browser, 0.9, 2).click().perform()
    assert_legible(browser)
    browser.press("/", "fsync")
    assert_legible(browser)


def test_the_holder_is_on_the_first_screen_of_a_phone(browser, show, tmp_path):
    show(lock_run())
    browser.open_framed(tmp_path / "run.html", 390)
    assert browser.find(".holders").rect["y"] < 300


def test_the_theme_follows_the_system_and_can_be_switched(browser, show, tmp_path):
    def is_dark():
        panel = browser.find("section").value_of_css_property("background-color")
        box = browser.pixel(FLAME, 200, 2)
        assert (channels(panel)[0] < 128) == (box[0] < 128)
        return box[0] < 128

    show(server_run())
    for scheme in "dark", "light":
        browser.open_framed(tmp_path / "run.html", scheme=scheme)
        assert is_dark() == (scheme == "dark")
    browser.find("#theme").click()
    assert is_dark()
    browser.press("t")
    assert not is_dark()
