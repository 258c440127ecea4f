"""stackshot top, driven through tmux from an interactive shell."""
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from harness import STACKSHOT, Profile, error_line, run, wait_for


class Terminal:
    def __init__(self, folder):
        self.folder = folder
        self.tmux("new-session", "-d", "-x", 120, "-y", 30,
                  "timeout --foreground -s HUP 200 env PS1='$ ' bash --norc --noediting")
        self.wait_for("$")
        self.type("stty -g >before")

    def tmux(self, *arguments, check=True):
        # The socket's path is relative, since a long one does not fit in an address.
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", "socket",
                               *map(str, arguments)], cwd=self.folder, capture_output=True,
                              encoding="utf-8", check=check,
                              env={**os.environ, "SHELL": "/bin/sh", "HISTFILE": "",
                                   "LC_ALL": "C.UTF-8", "COLUMNS": "120", "LINES": "30"}).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, line):
        self.press("-l", line)
        self.press("Enter")

    def top(self, *arguments, before="", after=""):
        """Runs it from a script, since an interactive shell would repair the modes itself."""
        command = shlex.join(map(str, [STACKSHOT, "top", *arguments]))
        (self.folder / "top.sh").write_text(
            f"trap : INT QUIT; ulimit -c 0\n"
            f"{before} sh -c 'echo $$ >pid; exec \"$@\"' - {command} {after}\n"
            f"status=$?; stty -g >after; echo status $status.\n")
        self.type("sh top.sh")

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def whole_screen(self):
        """None while top is drawing: it sends a line at a time, and ends on its bottom bar."""
        state, shown = self.tmux("display", "-p", "#{alternate_on} #{cursor_y}", ";",
                                 "capture-pane", "-p").split("\n", 1)
        taken_over, cursor_line = map(int, state.split())
        lines = shown.splitlines()
        return shown if not taken_over or (cursor_line == len(lines) - 1 and lines[-1]) else None

    def wait_for(self, text, present=True):
        try:
            return wait_for(lambda: (shown := self.whole_screen())
                            and (text in shown) == present and shown)
        except AssertionError:
            pytest.fail(f"waiting for {text!r}:\n{self.screen()}")

    def shots(self):
        return int(wait_for(lambda: re.search(r"(\d+) shots? in", self.screen()))[1])

    def pid(self):
        return int((self.folder / "pid").read_text())

    def is_taken_over(self):
        return self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}").strip() != "01"

    def expect_exit(self, status):
        """Returns all that is on the terminal, which must be as it was."""
        self.wait_for("status ")
        text = self.tmux("capture-pane", "-p", "-J", "-S", "-200")
        assert f"status {status}." in text and "Sanitizer" not in text, text
        assert not self.is_taken_over()
        assert (self.folder / "before").read_text() == (self.folder / "after").read_text()
        return text


@pytest.fixture
def terminal(tmp_path):
    opened = Terminal(tmp_path)
    yield opened
    (tmp_path / "stop").touch()
    opened.tmux("kill-server", check=False)


@pytest.fixture
def target(build, start, tmp_path):
    return start(build("two_workers.c"), tmp_path / "stop")


@pytest.fixture
def top(terminal, target):
    terminal.top("-p", target.pid, "-r", 200, "-o", "last.json")
    terminal.wait_for("first_phase")
    return terminal


def assert_runs_untraced(target):
    status = Path(f"/proc/{target.pid}/status").read_text()
    assert "TracerPid:\t0\n" in status and re.search(r"State:\t[RS]", status)


def test_tasks_have_no_threads_to_choose_from(terminal, target):
    terminal.top("-p", target.pid, "--tasks")
    terminal.shots()
    terminal.press("t")
    terminal.wait_for("no threads to choose from")


@pytest.mark.parametrize("options, shown", [((), "--token=***"), (("--unmasked",), "--token=abc")])
def test_secrets_are_masked_on_the_screen_and_in_the_file(options, shown, terminal, start):
    target = start("perl", "-e", "sleep 60", "--", "--token=abc", ready=False)
    terminal.top("-p", target.pid, "--by", "process", "-o", "last.json", *options)
    terminal.wait_for(shown)
    terminal.press("q")
    assert shown in terminal.expect_exit(0)
    assert Profile((terminal.folder / "last.json").read_text()).summary.command[-1] == shown


