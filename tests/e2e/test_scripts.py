"""What a profile of a script says, and what it costs the script."""
import itertools
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import THOROUGH, Profile, collect_until, marked_line, next_seed, run, wait_for
from interpreters import (DEBIAN, SCRIPTS, allow_tracing, for_each, ruby_extension, script_frames,
                          share_with_script_frames)
from threads import states


def bare(name):
    return re.split("::|#", name)[-1]


@pytest.fixture(scope="module")
def perl_run(tmp_path_factory):
    """A saved run of shares.pl, named relative to its folder, and its text."""
    saved = tmp_path_factory.mktemp("shares") / "run.json"
    result = run(*next_seed(), "-o", saved, "--", "/usr/bin/perl", "shares.pl", 1, cwd=SCRIPTS)
    return saved, result.stderr


@pytest.mark.alone
@pytest.mark.long
def test_perl_subs_rank_by_self_and_inclusive_share(shares, launch):
    profile = launch(*DEBIAN["perl"].command("shares", 4), options=["-r", 1500])
    computing, rounds = float(profile.stderr.split()[1]), profile.function("main::round")
    assert rounds.fraction > 0.95 and rounds.self_fraction < 0.01
    truth = {"main::compute": computing, "main::nap": 1 - computing}
    subs = {name: profile.function(name) for name in truth}
    shares.assert_near({name: subs[name].samples / rounds.samples for name in truth}, truth,
                       rounds.samples)
    assert all(sub.self_samples > 0.98 * sub.samples for sub in subs.values())


def test_text_shows_the_scripts_lines_and_not_the_interpreter(perl_run):
    *_, text = perl_run
    for sub in "compute", "nap":
        assert f"main::{sub}" in text
    assert "select undef, undef, undef, 0.04;" in text
    assert "Perl_runops" not in text and "perl_run" not in text


def test_annotate_shows_a_scripts_source(perl_run):
    lines = json.loads(run("annotate", "--json", "main::compute", perl_run[0]).stdout)["lines"]
    hottest = max(lines, key=lambda row: row["samples"])
    assert hottest["file"] == str(SCRIPTS / "shares.pl")
    assert hottest["line"] == marked_line("scripts/shares.pl", "COMPUTES")
    assert hottest["text"].endswith("# COMPUTES")


@for_each("ruby")
def test_c_line_c_method_and_ruby_line_are_one_stack(start, attach, build, interpreter):
    target = start(*interpreter.command("burner", ruby_extension(build, interpreter)),
                   preexec_fn=allow_tracing)
    profile = attach(target, shots=100, rate=200)
    assert profile.function("burn").fraction > 0.9
    for stack in profile.stacks_through("burn"):
        frames = profile.frames_of(stack)
        line, method, *outer = frames[profile.names_of(stack).index("burn"):]
        assert Path(line.file).name == "burner.c" and line.line
        assert (method.function, method.language) == ("Burner.burn", "ruby")
        caller = next(frame for frame in outer if not frame.module or "ruby" not in frame.module)
        assert (caller.function, caller.file, caller.line) == (
            "Report#total", str(SCRIPTS / "burner.rb"), marked_line("scripts/burner.rb", "CALLS"))
    assert profile.share_of_line("scripts/burner.c", "BURNS") > 0.3


def reads_of(profile, tid):
    """The script frames of each read. One read serves many shots while a thread waits for a CPU."""
    ids = (row.stack_id for row in profile.samples if row.tid == tid)
    return [script_frames(profile, profile.stacks[id]) for id, _ in itertools.groupby(ids)]


CHURN_NAMES = {
    "perl": r"\(main\)|\(eval\)|main::(litter|closures|__ANON__|made_\d+)",
    "ruby": r"<main>|(block in )?Object#litter|made_\d+|<class:.*>|"
            r"(block in )?(Array|Class|Module|Kernel|Integer|String|Time|GC|BasicObject|Comparable"
            r"|Symbol|Hash)[#.](\w+[?!]?|[<=>*%+]+)",
    "python": r"<module>|litter|made_\d+|(litter\.<locals>\.)?<listcomp>",
}
CHURN_FILES = r".*/churn\.\w+|made\.\w+|<string>|\(eval( \d+| at .*)?\)|<internal:\w+>"


