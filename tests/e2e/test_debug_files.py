"""Debug information that is not in the program itself, and what is said when there is none."""
import functools
import http.server
import os
import re
import shutil
import threading

import pytest

from harness import TARGETS, marked_line
from letting_go import enlarged, script
from machine import LOADER
from naming import BASE_CALLS, assert_calls, build_id, calls_of, tool

NAMING_CODES = {"no_symbols", "no_debug_info", "stale_debug_file", "missing_debug_file",
                "unreadable_debug_info", "file_overwritten", "debuginfod_unavailable"}
NAMES_ONLY = [("leaf", None, False), ("mid", None, False), ("main", None, False)]


def warnings_of(profile):
    return {row.code: row.message for row in profile.warnings if row.code in NAMING_CODES}


def assert_whole(profile):
    assert_calls(profile, "base.c", BASE_CALLS)
    assert not warnings_of(profile)


def assert_nameless(profile):
    assert all(re.fullmatch(r"app\+0x\w+", name) for name, _, _ in calls_of(profile)[:3])


def by_build_id(program):
    return f".build-id/{build_id(program)[:2]}/{build_id(program)[2:]}.debug"


def move(path, to):
    to.parent.mkdir(parents=True, exist_ok=True)
    return path.rename(to)


@pytest.fixture
def split(build, tmp_path):
    """Makes a stripped bin/app, and returns it with its debug file, which nothing finds yet."""
    def split_program(*flags, link=True, program=None):
        program = program or build("base.c", *flags)
        app, debug = tmp_path / "bin" / "app", tmp_path / "symbols.dbg"
        app.parent.mkdir()
        tool("objcopy", "--only-keep-debug", program, debug)
        tool("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, program, app)
        return app, debug

    return split_program


@pytest.fixture
def look(start, attach):
    return lambda *command, **options: attach(start(*command), shots=10, **options)


@pytest.mark.parametrize("place, flags", [
    ("symbols.dbg", ()), (".debug/symbols.dbg", ()), ("symbols.dbg", ("-Wl,--build-id=none",))])
def test_debuglink(place, flags, split, look):
    app, debug = split(*flags)
    move(debug, app.parent / place)
    assert_whole(look(app))


@pytest.mark.parametrize("place", ["{id}", "usr/lib/debug/{id}", "symbols.dbg", "app",
                                   "{home}/symbols.dbg"])
def test_debug_dir(place, split, look, tmp_path):
    app, debug = split()
    move(debug, tmp_path / "store" / place.format(id=by_build_id(app), home=str(app.parent)[1:]))
    assert_whole(look(app, options=["--debug-dir", app.parent, "--debug-dir", tmp_path / "store"]))


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build id", "checksum"])
def test_a_file_from_another_build_is_ignored(flags, build, split, look):
    app, debug = split(*flags)
    other = build("base.c", "-Dleaf=decoy", *flags)
    tool("objcopy", "--only-keep-debug", other, app.parent / debug.name)
    profile = look(app)
    assert_nameless(profile)
    assert str(app.parent / debug.name) in warnings_of(profile)["stale_debug_file"]

    move(debug, app.parent / ".debug" / debug.name)
    assert_whole(look(app))


def test_a_fifo_or_a_device_in_place_of_a_debug_file_is_passed_over(split, look):
    app, debug = split("-Wl,--build-id=none")
    os.mkfifo(app.parent / debug.name)
    (app.parent / ".debug").mkdir()
    (app.parent / ".debug" / debug.name).symlink_to("/dev/zero")
    assert_nameless(look(app, timeout=30))


@pytest.mark.parametrize("flags", [(), ("--dwarf-5",)], ids=["GNU", "DWARF 5"])
def test_dwz(flags, build, split, look, tmp_path):
    copies = [shutil.copy(build("base.c"), tmp_path / name) for name in "ab"]
    shared = tmp_path / "shared.debug"
    tool("dwz", *flags, "-m", shared, "-M", "../shared.debug", *copies)
    assert b"inlined_loop" in shared.read_bytes()
    app, debug = split(program=copies[0])
    move(debug, app.parent / debug.name)
    assert_whole(look(app))

    shared.unlink()
    os.mkfifo(shared)
    profile = look(app, timeout=30)
    assert [name for name, _, _ in calls_of(profile)[:3]] == ["[inlined]", "leaf", "mid"]
    assert "shared.debug" in warnings_of(profile)["missing_debug_file"]


def test_mini_debug_info(split, look):
    app, debug = split(link=False)
    tool("objcopy", "--strip-debug", debug)
    tool("xz", debug)
    tool("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", app)
    profile = look(app)
    assert calls_of(profile)[:3] == NAMES_ONLY
    assert set(warnings_of(profile)) == {"no_debug_info"}


@pytest.mark.parametrize("inside", [True, False], ids=["inside", "only outside"])
def test_the_targets_own_root_is_searched_and_not_left(inside, split, look, tmp_path):
    app, debug = split("-static", link=False)
    root = app.parent
    link = root / "usr/lib/debug" / by_build_id(app)
    link.parent.mkdir(parents=True)
    link.symlink_to(debug)
    if inside:
        move(debug, root / debug.relative_to("/"))
    profile = look("unshare", "--map-root-user", f"--root={root}", "/app")
    (assert_whole if inside else assert_nameless)(profile)


def test_a_program_built_without_g_gets_one_hint(build, look):
    profile = look(build("base.c", "-g0"))
    assert calls_of(profile)[:3] == NAMES_ONLY
    assert list(warnings_of(profile)) == ["no_debug_info"]
    assert re.match("base .* -g", warnings_of(profile)["no_debug_info"])


def test_zstd_sections_are_read_or_explained_and_the_remedy_works(build, look, tmp_path):
    app = tmp_path / "app"
    tool("objcopy", "--compress-debug-sections=zstd", build("base.c"), app)
    profile = look(app)
    if calls_of(profile)[:3] == NAMES_ONLY:
        assert list(warnings_of(profile)) == ["unreadable_debug_info"]
        assert "zstd" in warnings_of(profile)["unreadable_debug_info"]
        (tmp_path / "plain").mkdir()
        tool("objcopy", "--decompress-debug-sections", app, tmp_path / "plain" / "app")
        profile = look(app, options=["--debug-dir", tmp_path / "plain"])
    assert_whole(profile)


@pytest.mark.parametrize("instead", ["dwp", "fifo"])
def test_split_dwarf_without_its_dwo_has_lines_and_a_warning(instead, look, tmp_path):
    tool("gcc", "-O2", "-gdwarf-4", "-gsplit-dwarf", TARGETS / "base.c", "-o", "app", cwd=tmp_path)
    (dwo,) = tmp_path.glob("*.dwo")
    if instead == "dwp":
        tool("dwp", dwo, "-o", tmp_path / "app.dwp")
    dwo.unlink()
    if instead == "fifo":
        os.mkfifo(dwo)
    profile = look(tmp_path / "app", timeout=30)
    if instead == "dwp" and calls_of(profile)[0][0] == "inlined_loop":  # elfutils 0.191 or later
        assert_whole(profile)
    else:
        assert_calls(profile, "base.c", [("leaf", "LOOP", False), *BASE_CALLS[2:]])
        missing = "app.dwp" if instead == "dwp" else dwo.name
        assert missing in warnings_of(profile)["missing_debug_file"]


def test_a_file_overwritten_in_place_never_lends_its_new_names(build, launch, tmp_path):
    app = shutil.copy(build("base.c"), tmp_path / "app")
    other = build("base.c", "-Dleaf=decoy")
    profile = launch("sh", "-c", '"$0" 0.3; cp "$1" "$0"', app, other)
    assert "decoy" not in {frame.function for frame in profile.frames}
    assert any(profile.frames_of(stack)[0].line == marked_line("base.c", "LOOP")
               for stack in profile.stacks_through("leaf"))
    assert "file_overwritten" not in profile.warning_codes


def test_a_large_file_written_to_while_in_use_is_warned_of(build, launch, tmp_path):
    """The kernel forbids that for a program, unless the loader was asked to run it."""
    app = enlarged(build("base.c"), tmp_path / "app")
    profile = launch(*script(f'{LOADER} "$1" & sleep 0.5; echo >>"$1"; kill $!\n'
                             'soon is_free "$1"', app))
    assert profile.function("leaf").samples > 5
    assert str(app) in warnings_of(profile)["file_overwritten"]


@pytest.fixture
def server(tmp_path):
    """Serves files as debuginfod does, on loopback, and notes what is asked for."""
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *arguments):
            served.requests.append(self.path)

    served = http.server.HTTPServer(("127.0.0.1", 0),
                                    functools.partial(Handler, directory=tmp_path / "served"))
    served.requests = []
    served.environment = {
        **{name: value for name, value in os.environ.items() if "proxy" not in name.lower()},
        "DEBUGINFOD_URLS": f"http://127.0.0.1:{served.server_port}",
        "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
    threading.Thread(target=served.serve_forever, args=(0.01,)).start()
    yield served
    served.shutdown()
    served.server_close()


def test_debuginfod_is_used_only_on_request(split, look, server, tmp_path):
    app, debug = split()
    move(debug, tmp_path / "served" / "buildid" / build_id(app) / "debuginfo")
    assert_nameless(look(app, env=server.environment))
    assert not server.requests
    assert_whole(look(app, options=["--debuginfod"], env=server.environment))


def test_debuginfod_is_asked_after_the_run_for_a_deleted_program(split, launch, server, tmp_path):
    app, debug = split()
    move(debug, tmp_path / "served" / "buildid" / build_id(app) / "debuginfo")
    profile = launch(*script('"$1" 0.5; rm "$1"; soon is_free "$1"; test ! -e "$2"',
                             enlarged(app, app.with_name("large")), tmp_path / "cache"),
                     options=["--debuginfod"], env=server.environment)
    assert any(frame.function == "inlined_loop" and frame.line == marked_line("base.c", "LOOP")
               for frame in profile.frames)


def test_what_debuginfod_sends_is_verified(build, split, look, server, tmp_path):
    app, debug = split()
    shutil.copy(build("base.c", "-Dleaf=decoy"), debug)
    move(debug, tmp_path / "served" / "buildid" / build_id(app) / "debuginfo")
    profile = look(app, options=["--debuginfod"], env=server.environment)
    assert_nameless(profile)
    assert "stale_debug_file" in warnings_of(profile)


def test_debuginfod_without_a_server_says_what_to_set(split, look):
    app, _ = split()
    profile = look(app, options=["--debuginfod"], env={**os.environ, "DEBUGINFOD_URLS": ""})
    assert "DEBUGINFOD_URLS" in warnings_of(profile)["debuginfod_unavailable"]


def test_debuginfod_without_its_library_says_what_to_install(split, look, server, tmp_path):
    app, _ = split()
    (tmp_path / "libdebuginfod.so.1").touch()
    profile = look(app, options=["--debuginfod"],
                   env={**server.environment, "LD_LIBRARY_PATH": str(tmp_path)})
    assert "libdebuginfod1" in warnings_of(profile)["debuginfod_unavailable"]
    assert not server.requests
