"""Which processes belong to a run, and that each is one of its own."""
import os
import re
import subprocess

import pytest

from containers import UNSHARE, require_namespaces
from harness import WITHOUT_LEAK_CHECK, Profile, collect_until, run


def commands(profile):
    return {" ".join(process.command) for process in profile.processes}


def test_children_are_found_where_the_kernel_does_not_list_them(build, start, attach, launch):
    library = build("hidden_proc_file.c", "-shared", "-fPIC", '-DHIDDEN="/children"')
    old_kernel = {**WITHOUT_LEAK_CHECK, "LD_PRELOAD": str(library)}
    assert "sleep 0.7" in commands(launch("sh", "-c", "(sleep 0.7; true); true", env=old_kernel))
    shell = start("sh", "-c", f"{build('base.c')} 3; true")
    assert len(attach(shell, shots=5, options=["--children"], env=old_kernel).processes) == 2


def test_an_orphan_that_runs_another_program_is_found_in_a_shells_job(launch):
    script = "for i in 1 2 3 4 5; do (sleep 0.8$i &); done; sleep 1"
    profile = launch("sh", "-c", script, preexec_fn=os.setpgrp)
    assert {f"sleep 0.8{i}" for i in range(1, 6)} <= commands(profile)


def test_strangers_and_neighbours_in_a_pipeline_are_left_alone(background):
    profiler = background("--json", "--", "sleep", 1)
    subprocess.run(["sh", "-c", "(sleep 0.4 &)"], check=True)
    subprocess.run(["sh", "-c", "sleep 0.3; true"], check=True,
                   preexec_fn=lambda: os.setpgid(0, profiler.pid))
    assert commands(Profile(profiler.communicate(timeout=60)[0])) == {"sleep 1"}


def test_a_daemon_that_runs_another_program_is_sampled_or_named(launch):
    script = "for i in 1 2 3; do (setsid sleep 1.6 >&- 2>&- & echo $!); done; sleep 1.5"
    profile = launch("sh", "-c", script)
    named = [int(pid) for warning in profile.warnings if warning.code == "unclaimed_orphan"
             for pid in re.findall(r"pid (\d+)", warning.message)]
    found = named + [process.pid for process in profile.processes]
    assert [found.count(int(pid)) for pid in profile.stderr.split()] == [1, 1, 1]


def test_an_orphan_with_another_environment_gets_no_note(background):
    profiler = background("--json", "--", "sleep", 0.7, env={**os.environ, "JOB": "ours"})
    subprocess.run(["sh", "-c", "(setsid sleep 0.4 &)"], check=True)
    assert "unclaimed_orphan" not in Profile(profiler.communicate(timeout=60)[0]).warning_codes


@pytest.fixture
def fresh_and_saved(build, launch, tmp_path):
    def launch_in_namespace(source):
        require_namespaces()
        profile = launch(build(source), prefix=[*UNSHARE, "--mount-proc"])
        saved = tmp_path / "run.json"
        saved.write_text(profile.text)
        return profile, Profile(run("report", "--json", saved).stdout)

    return launch_in_namespace


def test_a_reused_pid_is_another_process(fresh_and_saved):
    for each in fresh_and_saved("reuses_pid.c"):
        assert [(row.reuse, row.command) for row in each.processes if row.pid == 5000] == [
            (0, ["sleep", "0.5"]), (1, ["sleep", "0.6"])]
        assert {row.reuse for row in each.samples if row.pid == 5000} == {0, 1}


def test_a_reused_tid_is_another_thread(fresh_and_saved):
    for each in fresh_and_saved("reuses_tid.c"):
        assert [(row.tid_reuse, row.name) for row in each.threads if row.tid == 5000] == [
            (0, "first"), (1, "second")]
        assert {row.tid_reuse for row in each.samples if row.tid == 5000} == {0, 1}


def test_a_childs_stack_is_never_named_after_the_program_that_it_runs_next(user):
    """Without random addresses, the one's stack would fit the other's code."""
    one, other = (user.build("fork_and_exec.c", f"-DWORK=work_of_{name}", "-static")
                  for name in ("one", "two"))
    profiles = collect_until(
        lambda taken: sum(profile.function("usleep").samples for profile in taken) > 100,
        lambda: [user.launch("setarch", "-R", one, other, 1.5)])
    assert not any(profile.function("work_of_two").samples for profile in profiles)
