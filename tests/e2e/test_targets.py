"""Targets by name, pid file and cgroup. A cgroup here is a plain folder; see tests/kernels."""
import os
import re
import shutil
import subprocess

import pytest

from containers import require_namespaces
from harness import ROOT, STACKSHOT, Profile, error_line, interrupt, run, wait_for

UNIT = ROOT / "contrib" / "packaging" / "stackshot-recorder@.service"
# mpirun listens on every address.
WITH_ONLY_LOOPBACK = ["unshare", "-Urn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.fixture
def named(build, start, tmp_path):
    """Starts a server under a name that no other process has."""
    def start_named(ending=""):
        program = tmp_path / (start_named.name + ending)
        if not program.exists():
            shutil.copy(build("stalls.c"), program)
        return start(program, "steady", 99, 0)

    start_named.name = "srv" + os.urandom(4).hex()
    return start_named


def sampled(*target, **options):
    result = run(*target, "-n", 3, "-r", 200, "--json", **options)
    pids = {process.pid for process in Profile(result.stdout).processes}
    assert {int(pid) for pid in re.findall(r"\(pid (\d+)\)", result.stderr)} == pids
    return pids


def test_a_name_or_a_glob_finds_its_processes_and_says_which(named):
    first, second, other = named().pid, named().pid, named("-with a long ending").pid
    assert sampled("-p", named.name) == {first, second}
    assert sampled("-p", named.name + "*") == {first, second, other}
    assert sampled("-p", named.name + "-with a long ending") == {other}
    assert sampled("-p", f"{other}, {named.name}\r\n") == {first, second, other}
    assert run("probes", "-p", named.name).stdout == run("probes", "-p", first).stdout


def test_a_script_goes_by_its_own_long_name(start, tmp_path):
    script = tmp_path / f"job{os.urandom(4).hex()}-of-the-night"
    script.write_text("#!/bin/sh\necho ready; read line\n")
    script.chmod(0o755)
    pid = start(script).pid
    assert sampled("-p", script.name) == {pid}


def test_a_name_never_finds_stackshot_itself_or_a_zombie(named, tmp_path):
    target = named()
    target.kill()
    os.waitid(os.P_PID, target.pid, os.WEXITED | os.WNOWAIT)
    (tmp_path / "bin").mkdir()
    namesake = shutil.copy(STACKSHOT, tmp_path / "bin" / named.name)
    assert "is it running?" in error_line(run("-p", named.name, program=namesake, status=1))


def test_a_name_in_another_case_is_answered_with_the_right_one(named):
    named()
    assert f"did you mean {named.name}?" in error_line(run("-p", named.name.upper(), status=1))


@pytest.mark.parametrize("form", ["{}", "{}\n", " {} \r\n", "\ufeff{}\r\n", "{}\n/data\n5432\n"])
def test_a_pid_file_as_programs_write_it(named, tmp_path, form):
    pid = named().pid
    (tmp_path / "srv.pid").write_text(form.format(pid))
    assert sampled("-p", "srv.pid", cwd=tmp_path) == {pid}


def test_a_pid_file_that_is_stale_or_is_none(named, tmp_path):
    def refusal(name):
        return error_line(run("-p", tmp_path / name, status=1))

    target = named()
    assert "No such file" in refusal("pid")
    (tmp_path / "pid").write_text(str(target.pid))
    os.utime(tmp_path / "pid", (0, 0))
    assert "began after it was written" in refusal("pid")
    (tmp_path / "pid").write_text(str(2 ** 22 + 1))
    assert "is not running" in refusal("pid")
    os.mkfifo(tmp_path / "fifo")
    assert "holds no process id" in refusal("fifo")
    assert "leave out its folder" in refusal(named.name)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name("new").write_text(text)
    path.with_name("new").rename(path)


def wait_until_sampled(pid, folder):
    wait_for(lambda: any(f'"tid":{pid},' in path.read_text() for path in folder.glob("2*.json")))


@pytest.mark.parametrize("by", ["name", "pid file", "cgroup"])
def test_a_recording_follows_a_restart(named, background, tmp_path, by):
    def start_server():
        server = named()
        put(tmp_path / "group" / "cgroup.procs", f"{server.pid}\n")
        return server

    target = {"name": ("-p", named.name), "pid file": ("-p", tmp_path / "group" / "cgroup.procs"),
              "cgroup": ("--cgroup", tmp_path / "group")}[by]
    first = start_server()
    profiler = background(*target, "-r", 100, "--every", "100ms", "-o", tmp_path / "%t.json",
                          "--json")
    wait_until_sampled(first.pid, tmp_path)
    first.kill()
    first.wait()
    wait_for(lambda: '"samples": 0,' in max(tmp_path.glob("2*.json")).read_text().split("view")[0])
    second = start_server()
    wait_until_sampled(second.pid, tmp_path)
    interrupt(profiler)
    whole = Profile(run("report", *sorted(tmp_path.glob("2*.json")), "--json").stdout)
    assert [process.pid for process in whole.processes] == [first.pid, second.pid]
    assert whole.summary.runs == 1 and whole.summary.shots > whole.summary.samples
    assert "target_exited" not in whole.warning_codes


def test_a_cgroup_has_those_under_it_and_later_ones_until_it_is_gone(named, background, tmp_path):
    group, first, later = tmp_path / "group", named(), named()
    put(group / "cgroup.procs", "")
    assert "has no process" in error_line(run("--cgroup", group, status=1))
    put(group / "a" / "cgroup.procs", f"0\n{first.pid}\n")
    saved = tmp_path / "2.json"
    profiler = background("--cgroup", group, "-d", 90, "--json", "-o", saved, "--every", "50ms",
                          "--keep", 1)
    put(group / "a" / "b" / "cgroup.procs", f"{later.pid}\n")
    wait_until_sampled(later.pid, tmp_path)
    assert {row.pid for row in interrupt(profiler).processes} <= {first.pid, later.pid}

    profiler = background("--cgroup", group, "-d", 90, "--json")
    shutil.rmtree(group)
    first.kill()
    later.kill()
    assert "target_exited" in interrupt(profiler, 0).warning_codes


def test_systemd_accepts_the_unit_and_its_commands_work(named, background, tmp_path):
    unit = tmp_path / "stackshot-recorder@srv.service"
    unit.write_text(UNIT.read_text().replace("ExecStart=stackshot", "ExecStart=" + STACKSHOT))
    checked = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], text=True,
                             capture_output=True)
    assert checked.returncode == 0 and "stackshot" not in checked.stdout + checked.stderr, checked

    def words_of(key):
        line = re.search(rf"^{key}=(.*)", UNIT.read_text(), re.M)[1]
        return line.replace("%i", str(tmp_path / "group")).replace("%%", "%").split()

    for name in "old.json.gz", "old.txt", "new.json.gz":
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, 0) if "old" in name else None)
    subprocess.run(words_of("ExecStartPre"), cwd=tmp_path, check=True)
    put(tmp_path / "group" / "cgroup.procs", str(named().pid))
    profiler = background(*words_of("ExecStart")[1:], cwd=tmp_path)
    profiler.terminate()
    assert profiler.wait(timeout=60) == 0
    assert len(list(tmp_path.glob("2*Z.json.gz"))) == 1
    assert {path.name for path in tmp_path.glob("[on]*")} == {"old.txt", "new.json.gz"}


def test_the_ranks_of_mpirun_have_a_file_each_and_merge(build, tmp_path):
    require_namespaces()
    program = build("mpi_ranks.c", compiler="mpicc.mpich")
    result = run("-r", 200, "-o", tmp_path / "rank-%h-%p.json", "--", program,
                 prefix=[*WITH_ONLY_LOOPBACK, "mpirun.mpich", "-localhost", "127.0.0.1", "-n", 4],
                 env={**os.environ, "UCX_TLS": "self,sm", "UCX_LOG_LEVEL": "error"})
    assert result.stdout.split() == ["6"]
    merged = Profile(run("report", *tmp_path.glob("rank-*.json"), "--json", "--idle").stdout)
    assert merged.summary.runs == len(merged.processes) == 4

    def ranks_in(function):
        stacks = {stack.id for stack in merged.stacks_through(function)}
        return {row.run for row in merged.samples if row.stack_id in stacks}

    assert len(ranks_in("lag")) == 1 and len(ranks_in("exchange") - ranks_in("lag")) == 3
