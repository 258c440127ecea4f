"""--split and --args, against gdb, the programs' own clocks and their sources."""
import os
import re
import sys

import pytest

from arguments import arguments_of, compare_with_gdb
from harness import TARGETS, THOROUGH, Profile, error_line, run, wait_for
from interpreters import DEBIAN, allow_tracing, for_each, for_each_version
from machine import MACHINE
from textreport import first_screen, record, rows_of
from threads import states, switches

HOSTILE = "\x1b[2J\n</script>\"'$(x)"
ENVIRONMENT = {**os.environ, "HOSTILE": HOSTILE, "SECRET": "hunter2"}


@pytest.fixture
def held(start):
    def start_held(*command):
        target = start(*command, env=ENVIRONMENT, preexec_fn=allow_tracing)
        wait_for(lambda: states(target.pid) == {"S"})
        return target

    return start_held


def split_options(function, paths):
    return [option for path in paths for option in ("--split", f"{function}:{path}")]


def split_values(attach, target, function, paths):
    found = {}
    for first in range(0, len(paths), 8):
        profile = attach(target, shots=1, options=split_options(function, paths[first:first + 8]))
        found |= {row.argument: row.value for row in profile.values}
    return found


def assert_split_follows_clock(profile, key):
    spent = {name: float(seconds) for name, seconds in re.findall(r"spent (\S+) (\S+)",
                                                                  profile.stderr)}
    read = {key(row.value): row.samples for row in profile.values if row.state == "current"}
    assert set(read) == set(spent) and len(read) == sum(row.string for row in profile.values)
    assert sum(read.values()) > 0.85 * profile.summary.samples, profile.values
    for name, seconds in spent.items():
        assert abs(read[name] / sum(read.values()) - seconds / sum(spent.values())) < 0.03, (
            read, spent)


@pytest.mark.alone
@pytest.mark.long
@pytest.mark.parametrize("way, seconds", [("computes", 4), ("waits", 6)])
def test_statements_in_a_reused_buffer_are_within_3_points(build, launch, way, seconds):
    """A wait can span several shots, so it takes longer to be as sure."""
    profile = launch(build("statements.c"), way, seconds, shots=10000,
                     options=["-r", 1500, "--split", "run_query:sql"])
    assert_split_follows_clock(profile, lambda sql: sql[:6])


@pytest.mark.alone
@pytest.mark.long
def test_pythons_attributes_follow_its_clock(launch):
    profile = launch(*DEBIAN["python"].command("arguments", 2.5), shots=5000,
                     options=["-r", 1500, "--split", "fetch:self.url"])
    assert_split_follows_clock(profile, str)


def test_a_thread_that_has_moved_on_gives_only_what_cannot_have_changed(build, start, tmp_path):
    target = start(build("statements.c", "-O0"), "computes", 60)
    text, profile = record(tmp_path / "run.json", "-p", target.pid, "-n", 200, "-r", 300,
                           "--no-pause", *split_options("run_query", ["sql", "microseconds"]))
    # One that waits for a CPU has not moved on. Its text must then be that of the same call.
    lengths = {"SELECT": "40", "UPDATE": "150", "INSERT": "300", "DELETE": "510"}
    for row in profile.reading_lists:
        sql, microseconds = (profile.readings[index] for index in row.readings)
        if sql.state != "not_read" and microseconds.value in lengths.values():
            assert lengths[sql.value[:6]] == microseconds.value
    assert {"510", "300"} <= {row.value for row in profile.values}
    counts = [(row.state, row.samples) for row in profile.values if row.argument == "sql"]
    unread = sum(samples for state, samples in counts if state == "not_read")
    assert ("leave out --no-pause" in text) == (2 * unread > sum(samples for _, samples in counts))


@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++", marks=pytest.mark.once)])
def test_no_argument_differs_from_gdbs(build, tmp_path, compiler):
    same, missing, different = compare_with_gdb([build("text_work.cc", compiler=compiler)],
                                                tmp_path, 300 if THOROUGH else 14)
    assert not different
    assert len(same) > 50 and len(same) >= 0.9 * (len(same) + len(missing)), missing


