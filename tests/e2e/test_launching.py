"""A launched program lives as it would without us."""
import os
import pty
import resource
import signal
import subprocess

import pytest

from harness import STACKSHOT, Profile, interrupt, run, wait_for
from threads import descendants, is_free, wait_for_steps, wait_until_it_has_run


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -SEGV $$", 139)])
def test_its_status_is_ours(script, status):
    result = run("--json", "--", "sh", "-c", script, status=status)
    assert Profile(result.stdout).summary.exit_code == status


def test_it_keeps_its_streams_and_the_text_goes_to_standard_error():
    result = run("-c", "sh -c 'cat; echo trouble >&2; sleep 0.1'", input="typed\n")
    assert result.stdout == "typed\n"
    assert result.stderr.startswith("trouble\nsh (exit 0)")


def test_data_has_standard_output_to_itself():
    result = run("--json", "-c", "echo chatter")
    assert Profile(result.stdout).summary.command == ["echo", "chatter"]
    assert result.stderr == "chatter\n"


def test_c_takes_shell_quoting_and_dashes_take_words_as_they_are():
    assert run("-c",
               r"""printf '[%s]' "a b" c\ d '|' \; '$HOME'""").stdout == "[a b][c d][|][;][$HOME]"
    assert run("--", "printf", "[%s]", "-n", "a 'b'", "--").stdout == "[-n][a 'b'][--]"


def test_it_gets_our_callers_signals_limits_cpus_and_descriptors_and_none_of_ours():
    def unusual_world():
        for ignored in signal.SIGINT, signal.SIGHUP, signal.SIGCHLD:
            signal.signal(ignored, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 900))

    for command in (["grep", "-E", "Sig(Blk|Ign)|Cpus_allowed:|open files|TracerPid", "-h",
                     "/proc/self/status", "/proc/self/limits"], ["ls", "/proc/self/fd"]):
        alone = subprocess.run(command, capture_output=True, text=True, preexec_fn=unusual_world)
        quiet = ["-r", 0.001]
        assert run(*quiet, "--", *command, preexec_fn=unusual_world).stdout == alone.stdout != ""


def test_the_end_of_sampling_does_not_end_it():
    result = run("-d", "100ms", "--", "sh", "-c", "sleep 1; echo finished; exit 3", status=3)
    assert result.stdout == "finished\n"
    assert "waiting for sh" in result.stderr


def test_a_signal_to_us_alone_leaves_it_running(background, build, tmp_path):
    profiler = background("-o", tmp_path / "run.json", "--", build("base.c"), 20)
    wait_for_steps(profiler, 1)
    profiler.terminate()
    assert profiler.wait(timeout=30) == 128 + signal.SIGTERM
    pid = Profile((tmp_path / "run.json").read_text()).summary.pid
    assert is_free(pid)
    os.kill(pid, signal.SIGKILL)
    assert f"(pid {pid}) is still running" in profiler.stderr.read()


def test_a_signal_to_the_whole_job_gives_the_report_and_its_status(background, build):
    profiler = background("--json", "--", build("base.c"), 20)
    (target,) = descendants(profiler.pid)
    wait_until_it_has_run(target, 0.1)
    wait_for_steps(profiler, 1)
    os.killpg(profiler.pid, signal.SIGINT)
    profile = interrupt(profiler, 0, status=130)
    assert profile.summary.exit_code == 130 and profile.function("leaf").samples


def test_on_a_terminal_there_is_progress_and_ctrl_c_reports(build):
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(STACKSHOT, [STACKSHOT, "--", build("base.c"), "20"],
                  {**os.environ, "TERM": "xterm"})
    screen = bytearray()

    def shows(text):
        screen.extend(os.read(terminal, 4096))
        return text in screen

    wait_for(lambda: shows(b"Ctrl-C reports now"))
    os.write(terminal, b"\x03")
    wait_for(lambda: shows(b"base.c:"))
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 130
    os.close(terminal)
