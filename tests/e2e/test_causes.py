"""Rows that say something: files behind the kernel's work, barriers, and the lines of bash."""
import os
import re
import shutil

import pytest

from harness import TARGETS, Profile, marked_line, run
from machine import IS_ROOT, LIBRARIES
from textreport import chain_of, first_screen, record, rows_of

LINES = "scripts/lines.sh"


@pytest.fixture
def disk(user, disk_folder):
    def sample(scene):
        return user.launch(user.build("disk_waits.c"), scene, disk_folder, 0.7)

    return sample


def labels_under(profile, function):
    """The samples in that function, by what they were about."""
    found = {}
    for row in profile.samples:
        if function in profile.names_of(profile.stacks[row.stack_id]):
            label = profile.resource_of(row).label
            found[label] = found.get(label, 0) + row["count"]
    return found


@pytest.mark.parametrize("scene, function, name", [
    ("fault", "probe", "/cold.dat"), ("write", "store", "/cold.dat"),
    ("stat", "fstatat", "/absent.conf")])
def test_the_kernels_work_names_its_file(disk, tmp_path, scene, function, name):
    profile = disk(scene)
    found = labels_under(profile, function)
    assert all(label.endswith(name) for label in found if label), found
    assert found.get(None, 0) < sum(found.values()) / 2, found
    (tmp_path / "run.json").write_text(profile.text)
    remark = "page faults on .*" if scene == "fault" else ""
    assert re.search(remark + name, first_screen(run("report", tmp_path / "run.json").stdout))


def test_a_call_that_queues_for_a_cpu_names_its_file(build, start, launch, disk_folder):
    pinned = "taskset", "-c", min(os.sched_getaffinity(0))
    for _ in range(3):
        start(*pinned, build("disk_waits.c"), "stat", disk_folder, 5, ready=False)
    profile = launch(*pinned, build("disk_waits.c"), "stat", disk_folder, 0.7)
    found = labels_under(profile, "fstatat")
    assert found.get(None, 0) < sum(found.values()) / 2, found


@pytest.mark.parametrize("scene", ["alternate", "alternate_syncs"])
def test_a_descriptor_that_is_reused_is_not_given_the_wrong_file(disk, scene):
    profile = disk(scene)
    for function, other in ("store_in_first", "second.dat"), ("store_in_second", "first.dat"):
        found = labels_under(profile, function)
        assert found and not any(label.endswith(other) for label in found if label), found


def test_a_sync_says_where_the_kernel_waits(disk, user, tmp_path):
    profile = disk("sync")
    waits = [row for row in profile.samples if row.syscall == "fsync" and row.wchan]
    assert waits
    named = [row for row in waits if (row.waiting_on or "").endswith("/cold.dat")]
    assert len(named) > len(waits) / 2
    languages = {frame.language for row in waits
                 for frame in profile.frames_of(profile.stacks[row.stack_id])}
    assert ("kernel" in languages) == (IS_ROOT and not user.is_ordinary)
    assert not any(site.notable and not site.file for site in profile.sites)
    assert profile.function("fsync").self_samples >= sum(row["count"] for row in waits)


@pytest.fixture
def openmp(build, tmp_path):
    def sample(scene):
        return record(tmp_path / "run.json", "--", build("imbalance.c", "-fopenmp"), scene, 0.9)

    return sample


@pytest.mark.parametrize("scene", ["regions", "inner"])
def test_an_openmp_barrier_is_named_with_the_imbalance(openmp, scene):
    text, profile = openmp(scene)
    waiting = re.search(r"OpenMP imbalance: on average (\S+) of", first_screen(text))
    assert 2.3 < float(waiting[1]) < 3.3, text
    assert "at an OpenMP barrier" in first_screen(text) and "lock at" not in text
    assert chain_of(text)[0].text.startswith("while another thread was running in"), text


def test_a_team_between_regions_is_idle(openmp):
    text, profile = openmp("serial")
    assert "OpenMP imbalance" not in text and profile.function("crunch").fraction > 0.7, text


def test_a_critical_section_is_no_barrier(openmp):
    text, _ = openmp("critical")
    assert any("lock at" in row.label for row in rows_of(text)), text


@pytest.mark.alone
def test_a_scripts_lines_get_their_time_and_that_of_their_children(user, public_folder, shares):
    script = shutil.copy(TARGETS / LINES, public_folder)
    profile = user.launch("bash", script)
    truth = {name: int(share) / 1000
             for name, share in re.findall(r"share (\w+) (\d+)", profile.stderr)}
    # In shots, since the commands of a pipeline run side by side.
    shots = {name: set() for name in truth}
    for row in profile.samples:
        lines = [frame.line for frame in profile.frames_of(profile.stacks[row.stack_id])
                 if frame.language == "shell"]
        for name in truth:
            if not row.idle and lines[:1] == [marked_line(LINES, name)]:
                shots[name].update(range(row.shot, row.shot + row["count"]))
    total = len(set().union(*shots.values()))
    shares.assert_near({name: len(found) / total for name, found in shots.items()}, truth, total,
                       bias=0.03)
    assert {(frame.function, frame.line) for stack in profile.stacks_through("rest")
            for frame in profile.frames_of(stack)[-1:]} == {("main", marked_line(LINES, "CALLS"))}


