"""Opening the HTML page of 100,000 samples

The peer is speedscope's viewer, in the same browser, on our export of the same run.
"""
import sys
import time

from benchlib import ROOT, SCRATCH, STACKSHOT, interleaved, measure, table, verdict

sys.path.append(str(ROOT / "tests" / "e2e"))
from browser import Browser  # noqa: E402
from scripted_runs import large_run  # noqa: E402

SAMPLES = 100_000
GOAL_SECONDS = 2
AFTER_PAINT = "requestAnimationFrame(() => setTimeout(arguments[0]))"


def timed(browser, action):
    began = time.monotonic()
    action()
    browser.driver.execute_async_script(AFTER_PAINT)
    return time.monotonic() - began


def compare(browser, name, scripted):
    saved = scripted.save(SCRATCH / "large.json")
    page, export = SCRATCH / "large.html", SCRATCH / "large.speedscope.json"
    measure(STACKSHOT, "report", saved, "-o", page, "-o", export)

    def ours():
        browser.driver.get("about:blank")
        opening = timed(browser, lambda: browser.open(page))
        assert browser.text("#ranked").startswith(f"{SAMPLES:,} samples")
        return {"open": opening,
                "range": timed(browser, lambda: browser.evaluate("change({range: [100, 600]})"))}

    def peer():
        browser.driver.get("about:blank")
        return timed(browser, lambda: browser.open_in_speedscope(export))

    found = interleaved({"ours": ours, "peer": peer})
    seconds = found["ours"]["open"]
    return [name, f"{len(scripted.stacks):,}", f"{page.stat().st_size / 1e6:.0f} MB",
            f"{seconds:.1f} s ({verdict(seconds <= GOAL_SECONDS)})",
            f"{seconds / found['peer']:.2f}", f"{found['ours']['range']:.2f} s"]


def run():
    browser = Browser(SCRATCH)
    try:
        rows = [compare(browser, "a few hot paths", large_run(SAMPLES, straight=0.97)),
                compare(browser, "nearly every stack different", large_run(SAMPLES))]
    finally:
        browser.driver.quit()
    return table(["run", "stacks", "page", f"opens in (goal {GOAL_SECONDS} s)",
                  "ratio to speedscope", "ranks half the run in"], rows)
