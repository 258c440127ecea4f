"""What users install works with the source tree gone."""
import json
import os
import re
import shutil
import subprocess
import tarfile

import pytest


def output(*command, **options):
    return subprocess.run([*map(str, command)], stdout=subprocess.PIPE, text=True, check=True,
                          timeout=60, **options).stdout


def share_of(function, text):
    return sum(row["fraction"] for row in json.loads(text)["functions"]
               if row["function"] == function)


def check_main_commands(stackshot, target, folder):
    launched = output(stackshot, "--json", "-o", "run.html", "-c", f"{target} 0.3", cwd=folder)
    assert share_of("compute", launched) > 0.15 and share_of("rest", launched) > 0.15
    assert "class FlamePanel" in (folder / "run.html").read_text()

    with subprocess.Popen([target], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            text = output(stackshot, "-p", process.pid, "-n", 50, "-r", 200, cwd=folder)
        finally:
            process.kill()
    assert "50 shots" in text and "spin_until  target.h:" in text


def test_an_installation_outlives_its_clone(shipped, target, tmp_path):
    check_main_commands(shipped.prefix / "bin/stackshot", target, tmp_path)


def test_the_installed_library_is_found_by_pkg_config(shipped, tmp_path):
    readme = (shipped.prefix / "share/doc/stackshot/docs/library.md").read_text()
    (tmp_path / "example.c").write_text(re.search(r"```c\n(.*?)```", readme, re.DOTALL)[1])
    environment = {**os.environ, "PKG_CONFIG_PATH": shipped.prefix / "lib/pkgconfig",
                   "LD_LIBRARY_PATH": shipped.prefix / "lib"}
    flags = output("pkg-config", "--cflags", "--libs", "stackshot", env=environment).split()
    output("gcc", "example.c", *flags, "-o", "example", cwd=tmp_path)
    assert f"{shipped.prefix}/lib/libstackshot.so.1" in output("ldd", tmp_path / "example",
                                                               env=environment)


def test_man_finds_the_page_of_this_version(shipped):
    page = output("man", "-M", shipped.prefix / "share/man", "stackshot")
    assert output(shipped.prefix / "bin/stackshot", "--version").strip() in page


def test_everyone_can_read_what_is_installed_under_a_strict_umask(shipped):
    assert [path for path in shipped.prefix.rglob("*") if not path.stat().st_mode & 0o004] == []


def test_destdir_holds_every_part_and_leaves_no_trace_in_them(shipped):
    assert shipped.staged_files >= {"usr/" + name for name in [
        "bin/stackshot", "include/stackshot.h", "lib/libstackshot.a", "lib/libstackshot.so",
        "lib/libstackshot.so.1", "share/man/man1/stackshot.1",
        "lib/systemd/system/stackshot-recorder@.service",
        "share/bash-completion/completions/stackshot", "share/zsh/site-functions/_stackshot",
        "share/fish/vendor_completions.d/stackshot.fish", "share/stackshot/jq/gate.jq",
        "share/stackshot/schema/stackshot.schema.json", "share/stackshot/stackshot.ipynb",
        "share/doc/stackshot/README.md", "share/doc/stackshot/docs/images/page.png"]}
    assert "prefix=/usr\n" in shipped.staged_pc and "staging" not in shipped.staged_pc


def test_uninstall_removes_all_of_ours_and_nothing_else(shipped):
    assert shipped.left_after_uninstall == {"usr/bin/another"}
    assert list(shipped.staged.rglob("*stackshot*")) == []


def test_the_package_works_and_names_what_it_needs(shipped, target, tmp_path):
    root = tmp_path / "root"
    output("dpkg-deb", "--extract", shipped.deb, root)
    check_main_commands(root / "usr/bin/stackshot", target, tmp_path)

    version = output("dpkg-deb", "--field", shipped.deb, "Version")
    assert output(root / "usr/bin/stackshot", "--version") == "stackshot " + version
    depends = output("dpkg-deb", "--field", shipped.deb, "Depends")
    for library in "libc6", "libdw1", "libglib2.0-0", "libjansson4", "libunwind8":
        assert library in depends
    for line in output("dpkg-deb", "--contents", shipped.deb).splitlines():
        mode, owner = line.split()[:2]
        assert owner == "root/root" and mode[7] == "r", line
    assert "libiberty" in (root / "usr/share/doc/stackshot/copyright").read_text()


def test_the_source_archive_holds_the_whole_tree_under_one_folder(shipped):
    top = shipped.dist.name.removesuffix(".tar.gz")
    with tarfile.open(shipped.dist) as archive:
        names = {member.name for member in archive if not member.isdir()}
    assert names == {f"{top}/{name}" for name in shipped.sources}


@pytest.fixture(scope="module")
def bundle(shipped, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    output("tar", "-xzf", shipped.static, "-C", folder, "--strip-components=1")
    return folder


def test_the_static_program_profiles_in_an_empty_root(bundle, target, tmp_path):
    namespaces = ["unshare", "--mount", "--pid", "--fork", f"--root={tmp_path}", "--mount-proc"]
    if os.geteuid() != 0:
        namespaces.insert(1, "--map-root-user")
    if subprocess.run([*namespaces[:-2], "--mount-proc", "true"]).returncode:
        pytest.skip("this system does not let us mount /proc in a namespace of our own")
    shutil.copy(bundle / "stackshot", tmp_path)
    shutil.copy(target, tmp_path)
    (tmp_path / "proc").mkdir()
    text = output(*namespaces, "/stackshot", "--json", "-o", "/run.html", "-c", "/two_phases 0.3")
    assert share_of("compute", text) > 0.15 and share_of("rest", text) > 0.15
    assert share_of("main", text) > 0.8
    assert sorted(os.listdir(tmp_path)) == ["proc", "run.html", "stackshot", "two_phases"]


def test_the_static_program_works_outside_it_too(bundle, target, tmp_path):
    assert "There is no dynamic section" in output("readelf", "-d", bundle / "stackshot",
                                                   env={**os.environ, "LC_ALL": "C"})
    check_main_commands(bundle / "stackshot", target, tmp_path)


def test_the_static_program_comes_with_its_notices(bundle):
    notice = (bundle / "NOTICE").read_text()
    for package in ("libc6-dev", "libglib2.0-dev", "libdw-dev", "libelf-dev", "libiberty-dev",
                    "libjansson-dev", "libunwind-dev", "libcapstone-dev", "zlib1g-dev"):
        assert re.search(rf"^ +{package} +\S+=\S+$", notice, re.MULTILINE)
        assert "copyright" in (bundle / "licenses" / f"{package}.txt").read_text().lower()
    for licence in "LGPL-2.1", "LGPL-3", "GPL-3":
        assert "PUBLIC LICENSE" in (bundle / "licenses/common-licenses" / licence).read_text()


def test_a_recipient_can_relink_it_with_a_changed_library(bundle, tmp_path):
    (tmp_path / "libs").mkdir()
    original = output("gcc", "-print-file-name=libglib-2.0.a").strip()
    with open(original, "rb") as library:
        changed = library.read().replace(b"failed to allocate", b"FAILED TO ALLOCATE")
    (tmp_path / "libs/libglib-2.0.a").write_bytes(changed)
    output(bundle / "relink/relink", "-Llibs", cwd=tmp_path)
    assert b"FAILED TO ALLOCATE" in (tmp_path / "stackshot").read_bytes()
    assert output(tmp_path / "stackshot", "--version") == output(bundle / "stackshot", "--version")
