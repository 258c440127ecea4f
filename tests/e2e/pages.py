"""Reads the page of a run, and points at its parts."""
import json
import re

FLAME, TIMELINE = "#flame canvas", "#timeline canvas"
BOX_HEIGHT, LANE_HEIGHT, LANES_TOP, NAMES_WIDTH = 20, 18, 60, 230

# Draws the canvases again, and notes each text with its place, its colour and what was under it.
DRAWN_TEXTS = """
const texts = [], prototype = CanvasRenderingContext2D.prototype, fillText = prototype.fillText;
prototype.fillText = function (text, x, y) {
    if (text && this.canvas.matches(arguments.callee.selector))
        texts.push({text, x, y, width: this.measureText(text).width, colour: this.fillStyle,
                    alpha: this.globalAlpha,
                    under: Array.from(this.getImageData(x, y, 1, 1).data)});
    fillText.call(this, text, x, y);
};
prototype.fillText.selector = arguments[0];
dispatchEvent(new Event("resize"));
prototype.fillText = fillText;
return texts;
"""


def drawn_texts(browser, canvas):
    return browser.evaluate(DRAWN_TEXTS, canvas)


def lane_names(browser):
    return [text["text"] for text in drawn_texts(browser, TIMELINE) if text["y"] > LANES_TOP]


def cells(browser, rows):
    return browser.evaluate("""return Array.from(document.querySelectorAll(arguments[0]),
        row => Array.from(row.cells, cell => cell.textContent))""", rows)


def number(text):
    return json.loads(text.replace(",", ""))


def ranking(browser, table="#rows"):
    """Rows of share, range, samples and label, spelt as in the text report."""
    rows = zip(cells(browser, f"{table} .ranked"), browser.texts(f"{table} .ranked .label"))
    return [(share, interval.replace("–", "-"), number(samples), label.strip().replace("→", "->"))
            for (share, _, interval, samples, *_), label in rows]


def samples_by_label(browser, table="#rows"):
    return {label: samples for _, _, samples, label in ranking(browser, table)}


def chain(browser):
    """Lines of share and text."""
    return [(row[0], " ".join(text.split()).replace("→", "->"))
            for row, text in zip(cells(browser, ".chain"), browser.texts(".chain .detail"))]


def assert_same_rows(browser, text):
    lines = [" ".join(line.split()) for line in text.splitlines()
             if re.match(r" *\S+% +\d+-", line)]
    rows = [" ".join(map(str, row)) for row in ranking(browser, "#ranking")]
    assert rows and len(rows) == len(lines)
    for row, line in zip(rows, lines):
        assert (line + " ").startswith(row + " ")


def click_row(browser, label):
    (index,) = [i for i, text in enumerate(browser.texts(".row .what")) if text.startswith(label)]
    row = browser.evaluate("""const row = document.querySelectorAll(".row")[arguments[0]];
        row.scrollIntoView({block: "center"}); return row.cells[0]""", index)
    row.click()


def over_box(browser, share, row):
    return browser.point_at(FLAME, share * browser.width(FLAME), (row + 0.5) * BOX_HEIGHT)


def box_at(browser, share, row):
    """The mouse must move, also if it is there already."""
    over_box(browser, share, row).move_by_offset(0, 1).perform()
    return browser.texts("#tooltip:not([hidden]) p")[:2]


def x_of(browser, share):
    return NAMES_WIDTH + share * (browser.width(TIMELINE) - NAMES_WIDTH)


def drag(browser, start, end):
    actions = browser.point_at(TIMELINE, x_of(browser, start), 30).click_and_hold()
    browser.point_at(TIMELINE, x_of(browser, end), 30, actions).release().perform()


def click_lane(browser, lane):
    browser.point_at(TIMELINE, 40, LANES_TOP + (lane + 0.5) * LANE_HEIGHT).click().perform()
