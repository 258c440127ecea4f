"""The build says so if what it is built on is too old."""
import os
import subprocess

import pytest

from harness import ROOT


def check_libraries(*settings, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(["make", "-s", "check-libraries", *settings], cwd=ROOT, env=environment,
                          capture_output=True, text=True)


@pytest.mark.parametrize("name, too_old, oldest", [("glib-2.0", "2.66.8", "2.68"),
                                                   ("libdw", "0.175", "0.176")])
def test_the_oldest_library_is_accepted_and_an_older_one_is_named(tmp_path, name, too_old, oldest):
    def check_with(version):
        (tmp_path / f"{name}.pc").write_text(f"Name: {name}\nDescription:\nVersion: {version}\n")
        return check_libraries(PKG_CONFIG_PATH=tmp_path)

    assert check_with(oldest).returncode == 0
    refused = check_with(too_old)
    assert refused.returncode and f"{name} is {too_old}, and {oldest} or later" in refused.stderr
    assert f"| {oldest} |" in (ROOT / "docs" / "installing.md").read_text()


def test_old_kernel_headers_are_named(tmp_path):
    (tmp_path / "linux").mkdir()
    (tmp_path / "linux" / "version.h").write_text(
        "#define KERNEL_VERSION(a, b, c) (a << 16 | b << 8 | c)\n"
        "#define LINUX_VERSION_CODE KERNEL_VERSION(5, 10, 200)\n")
    refused = check_libraries(f"CPPFLAGS=-I{tmp_path}")
    assert refused.returncode and "Linux 5.11 or later" in refused.stderr