PATHS = {
    "request->url": "/orders/a-path-that-is-too-long-to-lie-inside", "request.serial": "-5",
    "request->verb": "Put", "request->retries": "5", "request->balance": "-200",
    "request->is_urgent": "true", "request->headers[1]": "second", "*request->headers": "first",
    "request->peer->host": "example", "request->peer->port": "8080",
    "request->next->url": "(a null pointer)", "request->headers[2]": "(no element 2)",
    "request->uri": "(Request has no member uri)",
    "req": "(no argument req; it has this, request, user, part, verb, share, is_last, level)"}


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ()), ("clang++", ("-O0",)), ("g++", ("-O0", "-gdwarf-4", "-fdebug-types-section",
                                                 "-D_GLIBCXX_USE_CXX11_ABI=0"))],
    ids=["gcc", "clang", "old"])
def test_every_kind_of_argument_and_path(build, held, attach, compiler, flags):
    target = held(build("arguments.cc", "-std=c++17", *flags, compiler=compiler))
    profile = attach(target, shots=1, options=["--args"])
    found = arguments_of(profile, "serve")
    expected = {"part": "orders", "verb": "Get", "share": "0.1", "is_last": "true", "level": "200"}
    if MACHINE == "aarch64" and not flags:
        del expected["share"]  # it stays in a floating-point register, and those are not read
    assert {name: found[name] for name in expected} == expected
    assert found["user"] == ("ann" if "-gdwarf-4" in flags else "ann\\0e")
    assert arguments_of(profile, "hold") == {"hostile": HOSTILE, "wild": "0x10", "password": "***"}
    assert split_values(attach, target, "Server::serve", list(PATHS)) == PATHS


def test_a_float_of_two_bytes_is_not_taken_for_a_double(build, held, attach):
    target = held(build("half_float.c", "-O0"))
    expected = {"weights->half": "(not read)", "weights->single": "1.5"}
    assert split_values(attach, target, "hold", list(expected)) == expected


@pytest.mark.parametrize("way, function, value", [
    ("direct", "leaf", "41"), ("jump", "leaf", "(optimised out)"),
    ("cycle", "ping", "(optimised out)")])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_a_callers_record_counts_only_if_no_jump_came_between(build, held, attach, version, way,
                                                              function, value):
    profile = attach(held(build("tail_calls.c", version), way), shots=1, options=["--args"])
    assert arguments_of(profile, function) == {"lost": value}


@for_each("python")
def test_pythons_arguments(held, attach, interpreter):
    target = held(*interpreter.command("arguments"))
    profile = attach(target, shots=1, options=["--args"])
    assert arguments_of(profile, "send") == {
        "self": "<Client>", "text": "zoë 世界", "data": "a\\0b", "count": "0", "share": "0.1",
        "verb": "Verb.GET", "more": "<tuple>", "named": "<dict>"}
    assert arguments_of(profile, "hold") == {
        "markup": "<b>", "nothing": "None", "flag": "True", "least": str(-(1 << 63)),
        "huge": "<int>", "long": "x" * 253 + "..."}
    paths = {"self.url": "/orders", "self.peer.host": "example", "more[0]": "1",
             "self.options.tags[1][0]": "gift", "named.other": "2",
             "self.peer.port": "(Peer stores no port)", "more[1]": "(tuple has no item 1)"}
    assert split_values(attach, target, "send", list(paths)) == paths
    for path, value in ("self.crowd.key3", "3"), ("self.crowd.key49999", "(not read)"):
        assert split_values(attach, target, "send", [path]) == {path: value}


@for_each_version("php")
def test_phps_arguments(held, attach, home):
    profile = attach(held(home / "php", TARGETS / "scripts/arguments.php"), shots=1,
                     options=["--args"])
    assert arguments_of(profile, "hold") == {
        "text": "SELECT ? FROM carts", "count": "-3", "share": "0.1", "flag": "true",
        "nothing": "null", "list": "<array>", "cart": "<Cart>", "shared": "by reference"}


