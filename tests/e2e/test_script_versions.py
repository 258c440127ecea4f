"""The tables of offsets, and interpreters that they do not fit."""
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT
from interpreters import DEBIAN, allow_tracing, for_each, share_with_script_frames
from machine import LIBRARIES


@for_each()
def test_committed_offsets_equal_those_of_the_headers(interpreter):
    language = interpreter.language
    made = subprocess.run([sys.executable, ROOT / "contrib/layouts/layouts.py", language,
                           interpreter.program], capture_output=True, text=True)
    if language == "ruby" and interpreter.output("-e", "print RUBY_VERSION") >= "3.3":
        assert made.returncode == 1 and "installs no header" in made.stderr
        return
    assert made.returncode == 0, made.stderr
    _, row = made.stdout.split("\n", 1)
    committed = (ROOT / f"src/runtime/{language}/{language}_layouts.inc").read_text()
    assert row.startswith("{ ") and row in committed


def test_writing_a_table_again_keeps_the_rows_of_other_machines():
    table = ROOT / "src/runtime/perl/perl_layouts.inc"
    assert table.read_text() == subprocess.check_output(
        [sys.executable, ROOT / "contrib/layouts/layouts.py", "perl", "/usr/bin/perl", table],
        text=True)


def patched_copy(source, symbol, value, copy):
    """A copy of an ELF file in which a constant has another value."""
    symbols = subprocess.check_output(["nm", "-D", source], text=True).splitlines()
    (address,) = [int(line.split()[0], 16) for line in symbols
                  if line.split()[-1].split("@")[0] == symbol]
    headers = subprocess.check_output(["readelf", "-lW", source], text=True).splitlines()
    loads = [[int(word, 16) for word in line.split()[1:3]] for line in headers if "LOAD" in line]
    offset, start = max(load for load in loads if load[1] <= address)
    content = bytearray(Path(source).read_bytes())
    content[address - start + offset:address - start + offset + len(value)] = value
    copy.write_bytes(content)
    copy.chmod(0o755)
    return copy


def python_version(minor):
    return struct.pack("I", 0x030000f0 | minor << 16)


# Of the known versions, two whose structures are unlike those of the one that is installed.
UNLIKE_RUBIES = {"3.1": ["3.2", "3.4"]}.get(
    DEBIAN["ruby"].output("-e", "print RUBY_VERSION[0, 3]"), ["3.1", "3.2"])
UNLIKE_PYTHONS = [minor for minor in (12, 13, 11) if minor != sys.version_info.minor][:2]


@pytest.mark.parametrize("language, symbol, value, version, code", [
    ("perl", "PL_version", b"\x62", "Perl 5.98", "unknown_interpreter"),
    ("perl", "PL_version", b"\x1a", "Perl 5.26", "unreadable_interpreter"),
    ("ruby", "ruby_version", b"9.1", "Ruby 9.1", "unknown_interpreter"),
    *(("ruby", "ruby_version", version.encode(), f"Ruby {version}", "unreadable_interpreter")
      for version in UNLIKE_RUBIES),
    ("python", "Py_Version", python_version(99), "Python 3.99", "unknown_interpreter"),
    *(("python", "Py_Version", python_version(minor), f"Python 3.{minor}", "unreadable_interpreter")
      for minor in UNLIKE_PYTHONS),
], ids=lambda value: value if " " in str(value) else "")
def test_a_version_that_does_not_fit_gives_one_warning_and_native_frames(
        start, attach, tmp_path, language, symbol, value, version, code):
    program, *arguments = DEBIAN[language].command("calls", 1000)
    environment = {**os.environ, "RUBYOPT": "--disable-gems"}
    if language == "ruby":
        (library,) = Path(LIBRARIES).glob("libruby-*.so.*.*.*")
        environment["LD_PRELOAD"] = patched_copy(library, symbol, value, tmp_path / "libruby.so")
    else:
        program = patched_copy(program, symbol, value, tmp_path / language)
    profile = attach(start(program, *arguments, env=environment, preexec_fn=allow_tracing),
                     shots=10)
    (warning,) = [row for row in profile.warnings if version in row.message]
    assert warning.code == code
    assert share_with_script_frames(profile) == 0
    assert profile.function("__libc_start_main").samples == 10
