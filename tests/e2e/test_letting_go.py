"""A target's files are let go of once it has done with them, and their names are kept."""
import re
import shutil
import sys

import pytest

from harness import TARGETS, marked_line
from letting_go import enlarged, script, with_own_mounts
from naming import BASE_CALLS, tool

BASE_FRAMES = [(function, marked_line("base.c", mark), inlined)
               for function, mark, inlined in BASE_CALLS]
EXCUSES = {"no_debug_info", "stale_debug_file", "missing_debug_file", "unreadable_debug_info",
           "file_overwritten", "out_of_descriptors"}


def calls(profile, stack):
    return [(frame.function, frame.line, frame.inlined) for frame in profile.frames_of(stack)]


def samples_in_base(profile):
    return sum(stack.samples for stack in profile.stacks
               if calls(profile, stack)[:len(BASE_FRAMES)] == BASE_FRAMES)


def assert_base_is_named(profile):
    """Nearly all the time of base.c is in its loop, which must have every name and line."""
    assert samples_in_base(profile) >= max(5, 0.8 * profile.function("leaf").samples)
    assert not any(frame.function.startswith("app+") for frame in profile.frames)
    assert not profile.warning_codes & EXCUSES


@pytest.fixture
def files(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.fixture
def mount(tmp_path):
    (tmp_path / "mount").mkdir()
    return tmp_path / "mount"


def make_program(kind, build, files):
    app = files / "app"
    if kind.startswith("small"):
        shutil.copy(build("base.c"), app)
    elif kind == "split DWARF":
        tool("gcc", "-O2", "-g", "-gsplit-dwarf", f"-fdebug-prefix-map={files}=/nonexistent",
             TARGETS / "base.c", "-o", "app", cwd=files)
    else:
        enlarged(build("base.c", *["-gz"] * (kind == "compressed")), app)
    if kind == "dwz":
        tool("dwz", "-m", "shared", "-M", "shared", "app", shutil.copy(app, files / "other"),
             cwd=files)
    if kind in ("debug file", "small, debug file", "dwz"):
        tool("objcopy", "--only-keep-debug", app, files / "app.dbg")
        tool("objcopy", "--strip-all", f"--add-gnu-debuglink={files}/app.dbg", app)
    return app


@pytest.mark.parametrize("kind", ["small", "large", "compressed", "debug file", "dwz",
                                  "small, debug file", "split DWARF"])
def test_a_file_system_can_be_unmounted_after_its_program(kind, build, launch, files, mount):
    make_program(kind, build, files)
    profile = launch(*script('mount -t tmpfs none "$2"; cp "$1"/* "$2"; "$2/app" 0.3\n'
                             'soon umount "$2"', files, mount),
                     prefix=with_own_mounts())
    assert_base_is_named(profile)


def test_deleted_programs_give_their_space_back(build, launch, files, mount):
    app = make_program("large", build, files)
    profile = launch(*script('mount -t tmpfs -o size=3m none "$2"\n'
                             'for i in $(seq 8); do\n'
                             '  soon cp "$1" "$2/app"; "$2/app" 0.1; rm "$2/app"\n'
                             'done; soon umount "$2"', app, mount), prefix=with_own_mounts())
    assert_base_is_named(profile)


def test_hundreds_of_programs_need_few_descriptors(build, launch, files):
    profile = launch(*script('for i in $(seq 200); do\n'
                             '  cp "$1" "$2/app"; "$2/app" 0.01; rm "$2/app"\n'
                             'done; soon is_free "$2/"', build("base.c"), files),
                     prefix=("prlimit", "--nofile=100"), options=("-r", 500))
    assert_base_is_named(profile)
    assert samples_in_base(profile) > 100


def test_a_root_that_has_gone_still_gave_its_debug_file(build, launch, files, mount):
    debug = files / "usr/lib/debug/app.dbg"
    debug.parent.mkdir(parents=True)
    tool("objcopy", "--only-keep-debug", build("base.c", "-static"), debug)
    tool("objcopy", "--strip-all", build("base.c", "-static"), files / "app")
    build_id = re.search(r"Build ID: (\w\w)(\w+)", tool("readelf", "-n", debug))
    link = debug.parent / ".build-id" / build_id[1] / f"{build_id[2]}.debug"
    link.parent.mkdir(parents=True)
    link.symlink_to("/usr/lib/debug/app.dbg")
    profile = launch(*script('mount -t tmpfs none "$2"; cp -a "$1"/* "$2"\n'
                             'unshare --root="$2" /app 0.3; soon umount "$2"', files, mount),
                     prefix=with_own_mounts())
    assert_base_is_named(profile)


def test_a_mount_is_not_held_for_a_process_that_has_its_own(build, launch, files, mount):
    """Both run the same file by the same path, and the first one's mount is the one to go."""
    make_program("large", build, files)
    profile = launch(*script('mount --bind "$1" "$2"\n'
                             '"$2/app" & first=$!; sleep 0.3\n'
                             'unshare -m "$2/app" & second=$!; trap "kill $second" EXIT\n'
                             'sleep 0.3; kill $first; soon umount "$2"', files, mount),
                     prefix=with_own_mounts())
    assert_base_is_named(profile)


def test_a_library_is_let_go_of_after_dlclose(build, launch, files):
    """The host then sleeps, so no walk of its stack reads its mappings again."""
    plugin = enlarged(build("plugin.c", "-shared", "-fPIC"), files / "plugin.so")
    host = ("import ctypes, _ctypes, os, sys, time\n"
            "plugin = ctypes.CDLL(sys.argv[1]); plugin.work(ctypes.c_double(0.3))\n"
            "_ctypes.dlclose(plugin._handle); os.unlink(sys.argv[1]); time.sleep(60)")
    profile = launch(*script('"$1" -c "$2" "$3" & trap "kill $!" EXIT\n'
                             'soon test ! -e "$3"; soon is_free "$3"',
                             sys.executable, host, plugin))
    assert profile.function("old_build").samples > 5
    assert profile.share_of_line("plugin.c", "SPINS") > 0


def test_the_locks_of_a_deleted_program_keep_their_names(build, launch, files):
    app = enlarged(build("deadlock.c"), files / "app")
    profile = launch(*script('"$1" stuck 2 >"$2" & soon test -s "$2"; sleep 0.3; kill $!; rm "$1"\n'
                             'soon is_free "$1"', app, files / "output"))
    assert {"ledger", "accounts"} <= {row.waiting_on for row in profile.samples}


def test_a_program_overwritten_later_keeps_its_own_names(build, launch, files):
    app = make_program("large", build, files)
    other = enlarged(build("base.c", "-Dleaf=next"), files / "other")
    profile = launch(*script('"$1" 0.3; soon is_free "$1"; touch -r "$1" "$2"; cp -p "$2" "$1"\n'
                             '"$1" 0.3', app, other))
    assert_base_is_named(profile)
    assert profile.function("next").samples > 5


def test_a_program_that_is_run_again_is_not_read_again(build, launch, files):
    megabytes = 32
    app = enlarged(build("base.c"), files / "app", megabytes, ".debug_ranges")
    profile = launch(*script('for i in $(seq 6); do "$1" 0.1; soon is_free "$1"; done\n'
                             'grep rchar /proc/$PPID/io', app), options=("-r", 300))
    assert_base_is_named(profile)
    assert 1 < int(re.search(r"rchar: (\d+)", profile.stderr)[1]) / (megabytes << 20) < 2


def test_nothing_is_held_while_a_program_outlasts_its_shots(build, launch, files):
    app = make_program("large", build, files)
    profile = launch(*script('"$1" & trap "kill $!" EXIT; sleep 1; soon is_free "$1"', app),
                     options=("-d", 0.5))
    assert_base_is_named(profile)


@pytest.mark.parametrize("work", ["time.sleep(60)", "any(time.sleep(1e-4) for _ in range(400000))"],
                         ids=["still", "moving"])
def test_running_out_of_descriptors_is_reported_as_that(build, start, attach, files, work):
    plugins = [shutil.copy(build("plugin.c", "-shared", "-fPIC"), files / f"{number}.so")
               for number in range(100)]
    host = start(sys.executable, "-c",
                 "import ctypes, sys, time\n"
                 "plugins = [ctypes.CDLL(path) for path in sys.argv[1:]]\n"
                 "ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1))\n"  # PR_SET_PTRACER
                 f"print('ready', flush=True); {work}", *plugins)
    profile = attach(host, shots=5, prefix=("prlimit", "--nofile=50"))
    assert profile.summary.shots == 5
    (warning,) = [row for row in profile.warnings if row.code == "out_of_descriptors"]
    assert "ulimit -n" in warning.message
    assert "no_symbols" not in profile.warning_codes
    assert "out_of_descriptors" not in attach(host, shots=5).warning_codes


def test_a_window_still_warns_of_inlining_in_a_deleted_program(build, launch, files):
    app = enlarged(build("window_calls.c"), files / "app")
    profile = launch(*script('"$1" overlap; rm "$1"; soon is_free "$1"', app),
                     options=("--begin", "also_inlined", "--end", "tock"))
    assert "window_edge_inlined" in profile.warning_codes
