"""Stacks of running threads, whatever built the program and wherever the thread is."""
import os
import subprocess

import pytest

from harness import WITHOUT_LEAK_CHECK, error_line, run
from machine import GUARD_BRANCHES, LOADER, SIGNAL_RETURN
from stack_checks import (assert_complete, assert_is_base, contains, describe, met_in_page_fault,
                          share, walked)
from threads import wait_until_it_has_run

NO_EH_FRAME = "-fno-asynchronous-unwind-tables"
LIBRARIES = ["-lgmp", "-lcrypto"]


@pytest.fixture
def awkward(build, start, attach):
    def sample(*arguments, flags=(), compiler=None, shots=20, options=()):
        target = start(build("awkward_stacks.c", *flags, compiler=compiler), *arguments)
        profile = attach(target, shots=shots, rate=1000, options=options)
        target.kill()
        return profile

    return sample


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-pie"),
    ("gcc", "-no-pie"),
    ("gcc", "-static"),
    ("gcc", "-static-pie"),
    ("gcc", "-fuse-ld=lld"),
    ("gcc", "-fuse-ld=lld -no-pie -static"),
    ("gcc", "-fuse-ld=gold"),
    ("gcc", "-fuse-ld=mold"),
    ("gcc", "-Wl,--no-eh-frame-hdr"),
    ("gcc", "-Wl,-z,noseparate-code,-z,max-page-size=0x200000"),
    ("gcc", NO_EH_FRAME),
    ("gcc", f"{NO_EH_FRAME} -gz -fno-dwarf2-cfi-asm"),
    ("gcc", "-O0"),
    ("gcc", "-fno-omit-frame-pointer"),
    ("gcc", GUARD_BRANCHES),
    ("clang", GUARD_BRANCHES),
    ("clang", "-fuse-ld=lld"),
    ("clang", NO_EH_FRAME),
    ("clang", "-O0"),
])
def test_every_layout_and_kind_of_table(build, start, attach, compiler, flags):
    target = start(build("base.c", *flags.split(), compiler=compiler))
    assert_is_base(attach(target, shots=20))


def without_section_headers(program, folder):
    data = bytearray(program.read_bytes())
    data[0x28:0x30] = bytes(8)
    data[0x3c:0x40] = bytes(4)
    copy = folder / program.name
    copy.write_bytes(data)
    copy.chmod(0o755)
    return copy


def test_program_without_section_headers(build, start, attach, tmp_path):
    program = without_section_headers(build("base.c", "-rdynamic"), tmp_path)
    assert_complete(attach(start(program), shots=20), "leaf", "mid", "main")


def test_inside_the_vdso(awkward):
    profile = awkward("reads_clock", shots=60)
    assert_complete(profile, "reads_clock", "mid", "main", least=1)
    assert share(profile, lambda stack: profile.frames_of(stack)[0].module == "[vdso]") > 0.2


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=lld", "-fuse-ld=mold", "-static"])
def test_inside_plt_stubs(awkward, flags):
    profile = awkward("calls_through_plt", flags=[flags], shots=150)
    assert_complete(profile, "calls_through_plt", "mid", "main", least=1)


@pytest.mark.parametrize("flags", ["-O2", "-Wl,-z,force-ibt"])
def test_inside_plt_stubs_that_have_neither_a_section_nor_an_unwind_entry(build, start, attach,
                                                                          tmp_path, flags):
    program = without_section_headers(build("awkward_stacks.c", "-fuse-ld=lld", "-rdynamic",
                                            flags), tmp_path)
    profile = attach(start(program, "spins_in_plt"), shots=20, rate=1000)
    assert_complete(profile, "spins_in_plt", "mid", "main", least=1)


