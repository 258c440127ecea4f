"""What a user of `stackshot count` sees: its text, its messages, and being interrupted."""
import os
import pty
import re
import signal
import subprocess

import pytest

from counting import Counts, count
from harness import STACKSHOT, THOROUGH, error_line, marked_line, run


@pytest.fixture
def loop(build):
    return build("count_loop.c", "-O0")


def test_the_text_goes_to_stderr_and_the_status_is_the_programs(loop):
    result = run("count", "-f", "main", "-c", f"{loop} a 'b c'", status=2)
    assert result.stdout == "done\n"
    text = result.stderr
    assert "counts, not time" in text and "(exit 2)" in text
    line = marked_line("count_loop.c", "LOOP")
    assert re.search(rf"count_loop.c:{line}  for \(i = 0.*\n.*\n +main\+0x\w+ +101  cmp ", text)
    assert re.search(r"main\+0x\w+ +100  call 0x\w+ <getpid@plt>", text)
    for heading in "calls  function", "length  basic block", "share  mnemonic":
        assert heading in text


def test_the_tables_add_up_to_the_same_total(build):
    counts = count("work_*", build("count_mixed.c"))
    assert {sum(row["count"] for row in counts.instructions),
            sum(row["count"] for row in counts.mnemonics),
            sum(row["count"] * row.length for row in counts.blocks),
            sum(row.instructions for row in counts.functions)} == {counts.summary.instructions}


def test_files_are_written_by_their_endings(loop, tmp_path):
    result = run("count", "-f", "main", "-o", tmp_path / "c.txt", "-o", tmp_path / "c-%p.json",
                 "--", loop)
    assert (tmp_path / "c.txt").read_text() == result.stderr
    (saved,) = tmp_path.glob("c-*.json")
    assert saved.name == f"c-{Counts(saved.read_text()).summary.pid}.json"


def test_the_program_gets_our_signals_and_descriptors():
    def prepare():
        signal.signal(signal.SIGTRAP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})

    command = ["env", "env", "--list-signal-handling", "ls", "/proc/self/fd"]
    alone = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True,
                                    preexec_fn=prepare)
    assert "TRAP" in alone and "USR1" in alone
    assert count("execvp", *command, preexec_fn=prepare).stderr == alone


@pytest.mark.parametrize("arguments, status, words", [
    (["-f", "main", "-p", "1"], 2, "would kill the process if its tracer were killed"),
    (["--", "true"], 2, "-f FUNCTION or --module"),
    (["-f", "main"], 2, "needs a program"),
    (["-f", "", "--", "true"], 2, "needs a name"),
    (["-f", "main", "-o", "c.svg", "--", "true"], 2, "use .txt or .json"),
    (["-f", "main", "--", "./no-such-program"], 127, "not found"),
    (["-f", "mian", "--", None], 125, "did you mean main"),
    (["-f", "zzzzzzzz*", "--", None], 125, "if it was inlined"),
    (["--module", "count_lopo", "--", None], 125, "did you mean count_loop"),
])
def test_a_mistake_gets_one_line(loop, tmp_path, arguments, status, words):
    result = run("count", *(loop if word is None else word for word in arguments),
                 status=status, cwd=tmp_path)
    assert words in error_line(result)


def test_one_name_of_several_may_be_missing_or_unused(loop):
    result = run("count", "-j", "-f", "main", "-f", "putz", "-f", "abort", "--", loop)
    counts = Counts(result.stdout)
    assert counts.calls == {"main": 1, "abort": 0}
    assert counts.warning_codes == {"no_match"} and "puts" in result.stdout


def test_code_that_the_loader_patches_is_left_alone(build):
    library = build("count_plugins.c", "-shared", "-fno-pic", "-mcmodel=large", "-DPLUGIN=3",
                    "-Wl,-z,notext")
    result = run("count", "-f", "plugin_work", "--", build("count_plugins.c"), library, status=125)
    assert "-fPIC" in error_line(result)


def test_a_descendant_with_nothing_to_count_is_not_waited_for(loop, tmp_path):
    """It goes on untraced, and later runs code in which there were traps."""
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    script = f"(read line <{fifo}; trap : TRAP; echo alive >{fifo}) >/dev/null 2>&1 & {loop}"
    assert count("main", "timeout", "60", "sh", "-c", script).calls["main"] >= 1
    fifo.write_text("go\n")
    assert fifo.read_text() == "alive\n"


@pytest.mark.parametrize("number, flags", [(signal.SIGINT, ()), (signal.SIGTERM, ("-DSTEPPED",))])
def test_an_interrupted_count_leaves_a_whole_program(build, start, tmp_path, number, flags):
    for attempt in range(20 if THOROUGH else 1):
        saved = tmp_path / f"counts{attempt}.json"
        counter = start(STACKSHOT, "count", "-f", "work", "-o", saved, "--",
                        build("count_hazards.c", *flags), tmp_path / f"ledger{attempt}", "lives_on",
                        stderr=subprocess.PIPE)
        counter.send_signal(number)
        assert counter.wait(60) == 128 + number
        output, messages = counter.communicate(timeout=60)
        assert output == "whole 1\n", messages
        assert "Interrupted" in messages and "is still running" in messages

        counts = Counts(saved.read_text())
        first, second = counts.of_mnemonic("lock inc", "work")
        assert counts.summary.interrupted and counts.summary.exit_code is None
        assert first >= 200 and 0 <= first - second <= 8


def test_progress_and_ctrl_c_on_a_terminal(build):
    program = build("count_mixed.c")
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(STACKSHOT, [STACKSHOT, "count", "-f", "work_switch", "--", program, str(10**11)],
                  {**os.environ, "TERM": "xterm"})
    shown = b""
    with open(terminal, "r+b", buffering=0) as screen, pytest.raises(OSError):
        while not re.search(rb"\d{3} instructions, \d+ s; Ctrl-C reports now", shown):
            shown += screen.read(4096)
        screen.write(b"\x03")
        while True:
            shown += screen.read(4096)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 128 + signal.SIGINT
    assert b"counts, not time" in shown and b"work_switch+0x0" in shown
