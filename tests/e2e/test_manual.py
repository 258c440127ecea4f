"""The manual and the schemas, against the source."""
import json
import re

import fastjsonschema
import pytest

from harness import ROOT, checked, run

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "contrib" / "README.md"]
SAVED = ROOT / "tests" / "data" / "version1.json"


def codes_in_source():
    table = (ROOT / "src" / "base" / "warning_codes.c").read_text()
    return dict(re.findall(r'\[(WARNING_\w+)\] = "(\w+)"', table))


def test_every_warning_has_one_row_in_the_manual():
    listed = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / "warnings.md").read_text(), re.M)
    assert sorted(listed) == sorted(codes_in_source().values())


def test_every_warning_has_a_name_and_can_be_given():
    used = {name for path in ROOT.glob("src/**/*.c") if path.parent.name != "base"
            for name in re.findall(r"\bWARNING_[A-Z0-9_]+", path.read_text())}
    assert used == set(codes_in_source())


def test_every_ending_of_a_stack_has_one_row_in_the_manual():
    source = (ROOT / "src" / "profile" / "profile.c").read_text()
    endings = re.findall(r'"(\w+)"', re.search(r"stack_end_names\[\] = \{(.*?)\}", source, re.S)[1])
    assert re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / "stacks.md").read_text(), re.M) == [
        "end", *endings]


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        prose = re.sub(r"`[^`\n]*`", "", page.read_text())
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def with_added_fields(value):
    if isinstance(value, dict):
        return {"added_later": 1, **{key: with_added_fields(item) for key, item in value.items()}}
    return [*map(with_added_fields, value)] if isinstance(value, list) else value


@pytest.mark.parametrize("command", [
    ["report", SAVED], ["diff", SAVED, SAVED], ["annotate", "main", SAVED],
    ["probes", "/usr/bin/python3"], ["count", "-f", "exit", "--", "true"],
], ids=lambda command: command[0])
def test_published_schemas_admit_added_fields_and_the_tests_do_not(command):
    document = with_added_fields(checked(run(command[0], "--json", *command[1:]).stdout))
    schema = ROOT / "docs" / "schema" / f"{document['format']}.schema.json"
    fastjsonschema.validate(json.loads(schema.read_text()), document)
    with pytest.raises(fastjsonschema.JsonSchemaException, match="added_later"):
        checked(json.dumps(document))