def test_a_tick_that_never_comes_is_asked_for_again(build, start, attach):
    shim = build("loses_a_tick.c", "-shared", "-fPIC")
    profile = attach(start(build("base.c")), options=["--no-pause"],
                     env={**WITHOUT_LEAK_CHECK, "LD_PRELOAD": str(shim)})
    assert "lost a tick" in profile.stderr
    assert sum(stack.samples for stack in profile.stacks if stack.end == "missed") <= 2


def test_inside_longjmp(awkward):
    assert_complete(awkward("jumps", shots=200), "jumps", "mid", "main", least=1)


@pytest.mark.parametrize("where", ["own stack", "altstack"])
@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_signal_handler_and_what_it_interrupted(awkward, where, flags):
    profile = awkward("takes_signal", where, flags=flags)
    assert_complete(profile, "leaf", "handler", SIGNAL_RETURN, "interrupted", "takes_signal",
                    "mid", "main", least=1)


def test_recursion_10000_deep(awkward):
    profile = awkward("goes_deep", 10000, shots=10)
    assert_complete(profile, "recurse", "goes_deep", "mid", "main", least=1)
    assert {profile.names_of(stack).count("recurse") for stack in walked(profile)} == {10000}


def test_recursion_past_the_limit(awkward):
    profile = awkward("goes_deep", 70000, shots=2)
    assert {stack.end for stack in walked(profile)} == {"too_deep"}


def test_large_frames(awkward):
    assert_complete(awkward("goes_wide"), *["wide"] * 10, "goes_wide", "mid", "main", least=1)


def stacks_in_leaf(profile):
    """As (names, end), from leaf outwards."""
    stacks = [(profile.names_of(stack), stack.end) for stack in walked(profile)]
    return {(tuple(names[names.index("leaf"):]), end) for names, end in stacks if "leaf" in names}


@pytest.mark.parametrize("function", ["returns", "realigns"])
def test_assembly_without_tables_is_followed_to_its_return(awkward, function):
    assert_complete(awkward("calls_assembly", function), "leaf", function, "calls_assembly", "mid",
                    "main", least=1)


@pytest.mark.parametrize("function, end", [
    ("never_returns", "no_unwind_info"), ("runs_into_the_next", "no_unwind_info"),
    ("has_two_ways", "no_unwind_info"), ("has_wrong_rule", "unknown_code")])
def test_assembly_with_no_sure_way_out_ends_the_stack(awkward, function, end):
    profile = awkward("calls_assembly", function)
    assert stacks_in_leaf(profile) == {(("leaf", function), end)}
    assert profile.summary.incomplete_samples == profile.summary.samples


def test_a_register_that_the_callee_left_alone_is_kept(awkward):
    assert_complete(awkward("calls_assembly", "trusts_scratch"), "keeps_scratch", "trusts_scratch",
                    "calls_assembly", "mid", "main", least=0.9)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"])
def test_compiled_code_without_any_table(build, start, attach, compiler, level):
    program = build("libraries.c", level, "-g0", NO_EH_FRAME, *LIBRARIES, compiler=compiler)
    assert_complete(attach(start(program, "sorts"), rate=1000), "sorts", "main", least=1)


@pytest.mark.parametrize("job, callee", [("multiplies", "__gmpz_fac_ui"),
                                         ("encrypts", "EVP_EncryptUpdate")])
def test_libraries_with_assembly(build, start, attach, job, callee):
    """GMP's has no tables. A few samples stand before a jump that cannot be followed."""
    target = start(build("libraries.c", *LIBRARIES), job)
    wait_until_it_has_run(target.pid, 0.2)  # at first it waits for the library's pages
    profile = attach(target, shots=500, rate=1000)
    for stack in walked(profile):
        names = profile.names_of(stack)
        assert contains(names, [job, "main"]) == stack.complete, describe(profile, stack)
    assert share(profile, lambda stack: contains(profile.names_of(stack), [callee, job])) > 0.95


