"""`stackshot annotate`, against the saved run itself and objdump."""
import json
import os
import re
import shutil
import subprocess
import time

import pytest

from harness import TARGETS, Profile, Row, checked, error_line, marked_line, run

SOURCE = "annotate_hot.c"


def record(folder, *flags, strip=False):
    """Builds a copy of the source, which a test may then change, and profiles it."""
    shutil.copy(TARGETS / SOURCE, folder)
    gcc = ["gcc", "-O2", "-g", f"-I{TARGETS}", folder / SOURCE, *flags]
    subprocess.run([*gcc, "-c", "-DOTHER", "-o", folder / "other.o"], check=True)
    subprocess.run([*gcc, folder / "other.o", *["-s"] * strip, "-o", folder / "hot"], check=True)
    run("-o", folder / "run.json", "--", folder / "hot")
    return folder / "run.json"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return record(tmp_path_factory.mktemp("annotate"))


def annotate(*arguments, **options):
    document = checked(run("annotate", "--json", *arguments, **options).stdout)
    result = Row({key: [Row(row) for row in table] if isinstance(table, list) else table
                  for key, table in document.items()})
    result["codes"] = {warning.code for warning in result.warnings}
    return result


def line_marked(result, mark):
    (row,) = [row for row in result.lines if row.line == marked_line(SOURCE, mark)]
    return row


def test_lines_have_the_samples_that_the_run_has(saved):
    profile, result = Profile(saved.read_text()), annotate("hot", saved)
    assert result.summary["samples"] == profile.function("hot").samples > 30
    assert not result.codes
    for mark in "RECURSES", "INLINES", "CALLS", "CALLS OTHER":
        row = line_marked(result, mark)
        through = [stack for stack in profile.stacks
                   if any((frame.function, frame.line) == ("hot", row.line)
                          for frame in profile.frames_of(stack))]
        assert row.samples == sum(stack.samples for stack in through) > 0
        at_the_call = [stack for stack in through
                       if (leaf := profile.frames_of(stack)[0]).function == "hot"
                       and leaf.line == row.line]
        assert row.self_samples == sum(stack.samples for stack in at_the_call) < row.samples / 4
        assert mark in row.text
        assert row.fraction == pytest.approx(row.samples / profile.summary.ranked_samples)
    assert line_marked(result, "CHURNS").function == "churn"
    assert (sum(row.self_samples for row in result.lines)
            == sum(row.self_samples for row in result.instructions)
            == result.summary["self_samples"] > 0)


def test_instructions_are_objdumps_and_calls_have_their_callees_samples(saved):
    result = annotate("hot", saved)
    listing = subprocess.check_output(
        ["objdump", "--disassemble=hot", "--no-show-raw-insn", saved.with_name("hot")], text=True)
    assert ([row.address for row in result.instructions]
            == ["0x" + address for address in re.findall(r"^ +(\w+):\t", listing, re.M)])
    for callee, mark in ("<hot>", "RECURSES"), ("<twin>", "CALLS"):
        (call,) = [row for row in result.instructions if row.text.endswith(callee)]
        assert call.line == marked_line(SOURCE, mark)
        assert call.samples - call.self_samples == line_marked(result, mark).samples - (
            line_marked(result, mark).self_samples)


def test_the_text_interleaves_source_and_instructions(saved):
    text = run("annotate", "hot", saved).stdout
    figure = r"\d+ +\d+%"
    assert re.search(rf"{figure} +{SOURCE}:\d+  twin\(\); /\* CALLS \*/\n"
                     rf".*{figure} +\+0x\w+ +(call |bl #)0x\w+ <twin>", text)
    assert re.search(rf"{figure} +{figure} +\d+ +sink = sink \* 3", text)


def test_functions_of_one_name_and_inlined_copies_are_kept_apart(saved):
    twins, churns = annotate("twin", saved), annotate("chur?", saved)
    assert len({row.address for row in twins.functions}) == 2
    assert sum(row.samples for row in twins.functions) == twins.summary["samples"]
    assert sorted(row.inlined_into for row in churns.functions) == ["hot", "twin", "twin"]
    assert not any(row.text.startswith(("call", "ret")) for row in churns.instructions)


def test_views_apply_and_the_run_may_come_from_a_pipe(saved):
    focused = annotate("hot", "-", "--focus", "twin", input=saved.read_text())
    assert line_marked(focused, "INLINES").samples == 0
    assert focused.summary["ranked_samples"] == annotate("twin", saved).summary["samples"]