@for_each()
def test_churn_of_evals_and_garbage(start, attach, interpreter):
    frames = []

    def read_a_new_target():
        target = start(*interpreter.command("churn"), preexec_fn=allow_tracing)
        profile = attach(target, shots=5000, rate=2500)
        target.kill()
        frames.extend(frame for frame in profile.frames if frame.language == interpreter.language)
        assert len({frame.file for frame in profile.frames if frame.language == "perl"}) < 120
        return reads_of(profile, target.pid)

    stacks = collect_until(lambda found: len(found) >= (5000 if THOROUGH else 1000),
                           read_a_new_target)
    assert sum(map(bool, stacks)) >= 0.99 * len(stacks)

    for frame in frames:
        assert re.fullmatch(CHURN_NAMES[interpreter.language], frame.function)
        assert frame.file is None or re.fullmatch(CHURN_FILES, frame.file)
    # A name left over from code that had the same address would come with another line.
    made = [(int(frame.function.split("_")[1]), frame.line) for frame in frames
            if "made_" in frame.function and frame.line != 1]
    assert len(made) > 20
    assert [(number, line) for number, line in made if line != number % 7 + 2] == []


def switches_of(pid):
    return {task.name: re.findall(r"ctxt_switches:\s*(\d+)", (task / "status").read_text())
            for task in Path(f"/proc/{pid}/task").iterdir()}


def child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