def test_the_first_screen_blames_the_line_that_forks(tmp_path):
    (tmp_path / "slow.sh").write_text(
        "seq 200 > input\nwhile read -r line; do\n  x=$(echo $line | cut -c1 | tr 1 2)\n"
        "done < input\nsleep 0.05\n")
    text, _ = record(tmp_path / "run.json", "--", "bash", "slow.sh", cwd=tmp_path)
    top = next(row for row in rows_of(first_screen(text)) if "slow.sh" in row.label)
    assert top.label.startswith("main  slow.sh:3") and top.share > 0.6, text
    assert "x=$(echo" in first_screen(text)


def test_a_child_that_sleeps_before_its_shell_waits_has_its_line(tmp_path):
    """On one CPU the child often runs first. The line of a `for` is known only from the wait."""
    (tmp_path / "words.sh").write_text(
        "for _ in {1..40}; do\n  x=1\n  for word in $(sleep 0.05); do :; done\ndone\n")
    one_cpu = "taskset", "-c", min(os.sched_getaffinity(0))
    profile = Profile(run("--json", "-r", 1000, "--", "bash", "words.sh", cwd=tmp_path,
                          prefix=one_cpu).stdout)
    sleepers = {thread.tid for thread in profile.threads if thread.name == "sleep"}
    lines = [[frame.line for frame in profile.frames_of(profile.stacks[row.stack_id])
              if frame.language == "shell"]
             for row in profile.samples if row.tid in sleepers and row.state == "blocked"
             for _ in range(row["count"])]
    assert len(lines) > 100 and lines.count([3]) > 0.98 * len(lines)


def test_a_background_child_is_not_given_a_later_line(tmp_path):
    (tmp_path / "jobs.sh").write_text("sleep 0.6 &\ntimeout 0.5 tail -f /dev/null\nwait\n")
    _, profile = record(tmp_path / "run.json", "--delay", 0.1, "--", "bash", "jobs.sh",
                        cwd=tmp_path)
    names = {thread.tid: thread.name for thread in profile.threads}
    lines = {(names[row.tid], frame.line) for row in profile.samples
             for frame in profile.frames_of(profile.stacks[row.stack_id])
             if frame.language == "shell" and names[row.tid] != "bash"}
    assert lines - {("sleep", 1)} == {("timeout", 2), ("tail", 2)}


def test_a_wrapper_script_leaves_the_program_its_rows(build, tmp_path):
    (tmp_path / "wrapper.sh").write_text(f"{build('disk_waits.c')} stat . 0.5\ntrue\n")
    text, _ = record(tmp_path / "run.json", "--", "bash", "wrapper.sh", cwd=tmp_path)
    assert any(row.label.lstrip().startswith("look_up") for row in rows_of(text)), text


def test_a_stripped_program_goes_by_the_name_that_was_run(build, tmp_path):
    os.symlink(build("disk_waits.c", "-s", "-rdynamic", name="checker"), tmp_path / "server")
    text, profile = record(tmp_path / "run.json", "--", tmp_path / "server", "stat", tmp_path, 0.5)
    assert re.match(r"main \.\.\. server\+0x", rows_of(text)[0].label), text
    assert "checker" not in text
    assert next(row for row in profile.modules if row.module == "server").path.endswith("checker")


def test_the_libraries_beside_an_interpreter_leave_the_row_to_the_script(tmp_path):
    for folder in "bin", "lib":
        (tmp_path / "anywhere" / folder).mkdir(parents=True)
    python = shutil.copy("/usr/bin/python3", tmp_path / "anywhere/bin/python")
    library = shutil.copy(f"{LIBRARIES}/libz.so.1", tmp_path / "anywhere/lib")
    (tmp_path / "job.py").write_text(f"""import ctypes, time
checksum, data, end = ctypes.CDLL("{library}").crc32, bytes(1 << 24), time.monotonic() + 0.6
while time.monotonic() < end: checksum(0, data, len(data))
""")
    text, profile = record(tmp_path / "run.json", "--", python, tmp_path / "job.py",
                           env={**os.environ, "PYTHONHOME": "/usr",
                                "LD_LIBRARY_PATH": str(tmp_path / "anywhere/lib")})
    assert next(row for row in profile.modules if row.path == library).fraction > 0.5
    assert rows_of(text)[0].label.startswith("<module>  job.py:3"), text