@pytest.mark.parametrize("arguments, status, words", [
    (["hto"], 1, "did you mean hot"),
    (["hot", "--thread", "nobody"], 1, "this view does not rank"),
    ([], 2, "a function and a saved run"),
    (["hot", "--by", "line"], 2, "do not apply"),
    (["hot", "--binary", "/no/such/file"], 2, "no such file"),
])
def test_a_mistake_gets_one_line(saved, arguments, status, words):
    assert words in error_line(run("annotate", *arguments, saved, status=status))


def test_a_moved_or_changed_binary_or_source_is_said(tmp_path):
    saved = record(tmp_path)
    before = annotate("hot", saved)
    moved = tmp_path / "moved"
    moved.mkdir()
    (tmp_path / "hot").rename(moved / "hot")
    missing = annotate("hot", saved)
    assert missing.codes == {"binary_missing"}
    assert line_marked(missing, "CALLS") == line_marked(before, "CALLS")
    assert {row.text for row in missing.instructions} == {None}

    shutil.copy("/bin/true", tmp_path / "hot")
    assert annotate("hot", saved).codes == {"binary_changed"}
    assert "has changed since the run (build id" in run("annotate", "hot", saved).stdout
    assert annotate("hot", saved, "--binary", moved / "hot") == before

    (tmp_path / SOURCE).rename(moved / SOURCE)
    sourceless = annotate("hot", saved, "--binary", moved)
    assert sourceless.codes == {"source_missing"} and sourceless.instructions == before.instructions
    elsewhere = "--binary", moved, "--source-dir", moved
    assert annotate("hot", saved, *elsewhere) == before

    os.utime(moved / SOURCE, (time.time() + 5,) * 2)
    assert annotate("hot", saved, *elsewhere).codes == {"source_changed"}
    (moved / SOURCE).write_text("short\n")
    os.utime(moved / SOURCE, (1, 1))
    assert annotate("hot", saved, *elsewhere).codes == {"source_changed"}


def test_a_stripped_function_without_a_build_id(tmp_path):
    saved = record(tmp_path, "-Wl,--build-id=none", strip=True)
    name = max(Profile(saved.read_text()).functions, key=lambda row: row.self_samples).function
    result = annotate(name, saved)
    assert name == "hot+" + result.instructions[0].address
    assert result.codes == {"no_lines", "no_build_id"}
    assert any(row.text == "ret" for row in result.instructions)
    shutil.copy("/bin/true", tmp_path / "hot")
    assert "binary_changed" in annotate(name, saved).codes


def test_another_machines_code_is_not_read_as_ours(tmp_path):
    saved = record(tmp_path)
    before = annotate("hot", saved)
    with open(tmp_path / "hot", "r+b") as program:
        program.seek(18)  # e_machine
        program.write((243).to_bytes(2, "little"))  # RISC-V
    foreign = annotate("hot", saved)
    assert {row.text for row in foreign.instructions} == {None}
    assert line_marked(foreign, "CALLS") == line_marked(before, "CALLS")


def test_a_script_function_has_its_source_alone(tmp_path):
    script, saved = tmp_path / "busy.py", tmp_path / "run.json"
    script.write_text("def busy():\n    return sum(range(10_000_000))\n\n\nbusy()\n")
    run("-o", saved, "--", "/usr/bin/python3", script)
    result = annotate("busy", saved)
    hottest = max(result.lines, key=lambda row: row.samples)
    assert (hottest.line, hottest.text) == (2, "    return sum(range(10_000_000))")
    assert hottest.self_samples == Profile(saved.read_text()).function("busy").self_samples
    assert not result.instructions and result.functions[0].language == "python"


def test_a_crafted_run_stays_text(saved, tmp_path):
    document = json.loads(saved.read_text())
    os.mkfifo(tmp_path / "fifo")
    for frame in document["frames"]:
        frame.update(file=str(tmp_path / "fifo"), full_name="\x1b[2J", line=2**31 - 1)
    for module in document["modules"]:
        module.update(path=str(tmp_path / "fifo"), module="\x1b]0;x\x07")
    text = run("annotate", "*", "-", "--all", input=json.dumps(document)).stdout
    assert "is missing" in text and all(line.isprintable() for line in text.splitlines())
