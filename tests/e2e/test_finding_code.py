"""The path of a mapped file can lie. Names must come from the code that really runs."""
import os
import shutil

import pytest
from pytest import approx

from containers import start_in_container
from harness import marked_line
from machine import IS_ROOT, LOADER
from stack_checks import assert_complete, assert_is_base

FOR_LIFE = 100
DECOY = ("-Dleaf=decoy_leaf", "-Dmid=decoy_mid")
# Without these, even root cannot open /proc/PID/map_files.
WITHOUT_MAP_FILES = ("setpriv", "--bounding-set", "-sys_admin,-checkpoint_restore")
PREFIXES = {"root": (), "unprivileged": WITHOUT_MAP_FILES} if IS_ROOT else {"user": ()}


@pytest.fixture(params=PREFIXES)
def sample(request, attach):
    return lambda target: attach(target, shots=20, prefix=PREFIXES[request.param])


@pytest.fixture
def plugin(build):
    return lambda name, *flags: build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", *flags,
                                      name=f"{name}.so")


def replace(path, other_build):
    os.replace(shutil.copy(other_build, f"{path}.new"), path)


def assert_is_old_plugin(profile):
    assert_complete(profile, "old_build", "work", "use", "main")
    assert not any("new_build" in frame.function for frame in profile.frames)


@pytest.mark.parametrize("change", ["replaced", "deleted", "renamed", "now a FIFO"])
def test_executable_changed_while_running(build, start, sample, tmp_path, change):
    program = shutil.copy(build("base.c"), tmp_path)
    target = start(program)
    if change == "replaced":
        replace(program, build("base.c", *DECOY))
        shutil.copy(program, f"{program} (deleted)")
    elif change == "renamed":
        os.rename(program, tmp_path / "elsewhere")
    else:
        os.unlink(program)
    if change == "now a FIFO":
        os.mkfifo(program)
    assert_is_base(sample(target))


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_library_upgraded_while_running(build, start, sample, plugin, tmp_path, linker):
    library = shutil.copy(plugin("old_build", f"-fuse-ld={linker}"), tmp_path / "plugin.so")
    target = start(build("plugin_host.c"), "plain", FOR_LIFE, 1, library)
    replace(library, plugin("new_build", f"-fuse-ld={linker}"))
    profile = sample(target)
    assert_is_old_plugin(profile)
    has_lines = profile.share_of_line("plugin.c", "SPINS") > 0
    assert has_lines or any("plugin.so" in warning.message for warning in profile.warnings)


def test_library_in_a_memfd(build, start, sample, plugin):
    profile = sample(start(build("plugin_host.c"), "memfd", FOR_LIFE, 1, plugin("old_build")))
    assert_is_old_plugin(profile)
    assert marked_line("plugin.c", "SPINS") in {frame.line for frame in profile.frames
                                                if frame.function == "old_build"}


@pytest.mark.parametrize("name", ["two  words ", "line\nbreak", "back\\012slash", "x (deleted)",
                                  os.fsdecode(b"\xff\x1b[2J")])
def test_awkward_bytes_in_a_path(build, start, sample, plugin, tmp_path, name):
    library = shutil.copy(plugin("old_build"), tmp_path / name)
    profile = sample(start(build("plugin_host.c"), "plain", FOR_LIFE, 1, library))
    assert_is_old_plugin(profile)
    assert profile.share_of_line("plugin.c", "SPINS") > 0


def test_program_run_by_the_loader(build, start, sample):
    assert_is_base(sample(start(LOADER, build("base.c"))))


def test_container_with_a_decoy_outside(build, start, sample, tmp_path):
    shutil.copy(build("base.c", *DECOY), tmp_path)
    pid = start_in_container(
        start, 'mount -t tmpfs none "$1"; cp "$2" "$1"; exec "$1/base"',
        tmp_path, build("base.c"))
    assert_is_base(sample(pid))


@pytest.mark.parametrize("mode, script", [
    pytest.param("plain", 'mount -t tmpfs none "$1"; cp "$2" "$1/plugin.so"', id="tmpfs"),
    pytest.param("chroot", 'mount -t tmpfs none "$1"; cp "$2" "$1/plugin.so"', id="chroot"),
    pytest.param("plain", 'mount --bind "$2" "$1/plugin.so"', id="bind mount"),
    pytest.param("plain", 'mount -t tmpfs none "$1"; mkdir "$1/low"; cp "$2" "$1/low/plugin.so";'
                 'mount -t overlay none -o "lowerdir=$1/low:/usr/include" "$1"', id="overlay"),
])
def test_library_in_a_container(build, start, sample, plugin, tmp_path, mode, script):
    shutil.copy(plugin("new_build"), tmp_path / "plugin.so")
    pid = start_in_container(
        start, f'{script}; cd "$1"; exec "$3" {mode} {FOR_LIFE} 1 "$1/plugin.so"',
        tmp_path, plugin("old_build"), build("plugin_host.c"))
    profile = sample(pid)
    assert_is_old_plugin(profile)
    assert profile.share_of_line("plugin.c", "SPINS") > 0


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_plugins_that_land_at_one_address(build, launch, plugin, build_id):
    libraries = [plugin(name, f"-Wl,--build-id={build_id}") for name in ("old_build", "new_build")]
    profile = launch(build("plugin_host.c"), "plain", 0.4, 1, *libraries)
    assert "same address" in profile.stderr

    def shots_in(name):
        return [row.shot for row in profile.samples
                if name in profile.names_of(profile.stacks[row.stack_id])]

    assert max(shots_in("old_build")) < min(shots_in("new_build"))
    for name in ("old_build", "new_build"):
        assert profile.function(name).fraction == approx(0.5, abs=0.2)
        assert profile.function(name).module == f"{name}.so"


def test_program_rebuilt_at_one_path_between_runs(build, launch, tmp_path):
    script = 'cp "$1" "$3"; "$3" 0.2; cp "$2" "$3"; "$3" 0.2; rm "$3"'
    profile = launch("sh", "-ec", script, "sh", build("base.c"), build("base.c", *DECOY),
                     tmp_path / "program")
    assert profile.function("decoy_leaf").samples > 0
    pids = {row.pid for row in profile.samples
            if "decoy_leaf" in profile.names_of(profile.stacks[row.stack_id])}
    assert len(pids) == 1
