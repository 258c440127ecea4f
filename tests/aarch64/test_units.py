"""The unit tests that depend on the machine, so that they are counted with the others."""
import subprocess
from pathlib import Path

import pytest

from harness import STACKSHOT

PROGRAMS = [path for path in sorted((Path(STACKSHOT).parent / "tests/unit").glob("test_*"))
            if not path.suffix]


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_unit(program):
    result = subprocess.run([program], capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
