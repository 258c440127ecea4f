"""stackshot report: saved runs, merged runs, and files that are neither."""
import copy
import gzip
import json
import platform
import subprocess

import pytest

from harness import ROOT, Profile, error_line, run
from scripted_runs import ScriptedRun

SAVED = ROOT / "tests" / "data" / "version1.json"
DOCUMENT = json.loads(SAVED.read_text())
FORMATS = "text", "json", "html", "svg", "folded", "speedscope"


def report(*arguments, **options):
    return run("report", *arguments, **options).stdout


def changed(tmp_path, change, name="changed.json"):
    document = copy.deepcopy(DOCUMENT)
    change(document)
    path = tmp_path / name
    path.write_text(json.dumps(document))
    return path


def refusal(path, *before):
    result = run("report", *before, path, status=1)
    line = error_line(result)
    assert str(path) in line and not result.stdout
    return line


def test_a_saved_run_gives_what_the_live_run_gave_without_its_binary(build, tmp_path):
    program = tmp_path / "program"
    program.write_bytes(build("speedup.c").read_bytes())
    program.chmod(0o755)
    endings = "txt", "json", "html", "svg", "folded", "pb.gz", "speedscope.json", "gecko.json"

    def outputs(stem):
        return [word for ending in endings for word in ("-o", tmp_path / f"{stem}.{ending}")]

    run(*outputs("live"), "--", program, 15)
    program.unlink()
    report(tmp_path / "live.json", *outputs("again"))
    assert Profile((tmp_path / "again.json").read_text()).function("parse").samples > 0
    for ending in "txt", "json", "html", "svg", "folded", "speedscope.json", "gecko.json":
        live, again = (tmp_path / f"{stem}.{ending}" for stem in ("live", "again"))
        assert live.read_bytes() == again.read_bytes(), ending

    # pprof numbers the modules, and saving sorts them.
    saved = Profile((tmp_path / "live.json").read_text())
    pprof = gzip.decompress((tmp_path / "again.pb.gz").read_bytes())
    assert all(row.build_id.encode() in pprof for row in saved.modules if row.build_id)
    assert b"parse" in pprof


def test_a_single_shot_is_shown_as_whole_stacks_again(build, start, tmp_path):
    target = start(build("two_workers.c"), tmp_path / "stop")
    live = run("-p", target.pid, "-n", 1, "-o", tmp_path / "one").stdout
    assert "doze" in live and report(tmp_path / "one") == live


def test_a_run_that_was_saved_under_a_view_still_holds_everything():
    narrow = report(SAVED, "--json", "--cpu", "--thread", "nobody")
    assert Profile(narrow).summary.ranked_samples == 0
    assert report("-", "--json", input=narrow) == report(SAVED, "--json")


