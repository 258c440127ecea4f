"""--core, against gdb and against the same process while it lived."""
import os
import random
import re
import shutil
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from containers import UNSHARE, require_namespaces
from cores import (allow_cores, await_core, gcore, in_gdb, kernel_core, read_core,
                   require_kernel_cores)
from harness import TARGETS, WITHOUT_LEAK_CHECK, error_line, marked_line, run, wait_for
from interpreters import for_each, for_each_version
from machine import GUARD_BRANCHES
from mappings import agree_with_gdb, load_biases, pcs_of
from stack_checks import describe
from textreport import first_screen
from threads import descendants, settled_switches, states

SOURCE = "crashes.c"
each_dumper = pytest.mark.parametrize("dump", [kernel_core, gcore])


@pytest.fixture
def doomed(start, tmp_path):
    """Starts a target in a folder of its own, where its core will be."""
    def start_target(*command, **options):
        folder = tmp_path / f"run{len(list(tmp_path.glob('run*')))}"
        folder.mkdir()
        target = start(*command, cwd=folder, preexec_fn=allow_cores, **options)
        target.folder = folder
        return target

    return start_target


@pytest.fixture
def waiting(build, doomed):
    def start_waiting(program=None, *arguments):
        target = doomed(program or build(SOURCE), *(arguments or ["wait"]))
        wait_for(lambda: states(target.pid) == {"S"})
        settled_switches(target.pid)
        return target

    return start_waiting


def crash(target):
    require_kernel_cores()
    target.stdin.close()
    return await_core(target)


def stacks_by_tid(profile):
    return {row.tid: profile.stacks[row.stack_id] for row in profile.samples}


def assert_equal_pcs(profile, theirs, biases):
    ours = stacks_by_tid(profile)
    assert set(ours) == set(map(int, theirs))
    for tid, pcs in theirs.items():
        stack = ours[int(tid)]
        found = pcs_of(profile, stack, biases)
        assert stack.complete and len(found) == len(pcs), describe(profile, stack)
        assert agree_with_gdb(found, pcs)


@each_dumper
@pytest.mark.parametrize("flags", [(), ("-O0", "-no-pie"), ("-static",), (GUARD_BRANCHES,)],
                         ids=" ".join)
def test_stacks_equal_gdbs(build, waiting, dump, flags):
    program = build(SOURCE, "-g0", *flags)
    target = waiting(program)
    biases = load_biases(target.pid)
    core = dump(target)
    profile = read_core(core)
    assert_equal_pcs(profile, *in_gdb("gdb_frames.py", program, core), biases)
    assert profile.summary.method == "core" and profile.summary.command == [str(program), "wait"]
    assert {row.syscall for row in profile.samples if row.state == "blocked"} >= {
        "read", "futex", "clock_nanosleep"}
    (holder,) = {row.holder_tid for row in profile.samples if row.waiting_on == "ledger"}
    assert holder == target.pid
    assert [thread.signal for thread in profile.threads if thread.get("signal")] == (
        ["SIGABRT"] if dump is kernel_core else [])


@pytest.mark.parametrize("way, said, mark", [
    ("segv", "SIGSEGV: address 0x10 is not mapped", "STORES"),
    ("abort", "SIGABRT: raised by the program itself", "ABORTS"),
    ("handled", "SIGABRT", "STORES"),
    ("null-call", "SIGSEGV: it called or jumped to 0x0", "CALLS_NOTHING"),
    ("divide", "SIGFPE: an integer division", "DIVIDES"),
    ("shrunk", "SIGBUS: nothing is behind address", "MAPS"),
    ("overflow", "SIGSEGV: its stack overflowed", None)])
def test_the_crashing_thread_comes_first(build, waiting, tmp_path, way, said, mark):
    program = build(SOURCE, "-fno-optimize-sibling-calls")
    target = waiting(program, way)
    core = crash(target)
    text = run("--core", core, "-o", tmp_path / "run.json").stdout
    _, _, crashed, where, *rest = text.splitlines()
    assert re.fullmatch(rf"CRASH: thread \d+ got {said}.*", crashed), text
    assert (f"at crash  {SOURCE}:{marked_line(SOURCE, mark)}" if mark else "at descend") in where
    assert " crash  " in "\n".join(rest[:rest.index("")]) and "incomplete" not in text
    assert f"thread {target.pid} crashes: blocked in futex on thread {crashed.split()[2]}" in text
    assert run("report", tmp_path / "run.json").stdout == text


