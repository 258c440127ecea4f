"""Reads the text report as a person would."""
import re
from collections import namedtuple

from harness import Profile, run

TextRow = namedtuple("TextRow", "share samples label")
ROW = re.compile(r" *[<>]?(\d+)% +\d+-\d+% +([\d.,]+)  (.*)")
ChainLine = namedtuple("ChainLine", "share text")
CHAIN_LINE = re.compile(r" *[<>]?(\d+)% {18,}(.*)")


def rows_of(text):
    return [TextRow(int(match[1]) / 100, float(match[2].replace(",", "")), match[3])
            for match in map(ROW.fullmatch, text.splitlines()) if match]


def chain_of(text):
    """The lines that follow waits, under all rows."""
    return [ChainLine(int(match[1]) / 100, match[2])
            for match in map(CHAIN_LINE.fullmatch, text.splitlines()) if match]


def first_screen(text):
    return "\n".join(text.splitlines()[:24])


def record(saved, *arguments, **options):
    """Returns the text, and the profile that was saved with it."""
    result = run("-o", saved, *arguments, **options)
    profile = Profile(saved.read_text())
    return result.stderr if profile.summary.launched else result.stdout, profile