def holds(new, old):
    """Whether all of the old value is in the new one, which may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("file, table", [("version1.json", "deadlocks"),
                                         ("version1-windows.json", "windows")])
def test_a_file_of_version_1_opens_whole(file, table):
    path = SAVED.with_name(file)
    again, kept = Profile(report(path, "--json")).document, json.loads(path.read_text())
    for name in ("summary", "warnings", "modules", "processes", "threads", "frames", "stacks",
                 "samples", "deadlocks", "window_summary", "windows"):
        assert holds(again[name], kept[name]), name
    assert again["samples"] and again[table]


def jq(*arguments):
    return lambda text: subprocess.run(["jq", *arguments], input=text, capture_output=True,
                                       check=True).stdout


REWRITES = {
    "sorted": jq("-S", "."),
    "one line": jq("-c", "."),
    "tabs and escapes": jq("--tab", "-a", "."),
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "byte order mark": lambda text: b"\xef\xbb\xbf" + text,
    "keys reversed": jq("to_entries | reverse | from_entries"),
    "floats": lambda text: json.dumps(json.loads(text, parse_int=float)).encode(),
    "exponents": lambda text: text.replace(b'"count": 1,', b'"count": 0.1e1,'),
    "unknown fields": jq('.note = {"a": [1.7976931348623157e308]} | .table = [[], 3] | '
                         '.samples[].core = [1] | '
                         '.summary.huge = 1e30 | .frames[].column = "\\u0000"'),
    "huge integer": lambda text: text.replace(b'"shot":', b'"x": 99999999999999999999, "shot":'),
    "no rankings": jq("del(.sites, .functions, .deadlocks, .view)"),
    "no nulls": jq('del(.. | nulls)'),
}


@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_rewritten_file_gives_the_same_report(rewrite, tmp_path):
    path = tmp_path / "rewritten.json"
    path.write_bytes(REWRITES[rewrite](SAVED.read_bytes()))
    assert path.read_bytes() != SAVED.read_bytes()
    assert report(path, "--json") == report(SAVED, "--json")


def test_samples_may_come_in_any_order(tmp_path):
    path = changed(tmp_path, lambda document: document["samples"].reverse())
    assert Profile(report(path, "--json")).sites == Profile(report(SAVED, "--json")).sites


def test_the_least_that_a_file_needs():
    least = json.dumps({
        "format": "stackshot", "version": 1, "summary": {"shots": 4, "wall_seconds": 1},
        "frames": [{"function": "leaf", "module": "app"}, {"function": "main"}],
        "stacks": [{"frames": [0, 1], "complete": True}, {"frames": [1], "complete": True}],
        "samples": [{"shot": shot, "time": shot / 4, "pid": 1, "tid": 1, "state": "running",
                     "stack_id": shot // 3} for shot in range(4)]})
    assert Profile(report("-", "--json", input=least)).function("leaf").fraction == 0.75
    for name in FORMATS:
        assert "leaf" in report("-", "--format", name, input=least)


def test_hosts_with_equal_pids_stay_apart(tmp_path):
    paths = [changed(tmp_path, lambda document: document["summary"].update(host=host), host)
             for host in ("north", "south", "east")]
    one = Profile(report(SAVED, "--json"))
    report(*paths[:2], "-o", tmp_path / "two.json")
    text = report(tmp_path / "two.json", paths[2], "--json")
    assert text == report(*paths, "--json") == report("-", "--json", input=text)

    three = Profile(text)
    assert (three.summary.runs, three.summary.shots) == (3, 3 * one.summary.shots)
    assert [(row.host, row.pid) for row in three.processes] == [
        (host, row.pid) for host in ("north", "south", "east") for row in one.processes]
    assert [row.samples for row in three.threads] == 3 * [row.samples for row in one.threads]
    assert [(row.function, row.samples) for row in three.sites] == [
        (row.function, 3 * row.samples) for row in one.sites]
    assert "south" in report(*paths, "--by", "process")


def test_runs_name_their_architecture_and_merge_across_them(tmp_path):
    run("-o", tmp_path / "new.json", "--", "sleep", 0.1)
    assert Profile((tmp_path / "new.json").read_text()).summary.architecture == platform.machine()
    assert Profile(report(SAVED, SAVED, "--json")).summary.architecture == "x86_64"
    other = changed(tmp_path, lambda document: document["summary"].update(architecture="aarch64"))
    assert Profile(report(other, "--json")).summary.architecture == "aarch64"
    both = report(SAVED, other, "--json")
    assert Profile(both).summary.architecture is None and both == report("-", "--json", input=both)
    assert Profile(both).summary.samples == 2 * DOCUMENT["summary"]["samples"]


def test_builds_at_other_addresses_merge_into_one_row(build, tmp_path):
    for name, flags in ("a", ()), ("b", ("-no-pie", "-O1")):
        run("-o", tmp_path / name, "--", build("speedup.c", *flags), 10)
    parts = [Profile((tmp_path / name).read_text()) for name in "ab"]
    total = Profile(report(tmp_path / "a", tmp_path / "b", "--json"))
    assert total.function("parse").samples == sum(part.function("parse").samples for part in parts)
    assert len({row.build_id for row in total.modules if row.module == "speedup"}) == 2


def test_a_merge_of_uneven_rates_says_so(tmp_path):
    slow = changed(tmp_path, lambda document: document["summary"].update(wall_seconds=1000))
    assert "uneven_rates" in Profile(report(SAVED, slow, "--json")).warning_codes
    assert "uneven_rates" not in Profile(report(SAVED, SAVED, "--json")).warning_codes


def test_a_merge_of_runs_with_and_without_windows_says_so():
    seeds = ROOT / "tests" / "fuzz" / "seeds" / "saved_run"
    total = Profile(report(seeds / "sorted.json", seeds / "small.json", "--json"))
    assert "mixed_windows" in total.warning_codes


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"),
    (SAVED.read_bytes()[:5000], "truncated"),
    (SAVED.read_bytes().rstrip()[:-1], "truncated"),
    (SAVED.read_bytes() * 2, "more follows"),
    (SAVED.read_bytes().replace(b'"version": 1', b'"version" 1'), "line 3"),
    (gzip.compress(SAVED.read_bytes())[:2000], "truncated"),
    (gzip.compress(SAVED.read_bytes())[:-8] + bytes(8), "compressed data is damaged"),
    (SAVED.read_text().encode("utf-16"), "UTF-16"),
    (b"main;leaf 12\n", "not a saved run"),
    (b"[1, 2]", "not a saved run"),
    (b'{"version": "7.1", "samples": [1, 2], "nodes": []}', "not a saved run"),
    (b'{"format": "stackshot-diff", "version": 1}', "stackshot-diff"),
    (b'{"format": "\\u001b[2J\\n"}', "\\x1b[2J\\x0a"),
    (b'{"format": "stackshot", "samples": {"new": "shape"}, "version": 2}', "newer"),
    (b'{"a": ' + b"[" * 100000, "depth"),
    (b'{"a": "' + b"x" * (9 << 20) + b'"}', "limit of 8 MiB"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_file_that_is_no_saved_run_is_named_with_the_cause(content, cause, tmp_path):
    (tmp_path / "bad").write_bytes(content)
    assert cause in refusal(tmp_path / "bad", SAVED)


@pytest.mark.parametrize("edit, cause", [
    (".samples[3].stack_id = 9999", "samples[3]: stack_id 9999 is out of range"),
    (".samples[3].stack_id = -1", "samples[3]: stack_id is -1"),
    (".samples[3].stack_id = 0.5", "whole number"),
    (".samples[3].stack_id = 4294967296", "stack_id"),
    (".stacks[1].frames[0] = 9999", "stacks[1]: frame 9999 is out of range"),
    (".frames[0].module_id = 99", "module_id 99 is out of range"),
    (".samples[0].window = 9999", "window 9999 is out of range"),
    (".samples[0].run = 1", "run 1 is out of range"),
    (".samples[0].count = 1e6", "out of range"),
    (".samples[0].count = 0", "count is 0"),
    (".summary.shots = 4e9", "from 0 to 20000000"),
    (".summary.wall_seconds = 1e300", "wall_seconds"),
    (".stacks[0].frames = []", "one or more"),
    (".stacks[0].frames = [range(250001) | 0]", "limit of 250000"),
    ('.frames[0].function = "x" * 100000 | .stacks[0].frames = [range(50000) | 0]', "spelt out"),
    ('.warnings = [range(10001) | {code: "c", message: tostring}]', "limit of 10000 rows"),
    (".frames |= reverse", "keep their order"),
    (".frames[0].address = 4096", "hex string"),
    ('.samples[0].state = "dancing"', "dancing"),
    (".summary.command = [1]", "array of strings"),
    (".samples = 3", "not an array"),
    (".samples[2] = null", "samples[2]"),
    ("del(.samples[1].tid)", "tid is missing"),
    ("del(.stacks)", "stacks is missing"),
    ("del(.summary)", "summary is missing"),
    ("del(.version)", "version is missing"),
    (".version = 2", "version 2"),
])
def test_a_damaged_run_is_named_with_the_place_and_the_cause(edit, cause, tmp_path):
    (tmp_path / "bad").write_bytes(jq("-c", edit)(SAVED.read_bytes()))
    assert cause in refusal(tmp_path / "bad")


def test_a_file_over_the_limit_is_not_read(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.write(SAVED.read_bytes())
        file.truncate((4096 << 20) + 1)
    assert "limit of 4096 MiB" in refusal(tmp_path / "huge")


def test_a_merge_that_could_not_be_read_again_is_refused(tmp_path):
    long = changed(tmp_path, lambda document: document["summary"].update(shots=20_000_000))
    assert "merge fewer" in refusal(long, SAVED)


def test_the_largest_counts_cost_nothing_in_any_format(tmp_path):
    def inflate(document):
        document["summary"]["shots"] = 20_000_000
        document["samples"] = [{**row, "shot": 0, "count": 20_000_000, "tid": 1000 + i}
                               for i, row in enumerate(document["samples"] * 10)]

    path = changed(tmp_path, inflate)
    for name in *FORMATS, "pprof":
        report(path, "--format", name, "-o", tmp_path / "out", timeout=60)
        assert (tmp_path / "out").stat().st_size < 1 << 20
    run("diff", path, path, "-o", tmp_path / "diff.html", timeout=60)
    refused = run("report", path, "--format", "gecko", status=1, timeout=60)
    assert "limit is 10,000,000" in refused.stderr and "--from" in refused.stderr


def test_what_cannot_be_opened(tmp_path):
    assert "No such file" in refusal(tmp_path / "missing")
    assert "Is a directory" in refusal(tmp_path)
    assert "standard input: it is empty" in error_line(run("report", "-", status=1))
    assert "needs a saved run" in error_line(run("report", status=2))


@pytest.fixture
def launched(tmp_path):
    scripted = ScriptedRun(launched=True, exit_code=0)
    for shot in range(100):
        scripted.add(["main", "work"], shot)
    return [scripted.save(tmp_path / name) for name in ("a.json", "b.json")]


@pytest.mark.parametrize("end, unit", [(4, "fraction"), (14, "fraction"), (10, "seconds")])
def test_seconds_compare_only_if_no_run_was_cut(launched, tmp_path, end, unit):
    report(*launched, "--to", end, "-o", tmp_path / "cut.json")
    assert json.loads(run("diff", "--json", tmp_path / "cut.json", launched[0]).stdout)[
        "unit"] == unit


def test_a_run_is_replaced_only_by_all_of_it(launched):
    first, second = launched
    saved = first.read_text()
    for arguments in [first, "--format", "svg"], [first, second, "--to", 4]:
        assert "would replace" in error_line(run("report", *arguments, "-o", first, status=2))
        assert first.read_text() == saved
    report(first, second, "-o", first)
    assert Profile(first.read_text()).summary.runs == 2


def test_a_dump_gives_each_thread_its_own_wait_in_the_kernel(tmp_path):
    scripted = ScriptedRun()
    for tid, wchan in (1, "submit_bio_wait"), (2, "jbd2_log_wait_commit"):
        scripted.add(["main", ("fsync", 0)], 0, tid=tid, wait="file", syscall="fsync", wchan=wchan)
    text = report(scripted.save(tmp_path / "dump.json"))
    assert "the device's flush" in text and "the file system's journal" in text, text