def test_a_main_stack_that_overflowed(waiting):
    text = run("--core", crash(waiting(None, "overflow", 1, "in-main"))).stdout
    assert "its stack overflowed" in first_screen(text) and " main  " in first_screen(text), text


def test_a_crash_under_a_script_shows_the_interpreters_frames_too(doomed):
    script = "import os, sys\nprint('ready', flush=True)\nsys.stdin.read()\nos.abort()"
    text = run("--core", crash(doomed(sys.executable, "-c", script))).stdout
    assert "at <module>  <string>:4" in text and "PyObject_Vectorcall" in text, text


def test_a_server_with_a_title_and_a_link(doomed):
    target = doomed("redis-server", "--port", 0, "--unixsocket", "socket", "--save", "",
                    ready=False)
    assert any("ready to accept" in line.lower() for line in target.stdout)
    # A thread that is just starting could take the signal, and redis would then end the main one.
    wait_for(lambda: set(states(target.pid)) == {"S"})
    profile = read_core(kernel_core(target))
    assert profile.summary.command[0].split()[0] == "redis-server"
    assert profile.function("main").module == "redis-server"


def test_the_sender_of_a_signal_is_named(waiting):
    assert f"SIGABRT: sent by pid {os.getpid()}." in run("--core", kernel_core(waiting())).stdout


@each_dumper
def test_a_deadlock(build, waiting, dump):
    core = dump(waiting(build("deadlock.c"), "stuck", 3))
    assert run("--core", core).stdout.startswith("DEADLOCK: 3 threads wait for each other.")
    assert [len(cycle.tids) for cycle in read_core(core).deadlocks] == [3]


def test_holders_in_a_container_that_was_dumped_from_outside(build, doomed):
    require_namespaces()
    target = doomed(*UNSHARE, build("deadlock.c"), "stuck", 2)
    (pid,) = descendants(target.pid)
    tids = settled_switches(pid)
    wait_for(lambda: sum(Path(f"/proc/{tid}/syscall").read_text().split()[3] == "0x2"
                         for tid in tids) == 2)
    assert [sorted(cycle.tids) for cycle in read_core(gcore(target, pid)).deadlocks] == [
        sorted(tids)]


def scripted(profile):
    """The stacks of threads and of tasks, without their native frames."""
    def frames(row):
        return tuple((frame.function, frame.line)
                     for frame in profile.frames_of(profile.stacks[row.stack_id])
                     if frame.language != "native" or frame.function.startswith("main."))

    return (Counter(frames(row) for row in profile.samples if frames(row)),
            Counter((frames(row), row.tasks, row.reason) for row in profile.task_samples
                    if frames(row)))


def assert_same_as_alive(attach, target, dump=kernel_core, pid=None):
    def if_settled():
        first, second = (scripted(attach(pid or target, shots=1)) for _ in range(2))
        return first == second and any(first) and first

    alive = wait_for(if_settled)
    profile = read_core(dump(target, pid) if pid else dump(target))
    assert scripted(profile) == alive
    return profile


@for_each()
def test_script_frames(doomed, attach, interpreter):
    target = doomed(*interpreter.command("waits"))
    (child,) = descendants(target.pid)
    try:
        profile = assert_same_as_alive(attach, target, gcore, child)
    finally:
        os.kill(child, 9)
    assert [row.samples for row in profile.functions if "wait_here" in row.function] == [2]


def test_asyncio_tasks_and_python_locks(doomed, attach):
    tasks = doomed(sys.executable, TARGETS / "scripts/tasks.py", "parked")
    assert assert_same_as_alive(attach, tasks).task_samples
    locks = doomed(sys.executable, TARGETS / "scripts/guards.py", "crossed")
    assert len(assert_same_as_alive(attach, locks).deadlocks) == 1


@for_each_version("java")
def test_java_frames_and_deadlocks(doomed, attach, classes, home):
    target = doomed(home / "java", "-Xmx32m", "-cp", classes, "Scenes", "deadlock")
    profile = assert_same_as_alive(attach, target)
    names = {thread.tid: thread.name for thread in profile.threads}
    assert [sorted(map(names.get, cycle.tids)) for cycle in profile.deadlocks] == [
        ["first", "second"]]


@for_each_version("node")
def test_javascript_frames(doomed, attach, home):
    assert_same_as_alive(attach, doomed(home / "node", "--allow-natives-syntax", "--expose-gc",
                                        TARGETS / "scripts/scenes.js", "stop", "interpreted"))


@for_each_version("php")
def test_php_frames(doomed, attach, home):
    assert_same_as_alive(attach, doomed(home / "php", TARGETS / "scripts/scenes.php", "stack"))


