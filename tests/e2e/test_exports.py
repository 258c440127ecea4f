"""Folded stacks, pprof, speedscope, Gecko and SVG, each read by a program that is not ours."""
import collections
import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
from xml.etree import ElementTree

import jsonschema
import pytest

from browser import SPEEDSCOPE
from harness import ROOT, Profile, error_line, marked_line, run, wait_for
from scripted_runs import AWKWARD_NAMES, ScriptedRun, awkward_run, crowded_run, server_run

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
ENDINGS = {"folded": ".folded", "pprof": ".pb.gz", "speedscope": ".speedscope.json", "svg": ".svg",
           "gecko": ".gecko.json"}
PROFILER_CLI = ROOT / "build/profiler-cli/package/dist/profiler-cli.js"
SVG = "{http://www.w3.org/2000/svg}"


def output(*command):
    return subprocess.run([*map(str, command)], stdout=subprocess.PIPE, encoding="utf-8",
                          check=True, env={**os.environ, "GOTOOLCHAIN": "local"}).stdout


def pprof(path, *options):
    return output("go", "tool", "pprof", "-symbolize=none", *options, path)


def stacks_of_boxes(boxes):
    """From the (row, start, samples, name) of a flame graph's boxes, with the root in row 0."""
    stacks, open_paths = collections.Counter(), {}
    for row, _, samples, name in sorted(boxes, key=lambda box: (box[1], box[0])):
        path = open_paths[row] = (*open_paths[row - 1], name) if row else ()
        stacks[path] += samples
        stacks[path[:-1]] -= samples
    return +stacks


def read_folded(path):
    graph = output("perl", FLAMEGRAPH, "--minwidth=0", "--width=100000", path)
    boxes = []
    for group in ElementTree.fromstring(graph).iter(SVG + "g"):
        title, box = group.find(SVG + "title"), group.find(SVG + "rect")
        if title is not None:
            name, samples = re.fullmatch(r"(.*) \(([\d,]+) samples, .*\)", title.text).groups()
            boxes.append((float(box.get("y")), float(box.get("x")),
                          int(samples.replace(",", "")), name))
    rows = sorted({box[0] for box in boxes}, reverse=True)
    return stacks_of_boxes([(rows.index(y), *rest) for y, *rest in boxes])


def read_svg(path):
    boxes = [box for box in ElementTree.parse(path).iter(SVG + "svg") if box.get("data-samples")]
    total = int(boxes[0].get("data-samples"))
    return stacks_of_boxes([
        ((int(box.get("y")) - int(boxes[0].get("y"))) // int(box.get("height")),
         float(box.get("x")[:-1]), round(float(box.get("width")[:-1]) * total / 100),
         box.find(SVG + "title").text.rsplit(": ", 1)[0]) for box in boxes])


def read_pprof(path):
    stacks = collections.Counter()
    for trace in re.split(r"^-+\+-+\n", pprof(path, "-sample_index=samples", "-traces"),
                          flags=re.MULTILINE)[1:-1]:
        first = re.search(r"^ +(\d+)   ", trace, re.MULTILINE)
        names = [line[13:].removesuffix(" (inline)") for line in trace[first.start():].splitlines()]
        gap = ["[incomplete]"] if "incomplete:" in trace[:first.start()] else []
        stacks[(*gap, *reversed(names))] += int(first[1])
    return stacks


def speedscope_document(path):
    document = json.loads(path.read_text())
    schema = json.loads((SPEEDSCOPE / "file-format-schema.json").read_text())
    jsonschema.Draft7Validator(schema).validate(document)
    return document


def read_speedscope(path):
    document, stacks = speedscope_document(path), collections.Counter()
    profile, frames = document["profiles"][0], document["shared"]["frames"]
    for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
        stacks[tuple(frames[i]["name"] for i in stack)] += weight
    return stacks