@pytest.mark.parametrize("situation", ["switches_stack", "makes_own_fiber"])
def test_a_fibers_first_frame_is_a_root(awkward, situation):
    assert stacks_in_leaf(awkward(situation)) == {(("leaf", "coroutine"), "root")}


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-fuse-ld=lld", "-fuse-ld=gold",
                                   "-Wl,-z,noseparate-code"])
def test_code_that_was_moved_to_anonymous_memory(awkward, flags):
    assert_complete(awkward("moves_its_code", flags=[flags]), "leaf", "moves_its_code", "mid",
                    "main", least=1)


@pytest.mark.parametrize("flags", [(), ("-static",)])
@pytest.mark.parametrize("situation, chain", [
    ("takes_signal", ["interrupted", "takes_signal", "mid", "main"]),
    ("reads_clock", ["reads_clock", "mid", "main"]),
    ("vforks", ["vforks", "mid", "main"]),
    ("exits_main_thread", ["leaf", "worker"]),
])
def test_musl_which_has_no_tables(awkward, flags, situation, chain):
    assert_complete(awkward(situation, flags=flags, compiler="musl-gcc"), *chain, least=1)


def test_inside_the_call_that_ends_a_signal_handler(awkward):
    """Only a tick can fall there. For a few nanoseconds the registers are half restored."""
    profile = awkward("returns_from_signals", compiler="musl-gcc", shots=1000)
    assert share(profile, lambda stack: "main" in profile.names_of(stack), 0.9) > 0.96


def test_a_libunwind_that_gives_wrong_answers_is_refused(build):
    library = build("broken_libunwind.c", "-shared", "-fPIC")
    preloaded = dict(os.environ, LD_PRELOAD=str(library), ASAN_OPTIONS="verify_asan_link_order=0")
    result = run("--", "true", status=125, env=preloaded)
    assert "libunwind" in error_line(result)


def test_vfork_parent(awkward):
    profile = awkward("vforks")
    assert_complete(profile, "vforks", "mid", "main", least=1)


def test_parent_inside_posix_spawn(awkward):
    """It runs for microseconds at a time, in the kernel, where an ordinary user's tick is blind."""
    profile = awkward("spawns", shots=1000)
    assert_complete(profile, "spawns", "mid", "main", least=1, least_walked=0.9)
    assert any("clone" in profile.names_of(stack)[0] for stack in profile.stacks_through("spawns"))


def test_dynamic_loader_is_a_root(launch):
    """Of running threads: one that waits for a page shows too few registers, and keeps that stack
    while it then queues for a CPU."""
    profile = launch("sh", "-c", "for i in $(seq 20); do LD_BIND_NOW=1 clang --version; done",
                     options=["-r", 500])
    in_fault = met_in_page_fault(profile)
    running = [profile.stacks[row.stack_id] for row in profile.samples
               if row.state == "running" and row.stack_id not in in_fault]
    loading = [stack for stack in running
               if profile.frames_of(stack)[-1].module == os.path.basename(LOADER)]
    assert len(loading) >= 20
    assert [describe(profile, stack) for stack in loading if not stack.complete] == []


def test_a_process_that_ends_during_its_sample_is_missed(launch):
    """It is not taken for code in no file, nor for a thread that could not be paused."""
    profile = launch("sh", "-c", "for i in $(seq 3000); do /bin/true; done", options=["-r", 1000])
    ends = {stack.end for stack in profile.stacks}
    assert {"root", "missed"} <= ends and not {"unknown_code", "not_paused"} & ends


def test_workers_after_the_main_thread_has_exited(awkward):
    assert_complete(awkward("exits_main_thread"), "leaf", "worker", least=1)


def test_32_bit_process_is_refused_unharmed(build, start):
    program = build("base.c", "-m32")
    try:
        subprocess.run([program, "0"], stdout=subprocess.DEVNULL, check=True)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    target = start(program, 1)
    assert "32-bit" in error_line(run("-p", target.pid, "-n", 5, status=1))
    assert target.wait() == 0
