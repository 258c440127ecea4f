"""stackshot probes"""
import glob
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import checked, error_line, run
from machine import LIBRARIES

RUBY_LIBRARY = f"{LIBRARIES}/libruby-*.so.*.*.*"
NOTE = re.compile(r"Provider: (\S+)\s+Name: (\S+)\s+Location: (\w+), Base: \w+, "
                  r"Semaphore: (\w+)\s+Arguments: ?(.*)")
PROBES = ["timer__cancel", "timer__fire", "timer__set"]


def probes(*arguments, **options):
    return checked(run("probes", "--json", *arguments, **options).stdout)


def names(document):
    return [row["name"] for row in document["probes"]]


def real_paths(document):
    return {os.path.realpath(row["path"]) for row in document["modules"]}


def by_ldd(program, **options):
    listing = subprocess.check_output(["ldd", program], text=True, **options)
    return {os.path.realpath(path) for path in [program, *re.findall(r"(/\S+) \(0x", listing)]}


def notes_in(path):
    notes = NOTE.findall(subprocess.check_output(["readelf", "-n", path], text=True))
    if not notes and "ruby" in path.name:
        pytest.skip("this Ruby was built without probes")
    return notes


@pytest.mark.parametrize("pattern, least", [
    (RUBY_LIBRARY, 40),
    ("/usr/bin/python3", 5),
    ("/usr/lib/jvm/default-java/lib/server/libjvm.so", 500),
])
def test_probes_agree_with_readelf(pattern, least):
    path = Path(glob.glob(pattern)[0]).resolve()
    notes = notes_in(path)
    expected = [(provider, name, int(address, 16), int(semaphore, 16), arguments)
                for provider, name, address, semaphore, arguments in notes]
    found = [(row["provider"], row["name"], int(row["address"], 16),
              int(row["semaphore"] or "0", 16), row["arguments"])
             for row in probes(path)["probes"] if row["module"] == path.name]
    assert len(expected) >= least
    assert sorted(found) == sorted(expected)


def test_ruby_has_the_probes_of_its_library():
    document = probes("/usr/bin/ruby")
    assert real_paths(document) == by_ldd("/usr/bin/ruby")
    assert len(document["probes"]) == len(notes_in(Path(glob.glob(RUBY_LIBRARY)[0])))
    assert all(row["module"].startswith("libruby") for row in document["probes"])


def test_text_names_the_module_the_function_and_the_arguments(build):
    lines = run("probes", build("window_timers.c")).stdout.splitlines()
    assert lines[0].split() == ["probe", "module", "function", "arguments"]
    assert lines[3].split() == ["timers:timer__set", "window_timers", "timer_set", "-4@%edi"]
    assert lines[4].startswith("3 probes at 3 sites")


@pytest.mark.parametrize("pattern, expected", [
    ("timers:*", PROBES), ("timers", PROBES), ("timer-set", ["timer__set"]),
    ("*:TIMER__[cf]*", PROBES[:2]), ("other:*", []),
])
def test_glob(build, pattern, expected):
    assert names(probes(build("window_timers.c"), pattern)) == expected


def test_misspelt_glob_suggests(build):
    assert "timers:timer__set" in run("probes", build("window_timers.c"), "timers:timer__st").stdout


def test_process(build, start):
    target = start(build("window_timers.c"), "serve")
    assert names(probes("-p", target.pid)) == PROBES
    assert names(probes("-p", target.pid, "*fire")) == ["timer__fire"]


def test_command_and_script_are_not_run(tmp_path):
    script = tmp_path / "script"
    script.write_text(f"#!/usr/bin/env -S python3 -u\nopen('{tmp_path}/ran', 'w')\n")
    script.chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:/usr/bin"}
    for arguments in (["-c", "script 'a b'"], ["--", script, "x"], ["script"], ["python3"]):
        assert "gc__start" in names(probes(*arguments, env=environment))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
def test_libraries_are_found_as_the_loader_finds_them(build, tmp_path, tags):
    library = build("window_timers.c", "-shared", "-fPIC", name="libtimers.so")
    for folder in ("lib", "other", "bin"):
        (tmp_path / folder).mkdir()
        shutil.copy(library, tmp_path / folder)
    program = tmp_path / "bin" / "program"
    shutil.copy(build("window_calls.c", f"-L{library.parent}", "-Wl,--no-as-needed", "-ltimers",
                      f"-Wl,{tags},-rpath,$ORIGIN/../lib"), program)
    (tmp_path / "link").symlink_to(program)
    for extra in ({}, {"LD_LIBRARY_PATH": str(tmp_path / "other")}):
        environment = {**os.environ, **extra}
        document = probes(tmp_path / "link", env=environment)
        assert real_paths(document) == by_ldd(program, env=environment)
        assert set(PROBES) < set(names(document))

    shutil.rmtree(tmp_path / "lib")
    assert [row["code"] for row in probes(program)["warnings"]] == ["library_not_found"]
    assert "libtimers.so is needed but was not found" in run("probes", program).stdout


def test_none_found_names_the_files():
    text = run("probes", "/bin/true").stdout
    assert text.startswith("No probes") and "/bin/true" in text and "libc.so.6" in text
    assert "not needed" not in text
    assert "Probes are not needed to profile Perl" in run("probes", "/usr/bin/perl").stdout


def test_names_from_a_file_stay_text(build, tmp_path):
    hostile = tmp_path / "hostile"
    hostile.write_bytes(build("window_timers.c").read_bytes().replace(
        b"timer__set\0", b"\x1b[2J\xff\nab\"z\0"))
    assert "\x1b" not in run("probes", hostile).stdout
    assert len(probes(hostile)["probes"]) == 3


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "needs a file"),
    (["/bin/true", "a", "b"], 2, "one glob"),
    (["-p", "1", "-c", "true"], 2, "not both"),
    (["no-such-program"], 1, "neither a file"),
    (["12345"], 1, "use -p"),
    (["/no/such/file"], 1, "No such file"),
    (["/etc/passwd"], 1, "not an ELF file"),
    (["/etc"], 1, "directory"),
    (["-p", "4194303"], 1, "4194303"),
])
def test_refusals(arguments, status, words):
    assert words in error_line(run("probes", *arguments, status=status))
