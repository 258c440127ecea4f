"""Each failure gives one line with its cause, and the right status."""
import os
import subprocess
from pathlib import Path

import pytest

from harness import STACKSHOT, WITHOUT_LEAK_CHECK, Profile, error_line, run, wait_for
from machine import IS_ROOT, needs_root
from threads import states, statuses

# The leak checker stops our threads with ptrace.


@pytest.mark.parametrize("arguments, cause", [
    ([], "-p PID or -c COMMAND"),
    (["-p", ""], "no process id"),
    (["-p", "-5"], "process ids"),
    (["4242"], "-p 4242"),
    (["./prog"], "-- ./prog"),
    (["-c", "prog", "argument"], "quote the whole command"),
    (["-c", "a | b"], "-- sh -c 'a | b'"),
    (["-c", "a > b"], "-- sh -c"),
    (["-c", "a; b"], "-- sh -c"),
    (["-c", "A=1 b"], "-- env A=1 b"),
    (["-c", "a 'b"], "quotes"),
    (["-c", "true", "-p", "1"], "not both"),
    (["-c", "true", "-n"], "needs a value"),
    (["-c", "true", "-n", "0"], "from 1 to"),
    (["-c", "true", "-n", "1e99"], "whole number"),
    (["-c", "true", "-r", "nan"], "shots a second"),
    (["-c", "true", "-d", "soon"], "250ms"),
    (["-c", "true", "-d", "1,5"], "1.5m"),
    (["-c", "true", "--by", "colour"], "function"),
    (["-c", "true", "--format", "pdf"], "speedscope"),
    (["-c", "true", "--frob"], "unknown option --frob"),
    (["-c", "true", "--sho", "5"], "--shots"),
    (["-c", "true", "--no-pause", "--pause-all"], "choose one"),
    (["-c", "true", "--begin", "f"], "--end"),
    (["-c", "true", "--debug-dir", "/no/such"], "directory"),
    (["-c", "true", "-d", "\x1b[2J"], r"\x1b[2J"),
])
def test_wrong_usage(arguments, cause):
    assert cause in error_line(run(*arguments, status=2))


def test_help_opens_with_examples_and_version_is_one_line():
    assert "stackshot -p PID" in "".join(run("--help").stdout.splitlines()[:4])
    assert run("--version").stdout.split()[0] == "stackshot"


def test_programs_that_cannot_be_run(tmp_path):
    (tmp_path / "data").write_text("")
    (tmp_path / "crlf").write_text("#!/bin/sh\r\ntrue\r\n")
    (tmp_path / "crlf").chmod(0o755)
    for command, status, cause in [("./missing", 127, "not found"), ("crlf", 127, "try ./crlf"),
                                   ("./crlf", 127, "line ending"), ("./data", 126, "chmod"),
                                   ("/", 126, "directory")]:
        result = run("-c", command, status=status, cwd=tmp_path,
                     env={**os.environ, "PATH": "/usr/bin"})
        assert cause in error_line(result)


def test_no_such_process():
    assert "no such process" in error_line(run("-p", 2 ** 22 + 1, status=1))


def test_a_zombie(start):
    target = start("true", ready=False)
    wait_for(lambda: states(target.pid) == {"Z"})
    assert "zombie" in error_line(run("-p", target.pid, status=1))


def test_our_own_pid():
    assert "itself" in error_line(run(prefix=["sh", "-c", 'exec "$0" -p $$'], status=1))


def test_a_kernel_thread():
    if not Path("/proc/2/comm").exists() or Path("/proc/2/comm").read_text() != "kthreadd\n":
        pytest.skip("this pid namespace shows no kernel thread")
    assert "kernel thread" in error_line(run("-p", 2, status=1))


def as_ordinary_user(program, *arguments):
    """A command, and the descriptor through which it reaches a program in a private folder."""
    descriptor = os.open(program, os.O_RDONLY)
    drop = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if IS_ROOT else []
    return [*drop, f"/proc/self/fd/{descriptor}", *map(str, arguments)], descriptor


def refusal_as_ordinary_user(pid):
    command, descriptor = as_ordinary_user(STACKSHOT, "-p", pid)
    result = subprocess.run(command, pass_fds=[descriptor], capture_output=True, text=True,
                            env=WITHOUT_LEAK_CHECK)
    os.close(descriptor)
    assert result.returncode == 1
    return error_line(result)


@needs_root("to start a process as another user")
def test_another_users_process(build, start):
    message = refusal_as_ordinary_user(start(build("base.c")).pid)
    assert "another user (uid 0)" in message and "sudo" in message


def test_a_process_that_is_not_dumpable(build, start):
    command, descriptor = as_ordinary_user(build("undumpable.c"))
    target = start(*command, pass_fds=[descriptor])
    os.close(descriptor)
    assert "not dumpable" in refusal_as_ordinary_user(target.pid)