def test_keys_change_the_view(top):
    for key, title, text in [("b", "by line", "first_phase"), ("4", "by module", "libc.so.6"),
                             ("w", "whole stacks", "main"), ("1", "by site", "call site"),
                             ("i", "with idle", "doze"), ("c", "running only", "running samples"),
                             ("?", "keys", "pick a thread"), ("Escape", "by site", "call site")]:
        top.press(key)
        top.wait_for(title)
        top.wait_for(text)
    top.press("c", "/")
    top.type("doz*")
    top.wait_for("through 'doz*'")
    top.press("Escape")
    top.wait_for("first_phase")


def test_picking_a_thread(top):
    top.press("t")
    assert "dozer\\x1b[2J" in top.wait_for("all threads")
    top.press("End", "Enter")
    assert "first_phase" not in top.wait_for("samples of thread")
    top.wait_for("doze")
    top.press("t", "Enter")
    top.wait_for("first_phase")


def test_pause_holds_the_picture_and_reset_forgets(top, target):
    top.press("p")
    top.wait_for("PAUSED")
    shots = top.shots()
    target.send_signal(signal.SIGUSR1)
    top.press("3", "a")
    assert "second_phase" not in top.wait_for("all rows") and top.shots() == shots
    top.press("p")
    assert "first_phase" in top.wait_for("second_phase")
    top.press("r")
    top.wait_for("first_phase", present=False)
    assert "first_phase" not in top.wait_for("second_phase")


def test_saving_what_is_on_the_screen(top):
    top.press("p", "s", "C-u")
    top.type("now.json")
    top.wait_for("Saved")
    assert Profile((top.folder / "now.json").read_text()).summary.shots == top.shots()

    (top.folder / "é.svg").write_text("precious")
    for answer, notice in ("n", "Not saved"), ("y", "Saved"):
        assert (top.folder / "é.svg").read_text() == "precious"
        top.press("s", "C-u", "x", "BSpace")
        top.type("é.svg")
        top.wait_for("Replace é.svg?")
        top.press(answer)
        top.wait_for(notice)
    assert "<svg" in (top.folder / "é.svg").read_text()
    top.press("s", "C-u")
    top.type("no/such/folder.json")
    top.wait_for("No such file")


def test_resizing_and_scrolling(top):
    top.press("p", "3", "a")
    for columns, lines in (1, 1), (5, 2), (200, 60), (70, 7):
        top.tmux("resize-window", "-x", columns, "-y", lines)
        top.press("Down", "Up")
    assert "q quit" in top.wait_for("lines 1-5 of").splitlines()[6]
    top.press("Down")
    top.wait_for("lines 2-6 of")
    top.press("End")
    wait_for(lambda: re.search(r"-(\d+) of \1\b", top.screen()))
    top.tmux("resize-window", "-x", 100, "-y", 50)
    wait_for(lambda: "q quit" in top.screen().splitlines()[49])
    top.press("q")
    top.expect_exit(0)


def test_suspending_gives_the_terminal_back_and_leaves_the_target_running(top, target):
    top.press("C-z")
    wait_for(lambda: "State:\tT" in Path(f"/proc/{top.pid()}/status").read_text())
    assert not top.is_taken_over()
    assert_runs_untraced(target)
    top.type("fg")
    top.wait_for("q quit")
    shots = top.shots()
    wait_for(lambda: top.shots() > shots)
    top.press("q")
    top.expect_exit(0)


@pytest.mark.parametrize("how", ["q", "C-c", "SIGTERM", "SIGHUP", "SIGQUIT", "exit of the target"])
def test_leaving_restores_the_terminal_and_gives_the_report(how, top, target):
    if how.startswith("SIG"):
        os.kill(top.pid(), getattr(signal, how))
    elif how.startswith("exit"):
        (top.folder / "stop").touch()
    else:
        top.press(how)
    assert "first_phase" in top.expect_exit(0)
    assert Profile((top.folder / "last.json").read_text()).function("first_phase").samples
    if not how.startswith("exit"):
        assert_runs_untraced(target)


@pytest.mark.parametrize("name", ["SIGABRT", "SIGUSR2"])
def test_a_fatal_signal_restores_the_terminal(name, top):
    os.kill(top.pid(), getattr(signal, name))
    top.expect_exit(128 + getattr(signal, name))


