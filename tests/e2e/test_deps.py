"""`make deps` installs what is missing and removes nothing.

The real apt and dpkg work on a folder of their own, with made-up packages.
"""
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import ROOT
from machine import IS_ROOT, NEEDS_ROOT

pytestmark = [pytest.mark.once,
              pytest.mark.skipif(not shutil.which("apt-get"), reason="this system has no apt")]

PACKAGES = {
    "libunwind-dev": "",
    "libunwind-14-dev": "Provides: libunwind-dev\nConflicts: libunwind-dev\n",
    "libc++-dev": "Depends: libunwind-14-dev\n",
    "harmless": "",
    "old-editor": "",
    "new-editor": "Conflicts: old-editor\n",
}

APT_CONF = """
Dir "{root}";
Dir::State::status "{root}/var/lib/dpkg/status";
APT::Sandbox::User "root";
DPkg::Options {{
    "--root={root}"; "--log={root}/dpkg.log"; "--force-not-root"; "--force-bad-path";
}};
"""

FOLDERS = ["bin", "repository", "etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/log/apt",
           "var/lib/apt/lists/partial", "var/cache/apt/archives/partial", "var/lib/dpkg/updates"]


def build_package(repository, name, relations):
    """Returns its entry in the repository's index."""
    control = (f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: nobody\n"
               f"{relations}Description: made up\n")
    folder = repository / name / "DEBIAN"
    folder.mkdir(parents=True)
    folder.chmod(0o755)
    (folder / "control").write_text(control)
    subprocess.run(["dpkg-deb", "--build", folder.parent], check=True, stdout=subprocess.DEVNULL)
    archive = (repository / f"{name}.deb").read_bytes()
    return (f"{control}Filename: ./{name}.deb\nSize: {len(archive)}\n"
            f"SHA256: {hashlib.sha256(archive).hexdigest()}\n")


class System:
    """A Debian with nothing installed, and a sudo that only notes that it was used."""

    def __init__(self, root, uid):
        self.root, self.uid = root, uid
        for folder in FOLDERS:
            (root / folder).mkdir(parents=True)
        repository = root / "repository"
        (repository / "Packages").write_text(
            "\n".join(build_package(repository, *package) for package in PACKAGES.items()))
        (root / "etc/apt/sources.list").write_text(f"deb [trusted=yes] file:{repository} ./\n")
        (root / "apt.conf").write_text(APT_CONF.format(root=root))
        (root / "var/lib/dpkg/status").touch()
        (root / "bin/sudo").write_text(f'#!/bin/sh\ntouch {root}/used-sudo\nexec "$@"\n')
        (root / "bin/sudo").chmod(0o755)
        shutil.copy(ROOT / "contrib/install-packages", root / "bin")
        for path in [root, *root.rglob("*")]:
            os.chown(path, uid, -1)

    def run(self, *command):
        environment = {"PATH": f"{self.root}/bin:/usr/bin:/bin",
                       "APT_CONFIG": f"{self.root}/apt.conf",
                       "DPKG_ADMINDIR": f"{self.root}/var/lib/dpkg"}
        return subprocess.run(command, env=environment, cwd=self.root, user=self.uid, text=True,
                              stdin=subprocess.DEVNULL, capture_output=True, timeout=120)

    def install(self, *packages):
        result = self.run("install-packages", *packages)
        assert result.returncode == 0, result.stderr
        return result

    def installed(self):
        listing = self.run("dpkg-query", "-W", "-f", "${db:Status-Abbrev}${Package}\n").stdout
        return {line.split()[1] for line in listing.splitlines() if line.startswith("ii")}


@pytest.fixture(params=["root", "ordinary-user"])
def system(request):
    if request.param == "root" and not IS_ROOT:
        pytest.skip(NEEDS_ROOT)
    uid = 65534 if IS_ROOT and request.param != "root" else os.geteuid()
    # Not tmp_path, which is closed to other users.
    with tempfile.TemporaryDirectory() as root:
        yield System(Path(root), uid)


def test_only_what_is_missing_is_installed(system):
    system.install("libc++-dev")
    assert "Installing: harmless\n" in system.install("libc++-dev", "harmless").stdout
    assert system.installed() == {"libc++-dev", "libunwind-14-dev", "harmless"}
    assert (system.root / "used-sudo").exists() == (system.uid != 0)
    assert system.install("harmless").stdout == ""


def test_llvms_libunwind_stays_until_the_user_gives_it_up(system):
    system.install("libc++-dev")
    result = system.run("install-packages", "harmless", "libunwind-dev")
    assert system.installed() == {"libc++-dev", "libunwind-14-dev"}
    assert result.returncode != 0
    assert "would have removed: libc++-dev libunwind-14-dev\n" in result.stderr
    assert "conflicts with LLVM's libunwind" in result.stderr

    advice = result.stderr.splitlines()[-1].split()
    assert advice[0] == ("sudo" if system.uid else "apt-get")
    system.run(*advice, "--yes")
    assert system.installed() == {"harmless", "libunwind-dev"}


def test_another_conflict_is_not_blamed_on_libunwind(system):
    system.install("old-editor")
    result = system.run("install-packages", "new-editor")
    assert system.installed() == {"old-editor"}
    assert result.returncode != 0
    assert "would have removed: old-editor\n" in result.stderr and "LLVM" not in result.stderr


def test_another_failure_is_not_blamed_on_a_conflict(system):
    result = system.run("install-packages", "unheard-of")
    assert result.returncode != 0
    assert "unheard-of" in result.stderr and "removed" not in result.stderr
