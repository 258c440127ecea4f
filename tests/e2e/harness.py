"""Runs stackshot, and reads what it wrote."""
import functools
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import fastjsonschema

from machine import require_perf_events

ROOT = Path(__file__).resolve().parents[2]
TARGETS = ROOT / "tests" / "targets"
IN_GUEST = bool(os.environ.get("STACKSHOT_GUEST"))
# Shared by all workers and builds, since each would otherwise compile Go's library again.
GO_CACHE = Path("/tmp" if IN_GUEST else ROOT / "build") / "go-cache"
STACKSHOT = os.environ.get("STACKSHOT", str(ROOT / "build" / "stackshot"))
THOROUGH = bool(os.environ.get("STACKSHOT_THOROUGH"))
# For a sanitized build that is traced, sandboxed or given a preloaded library.
WITHOUT_LEAK_CHECK = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0"}


def check_that_it_can_run(arguments, status=0):
    if status != 2 and {"--no-pause", "--during", "--begin"} & set(map(str, arguments)):
        require_perf_events()


def next_seed():
    """Each run of a test has a seed of its own, and the same one every time."""
    return "--seed", random.getrandbits(32)


def run(*arguments, status=0, prefix=(), timeout=120, program=STACKSHOT, **options):
    """Runs stackshot to its end and checks its status, unless that is None."""
    check_that_it_can_run(arguments, status)
    options.setdefault("stdout", subprocess.PIPE)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run([*map(str, prefix), program, *map(str, arguments)],
                            stderr=subprocess.PIPE, encoding="utf-8", errors="replace",
                            timeout=timeout, **options)
    assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr, result.stderr
    assert "-CRITICAL" not in result.stderr, result.stderr
    assert status is None or result.returncode == status, result.stderr
    return result


def error_line(result):
    """The message of a failure, which must be one line."""
    lines = result.stderr.splitlines()
    assert len(lines) == 1 and lines[0].startswith("stackshot: "), result.stderr
    return lines[0]


def collect_until(is_enough, take_more, most_times=30):
    """Joins the lists that `take_more` gives."""
    found = []
    for _ in range(most_times):
        found += take_more()
        if is_enough(found):
            return found
    raise AssertionError(f"{most_times} tries gave only {len(found)}")


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
    return value


def marked_line(source, mark):
    """The number of the one line of a target that holds this word in a comment."""
    lines = (TARGETS / source).read_text().splitlines()
    (number,) = [n for n, text in enumerate(lines, 1)
                 if f"/* {mark} */" in text or text.endswith((f"// {mark}", f"# {mark}"))]
    return number


def closed(schema):
    """A published schema admits the fields of later releases, but must name all of this one's."""
    return {**schema, "additionalProperties": False} if schema.get("type") and (
        "properties" in schema) else schema


@functools.cache
def validator(name):
    text = (ROOT / "docs" / "schema" / name).read_text()
    return fastjsonschema.compile(json.loads(text, object_hook=closed))


def checked(text):
    """Parses any command's JSON, and checks it against the schema of its format."""
    document = json.loads(text)
    validator(document["format"] + ".schema.json")(document)
    return document


class Row(dict):
    __getattr__ = dict.__getitem__


class Profile:
    """A run's JSON. Tables are attributes, and so are the fields of their rows."""

    def __init__(self, text, stderr=""):
        self.document = checked(text)
        self.text, self.stderr = text, stderr
        self.summary = Row(self.document["summary"])
        for name, table in self.document.items():
            if isinstance(table, list):
                setattr(self, name, [Row(row) for row in table])
        self.warning_codes = {warning.code for warning in self.warnings}

    def function(self, name):
        """Its row, with zeros if it was never seen."""
        unseen = Row(samples=0, self_samples=0, fraction=0, self_fraction=0)
        return next((row for row in self.functions if row.function == name), unseen)

    def share_of_line(self, source, mark):
        """The summed fractions of the call sites on a marked line."""
        line = marked_line(source, mark)
        return sum(site.fraction for site in self.sites
                   if site.line == line and Path(site.file).name == Path(source).name)

    def resource_of(self, sample):
        """Its row, with no kind and no label if it has none."""
        if sample.resource_id is None:
            return Row(kind=None, label=None)
        return self.resources[sample.resource_id]

    def frames_of(self, stack):
        return [self.frames[i] for i in stack.frames]

    def names_of(self, stack):
        return [frame.function for frame in self.frames_of(stack)]

    def stacks_through(self, function):
        return [stack for stack in self.stacks if function in self.names_of(stack)]

    def share_of_samples(self, condition):
        return sum(row["count"] for row in self.samples if condition(row)) / self.summary.samples


def interrupt(profiler, number=signal.SIGINT, status=0):
    """Ends a `background` run that has --json, and returns its profile."""
    profiler.send_signal(number)
    output, errors = profiler.communicate(timeout=60)
    assert profiler.returncode == status, errors
    return Profile(output, errors)