def test_sigusr1_writes_the_files_and_the_view_stays(top):
    os.kill(top.pid(), signal.SIGUSR1)
    wait_for((top.folder / "last.json").exists)
    so_far = Profile((top.folder / "last.json").read_text())
    top.press("q")
    top.expect_exit(0)
    assert Profile((top.folder / "last.json").read_text()).summary.wall_seconds > (
        so_far.summary.wall_seconds)


def test_losing_the_terminal_ends_it_even_under_nohup(terminal, target):
    terminal.top("-p", target.pid, "-o", "last.json", before="trap '' HUP;")
    terminal.wait_for("first_phase")
    terminal.tmux("kill-server")
    wait_for((terminal.folder / "last.json").exists)


def test_a_launched_program_gets_neither_the_keys_nor_the_screen(terminal, build):
    terminal.top("--", build("two_workers.c"), "stop", "read")
    assert "ready" not in terminal.wait_for("first_phase")
    terminal.press("o")
    assert "read: nothing" in terminal.wait_for("ready")
    terminal.press("q")
    terminal.wait_for("stackshot: waiting for")
    (terminal.folder / "stop").touch()
    text = terminal.expect_exit(7)
    assert text.index("read: nothing") < text.index("first_phase") < text.index("goodbye")


def test_what_a_program_prints_while_the_report_is_written_is_shown(terminal, build):
    os.mkfifo(terminal.folder / "held.json")
    terminal.top("-o", "held.json", "--", build("two_workers.c"), "stop")
    pid = re.search(r"\(pid (\d+)\)", terminal.wait_for("first_phase"))[1]
    terminal.press("q")
    terminal.wait_for("\nready\n")
    (terminal.folder / "stop").touch()
    wait_for(lambda: not os.path.exists(f"/proc/{pid}/exe"))  # a zombie, or already reaped
    assert Profile((terminal.folder / "held.json").read_text()).summary.shots
    assert "goodbye" in terminal.expect_exit(7)


def test_a_launched_program_keeps_its_pipe_and_its_file(terminal, build):
    terminal.top("--", build("two_workers.c"), "stop", "read", before="echo hello |",
                 after="2>errors")
    terminal.wait_for("first_phase")
    terminal.press("2")
    terminal.wait_for("by line")
    (terminal.folder / "stop").touch()
    assert "goodbye" in terminal.expect_exit(7)
    assert (terminal.folder / "errors").read_text() == "read: hello\n"


def test_a_flood_of_output_is_cut_to_its_end(terminal):
    flood = r"head -c 17000000 /dev/zero; printf '\n\033[31mred\033[m\n1%%\r99%%\n\033]0;x\a\n'"
    terminal.top("--", "sh", "-c", f"{flood}; until [ -e stop ]; do sleep 0.1; done",
                 after="2>errors")
    terminal.wait_for("q quit")
    terminal.press("o")
    assert "\nred\n99%\n\\x1b]0;x\\x07\n" in terminal.wait_for("99%\n")
    (terminal.folder / "stop").touch()
    terminal.wait_for("ENDED")
    terminal.press("Escape")
    terminal.expect_exit(0)
    assert "only the last 16 MiB" in (terminal.folder / "errors").read_text()


def test_ctrl_c_reaches_a_launched_program(terminal, build):
    terminal.top("--", build("two_workers.c"), "stop")
    terminal.wait_for("first_phase")
    terminal.press("C-c")
    assert "first_phase" in terminal.expect_exit(130)


def test_a_duration_ends_it(terminal, target):
    terminal.top("-p", target.pid, "-d", 0.5, "-r", 200)
    assert "first_phase" in terminal.expect_exit(0)


@pytest.mark.parametrize("before, command, status, message", [
    ("TERM=dumb", "touch started", 2, "cannot draw"),
    ("TERM=unheard-of", "touch started", 2, "cannot draw"),
    ("", "/no/program", 127, "/no/program"),
])
def test_a_failure_to_start_is_left_on_the_screen(before, command, status, message, terminal):
    terminal.top("-c", command, before=before)
    assert message in terminal.expect_exit(status)
    assert not (terminal.folder / "started").exists()


def test_without_a_terminal_nothing_is_started(tmp_path):
    result = run("top", "--", "touch", tmp_path / "started", status=2)
    assert "needs a terminal" in error_line(result) and not (tmp_path / "started").exists()
