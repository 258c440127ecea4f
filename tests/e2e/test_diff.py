"""stackshot diff, on a program whose phases last for known times."""
import json

import pytest
from pytest import approx

from harness import Row, checked, error_line, run

pytestmark = pytest.mark.alone

# One long round, so that a late wake-up on a busy machine moves little time between the phases.
STRETCH = 50


@pytest.fixture(scope="module")
def runs(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    slow, fast = build("speedup.c", name="old"), build("speedup.c", "-DFAST", name="new")
    for name, program in ("before", slow), ("again", slow), ("after", fast):
        run("-o", folder / name, "--", program, 1, STRETCH)
    return Row({path.name: path for path in folder.iterdir()})


def diff(*arguments, **options):
    return Row(checked(run("diff", "--json", *arguments, **options).stdout))


def row_of(table, function, **fields):
    (row,) = [Row(row) for row in table
              if row["function"] == function and fields.items() <= row.items()]
    return row


def table_of(text):
    lines = text.splitlines()
    return lines[next(n for n, line in enumerate(lines) if line.split()[:1] == ["change"]) + 1:]


def test_a_speed_up_leads_and_the_untouched_function_does_not(runs):
    result = diff(runs.before, runs.after)
    assert result.unit == "seconds"
    parse, render = row_of(result.functions, "parse"), row_of(result.functions, "render")
    assert parse.significant and parse.change == approx(-0.016 * STRETCH, abs=0.3)
    assert parse.change == approx(parse.after_seconds - parse.before_seconds)
    assert render.after_fraction > render.before_fraction + 0.05 and not render.significant
    for table in result.sites, result.functions, result.modules:
        sizes = [abs(row["change"]) for row in table]
        assert sizes == sorted(sizes, reverse=True)

    text = run("diff", runs.before, runs.after).stdout
    assert text.startswith("before  old") and " less (-" in text.splitlines()[2]
    assert " parse  speedup.c:2" in table_of(text)[0]
    assert all(line.startswith("~") for line in table_of(text) if "render" in line)
    assert "_start" not in text and "_start" in run("diff", runs.before, runs.after, "--all").stdout


def test_sites_match_although_their_lines_moved(runs):
    site = row_of(diff(runs.before, runs.after).sites, "handle", callee="parse")
    assert site.status == "both" and site.before_line < 100 < site.after_line


def test_new_and_gone_rows(runs):
    functions = diff(runs.before, runs.after).functions
    gone, new = row_of(functions, "bitwise_checksum"), row_of(functions, "table_checksum")
    assert (gone.status, gone.after_samples, gone.significant) == ("gone", 0, True)
    assert (new.status, new.before_samples, new.significant) == ("new", 0, True)
    text = run("diff", runs.before, runs.after, "--by", "function").stdout
    assert "bitwise_checksum  speedup.c  (gone)" in text
    assert "table_checksum  speedup.c  (new)" in text


def test_two_equal_runs_differ_only_by_noise(runs):
    # A busy machine can delay a start or an exit, which would be a real difference.
    before, again = (json.loads(path.read_text()) for path in (runs.before, runs.again))
    again["summary"]["wall_seconds"] = before["summary"]["wall_seconds"]
    result = diff(runs.before, "-", "--focus", "handle", input=json.dumps(again))
    assert any(row["change"] for row in result.functions)
    assert not any(row_of(result.functions, name).significant
                   for name in ("main", "parse", "render", "bitwise_checksum"))

    text = run("diff", runs.before, runs.before).stdout
    assert "No change is larger than the noise" in text and table_of(text)[0].startswith("~")


@pytest.mark.once
def test_attached_runs_compare_only_by_share(build, start, tmp_path):
    for name, flags in ("before", ()), ("after", ("-DFAST",)):
        target = start(build("speedup.c", *flags), 1, STRETCH)
        run("-p", target.pid, "-d", 60, "-r", 400, "-o", tmp_path / name)
    result = diff(tmp_path / "before", tmp_path / "after")
    assert result.unit == "fraction" and result.warnings[0]["code"] == "shares_only"
    parse = row_of(result.functions, "parse")
    assert parse.significant and parse.change == approx(4 / 19 - 20 / 35, abs=0.2)
    assert parse.change == approx(parse.after_fraction - parse.before_fraction)
    assert not row_of(result.functions, "main").significant
    text = run("diff", tmp_path / "before", tmp_path / "after").stdout
    assert "only shares compare" in text and "The run takes" not in text


def test_a_part_of_a_run_compares_only_by_share(build, runs, tmp_path):
    for options in ("-d", "0.1"), ("--delay", "0.1"):
        run(*options, "-o", tmp_path / "part", "--", build("speedup.c"), 15)
        assert diff(runs.before, tmp_path / "part").unit == "fraction", options


def test_merged_runs_compare_by_their_mean(runs):
    thrice = run("report", "--json", *[runs.before] * 3).stdout
    result = diff("-", runs.before, input=thrice)
    assert result.before["runs"] == 3 and result.unit == "seconds"
    assert row_of(result.functions, "parse").change == approx(0, abs=1e-9)


def test_a_failed_run_is_not_taken_for_a_fast_one(runs):
    failed = json.loads(runs.after.read_text())
    failed["summary"]["exit_code"] = 139
    assert "status 0 and 139" in run("diff", runs.before, "-", input=json.dumps(failed)).stdout


def test_incomplete_stacks_are_a_stated_doubt(runs):
    broken = runs.after.read_text().replace('"complete":true,"end":"root"',
                                            '"complete":false,"end":"too_deep"')
    assert "100% of the second run's stacks" in run("diff", runs.before, "-", input=broken).stdout


def test_names_stay_text(runs):
    hostile = runs.after.read_text().replace("parse", "\\u001b[2J\\n")
    text = run("diff", runs.before, "-", "--all", input=hostile).stdout
    assert "\\x1b[2J\\x0a" in text and "\x1b" not in text


def test_refusals(runs):
    assert "two saved runs" in error_line(run("diff", runs.before, status=2))
    assert "--by takes" in error_line(run("diff", runs.before, runs.after, "--by=line", status=2))
    assert "/no/file" in error_line(run("diff", runs.before, "/no/file", status=1))
    assert "no samples in this view" in error_line(
        run("diff", runs.before, runs.after, "--focus", "table_checksum", status=1))
