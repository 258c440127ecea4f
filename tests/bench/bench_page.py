"""Opening the HTML page of 100,000 samples

The peer is the least that any viewer must do: a page that only parses the saved run.
"""
import sys
import time

from benchlib import ROOT, SCRATCH, STACKSHOT, interleaved, measure, table

sys.path.append(str(ROOT / "tests" / "e2e"))
from browser import Chromium  # noqa: E402
from scripted_runs import large_run  # noqa: E402

SAMPLES = 100_000
AFTER_PAINT = "requestAnimationFrame(() => setTimeout(arguments[0]))"


def timed(browser, action):
    began = time.monotonic()
    action()
    browser.driver.execute_async_script(AFTER_PAINT)
    return time.monotonic() - began


def compare(browser, name, scripted):
    saved = scripted.save(SCRATCH / "large.json")
    page, bare = SCRATCH / "large.html", SCRATCH / "bare.html"
    measure(STACKSHOT, "report", saved, "-o", page)
    bare.write_text(f"<script type='application/json'>{saved.read_text()}</script>"
                    "<script>JSON.parse(document.scripts[0].textContent)</script>")

    def ours():
        browser.driver.get("about:blank")
        opening = timed(browser, lambda: browser.open(page))
        assert browser.text("#ranked").startswith(f"{SAMPLES:,} samples")
        return {"open": opening,
                "range": timed(browser,
                               lambda: browser.evaluate("app.change({range: [100, 600]})"))}

    def peer():
        browser.driver.get("about:blank")
        return timed(browser, lambda: browser.open(bare))

    found = interleaved({"ours": ours, "peer": peer})
    seconds = found["ours"]["open"]
    return [name, f"{len(scripted.stacks):,}", f"{page.stat().st_size / 1e6:.0f} MB",
            f"{seconds:.1f} s",
            f"{seconds / found['peer']:.2f}", f"{found['ours']['range']:.2f} s"]


def run():
    browser = Chromium(SCRATCH)
    try:
        rows = [compare(browser, "a few hot paths", large_run(SAMPLES, straight=0.97)),
                compare(browser, "nearly every stack different", large_run(SAMPLES))]
    finally:
        browser.driver.quit()
    return table(["run", "stacks", "page", "opens in",
                  "ratio to parsing alone", "ranks half the run in"], rows)
