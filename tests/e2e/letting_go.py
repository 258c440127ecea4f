"""Scripts that run under stackshot, and wait for it to let go of their files."""
import shutil
import subprocess

import pytest

from naming import tool

PRELUDE = """
soon() { for try in $(seq 1500); do "$@" 2>/dev/null && return; sleep 0.02; done; "$@"; }
is_free() { ! { ls -l /proc/$PPID/fd; cat /proc/$PPID/maps; } | grep -F "$1" >&2; }
"""


def script(text, *arguments):
    """`soon COMMAND` waits until it succeeds; `is_free PATH` asks its parent, stackshot."""
    return "sh", "-ec", PRELUDE + text, "sh", *arguments


def with_own_mounts():
    prefix = ("unshare", "-Urm")
    if subprocess.run([*prefix, "true"], stderr=subprocess.DEVNULL).returncode != 0:
        pytest.skip("user namespaces are not allowed here")
    return prefix


def enlarged(program, copy, megabytes=2, section=".padding"):
    """A copy that is too large to be read whole at its first sample."""
    padding = copy.with_name("padding")
    padding.write_bytes(bytes(megabytes << 20))
    tool("objcopy", f"--add-section={section}={padding}", shutil.copy(program, copy))
    padding.unlink()
    return copy