def test_values_stay_text_and_out_of_exports(build, held, tmp_path):
    target = held(build("arguments.cc", "-std=c++17"))
    exports = [tmp_path / name
               for name in ("a.svg", "a.folded", "a.speedscope.json", "a.gecko.json")]
    text = run("-p", target.pid, "-n", 3, "--args", "--split", "hold:hostile",
               *(option for path in exports for option in ("-o", path))).stdout
    assert text.count('"\\x1b[2J\\n</script>\\"\'$(x)"') == 2 and "\x1b" not in text, text
    assert not any("$(x)" in path.read_text() for path in exports)


def test_nothing_is_read_unless_it_is_asked_for(build, held, attach, tmp_path):
    target = held(build("arguments.cc", "-std=c++17"))
    before = switches(target.pid)
    _, plain = record(tmp_path / "run.json", "-p", target.pid, "-n", 3, "--unmasked")
    assert not plain.readings and not plain.values and switches(target.pid) == before
    assert not plain.summary.splits and not plain.summary.args
    for option in ["--split", "serve:verb"], ["--args"]:
        assert "record it with" in run("report", tmp_path / "run.json", *option).stdout
    split = attach(target, shots=3, options=["--split", "serve:verb"])
    assert [reading.argument for reading in split.readings] == ["verb"]
    assert split.summary.splits == ["serve:verb"]


def test_a_long_wait_is_soon_left_in_peace(build, held, attach):
    """Only a pause shows the register that holds the argument."""
    target = held(build("arguments.cc", "-std=c++17"))
    profile = attach(target, shots=20, rate=20, options=["--split", "hold:hostile"])
    assert profile.values[0].value == HOSTILE and 0 < profile.summary.pauses < 10


def test_literals_are_masked_unless_asked_for_at_both_ends(build, start, tmp_path):
    target = start(build("statements.c"), "computes", 60)
    sample = "-p", target.pid, "-n", 80, "-r", 400, "--split", "run_query:sql"
    masked, bare = tmp_path / "masked.json", tmp_path / "bare.json"
    text, _ = record(masked, *sample)
    assert rows_of(first_screen(text))[0].label.startswith('"') and "paid" not in masked.read_text()
    assert '"DELETE FROM carts WHERE age > ?"' in first_screen(text)
    assert run("report", masked).stdout == text
    assert len(record(bare, *sample, "--unmasked")[1].values) > 20
    assert "'paid'" in run("report", bare, "--unmasked", "--all").stdout
    merged = Profile(run("report", bare, masked, "--json").stdout)
    assert "paid" not in merged.text and sum(row.string for row in merged.values) <= 4
    assert sum(row.samples for row in merged.values) == merged.function("run_query").samples


def test_a_run_with_all_arguments_can_be_split_later(build, start, tmp_path):
    target = start(build("statements.c"), "computes", 60)
    text, _ = record(tmp_path / "run.json", "-p", target.pid, "-n", 80, "-r", 400, "--args")
    assert re.search(r'run_query .* sql="\w+ .*" \(\d+%\), microseconds=', text), text
    later = run("report", tmp_path / "run.json", "--split", "run_query:sql", "--json").stdout
    assert "DELETE FROM carts WHERE age > ?" in [row.value for row in Profile(later).values]


def test_one_shot_of_a_running_thread_has_its_arguments(build, start, attach):
    target = start(build("statements.c"), "computes", 60)
    assert arguments_of(attach(target, shots=1, options=["--args"]), "main")["argc"] == "3"


def test_the_first_screen_says_why_there_are_no_values(build, held):
    def said(target, split):
        return first_screen(run("-p", target.pid, "-n", 3, "--split", split).stdout)

    bare = held(build("tail_calls.c", "-g0"), "direct")
    assert "(its code has no debug information)" in said(bare, "leaf:lost")
    assert "No ranked sample goes through lief" in said(bare, "lief:lost")
    ruby = held("ruby", "-e", "def hold(x) = (puts 'ready'; $stdout.flush; sleep 60); hold(1)")
    assert "not in Ruby" in said(ruby, "hold:x")


@pytest.mark.parametrize("split", ["run_query", "a::b", ":x", "f:", "f:p-", "f:p[x]", "f:p..q"])
def test_a_split_that_makes_no_sense(split):
    assert "FUNCTION:ARGUMENT" in error_line(run("--split", split, "--", sys.executable, status=2))
