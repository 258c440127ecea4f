import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).resolve().parents[2]


def make(folder, *arguments):
    """Runs make as a user would, without the settings of the make that started the tests."""
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith(("MAKE", "MFLAGS", "BUILD", "CFLAGS", "LDFLAGS"))}
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "LDCONFIG=true", *arguments], cwd=folder,
                   env=environment, check=True, umask=0o077)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")
            if path.is_symlink() or not path.is_dir()}


@pytest.fixture(scope="session")
def shipped(tmp_path_factory):
    """All that one fresh clone builds and installs. The clone is gone before any test begins."""
    if not (ROOT / ".git").exists():
        pytest.skip("these tests clone the repository, and this tree is not one")
    folder = tmp_path_factory.mktemp("shipped")
    clone, prefix, staged = folder / "clone", folder / "prefix", folder / "a staging folder"
    subprocess.run(["git", "clone", "-q", ROOT.as_uri(), clone], check=True)
    sources = {name for name in files_under(clone) if not name.startswith(".git/")}

    make(clone, "install", f"PREFIX={prefix}")
    make(clone, "install", f"DESTDIR={staged}", "PREFIX=/usr")
    staged_files = files_under(staged)
    staged_pc = (staged / "usr/lib/pkgconfig/stackshot.pc").read_text()
    (staged / "usr/bin/another").touch()
    make(clone, "uninstall", f"DESTDIR={staged}", "PREFIX=/usr")
    make(clone, "deb", "dist", "static")

    def keep(pattern):
        (path,) = (clone / "build").glob(pattern)
        return Path(shutil.move(path, folder))

    result = SimpleNamespace(
        prefix=prefix, sources=sources, staged=staged, staged_files=staged_files,
        staged_pc=staged_pc, left_after_uninstall=files_under(staged), deb=keep("*.deb"),
        static=keep("*-linux-*.tar.gz"), dist=keep("stackshot-*.tar.gz"))
    shutil.rmtree(clone)
    return result


@pytest.fixture(scope="session")
def target(tmp_path_factory):
    """Linked statically, so that it also runs in an empty root."""
    program = tmp_path_factory.mktemp("target") / "two_phases"
    subprocess.run(["gcc", "-O2", "-g", "-static", ROOT / "tests/targets/two_phases.c",
                    "-o", program], check=True)
    return program
