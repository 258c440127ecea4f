"""The jq recipes and the notebook."""
import csv
import json
import os
import re
import shlex
import subprocess

import nbclient
import nbformat
import pytest

from harness import ROOT, Profile, run
from scripted_runs import AWKWARD_NAMES, ScriptedRun, awkward_run, server_run

RECIPES = ROOT / "contrib" / "jq"
NOTEBOOK = ROOT / "contrib" / "stackshot.ipynb"


def save(scripted, folder):
    """As stackshot itself writes it, with the rankings."""
    run("report", scripted.save(folder / "scripted.json"), "-o", folder / "run.json")
    return folder / "run.json"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save(server_run(), tmp_path_factory.mktemp("saved"))


def as_documented(name, saved):
    """Runs the command in the recipe's own second line."""
    words = shlex.split((RECIPES / name).read_text().splitlines()[1].lstrip("# "))
    words[words.index(name)] = RECIPES / name
    return subprocess.run(words, cwd=saved.parent, check=True, stdout=subprocess.PIPE,
                          text=True).stdout


def test_every_recipe_runs_and_is_in_the_readme(saved):
    readme = (ROOT / "contrib" / "README.md").read_text()
    for recipe in RECIPES.iterdir():
        assert as_documented(recipe.name, saved) and recipe.name in readme


def test_sites(saved):
    lines = as_documented("sites.jq", saved).splitlines()
    assert lines[0] == "46%\tcommit\t/src/srv.c:7\tfsync"
    assert len(lines) == sum(site.notable for site in Profile(saved.read_text()).sites)


def test_functions_as_csv(tmp_path):
    rows = csv.DictReader(as_documented("functions-csv.jq", save(awkward_run(), tmp_path))
                          .splitlines(keepends=True))
    samples = {row["function"]: int(row["samples"]) for row in rows}
    assert [samples[name] for name in AWKWARD_NAMES] == list(range(10, 17))


def hostile_run(folder):
    scripted = ScriptedRun(command="\x1b[2J", source="=\x9b.c")
    names = ["=1+1", "+1", "-1", "@A1", " =1", "\t=1", "a;=1", '"=1"', "=ü\x1bé\x1b"]
    for shot, name in enumerate(names):
        scripted.add([name, "fsync"], shot * 10, 10, name="\x9b\x1b]0;\u202e", wait="file",
                     syscall="\x07", waiting_on="\x9b\r")
    return save(scripted, folder)


def test_no_recipe_passes_on_a_control_character(tmp_path):
    saved = hostile_run(tmp_path)
    for recipe in RECIPES.iterdir():
        text = as_documented(recipe.name, saved)
        assert text and re.sub("[\t\n]", "", text).isprintable(), recipe.name


@pytest.mark.parametrize("recipe, delimiter", [("functions-csv.jq", ","), ("sites.jq", "\t")])
def test_no_cell_is_a_formula(recipe, delimiter, tmp_path):
    lines = as_documented(recipe, hostile_run(tmp_path)).splitlines()
    cells = {cell for guess in (delimiter, ";") for row in csv.reader(lines, delimiter=guess)
             for cell in row}
    assert {"'=1+1", "'=ü%1Bé%1B"} <= cells
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_callers(saved):
    (caller,) = json.loads(as_documented("callers.jq", saved))
    assert (caller["function"], caller["line"], caller["samples"]) == ("commit", 7, 60)


def test_waits(saved):
    assert json.loads(as_documented("waits.jq", saved)) == [
        {"syscall": "fsync", "waiting_on": "/var/wal.log", "threads": 0.6}]


def test_threads(saved):
    rows = json.loads(as_documented("threads.jq", saved))
    assert [(row["name"], row["running"], row["blocked"], row["idle"]) for row in rows] == [
        ("srv", 40, 60, 0), ("worker", 30, 0, 0), ("listener", 0, 0, 100)]


def gate(path, function, share):
    result = subprocess.run(["jq", "-nr", "-f", RECIPES / "gate.jq", "--arg", "function", function,
                             "--argjson", "share", share, path], capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


@pytest.mark.parametrize("function, share, status, words", [
    ("commit", "0.25", 1, "commit takes 46% (37% to 56%), over the limit of 25%"),
    ("commit", "0.45", 0, "take more shots"),
    ("commit", "0.6", 0, "under the limit of 60%"),
    ("comit", "0.1", 0, "check the name"),
    ("commit", "25", 2, "as a fraction"),
])
def test_the_gate(saved, function, share, status, words):
    found, message = gate(saved, function, share)
    assert found == status and words in message


def test_the_gate_does_not_pass_what_it_cannot_judge(tmp_path):
    assert gate(save(ScriptedRun(), tmp_path), "main", "0.5") == (
        2, "gate: the run has no samples\n")
    for text in "", "{}", '{"format": "stackshot", "summ':
        (tmp_path / "bad.json").write_text(text)
        assert gate(tmp_path / "bad.json", "main", "0.5")[0] > 1


def test_the_notebook_is_stored_without_outputs():
    notebook = nbformat.read(NOTEBOOK, nbformat.NO_CONVERT)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


def run_notebook(saved, tmp_path, monkeypatch, *last_cells):
    for name in [name for name in os.environ if name.startswith(("JUPYTER", "IPYTHON", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("STACKSHOT_RUN", str(saved))
    notebook = nbformat.read(NOTEBOOK, nbformat.NO_CONVERT)
    notebook.cells += map(nbformat.v4.new_code_cell, last_cells)
    nbclient.NotebookClient(notebook, timeout=120, startup_timeout=120).execute()
    return notebook


@pytest.mark.once
def test_the_notebook_shows_no_control_character(tmp_path, monkeypatch):
    notebook = run_notebook(hostile_run(tmp_path), tmp_path, monkeypatch)
    text = "".join(output["data"]["text/plain"] for cell in notebook.cells
                   for output in cell.get("outputs", []) if "data" in output)
    assert r"\x1b" in text and text.replace("\n", "").isprintable()


@pytest.mark.once
def test_the_notebook_plots_the_ranking_and_the_states(saved, tmp_path, monkeypatch):
    notebook = run_notebook(saved, tmp_path, monkeypatch, """print(json.dumps({
        "bars": [bar.get_width() for bar in ranking_axes.patches],
        "whiskers": [list(line[:, 0]) for line in ranking_axes.collections[0].get_segments()],
        "label": ranking_axes.get_yticklabels()[0].get_text(),
        "times": list(states.index), "states": states.to_dict("list")}))""")

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    drawn = json.loads(notebook.cells[-1].outputs[0].text)
    sites = [site for site in Profile(saved.read_text()).sites if site.notable]
    assert drawn["bars"] == pytest.approx([site.fraction for site in sites])
    assert drawn["whiskers"] == [pytest.approx([site.low, site.high]) for site in sites]
    assert drawn["label"] == "commit  srv.c:7 → fsync"
    assert drawn["times"] == pytest.approx([shot / 10 for shot in range(100)])
    assert drawn["states"] == {"running": [2] * 30 + [1] * 10 + [0] * 60,
                               "blocked": [0] * 40 + [1] * 60, "idle": [1] * 100}
