"""What counting would break is not counted, and the program does what it would have done."""
import os
import shutil

import pytest

from containers import require_namespaces
from counting import count
from harness import STACKSHOT, error_line, run
from machine import needs_root
from users import run_as_nobody


@pytest.mark.parametrize("scene, words", [
    ("rewriting", "writable"), ("traced", "ptrace"), ("shadow", "shadow stack")])
def test_the_program_is_let_go_first(build, scene, words):
    counts = count("subject_short", build("count_stubs.c"), scene, 50)
    assert "1" in counts.stderr.splitlines()
    assert counts.calls == {"subject_short": 50}
    assert words in counts.warnings["let_go"]


def test_a_leak_checker_does_its_work(build):
    program = build("count_loop.c", "-O0", "-fsanitize=address")
    counts = count("main", program, env={**os.environ, "ASAN_OPTIONS": "detect_leaks=1"})
    assert counts.calls == {"main": 1} and "leak checkers" in counts.warnings["let_go"]


@needs_root("a setuid file")
def test_a_setuid_program_keeps_its_privilege_or_is_not_run(open_folder, setuid_id):
    counter = [shutil.copy(STACKSHOT, open_folder), "count", "-f", "execvp", "--"]
    later = run_as_nobody(*counter, "env", setuid_id, "-u")
    assert later.stdout == "65533\n" and "setuid" in later.stderr
    script = f"import os; os.execve(os.open('{setuid_id}', os.O_PATH), ['id', '-u'], {{}})"
    by_descriptor = run_as_nobody(*counter[:3], "fexecve", "--", "/usr/bin/python3", "-c", script)
    assert by_descriptor.stdout == "65533\n" and "setuid" in by_descriptor.stderr
    first = run_as_nobody(*counter, setuid_id, "-u")
    assert first.stdout == "" and "run stackshot as root" in error_line(first)
    # Where the bit gives nothing, nothing is lost.
    require_namespaces()
    counter[3] = "getopt_long"
    for wrapper in ["setpriv", "--no-new-privs"], ["unshare", "-U"]:
        powerless = run_as_nobody(*counter, *wrapper, setuid_id, "-u")
        assert powerless.stdout == "65534\n" and "(exit 0)" in powerless.stderr
        assert "let go" not in powerless.stderr


@pytest.mark.parametrize("function, flags, words", [
    ("restartable", (), "rseq"),
    ("writable", ("-DWRITABLE",), "Writable code"),
])
def test_some_functions_are_left_alone(build, function, flags, words):
    result = run("count", "-f", function, "--", build("count_stubs.c", *flags), "short", 1,
                 status=125)
    assert words in error_line(result)