def read_gecko(path):
    """The Firefox Profiler takes a second to start, so only a few tests ask it."""
    stacks = collections.Counter()
    for thread in json.loads(path.read_text())["threads"]:
        frames, links = thread["frameTable"]["data"], thread["stackTable"]["data"]
        for at, count in collections.Counter(row[0] for row in thread["samples"]["data"]).items():
            names = []
            while at is not None:
                at, frame = links[at]
                names.append(re.sub(r" \(in [^)]*\)$", "", thread["stringTable"][frames[frame][0]]))
            stacks[tuple(reversed(names))] += count
    return stacks


@contextlib.contextmanager
def firefox_profiler(path):
    """Gives a function that asks it. Its daemon would otherwise go to Mozilla for symbols."""
    with tempfile.TemporaryDirectory() as short_folder:
        command = ["env", f"PROFILER_CLI_SESSION_DIR={short_folder}", "node", PROFILER_CLI]

        def tell(*words):
            return output(*command, *words)

        # It gives its daemon only 500 ms to start, and then leaves it running.
        for _ in range(10):
            loaded = subprocess.run([*command, "load", path, "--symbol-server",
                                     "http://127.0.0.1:9"], text=True, capture_output=True)
            late = re.search(r"may still be running as pid (\d+)", loaded.stderr)
            if not late:
                break
            os.kill(int(late[1]), signal.SIGKILL)
        assert loaded.returncode == 0, loaded.stderr
        try:
            yield lambda *words: json.loads(tell(*words, "--json"))
        finally:
            tell("stop")


READERS = {"folded": read_folded, "pprof": read_pprof, "speedscope": read_speedscope,
           "svg": read_svg, "gecko": read_gecko}


def stacks_in(profile, ranked=lambda row: not row.idle):
    stacks = collections.Counter()
    for row in filter(ranked, profile.samples):
        stack = profile.stacks[row.stack_id]
        gap = [] if stack.complete else ["[incomplete]"]
        stacks[(*gap, *reversed(profile.names_of(stack)))] += row["count"]
    assert stacks.total() == profile.summary.ranked_samples > 0
    return stacks


def export(scripted, name, folder, *view):
    path = folder / ("run" + ENDINGS[name])
    result = run("report", scripted.save(folder / "saved.json"), "--json", "-o", path, *view)
    return path, Profile(result.stdout)


@pytest.fixture(scope="module")
def live(build, tmp_path_factory):
    """A real run, written at once in every format."""
    folder = tmp_path_factory.mktemp("live")
    outputs = [word for ending in ENDINGS.values() for word in ("-o", folder / ("run" + ending))]
    result = run("--json", "-n", 200, *outputs, "--", build("two_phases.c"), 0.25)
    return folder, Profile(result.stdout)


@pytest.mark.parametrize("name", ENDINGS)
def test_a_live_export_has_the_stacks_of_the_json(live, name):
    folder, profile = live
    assert profile.function("compute").samples and profile.function("rest").samples
    assert READERS[name](folder / ("run" + ENDINGS[name])) == stacks_in(profile)


@pytest.mark.parametrize("name", ENDINGS)
def test_report_exports_what_the_live_run_did(live, name, tmp_path):
    folder, profile = live
    with open(tmp_path / "again", "w") as again:
        run("report", "-", "--format", name.upper(), input=json.dumps(profile.document),
            stdout=again)
    assert (tmp_path / "again").read_bytes() == (folder / ("run" + ENDINGS[name])).read_bytes()


@pytest.mark.parametrize("name", ENDINGS)
@pytest.mark.parametrize("view, ranked", [
    ((), lambda row: not row.idle),
    (("--idle",), lambda row: True),
    (("--cpu",), lambda row: row.state == "running"),
    (("--thread", "work*"), lambda row: row.tid == 2),
    (("--focus", "commit"), lambda row: row.syscall == "fsync"),
], ids=["default", "idle", "cpu", "thread", "focus"])
def test_an_export_honours_the_view(name, view, ranked, tmp_path):
    path, profile = export(server_run(), name, tmp_path, *view)
    assert READERS[name](path) == stacks_in(profile, ranked)