@for_each()
@pytest.mark.parametrize("contained", [False, True], ids=["plain", "pid-namespace"])
def test_blocked_threads_of_a_forked_child_are_not_woken(start, attach, interpreter, contained):
    prefix = ["unshare", "-Urpf", "--kill-child"] if contained else []
    if contained and subprocess.run([*prefix, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("user namespaces are not allowed here")
    parent = start(*prefix, *interpreter.command("waits")).pid
    pid = child_of(child_of(parent) if contained else parent)
    try:
        def settled():
            before = switches_of(pid)
            tasks = Path(f"/proc/{pid}/task").iterdir()
            states = [(task / "stat").read_text().rsplit(")")[-1].split()[0] for task in tasks]
            return set(states) == {"S"} and len(states) > 1 and before == switches_of(pid)

        def functions_if_undisturbed():
            wait_for(settled)
            before = switches_of(pid)
            profile = attach(pid, shots=5)
            assert profile.summary.pauses == 0
            return before == switches_of(pid) and profile

        # An interpreter's own timers may run for a while after it has started.
        profile = wait_for(functions_if_undisturbed)
    finally:
        os.kill(pid, signal.SIGKILL)
    waits = marked_line(interpreter.script("waits"), "WAITS")
    callers = {}
    for row in profile.samples:
        frames = [frame for frame in script_frames(profile, profile.stacks[row.stack_id])
                  if frame.file]
        if frames:
            assert (bare(frames[0].function), frames[0].line) == ("wait_here", waits)
            callers[bare(frames[1].function)] = row.tid
    assert set(callers) == {"leader", "worker"} and callers["leader"] == pid


def lines_read(profile, pid):
    """For each time that the main thread was read, its functions and their lines."""
    return [[(bare(frame.function), frame.line) for frame in frames if frame.file]
            for frames in reads_of(profile, pid)]


def count_wrong_calls(stacks, interpreter):
    """Of stacks of calls.*, those with a function on a line, or under a line, not its own."""
    lines = {mark: marked_line(interpreter.script("calls"), mark)
             for mark in ("LEFT", "RIGHT", "CALLS_LEFT", "CALLS_RIGHT")}
    wrong = 0
    for (function, line), *callers in filter(None, stacks):
        if function in ("left", "right"):
            # Python is on the line of `def` as a function begins.
            is_own = lines[function.upper()] - line in (0, interpreter.language == "python")
            wrong += not is_own or [at for _, at in callers] != [lines["CALLS_" + function.upper()]]
        else:
            wrong += line in (lines["LEFT"], lines["RIGHT"])
    return wrong


@for_each()
def test_calls_caught_half_way_are_not_mixed_up(start, attach, interpreter):
    target = start(*interpreter.command("calls", 0), preexec_fn=allow_tracing)
    stacks = collect_until(lambda found: len(found) >= 900,
                           lambda: lines_read(attach(target, shots=500, rate=500), target.pid))
    assert count_wrong_calls(stacks, interpreter) < 0.01 * len(stacks)
    assert sum(len(stack) == 2 for stack in stacks) > 0.05 * len(stacks)
    assert sum(map(bool, stacks)) > 0.95 * len(stacks)


@for_each()
@pytest.mark.parametrize("rounds", [3, 5000000], ids=["short-calls", "long-calls"])
def test_no_pause_gives_only_frames_that_validate(start, attach, interpreter, rounds):
    target = start(*interpreter.command("calls", rounds), preexec_fn=allow_tracing)
    profile = attach(target, shots=200, rate=500, options=["--no-pause"])
    seen = [row for row in profile.samples if row.tid == target.pid and row.state == "running"
            and len(profile.stacks[row.stack_id].frames) > 1]
    assert sum(row["count"] for row in seen) > 150
    assert profile.summary.pauses == 0
    stacks = lines_read(profile, target.pid)
    assert count_wrong_calls(stacks, interpreter) <= 0.02 * len(stacks) + 1
    total = sum(row["count"] for row in seen)
    missing = sum(row["count"] for row in seen
                  if not script_frames(profile, profile.stacks[row.stack_id]))
    messages = [row.message for row in profile.warnings if row.code == "script_frames_unvalidated"]
    if missing:
        (message,) = messages
        # If not one script frame was read, no module is marked.
        files = ({row.id for row in profile.modules if row.interpreter}
                 or {row.id for row in profile.modules if interpreter.language in row.module})
        running = [profile.stacks[row.stack_id] for row in profile.samples
                   if row.state == "running" for _ in range(row["count"])]
        was_read = [bool(script_frames(profile, stack)) for stack in running
                    if any(frame.module_id in files or frame.language == interpreter.language
                           for frame in profile.frames_of(stack))]
        assert f"({was_read.count(False)} of {len(was_read)})" in message
    if rounds > 3:
        assert missing < 0.5 * total


def test_no_pause_gives_the_frames_above_a_leaf_that_has_no_frame(start, attach):
    script = ("import signal; signal.alarm(100); a, b = bytearray(1 << 26), bytearray(1 << 26)\n"
              "a[:] = b; print('ready', flush=True)\n"
              "while True: a[:] = b")
    target = start(DEBIAN["python"].program, "-c", script, preexec_fn=allow_tracing)
    profile = attach(target, shots=100, rate=100, options=["--no-pause"])
    assert share_with_script_frames(profile) > 0.5


def test_perl_is_read_while_it_copies_or_frees_a_threads_interpreter(start, attach):
    """Each run is new to the process, and so has not seen which interpreter is its own."""
    target = start(*DEBIAN["perl"].command("clones"), preexec_fn=allow_tracing)
    for _ in range(5):
        profile = attach(target, shots=20, rate=1000, options=["--thread", target.pid, "--idle"])
        assert not [code for code in profile.warning_codes if re.search("script|interpreter", code)]
        assert profile.function("main::spawn").samples >= 18


def test_native_only_turns_it_off(start, attach):
    target = start(*DEBIAN["perl"].command("calls", 100), preexec_fn=allow_tracing)
    profile = attach(target, shots=20, options=["--native-only"])
    assert share_with_script_frames(profile) == 0
    assert profile.function("Perl_runops_standard").fraction == 1


@for_each()
def test_a_launched_script_is_found_as_it_starts(launch, tmp_path, interpreter):
    """It is named relative to a folder that it leaves, and then does nothing but sleep."""
    script = tmp_path / Path(interpreter.script("nap")).name
    script.write_text({"perl": "chdir '/';\nselect undef, undef, undef, 0.6;\n",
                       "ruby": "Dir.chdir '/'\nsleep 0.6\n",
                       "python": "import os, time; os.chdir('/')\ntime.sleep(0.6)\n",
                       }[interpreter.language])
    profile = launch(interpreter.program, script.name, cwd=tmp_path,
                     env={**os.environ, "PWD": str(tmp_path)})
    asleep = [profile.stacks[row.stack_id] for row in profile.samples
              if row.tid == row.pid and row["count"] > 20 and row.syscall
              and re.search("select|sleep|poll|futex", row.syscall)]
    assert asleep
    for stack in asleep:
        assert (str(script), 2) in [(f.file, f.line) for f in script_frames(profile, stack)]


@for_each()
def test_so_is_one_that_was_first_seen_before_its_libraries(start, background, tmp_path,
                                                            interpreter):
    """The dynamic loader waits to open a pipe, and the next shot finds the script asleep."""
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    code = {"perl": ["-e", "sleep 30"], "ruby": ["--disable-gems", "-e", "sleep 30"],
            "python": ["-Sc", "import time; time.sleep(30)"]}[interpreter.language]
    target = start(interpreter.program, *code, ready=False, stderr=subprocess.DEVNULL,
                   env={**os.environ, "LD_PRELOAD": str(gate)})
    wait_for(lambda: states(target.pid) == {"S"})
    profiler = background("--json", "-p", target.pid, "--delay", 0.5, "-n", 30, "-r", 100)
    gate.write_bytes(b"")
    profile = Profile(profiler.communicate(timeout=60)[0])
    asleep = [profile.stacks[row.stack_id] for row in profile.samples
              if row.tid == row.pid and re.search("select|sleep|poll|futex", row.syscall or "")]
    assert asleep and all(script_frames(profile, stack) for stack in asleep)
    assert not [code for code in profile.warning_codes if re.search("script|interpreter", code)]


def test_ruby_frames_survive_yjit(start, attach):
    ruby = DEBIAN["ruby"]
    if not ruby.output("-e", "print defined?(RubyVM::YJIT)"):
        pytest.skip("this Ruby was built without YJIT")
    program, *arguments = ruby.command("calls", 100000)
    target = start(program, "--yjit", "--yjit-exec-mem-size=8", "--yjit-call-threshold=1",
                   *arguments, preexec_fn=allow_tracing)
    profile = attach(target, shots=100, rate=500, options=["--thread", target.pid])
    stacks = [profile.stacks[row.stack_id] for row in profile.samples if row.tid == target.pid]
    compiled = [stack for stack in stacks if stack.end == "unknown_code"]
    assert compiled
    for stack in compiled:
        assert script_frames(profile, stack)[-1].function == "<main>"
    assert profile.function("Object#left").fraction + profile.function(
        "Object#right").fraction > 0.9
    in_compiled_code = [script_frames(profile, stack) for stack in compiled
                        if not any(frame.module for frame in profile.frames_of(stack))]
    assert in_compiled_code and "jit_lines" in profile.warning_codes
    for innermost, *callers in in_compiled_code:
        assert not innermost.line and all(frame.line for frame in callers if frame.file)


def minor_of(python):
    return int(python.output("-c", "import sys; print(sys.version_info.minor)"))


@for_each("python")
def test_python_threads_have_their_own_names(start, attach, interpreter):
    target = start(*interpreter.command("named"), preexec_fn=allow_tracing)
    names = {thread.tid: thread.name for thread in attach(target).threads}
    assert names.pop(target.pid).startswith("python")
    assert sorted(names.values()) == ["a name longer than the kernel's, für Köln", "after",
                                      "crowded", "plain", "with a dict"]


@for_each("python")
def test_a_borrowed_thread_state_goes_to_its_user_or_to_nobody(start, attach, interpreter):
    if minor_of(interpreter) >= 13:
        pytest.skip("this Python makes a thread state for each user of a subinterpreter")
    target = start(*interpreter.command("lends"), preexec_fn=allow_tracing)
    profile = attach(target, shots=100, rate=500)
    functions = {True: [], False: []}
    for row in profile.samples:
        frames = script_frames(profile, profile.stacks[row.stack_id])
        functions[row.tid == target.pid] += [[f.function for f in frames]] * row["count"]
    assert not any("guest" in names for names in functions[True])
    if minor_of(interpreter) >= 11:
        assert sum(names[:3] == ["guest", "<module>", "host"] for names in functions[False]) > 90
        assert sum(names[-1:] == ["<module>"] for names in functions[True]) > 90


@for_each("python")
def test_the_option_for_perf_leaves_no_trace(start, attach, interpreter):
    """From Python 3.12 it puts a trampoline under each frame."""
    program, *arguments = interpreter.command("calls", 100000)
    target = start(program, "-X", "perf", *arguments, preexec_fn=allow_tracing)
    profile = attach(target, shots=100, rate=500)
    Path(f"/tmp/perf-{target.pid}.map").unlink(missing_ok=True)
    assert profile.summary.incomplete_samples <= 2
    assert profile.function("<module>").fraction > 0.95
    assert not [frame for frame in profile.frames if frame.language == "jit"]


@pytest.mark.parametrize("language, code, function", [
    ("perl", "$| = 1; sub f { $_[0] ? f($_[0] - 1) + 1 : ("
     "print(qq(ready\\n)), sleep 100) } f(5000)",
     "main::f"),
    ("ruby", "def f(n) = n > 0 ? f(n - 1) : (puts 'ready'; $stdout.flush; sleep 100); f(5000)",
     "Object#f"),
    ("python", "import sys, time\nsys.setrecursionlimit(6000)\n"
     "def f(n): f(n - 1) if n else (print('ready', flush=True), time.sleep(100))\nf(5000)", "f"),
], ids=DEBIAN)
def test_deep_recursion_is_read_whole(start, attach, language, code, function):
    target = start(DEBIAN[language].program, "-c" if language == "python" else "-e", code,
                   preexec_fn=allow_tracing)
    profile = attach(target, shots=2)
    assert {profile.names_of(profile.stacks[row.stack_id]).count(function)
            for row in profile.samples if row.tid == target.pid} == {5001}
