"""What the ending of an output's name decides, and a disk that is full."""
import gzip
import json

import pytest

from harness import ROOT, error_line, run

SAVED = ROOT / "tests" / "data" / "version1.json"


@pytest.mark.parametrize("name", ["run.json.gz", "RUN.JSON.GZ", "run.gz"])
def test_a_gzipped_run_is_written_and_read(tmp_path, name):
    plain = run("report", SAVED, "--json", "-o", tmp_path / name).stdout
    assert gzip.decompress((tmp_path / name).read_bytes()).decode() == plain
    assert run("report", tmp_path / name, "--json").stdout == plain
    with open(tmp_path / name) as piped:
        assert run("report", "-", "--json", stdin=piped).stdout == plain


def test_plain_json_under_that_name_is_still_read(tmp_path):
    (tmp_path / "run.json.gz").write_bytes(SAVED.read_bytes())
    assert run("report", tmp_path / "run.json.gz").stdout == run("report", SAVED).stdout


@pytest.mark.parametrize("name, same_as", [("a.htm", "b.html"), ("a.pprof", "b.pb.gz"),
                                           ("a.folded.gz", "b.folded"),
                                           ("a.speedscope.json.gz", "b.speedscope.json")])
def test_other_spellings_of_an_ending(tmp_path, name, same_as):
    run("report", SAVED, "-o", tmp_path / name, "-o", tmp_path / same_as)
    written = (tmp_path / name).read_bytes()
    assert (gzip.decompress(written) if name.endswith(".gz") else written) == (
        tmp_path / same_as).read_bytes()


@pytest.mark.parametrize("name", ["run.png", "run.PDF", "run.csv.gz", "run.json.zst"])
def test_an_ending_that_promises_another_format_is_refused_first(tmp_path, name):
    result = run("-o", tmp_path / name, "--", "touch", tmp_path / "ran", status=2)
    assert "--format" in error_line(result) and not list(tmp_path.iterdir())


def test_with_a_format_any_ending_will_do(tmp_path):
    run("report", SAVED, "-o", tmp_path / "run.csv", "--format", "json")
    assert json.loads((tmp_path / "run.csv").read_text())["format"] == "stackshot"


def test_a_disk_that_is_already_full_is_found_at_the_start(tmp_path):
    fill = 'mount -t tmpfs -o size=8k none "$0" && head -c 8192 /dev/zero > "$0/all" && exec "$@"'
    (tmp_path / "disk").mkdir()
    result = run("-o", tmp_path / "disk" / "run.json", "--", "touch", tmp_path / "ran",
                 prefix=["unshare", "-Urm", "sh", "-c", fill, tmp_path / "disk"], status=125)
    assert "free some space" in error_line(result) and not (tmp_path / "ran").exists()