def test_a_container_without_the_capability(build):
    script = (f'{build("base.c")} 20 >/dev/null 2>&1 &'
              ' setpriv --bounding-set=-sys_ptrace "$0" -p $!; status=$?; kill $!; exit $status')
    result = run(prefix=["unshare", "-Ur", "sh", "-c", script], status=1)
    assert "--cap-add SYS_PTRACE" in error_line(result)


def test_a_seccomp_filter_on_ptrace_is_named(build, start, attach):
    """With ticks, a pause may never be tried."""
    target, forbid = start(build("base.c")), build("forbid.c")
    profile = attach(target, prefix=[forbid, "ptrace", forbid, "perf"], env=WITHOUT_LEAK_CHECK)
    assert any("seccomp" in warning.message for warning in profile.warnings)
    profile = attach(target, prefix=[forbid, "ptrace"], env=WITHOUT_LEAK_CHECK)
    assert profile.summary.pauses == 0 and profile.function("leaf").fraction > 0.8


def test_without_ptrace_and_perf_events_running_time_is_counted_without_stacks(build, start,
                                                                               attach):
    forbid = build("forbid.c")
    profile = attach(start(build("base.c")), prefix=[forbid, "ptrace", forbid, "perf"],
                     env=WITHOUT_LEAK_CHECK)
    assert profile.summary.incomplete_samples == profile.summary.samples == 50
    assert "not_paused" in {stack.end for stack in profile.stacks}


def test_no_pause_never_falls_back_to_pausing(build, tmp_path):
    result = run("--no-pause", "--", "touch", tmp_path / "ran", status=125,
                 prefix=[build("forbid.c"), "perf"])
    assert "seccomp" in error_line(result) and not (tmp_path / "ran").exists()


def test_another_tracer_is_named_and_blocked_threads_are_still_sampled(build, start, attach):
    tracer = start("strace", "-f", "-qq", "-e", "trace=none", "-o", os.devnull, build("crowd.c"),
                   1, 3)
    pid = int(Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text())
    try:
        wait_for(lambda: [status["State"][0] for status in statuses(pid)].count("S") == 3)
        profile = attach(pid, prefix=[build("forbid.c"), "perf"])
    finally:
        os.kill(pid, 9)
    assert any(f"strace (pid {tracer.pid})" in warning.message for warning in profile.warnings)
    assert sum(stack.samples for stack in profile.stacks_through("idle")) == 150


def test_a_sandbox_without_schedstat_is_sent_to_pause_all(build, start, attach):
    target = start(build("crowd.c"), 1, 2)
    library = build("hidden_proc_file.c", "-shared", "-fPIC")
    sandbox = {**WITHOUT_LEAK_CHECK, "LD_PRELOAD": str(library)}
    message = error_line(run("-p", target.pid, status=1, env=sandbox))
    assert "schedstat" in message and "--pause-all" in message
    profile = attach(target, shots=10, options=["--pause-all", "--idle"], env=sandbox)
    assert profile.summary.samples == 30 and profile.function("idle").samples >= 16


@pytest.mark.parametrize("path, cause", [("missing/run.json", "create its directory"),
                                         (".", "directory"), ("/proc/run.json", "cannot write")])
def test_an_output_is_checked_before_the_program_starts(tmp_path, path, cause):
    result = run("-o", path, "--", "touch", "ran", status=125, cwd=tmp_path)
    assert cause in error_line(result) and not list(tmp_path.iterdir())


def test_a_full_disk_spares_the_old_file_and_leaves_the_text(build, start, tmp_path):
    script = ('mount -t tmpfs -o size=8k none disk && echo precious >disk/run.json &&'
              ' { "$0" -o disk/run.json -- "$@"; echo $? $(ls -A disk) $(cat disk/run.json); }')
    (tmp_path / "disk").mkdir()
    result = run(build("base.c"), 1, prefix=["unshare", "-Urm", "sh", "-c", script], cwd=tmp_path)
    assert result.stdout.splitlines()[-1] == "125 run.json precious"
    assert "base.c:" in result.stderr and "No space left" in result.stderr.splitlines()[-1]

    target = start(build("base.c"))
    result = run("-p", target.pid, "-n", 5, "-r", 200, "-o", "/dev/full", status=1)
    assert "base.c:" in result.stdout and "No space left" in error_line(result)
    with open("/dev/full", "w") as full:
        result = run("-p", target.pid, "-n", 5, "-r", 200, "--json", status=1, stdout=full)
    assert "base.c:" in result.stderr and "No space left" in result.stderr.splitlines()[-1]


def test_an_output_keeps_its_link_and_its_permissions(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link.JSON").symlink_to("real")
    run("-o", "link.JSON", "-o", "%h-100%.txt", "-c", "sleep 0.1", cwd=tmp_path)
    assert (tmp_path / "link.JSON").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640
    assert Profile((tmp_path / "real").read_text()).summary.command == ["sleep", "0.1"]
    assert (tmp_path / f"{os.uname().nodename}-100%.txt").read_text().startswith("sleep")
