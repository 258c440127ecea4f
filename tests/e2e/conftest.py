import os
import random
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from browser import Chromium, Firefox
from harness import (GO_CACHE, STACKSHOT, TARGETS, Profile, check_that_it_can_run, next_seed, run,
                     wait_for)
from shares import Shares
from threads import is_sampling
from users import User, run_as_nobody

# A shell's background job, or nohup, ignores these, and the targets would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP:
    signal.signal(number, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def seeded(request):
    random.seed(request.node.nodeid)


@pytest.fixture
def shares(request):
    """Compares sampled shares with true ones."""
    assert request.node.get_closest_marker("alone"), "a test that measures must run alone"
    return Shares()


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles a file of tests/targets, once for each set of flags, and returns the program."""
    built = {}

    def compile_target(source, *flags, compiler=None, name=None):
        key = (source, flags, compiler, name)
        if key not in built:
            program = tmp_path_factory.mktemp("target") / (name or Path(source).stem)
            default = "g++" if source.endswith(".cc") else "gcc"
            subprocess.run([compiler or default, "-O2", "-g", "-pthread", "-D_GNU_SOURCE",
                            TARGETS / source, *map(str, flags), "-o", program], check=True)
            built[key] = program
        return built[key]

    return compile_target


@pytest.fixture(scope="session")
def go_build(tmp_path_factory):
    """`home` is the folder of another `go`."""
    directory = tmp_path_factory.mktemp("go")
    flags = {"plain": [], "stripped": ["-ldflags=-s -w"],
             "trimmed-pie": ["-trimpath", "-buildmode=pie", "-ldflags=-s -w"]}

    def compile_target(source, kind, home=Path(shutil.which("go") or "go").parent):
        program = directory / home.parent.name / kind / Path(source).stem
        environment = {**os.environ, "GOCACHE": str(GO_CACHE), "GOPATH": str(directory),
                       "GOFLAGS": "", "GOPROXY": "off", "CC": "gcc",
                       "CGO_ENABLED": str(int('import "C"' in (TARGETS / source).read_text()))}
        if not program.exists():
            subprocess.run([home / "go", "build", *flags[kind], "-o", program, source],
                           cwd=TARGETS, env=environment, check=True)
        return program

    return compile_target


@pytest.fixture(scope="session")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    subprocess.run(["javac", "--release", "8", "-encoding", "UTF-8", "-d", folder,
                    TARGETS / "java/Scenes.java"], check=True)
    return folder


@pytest.fixture
def start():
    """Starts a target, waits until it prints "ready", and ends it after the test."""
    started = []

    def start_target(*command, ready=True, **options):
        process = subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True,
                                   **{"stdin": subprocess.PIPE, **options})
        started.append(process)
        if ready:
            assert process.stdout.readline().startswith("ready")
        return process

    yield start_target
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def launch():
    """Profiles a command. What the command prints ends up in the profile's stderr."""
    def launch_target(*command, shots=None, options=(), **run_options):
        count = ("-n", shots) if shots else ()
        result = run("--json", *next_seed(), *count, *options, "--", *command, **run_options)
        return Profile(result.stdout, result.stderr)

    return launch_target


@pytest.fixture
def attach():
    """Profiles a process that `start` returned, or a pid."""
    def attach_to(target, shots=50, rate=200, options=(), **run_options):
        result = run("--json", "-p", getattr(target, "pid", target), "-n", shots, "-r", rate,
                     *next_seed(), *options, **run_options)
        return Profile(result.stdout, result.stderr)

    return attach_to


@pytest.fixture
def background():
    """Starts stackshot, in a process group of its own, and waits until it is sampling."""
    started = []

    def start_profiler(*arguments, prefix=(), program=STACKSHOT, **options):
        check_that_it_can_run(arguments)
        command = [*map(str, [*prefix, program, *next_seed(), *arguments])]
        profiler = subprocess.Popen(command, stdin=subprocess.DEVNULL,
                                    stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                                    preexec_fn=os.setpgrp, **options)
        started.append(profiler)
        wait_for(lambda: is_sampling(profiler) or profiler.poll() is not None)
        return profiler

    yield start_profiler
    for profiler in started:
        profiler.kill()
        profiler.wait()


@pytest.fixture(scope="session")
def public_folder():
    """One that any user can reach, which pytest's own are not."""
    with tempfile.TemporaryDirectory(prefix="stackshot-") as folder:
        os.chmod(folder, 0o755)
        shutil.copy(STACKSHOT, Path(folder) / "stackshot")
        yield Path(folder)


@pytest.fixture
def open_folder(public_folder):
    """One that any user can write."""
    folder = Path(tempfile.mkdtemp(dir=public_folder))
    folder.chmod(0o777)
    return folder


@pytest.fixture
def setuid_id(open_folder):
    """A copy of id(1) that becomes another unprivileged user, 65533."""
    program = shutil.copy("/usr/bin/id", open_folder)
    os.chown(program, 65533, 65533)
    os.chmod(program, 0o4755)
    if run_as_nobody(program, "-u").stdout != "65533\n":
        pytest.skip("the temporary folder is mounted nosuid")
    return program


@pytest.fixture
def disk_folder():
    """The same on a disk, which /tmp may not be."""
    with tempfile.TemporaryDirectory(prefix="stackshot-", dir="/var/tmp") as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@pytest.fixture
def without_ticks(build, public_folder):
    """An ordinary user to whom perf events are forbidden, as on Debian and in containers."""
    return User(build, public_folder, is_ordinary=True, forbidden=["perf"])


@pytest.fixture(params=["as-is", "without-ticks"])
def user(request, build, public_folder, without_ticks):
    """Whoever runs the tests, which in CI is root and then not, and that other user."""
    return User(build, public_folder) if request.param == "as-is" else without_ticks


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    started = Chromium(tmp_path_factory.mktemp("chromium"))
    yield started
    started.driver.quit()


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    started = Firefox(tmp_path_factory.mktemp("firefox"))
    yield started
    started.driver.quit()


@pytest.fixture(params=[
    pytest.param("chromium", marks=pytest.mark.xdist_group("browser")),
    pytest.param("firefox", marks=[pytest.mark.xdist_group("browser"), pytest.mark.once])])
def browser(request):
    """Each of the two. No script may fail in it."""
    started = request.getfixturevalue(request.param)
    started.errors()
    yield started
    assert started.errors() == []


@pytest.fixture
def show(browser, tmp_path):
    """Opens a picture of a scripted run, and returns the text report."""
    def show_run(scripted, *view, name="run.html"):
        text = run("report", scripted.save(tmp_path / "run.json"), "-o", tmp_path / name, *view)
        browser.open(tmp_path / name)
        return text.stdout

    return show_run