def test_goroutines(go_build, doomed, attach):
    target = doomed(go_build("go_tasks.go", "stripped"), "parked",
                    env={**os.environ, "GOTRACEBACK": "crash"}, stderr=subprocess.DEVNULL)
    assert len(assert_same_as_alive(attach, target).task_samples) > 5


@pytest.fixture
def moved(build, waiting, tmp_path):
    """A core whose program is no longer in its place, that place, and the program."""
    def dump_and_move(*flags):
        place = tmp_path / "bin" / "shop"
        place.parent.mkdir()
        shutil.copy(build(SOURCE, *flags), place)
        core = crash(waiting(place, "abort"))
        place.unlink()
        return core, place, build(SOURCE, *flags)

    return dump_and_move


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build-id", "none"])
def test_another_build_is_refused_by_name(build, moved, flags):
    core, place, program = moved(*flags)
    assert f"{place} was not found" in first_screen(run("--core", core).stdout)
    shutil.copy(build(SOURCE, "-O0", *flags), place)
    text = run("--core", core).stdout
    assert f"{place} is another build" in first_screen(text), text
    assert "abort" in text and "[unknown in shop]" in text and SOURCE not in text
    shutil.copy(program, core.with_name("shop"))
    assert read_core(core).function("crash").samples == 1


def test_binaries_under_a_sysroot(moved, tmp_path):
    core, place, program = moved()
    tree, flat = tmp_path / "tree", tmp_path / "flat"
    (tree / place.parent.relative_to("/")).mkdir(parents=True)
    flat.mkdir()
    # An absolute link there means a file under that root.
    shutil.copy(program, tree / "real")
    (tree / place.relative_to("/")).symlink_to("/real")
    shutil.copy(program, flat / "shop")
    for folder in tree, flat:
        profile = read_core(core, "--sysroot", folder)
        assert not profile.warnings and all(stack.complete for stack in profile.stacks)
    assert "cannot open" in error_line(run("--core", core, "--sysroot", "/absent", status=1))


def test_binaries_that_cannot_be_checked_are_doubted(waiting):
    target = waiting()
    Path(f"/proc/{target.pid}/coredump_filter").write_text("3")
    profile = read_core(kernel_core(target))
    assert profile.warning_codes == {"core_binary_unchecked"}
    assert all(stack.complete for stack in profile.stacks)


def without_time(text):
    return text.split("\n", 1)[1]


def test_compressed_and_piped_cores(waiting, tmp_path):
    core = crash(waiting(None, "segv"))
    expected = without_time(run("--core", core).stdout)
    subprocess.run(["zstd", "-q", core, "-o", tmp_path / "core.ZST"], check=True)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    environment = {**os.environ, "TMPDIR": str(scratch)}
    for path in core, tmp_path / "core.ZST":
        assert without_time(run("--core", path, env=environment).stdout) == expected
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as feeder:
            piped = run("--core", "-", stdin=feeder.stdout, env=environment)
        assert without_time(piped.stdout) == expected
    # To close a socket that has something to read resets the other end.
    ours, theirs = socket.socketpair()
    theirs.send(b"unread")
    with ours, theirs, subprocess.Popen(["cat", core], stdout=ours):
        ours.close()
        assert "reset by peer" in error_line(run("--core", "-", stdin=theirs, status=1))
    assert not list(scratch.iterdir())
    scratch.rmdir()
    assert "set TMPDIR" in error_line(run("--core", path, env=environment, status=1))