@pytest.mark.parametrize("by, line", [
    ("line", "_start;main (srv.c:2);commit (srv.c:7);fsync 60"),
    ("module", "libc.so.6;srv;libc.so.6 60"),
    ("thread", "worker (tid 2);[incomplete];checksum 10"),
    ("process", "srv (pid 1);_start;main;load;parse 30"),
])
def test_the_key_chooses_the_labels_of_folded_stacks(by, line, tmp_path):
    path, _ = export(server_run(), "folded", tmp_path, "--by", by)
    assert line in path.read_text().splitlines()
    assert read_folded(path).total() == 130


@pytest.mark.parametrize("name", ENDINGS)
def test_awkward_names_stay_one_frame_of_text(name, tmp_path):
    path, _ = export(awkward_run(), name, tmp_path)
    found = {samples: stack for stack, samples in READERS[name](path).items()}
    assert sorted(found) == list(range(10, 18))
    assert {len(stack) for stack in found.values()} == {2}
    for i, expected in enumerate(AWKWARD_NAMES):
        if name == "folded":
            expected = expected.replace(";", ":").replace("r 12", "r_12")
            assert f"main;{expected} {10 + i}" in path.read_text().splitlines()
            expected = expected.replace("<", "(").replace(">", ")")  # as flamegraph.pl does
        assert found[10 + i][1] == expected


def test_pprof_has_lines_inlines_mappings_and_build_ids(live):
    folder, profile = live
    raw = pprof(folder / "run.pb.gz", "-raw")
    step, call = (marked_line("two_phases.c", mark) for mark in ("STEP", "INLINES"))
    location = re.search(rf"(0x\w+) M=1 .*\n(?: {{13}}.*\n)*? +inlined_step "
                         rf"\S+two_phases.c:{step}\b.*\n +compute \S+two_phases.c:{call}\b", raw)
    assert location[1] in {frame.address for frame in profile.frames if frame.function == "compute"}
    mappings = raw.split("\nMappings\n")[1].splitlines()
    assert "two_phases" in mappings[0] and "[FN][FL][LN][IN]" in mappings[0]
    for module in profile.modules:
        assert any(f" {module.path} {module.build_id or ''}" in line for line in mappings)
    assert any(module.build_id for module in profile.modules)


def test_pprof_has_thread_labels_and_wall_time_and_merges(tmp_path):
    path, _ = export(server_run(), "pprof", tmp_path)
    assert "accounting for 3s, 23.08% of 13s" in pprof(path, "-top", "-tagfocus=thread=worker")
    assert "accounting for 6s," in pprof(path, "-top", "-tagfocus=waiting_on=wal.log")
    assert re.search(r"tid: Total 13.0s\s+10.0s \(.*\): 1\s+3.0s \(.*\): 2", pprof(path, "-tags"))
    assert "of 26s total" in pprof(path, "-top", path)


def test_pprof_claims_no_wall_time_for_windows(tmp_path):
    document = json.loads(server_run().save(tmp_path / "saved.json").read_text())
    document["window_summary"] = {"description": "during commit", "kept": 1}
    run("report", "-", "-o", tmp_path / "run.pb.gz", input=json.dumps(document))
    assert "Samples:\nsamples/count\n" in pprof(tmp_path / "run.pb.gz", "-raw")


def test_speedscope_has_each_thread_in_order_of_time(tmp_path):
    document = speedscope_document(export(server_run(), "speedscope", tmp_path)[0])
    profiles = {profile["name"]: profile for profile in document["profiles"]}
    assert list(profiles) == ["All threads", "srv (tid 1)", "worker (tid 2)"]
    assert profiles["srv (tid 1)"]["weights"] == [1, 3] * 10 + [60]


@pytest.mark.once
@pytest.mark.xdist_group("browser")
def test_speedscopes_viewer_shows_our_shares(chromium, tmp_path):
    export = tmp_path / "run.speedscope.json"
    run("report", server_run().save(tmp_path / "run.json"), "-o", export)
    chromium.open_in_speedscope(export)
    chromium.press("3")
    rows = wait_for(lambda: [row for row in chromium.texts("tr") if "%" in row])
    assert "40 (31%)40 (31%)checksum" in rows and "100 (77%)0 (<0.01%)main" in rows


