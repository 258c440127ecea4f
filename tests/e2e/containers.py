"""Starts targets in namespaces of their own."""
import subprocess
from pathlib import Path

import pytest

UNSHARE = ("unshare", "-Urmpf", "--kill-child")


def require_namespaces():
    if subprocess.run([*UNSHARE, "true"], stderr=subprocess.DEVNULL).returncode != 0:
        pytest.skip("user namespaces are not allowed here")


def start_in_container(start, script, *arguments):
    """Runs a shell script in new user, mount and pid namespaces, and returns the script's pid."""
    require_namespaces()
    parent = start(*UNSHARE, "sh", "-ec", script, "sh", *arguments).pid
    return int(Path(f"/proc/{parent}/task/{parent}/children").read_text())