def test_a_core_that_is_cut_short_gives_what_it_holds(waiting, tmp_path):
    target = waiting()
    from_gdb = gcore(target).read_bytes()
    core = kernel_core(target)
    whole, content, cut = read_core(core), core.read_bytes(), tmp_path / "cut"
    expected = {tid: whole.names_of(stack) for tid, stack in stacks_by_tid(whole).items()}
    for size in [len(content) - 1, *(len(content) * part // 5 for part in range(1, 5))]:
        cut.write_bytes(content[:size])
        profile = read_core(cut)
        assert "core_damaged" in profile.warning_codes
        for tid, stack in stacks_by_tid(profile).items():
            names = profile.names_of(stack)
            assert names == expected[tid][:len(names)]
            assert stack.complete == (names == expected[tid])
    packed = subprocess.check_output(["zstd", "-c", core])
    cut.write_bytes(packed[:len(packed) * 3 // 4])
    assert "The core is cut short" in first_screen(run("--core", cut).stdout)
    cut.write_bytes(from_gdb[:len(from_gdb) // 2])
    assert "its list of threads is lost" in error_line(run("--core", cut, status=1))


def test_a_core_without_a_command_line_goes_by_its_threads_name(waiting, tmp_path):
    """The notes hold the name and then the command. The other copy is on the stack, at the end."""
    content = bytearray(kernel_core(waiting()).read_bytes())
    content[content.index(b"crashes".ljust(16, b"\0") + b"/") + 16] = 0
    (tmp_path / "cut").write_bytes(content[:len(content) // 2])
    assert [process.command for process in read_core(tmp_path / "cut").processes] == [["crashes"]]


def test_damage_gives_a_report_or_one_line(waiting, tmp_path):
    content = kernel_core(waiting(None, "wait", 1)).read_bytes()
    statuses = set()
    for attempt in range(30):
        damaged = bytearray(content)
        for _ in range(12):
            damaged[random.randrange([600, 6000, 20000][attempt % 3])] = random.getrandbits(8)
        (tmp_path / "damaged").write_bytes(damaged)
        result = run("--core", tmp_path / "damaged", status=None)
        assert error_line(result) if result.returncode else "a core" in result.stdout
        statuses.add(result.returncode)
    assert statuses == {0, 1}


@pytest.mark.parametrize("content, said", [
    (b"", "is empty"), (b"{}", "not a core file"), (b"\x1f\x8b\x08", "use gunzip"),
    (b"\x04\x22\x4d\x18", "use unlz4"), (b"\x7fELF", "cut short"),
    (Path("/bin/true").read_bytes(), "a program or a library"),
    (b"\x7fELF\x02\x01".ljust(16, b"\0") + b"\x04\0\xf3\0".ljust(48, b"\0"), "64-bit program for"),
    (b"\x28\xb5\x2f\xfd\xc0\x00" + (1 << 50).to_bytes(8, "little"), "limit of 256 GiB"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_is_no_core(tmp_path, content, said):
    (tmp_path / "core").write_bytes(content)
    line = error_line(run("--core", tmp_path / "core", status=1))
    assert said in line and str(tmp_path) in line


@pytest.mark.parametrize("options", [("-p", 1), ("-n", 5), ("--during", "main"), ("./prog",),
                                     ("--every", "1m", "-o", "%t.json")], ids=str)
def test_options_that_a_core_cannot_have(options):
    assert "core" in error_line(run("--core", "core", *options, status=2))


def test_a_live_process_with_the_same_ids_is_left_alone(waiting, tmp_path):
    target = waiting()
    run("--core", gcore(target), env=WITHOUT_LEAK_CHECK,
        prefix=("strace", "-f", "-o", tmp_path / "calls", "-e", "trace=!read,pread64,write"))
    ids = "|".join(os.listdir(f"/proc/{target.pid}/task"))
    calls = (tmp_path / "calls").read_text()
    assert "gcore" in calls and not re.search(rf"(/proc/|\(|, )({ids})\b", calls)


def test_every_instruction_of_a_call_unwinds_as_in_gdb(build, tmp_path):
    """Prologues, epilogues, the PLT and the loader's lazy binding, each in a snapshot."""
    program = build("short_call.c", "-g0", "-no-pie", "-Wl,-z,lazy")
    steps = in_gdb("gdb_steps.py", "-ex", f"set $folder = \"{tmp_path}\"", program)
    leaves = set()
    for step in steps:
        profile = read_core(step["core"])
        assert_equal_pcs(profile, step["threads"], step["biases"])
        leaves.add(profile.names_of(profile.stacks[0])[0])
    assert {"outer", "sized_at_run_time", "getppid@plt", "@plt", "getppid"} <= leaves, leaves


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.once
def test_every_instruction_of_guarded_code_has_its_true_callers(build, tmp_path, compiler):
    """On AArch64 its return addresses are signed, and clang's rules are wrong at its edges."""
    program = build("short_call.c", "-g0", GUARD_BRANCHES, "-Wl,-z,now", compiler=compiler)
    chain, leaves = ["sized_at_run_time", "outer", "main"], Counter()
    for step in in_gdb("gdb_steps.py", "-ex", f"set $folder = \"{tmp_path}\"", program):
        profile = read_core(step["core"])
        (stack,) = profile.stacks
        names = profile.names_of(stack)
        leaves[names[0]] += 1
        callers = chain[chain.index(names[0]) + 1:] if names[0] in chain else chain
        assert stack.complete and names[1:-3] == callers, describe(profile, stack)
    assert min(leaves["outer"], leaves["sized_at_run_time"]) > 5, leaves
