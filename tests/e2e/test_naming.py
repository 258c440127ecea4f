"""Functions, files, lines and inlined calls, from whatever compiler."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import GO_CACHE, TARGETS, THOROUGH, marked_line
from naming import BASE_CALLS, assert_calls, build_id, calls_of, commonest, tool


@pytest.mark.parametrize("command", [
    "gcc -flto",
    "gcc -gsplit-dwarf",
    "gcc -gsplit-dwarf -gdwarf-4",
    "gcc -gz",
    "gcc -gz=zlib-gnu",
    "gcc -gdwarf-4",
    "gcc -gdwarf-5 -gdwarf64",
    "gcc -g1",
    "clang",
    "clang -gdwarf-4",
    "clang -flto=thin -fuse-ld=lld",
    "clang -gsplit-dwarf",
    "clang -gline-tables-only",
])
def test_compilers_and_their_options(command, start, attach, tmp_path):
    compiler, *flags = command.split()
    shutil.copy(TARGETS / "base.c", tmp_path)
    (tmp_path / "out").mkdir()
    tool(compiler, "-O2", *([] if "-g1" in flags else ["-g"]), *flags, "-I", TARGETS, "-c",
         "../base.c", cwd=tmp_path / "out")
    tool(compiler, "-O2", "-g", *flags, "base.o", "-o", "base", cwd=tmp_path / "out")
    profile = attach(start(tmp_path / "out" / "base"), shots=10)
    assert_calls(profile, "base.c", BASE_CALLS)
    assert commonest(profile)[0].file == str(tmp_path / "base.c")
    assert not profile.warning_codes & {"no_debug_info", "no_symbols", "missing_debug_file"}


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_a_function_that_the_linker_dropped_lends_no_lines(linker, build, start, attach, tmp_path):
    """Its debug information stays, at addresses from 0 to beyond the real code."""
    unused = tmp_path / "unused.h"
    unused.write_text("void unused(void) {\n" + '__asm__("nop");\n' * 6000 + "}\n")
    program = build("base.c", "-include", unused, "-ffunction-sections", "-Wl,--gc-sections",
                    f"-fuse-ld={linker}")
    assert_calls(attach(start(program), shots=10), "base.c", BASE_CALLS)


@pytest.mark.parametrize("command", ["g++", "g++ -flto", "clang++"])
def test_templates_and_lambdas(command, build, start, attach):
    compiler, *flags = command.split()
    profile = attach(start(build("names_cxx.cc", *flags, compiler=compiler)), shots=5)
    frames = commonest(profile)
    own = [frame for frame in frames if frame.file and frame.file.endswith("names_cxx.cc")]
    assert [(frame.function, frame.line) for frame in own] == [
        (name, marked_line("names_cxx.cc", mark)) for name, mark in [
            ("Slowly::operator()", "SPINS"), ("shop::Ledger::entry", "LOOKS_UP"),
            ("shop::Ledger::operator<<", "ADDS"), ("main::{lambda}", "POSTS"),
            ("twice", "CALLS_LAMBDA"), ("main", "CALLS_TWICE")]]
    subscript = frames[frames.index(own[1]) - 1]
    assert subscript.function == "std::map::operator[]"
    assert re.fullmatch(r"/usr/include/c\+\+/\d+/bits/stl_map.h", subscript.file)
    assert re.match(r"shop::Ledger<std::.*, 4>::operator<<\(std::.* const&\)", own[2].full_name)


@pytest.mark.parametrize("flags", [(), ("-C", "symbol-mangling-version=v0")], ids=["legacy", "v0"])
def test_rust(flags, start, attach, tmp_path):
    tool(os.environ.get("RUSTC", "/usr/bin/rustc"), "-O", "-g", *flags, "--crate-name", "app",
         TARGETS / "names_rust.rs", "-o", tmp_path / "app")
    assert_calls(attach(start(tmp_path / "app"), shots=5), "names_rust.rs", [
        ("app::leaf", "SPINS", False), ("app::inlined", "CALLS_LEAF", True),
        ("app::main::{closure}", "CALLS_INLINED", True),
        ("app::shop::Ledger::audit", "CALLS_CLOSURE", False), ("app::main", "AUDITS", False)])


def test_fortran(launch, tmp_path):
    source = TARGETS / "names_fortran.f90"
    tool("gfortran", "-O1", "-g", "-fno-inline", source, "-o", "app", cwd=tmp_path)
    lines = {text.split("! ")[-1]: n for n, text in enumerate(source.read_text().splitlines(), 1)}
    profile = launch(tmp_path / "app")
    frames = profile.frames_of(profile.stacks_through("physics::leaf")[0])
    assert [(frame.function, frame.line, frame.inlined) for frame in frames[:3]] == [
        ("physics::leaf", lines["SPINS"], False), ("mid", lines["CALLS_LEAF"], False),
        ("simulate", lines["CALLS_MID"], False)]


@pytest.mark.parametrize("flags", [
    [], ["-ldflags=-s -w"],
    *([["-buildmode=pie", "-ldflags=-s -w"],
       ["-buildmode=pie", "-ldflags=-s -w -linkmode=external"],
       ["-buildmode=pie", "-ldflags=-s -w -linkmode=external -extldflags=-fuse-ld=lld"]]
      if THOROUGH else [])], ids=" ".join)
def test_go_agrees_with_its_own_traceback(flags, start, attach, tmp_path):
    tool(os.environ.get("GO", "go"), "build", *flags, "-o", tmp_path / "app",
         TARGETS / "names_go.go", env={**os.environ, "GOCACHE": str(GO_CACHE)})
    target = start(tmp_path / "app")
    expected = [tuple(call.values()) for call in json.loads(target.stdout.readline())]
    profile = attach(target, shots=10)
    stack = max(profile.stacks_through("main.leaf"), key=lambda stack: stack.samples)
    callers = profile.frames_of(stack)[profile.names_of(stack).index("main.leaf") + 1:]
    assert [(frame.function, frame.file, frame.line) for frame in callers] == expected
    assert [frame.function for frame in callers if frame.inlined] == ["main.inner", "main.outer"]
    assert not profile.warning_codes & {"no_debug_info", "no_symbols"}


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_copies_and_aliases_go_by_the_name_in_the_source(debug, build, start, attach):
    frames = commonest(attach(start(build("names_clones.c", debug)), shots=5))[:7]
    assert [frame.function for frame in frames] == [
        "public_name", "complain", "with_cold_path", "with_early_exit", "with_constant",
        "with_one_field", "main"]
    for frame, suffix in zip(frames[2:6], [".cold", ".part.", ".constprop.", ".isra."]):
        assert suffix in frame.full_name
    cold_line = marked_line("names_clones.c", "CALLS_FROM_COLD")
    assert frames[2].line == (cold_line if debug == "-g" else None)


def test_a_function_that_was_split_and_rejoined_is_one_frame(build, start, attach):
    program = build("names_rejoined.c")
    profile = attach(start(program), shots=5)
    assert_calls(profile, "names_rejoined.c", [("rejoined", "SPINS", False),
                                               ("main", "CALLS", False)])
    as_described = tool("addr2line", "-fie", program, commonest(profile)[0].address)
    assert as_described.splitlines().count("rejoined") == 2


@pytest.mark.parametrize("flags", ["-s", "-fuse-ld=lld", "-fcf-protection -Wl,-z,ibtplt"])
def test_a_plt_stub_is_named_after_its_target(flags, build, start, attach):
    program = build("names_plt.c", "-Wl,-z,norelro", *flags.split())
    assert commonest(attach(start(program), shots=5))[0].function == "getppid@plt"


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["shared", "static"])
@pytest.mark.parametrize("function", ["read", "strlen"])
def test_libc_goes_by_its_public_names(function, flags, build, start, attach):
    profile = attach(start(build("names_libc.c", *flags), function), shots=10)
    names = [frame.function for frame in commonest(profile)]
    assert {name for name in names[:names.index("main")] if "syscall_cancel" not in name} == {
        function}
    assert max(profile.functions, key=lambda row: row.self_samples).function == function
    assert not profile.warning_codes & {"no_debug_info", "no_symbols"}


def test_a_libc_without_symbols_still_names_strlen_and_gets_no_hint(build, start, attach, tmp_path):
    program = build("names_libc.c")
    libc = Path(re.search(r"/\S+/libc.so.6", tool("ldd", program))[0])
    own_id = build_id(libc)
    disguised = libc.read_bytes().replace(bytes.fromhex(own_id), bytes(len(own_id) // 2))
    (tmp_path / libc.name).write_bytes(disguised)
    profile = attach(start(program, env={"LD_LIBRARY_PATH": tmp_path}), shots=10)
    assert calls_of(profile)[0] == ("strlen", None, False)
    assert not profile.warning_codes & {"no_debug_info", "no_symbols"}


def test_the_line_of_a_call_is_not_the_line_after_it(build, start, attach):
    program = build("names_call_lines.c", "-fno-toplevel-reorder", "-fno-align-functions",
                    "-fno-reorder-functions")
    profile = attach(start(program), shots=5)
    assert calls_of(profile)[1:3] == [
        ("never_returns", marked_line("names_call_lines.c", "SLOW_CALL"), False),
        ("ends_with_a_call", marked_line("names_call_lines.c", "LAST_CALL"), False)]
    neighbour = re.search(r"(\w+) T neighbour", tool("nm", program))[1]
    assert int(commonest(profile)[2].address, 16) + 1 == int(neighbour, 16)


def test_stripped_functions_are_grouped_and_not_named_after_a_neighbour(
        build, start, attach, tmp_path):
    program = build("base.c", "-Wl,--export-dynamic-symbol=mid", "-Wl,--export-dynamic-symbol=main")
    tool("strip", program, "-o", tmp_path / "app")
    profile = attach(start(tmp_path / "app"), shots=20)
    leaf = int(re.search(r"(\w+) T leaf", tool("nm", program))[1], 16)
    assert calls_of(profile)[:3] == [(f"app+{leaf:#x}", None, False), ("mid", None, False),
                                     ("main", None, False)]
    assert profile.function(f"app+{leaf:#x}").fraction > 0.8
    assert "no_symbols" in profile.warning_codes


def test_a_distributions_stripped_server(start, attach, tmp_path):
    server = start("redis-server", "--port", 0, "--unixsocket", "socket", "--save", "",
                   ready=False, cwd=tmp_path)
    next(line for line in server.stdout if "ready to accept" in line.lower())
    profile = attach(server, shots=10)
    stack = max(profile.stacks_through("aeMain"), key=lambda stack: stack.samples)
    assert "main" in profile.names_of(stack)
    (hint,) = [row.message for row in profile.warnings if row.code.startswith("no_")]
    assert "stripped" in hint and "-dbgsym" in hint