@pytest.mark.once
def test_the_firefox_profiler_finds_the_shares_of_the_json(live):
    folder, profile = live
    with firefox_profiler(folder / "run.gecko.json") as ask:
        rows = ask("thread", "functions")["functions"]
    found = {row["name"]: (row["totalSamples"], row["selfSamples"]) for row in rows}
    for name in "main", "compute", "rest", "inlined_step":
        assert found[name] == (profile.function(name).samples, profile.function(name).self_samples)


@pytest.mark.once
def test_the_firefox_profiler_has_threads_times_states_and_waits(tmp_path):
    with firefox_profiler(export(server_run(), "gecko", tmp_path)[0]) as ask:
        assert [(thread["name"], thread["processName"]) for thread in ask("thread", "list")[
            "threads"]] == [("srv (tid 1)", "srv"), ("worker (tid 2)", "srv")]
        (marker,) = ask("thread", "markers", "--list")["flatMarkers"]
        assert (marker["name"], marker["start"], marker["duration"]) == ("/var/wal.log", 4000, 6000)
        ask("zoom", "push", "3.45,5.95")
        rows = ask("thread", "functions")["functions"]
        found = {row["name"]: row["totalSamples"] for row in rows}
        assert (found["load"], found["commit"]) == (5, 20)
        assert "Waiting for a file" in json.dumps(ask("thread", "samples"))


@pytest.mark.parametrize("name", ENDINGS)
def test_many_threads_and_deep_recursion(name, tmp_path):
    path, _ = export(crowded_run(), name, tmp_path)
    if name == "folded":
        assert path.read_text() == f"main;{'descend;' * 10000}bottom 5000\npool;wait 3998\n"
    elif name == "svg":
        assert path.read_text().count("data-samples=") == 1 + 10002 + 2
    else:
        assert {len(stack): n for stack, n in READERS[name](path).items()} == {10002: 5000, 2: 3998}


def test_the_svg_says_when_it_leaves_boxes_out(tmp_path):
    scripted = ScriptedRun().add(["main", "common"], 0, 5000).add(["main", "rare"], 5000)
    text = export(scripted, "svg", tmp_path)[0].read_text()
    assert "are left out" in text and "rare" not in text


def test_a_run_without_samples_gives_valid_files(tmp_path):
    paths = {name: export(ScriptedRun(), name, tmp_path)[0] for name in ENDINGS}
    assert paths["folded"].read_text() == ""
    assert "0 ranked samples" in "".join(ElementTree.parse(paths["svg"]).getroot().itertext())
    assert read_speedscope(paths["speedscope"]) == read_gecko(paths["gecko"]) == {}
    assert "Samples:" in pprof(paths["pprof"], "-raw")


@pytest.mark.parametrize("file, start", [
    ("RUN.HTML", b"<!DOCTYPE html>"), ("a.b.Svg", b"<?xml"), ("run.txt", b"srv (pid 1)"),
    ("run.Gecko.json", b'{"meta"'),
    ("run.speedscope.json", b'{"$schema"'), ("a.dat", b'{\n  "format"'), ("svg", b'{\n  "format"'),
])
def test_the_ending_chooses_the_format_in_any_case(file, start, tmp_path):
    run("report", server_run().save(tmp_path / "saved.json"), "-o", tmp_path / file)
    assert (tmp_path / file).read_bytes().startswith(start)


def test_an_unknown_format_is_answered_with_the_known_ones():
    message = error_line(run("report", "--format", "pdf", "run.json", status=2))
    assert "text, json, html, svg, folded, pprof, speedscope, gecko" in message


@pytest.mark.parametrize("name", [*ENDINGS, "html"])
def test_a_full_disk_is_a_failure(name, tmp_path):
    saved = server_run().save(tmp_path / "saved.json")
    result = run("report", saved, "--format", name, "-o", "/dev/full", status=1)
    assert "/dev/full" in error_line(result)
