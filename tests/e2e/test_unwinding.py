"""Stacks of running threads, whatever built the program and wherever the thread is."""
import subprocess

import pytest

from harness import error_line, run
from stack_checks import assert_complete, assert_is_base, describe, share, walked

NO_EH_FRAME = "-fno-asynchronous-unwind-tables"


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
    ("clang", "-fuse-ld=lld"),
    ("clang", NO_EH_FRAME),
    ("clang", "-O0"),
])
def test_every_layout_and_kind_of_table(build, start, attach, compiler, flags):
    target = start(build("base.c", *flags.split(), compiler=compiler))
    assert_is_base(attach(target, shots=20, rate=1000))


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
    assert_complete(attach(start(program), shots=20, rate=1000), "leaf", "mid", "main")


def test_inside_the_vdso(awkward):
    profile = awkward("reads_clock", shots=60)
    assert_complete(profile, "reads_clock", "mid", "main", least=1)
    assert share(profile, lambda stack: profile.frames_of(stack)[0].module == "[vdso]") > 0.2


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=lld", "-fuse-ld=mold", "-static"])
def test_inside_plt_stubs(awkward, flags):
    profile = awkward("calls_through_plt", flags=[flags], shots=150)
    assert_complete(profile, "calls_through_plt", "mid", "main", least=1)


@pytest.mark.parametrize("flags", ["-fcf-protection=none", "-Wl,-z,force-ibt"])
def test_inside_plt_stubs_that_have_neither_a_section_nor_an_unwind_entry(build, start, attach,
                                                                          tmp_path, flags):
    program = without_section_headers(build("awkward_stacks.c", "-fuse-ld=lld", "-rdynamic",
                                            flags), tmp_path)
    profile = attach(start(program, "spins_in_plt"), shots=20, rate=1000)
    assert_complete(profile, "spins_in_plt", "mid", "main", least=1)


def test_inside_longjmp(awkward):
    assert_complete(awkward("jumps", shots=200), "jumps", "mid", "main", least=1)


@pytest.mark.parametrize("where", ["own stack", "altstack"])
@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_signal_handler_and_what_it_interrupted(awkward, where, flags):
    profile = awkward("takes_signal", where, flags=flags)
    assert_complete(profile, "leaf", "handler", "__restore_rt", "interrupted", "takes_signal",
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


def test_assembly_without_tables_ends_the_stack(awkward):
    profile = awkward("calls_assembly")
    assert stacks_in_leaf(profile) == {(("leaf", "without_cfi"), "no_unwind_info")}
    assert profile.summary.incomplete_samples == profile.summary.samples


def test_stack_that_the_program_allocated(awkward):
    ((names, end),) = stacks_in_leaf(awkward("switches_stack"))
    assert names[:2] == ("leaf", "coroutine") and names[2:] in [(), ("__start_context",)]
    assert end != "root"


@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_musl_gives_the_programs_own_frames_and_invents_none(awkward, flags):
    profile = awkward("takes_signal", flags=flags, compiler="musl-gcc")
    ((names, end),) = stacks_in_leaf(profile)
    assert names[:2] == ("leaf", "handler")
    assert names[3:7] == ("interrupted", "takes_signal", "mid", "main")
    assert end == "root" or (end == "no_unwind_info" and len(names) == 8)


def test_vfork_parent(awkward):
    profile = awkward("vforks")
    assert_complete(profile, "vforks", "mid", "main", least=1)


def test_parent_inside_posix_spawn(awkward):
    """It runs for microseconds at a time, in the kernel, where an ordinary user's tick is blind."""
    profile = awkward("spawns", shots=1000)
    assert_complete(profile, "spawns", "mid", "main", least=1, least_walked=0.9)
    assert any("clone" in profile.names_of(stack)[0] for stack in profile.stacks_through("spawns"))


def test_dynamic_loader_is_a_root(launch):
    """Of running threads: one that waits for a page shows too few registers."""
    profile = launch("sh", "-c", "for i in $(seq 20); do LD_BIND_NOW=1 clang --version; done",
                     options=["-r", 500])
    running = [profile.stacks[row.stack_id] for row in profile.samples if row.state == "running"]
    loading = [stack for stack in running
               if profile.frames_of(stack)[-1].module == "ld-linux-x86-64.so.2"]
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
