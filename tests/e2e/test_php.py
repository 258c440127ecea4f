"""PHP against debug_backtrace."""
import json
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT, TARGETS, marked_line, run, wait_for
from interpreters import allow_tracing, for_each_version
from planted import assert_planted_shares
from threads import descendants

SOURCE = "scripts/scenes.php"
each_php = for_each_version("php")


def assert_equals_backtrace(profile, said):
    """PHP gives each function with the place of its call, and names only what was called."""
    calls = json.loads(said[said.index("ready") + len("ready"):].splitlines()[0])
    stack = max(profile.stacks_through("Shop\\stop"), key=lambda stack: stack.samples)
    assert stack.complete
    sleep, *frames = [frame for frame in profile.frames_of(stack) if frame.language == "php"]
    assert (sleep.function, frames[0].line) == ("sleep", marked_line(SOURCE, "WAITS"))
    assert [(frame.file, frame.line) for frame in frames[1:]] == [
        (call.get("file"), call.get("line")) for call in calls]
    assert [frame.function.strip("{}") for frame in frames] == [
        "::".join(filter(None, [call.get("class"), call["function"]])).strip("{}")
        for call in calls] + ["main"]


@each_php
def test_frames_and_lines_equal_the_scripts_own(start, attach, home):
    has_fibers = subprocess.check_output([home / "php", "-r", "echo class_exists('Fiber');"])
    for scene in ["plain", "fiber"] if has_fibers else ["plain"]:
        target = start(home / "php", TARGETS / SOURCE, scene, ready=False, encoding="utf-8",
                       preexec_fn=allow_tracing)
        said = target.stdout.readline()
        profile = attach(target, shots=10)
        assert_equals_backtrace(profile, said)
        assert ("unseen_waits" in profile.warning_codes) == (scene == "fiber")


@each_php
def test_its_source_is_quoted(start, home, tmp_path):
    target = start(home / "php", TARGETS / SOURCE, "plain", preexec_fn=allow_tracing)
    run("-p", target.pid, "-n", 10, "-r", 100, "-o", tmp_path / "run.json")
    assert "WAITS" in run("annotate", "*stop", tmp_path / "run.json").stdout


def fastcgi_record(kind, content):
    return struct.pack(">BBHHH", 1, kind, 1, len(content), 0) + content


def test_a_worker_of_fpm(start, attach, tmp_path):
    (tmp_path / "fpm.conf").write_text(f"[global]\nerror_log = {tmp_path}/log\n[www]\n"
                                       f"listen = {tmp_path}/socket\npm = static\n"
                                       "pm.max_children = 2\nprocess.dumpable = yes\n")
    (program,) = Path("/usr/sbin").glob("php-fpm8*")
    master = start("timeout", 100, program, "-n", "-F", "-R", "-y", tmp_path / "fpm.conf",
                   ready=False)
    try:
        wait_for(lambda: len([*descendants(master.pid)]) == 3)
        idle = attach(master, shots=5, options=["--children"])
        assert not any(frame.language == "php" for frame in idle.frames)
        values = {"SCRIPT_FILENAME": TARGETS / SOURCE, "REQUEST_METHOD": "GET",
                  "QUERY_STRING": "plain"}
        pairs = b"".join(struct.pack(">BI", len(name), len(str(value)) | 1 << 31)
                         + f"{name}{value}".encode() for name, value in values.items())
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(tmp_path / "socket"))
            client.sendall(fastcgi_record(1, struct.pack(">H6x", 1)) + fastcgi_record(4, pairs)
                           + fastcgi_record(4, b"") + fastcgi_record(5, b""))
            said = client.recv(1 << 16).decode(errors="replace")
            profile = attach(master, shots=10, options=["--children"])
        assert_equals_backtrace(profile, said)
        assert profile.function("Shop\\stop").fraction > 0.9
    finally:
        master.terminate()
        master.wait()


@each_php
@pytest.mark.alone
@pytest.mark.long
def test_planted_shares_and_the_lines_of_a_loop(shares, launch, home):
    profile = launch(home / "php", TARGETS / SOURCE, "shares", 3, options=["-r", 700])
    assert_planted_shares(shares, profile, "Shop\\{}".format)
    assert profile.share_of_line(SOURCE, "COUNTS") > 0.05 < profile.share_of_line(SOURCE, "ADDS")


@pytest.mark.alone
@pytest.mark.long
def test_compiled_code_has_its_shares_and_no_stale_line(shares, launch):
    settings = ["enable_cli=1", "jit=function", "jit_buffer_size=16M", "file_update_protection=0"]
    profile = launch("/usr/bin/php", *[f"-dopcache.{setting}" for setting in settings],
                     TARGETS / SOURCE, "shares", 3, options=["-r", 700])
    assert_planted_shares(shares, profile, "Shop\\{}".format)
    assert sum(profile.share_of_line(SOURCE, mark) for mark in ["COUNTS", "ADDS"]) < 0.05


@each_php
def test_committed_offsets_equal_those_of_the_headers(home):
    made = subprocess.check_output([sys.executable, ROOT / "contrib/layouts/layouts.py", "php",
                                    home / "php"], text=True).split("\n", 1)[1]
    assert made.startswith("{ ") and made in (ROOT / "src/runtime/php/php_layouts.inc").read_text()
