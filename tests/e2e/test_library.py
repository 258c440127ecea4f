"""libstackshot, shared and static, as its users would build against it."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from cores import gcore
from harness import ROOT, STACKSHOT, TARGETS, THOROUGH, Profile, run

BUILD = Path(STACKSHOT).parent
HEADER = ROOT / "include" / "stackshot.h"
SAVED = ROOT / "tests" / "data" / "version1.json"
# Released functions can never be taken away.
FUNCTIONS = {"stackshot_" + name for name in """
    attach error launch options_free options_new options_set pid profile_free rank ranking_free
    read recorder_free run site_at stop wait write""".split()}


def output_of(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=120,
                            **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def symbols(*arguments):
    lines = output_of("nm", "--portability", *arguments).splitlines()
    return {line.split()[0].split("@")[0] for line in lines if not line.endswith(":")}


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    """Builds a program with nothing but what pkg-config says."""
    folder = tmp_path_factory.mktemp("library")
    template = (ROOT / "src" / "api" / "stackshot.pc.in").read_text()
    (folder / "stackshot.pc").write_text(
        template.replace("@PREFIX@", str(ROOT)).replace("@LIBDIR@", str(BUILD))
        .replace("@VERSION@", "1"))
    is_sanitized = "__asan_init" in symbols("-D", BUILD / "libstackshot.so")

    def link_program(source, static=False):
        flags = output_of("pkg-config", "--cflags", "--libs", *["--static"] * static, "stackshot",
                          env={**os.environ, "PKG_CONFIG_PATH": str(folder)})
        flags = flags.replace("-lstackshot", "-l:libstackshot.a") if static else flags
        program = folder / f"{source.stem}-{static}"
        if not program.exists():
            output_of("gcc", "-g", "-Wall", "-Werror", "-pthread", source, *flags.split(),
                      *["-fsanitize=address,undefined"] * is_sanitized, f"-Wl,-rpath,{BUILD}",
                      "-o", program)
        return program

    return link_program


@pytest.fixture
def user(link):
    return link(TARGETS / "library_user.c")


def test_only_the_headers_functions_are_exported():
    assert set(re.findall(r"^\w.*?\b(stackshot_\w+)\(", HEADER.read_text(), re.M)) == FUNCTIONS
    shared, static = BUILD / "libstackshot.so", BUILD / "libstackshot.a"
    assert symbols("-D", "--defined-only", shared) == FUNCTIONS | {"STACKSHOT_1.0"}
    assert symbols("--extern-only", "--defined-only", static) == FUNCTIONS
    dynamic = output_of("readelf", "-d", shared)
    assert "[libstackshot.so.1]" in dynamic and "curses" not in dynamic


def test_the_library_has_no_means_to_print_or_exit():
    needed = symbols("-D", "--undefined-only", BUILD / "libstackshot.so")
    assert "fwrite" in needed
    assert not needed & {"stdout", "stderr", "printf", "__printf_chk", "puts", "perror", "g_print",
                         "g_printerr", "g_log", "exit", "wait", "wait3"}


@pytest.mark.parametrize("compiler, standard", [("gcc", "c99"), ("g++", "c++11")])
def test_the_header_stands_alone(compiler, standard):
    output_of(compiler, f"-std={standard}", "-pedantic", "-Wall", "-Wextra", "-fsyntax-only",
              "-x", standard.rstrip("0123456789"), HEADER)


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_the_example_in_the_docs(page, link, build, tmp_path):
    (example,) = re.findall(r"^```c\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    source = tmp_path / f"{Path(page).stem}.c"
    source.write_text(example)
    if page == "README.md":
        assert "main" in output_of(link(source), build("speedup.c"), 10)
    else:
        target = subprocess.Popen([build("speedup.c"), "1000"], stdout=subprocess.PIPE)
        with target:
            target.stdout.readline()
            text = output_of(link(source), target.pid)
            target.kill()
        assert Profile(text).summary.shots == 50


@pytest.mark.parametrize("static", [False, True])
def test_launch_save_and_read(static, link, build, tmp_path):
    program = link(TARGETS / "library_user.c", static)
    assert ("libstackshot" in output_of("readelf", "-d", program)) != static
    assert output_of(program, "launch", tmp_path / "run", build("speedup.c"), 20) == "ready\n"


def test_the_hosts_children_and_signals_are_left_alone(user, build):
    for _ in range(50 if THOROUGH else 3):
        assert output_of(user, "host", "", build("speedup.c"), 8) == ""


def test_a_core_and_a_split(user, build, start, tmp_path):
    target = start(build("tail_calls.c"), "direct")
    target.folder = tmp_path
    profile = Profile(output_of(user, "core", gcore(target), "leaf:lost"))
    assert [row.value for row in profile.values] == ["41"]


def test_stopping_from_another_thread_leaves_the_program_running(user):
    assert output_of(user, "stop", "", "sleep", 100) == ""


def test_failures_are_returned_and_not_printed(user):
    assert output_of(user, "errors", SAVED) == ""


def test_a_view_shapes_the_ranking(user):
    threads = Profile(run("report", SAVED, "--json").stdout).threads
    assert sorted(output_of(user, "threads", SAVED).splitlines()) == sorted(
        f"{row.pid} {row.tid} {row.samples}" for row in threads)


def test_secrets_are_masked_unless_the_options_of_a_write_say_otherwise(user, tmp_path):
    saved = tmp_path / "run.json"
    run("--unmasked", "-o", saved, "--", "env", "TOKEN=abc", "sleep", 0.05)
    masked, unmasked = (run("report", "-j", saved, *flag).stdout for flag in ([], ["--unmasked"]))
    assert masked != unmasked and output_of(user, "secrets", saved) == masked + unmasked + masked


def test_a_decimal_comma_in_the_hosts_locale_changes_nothing(user, tmp_path):
    output_of("localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "comma")
    environment = {**os.environ, "LOCPATH": str(tmp_path), "LC_ALL": "comma"}
    for name in "json", "svg", "text":
        assert (output_of(user, "locale", SAVED, name, env=environment) ==
                run("report", SAVED, "--format", name).stdout)
