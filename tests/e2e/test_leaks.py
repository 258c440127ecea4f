"""What a report must not give away: files that the target cannot read, and secrets in commands."""
import gzip
import json
import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from containers import UNSHARE, start_in_container
from harness import ROOT, STACKSHOT, Profile, checked, error_line, run, wait_for
from machine import needs_root
from scripted_runs import ScriptedRun

as_several_users = needs_root("to be several users")
USER, OTHER_USER, GROUP = 54321, 54322, 54323
MARK = "the_marked_line"
EVERYWHERE = {"text", "html", "saved text", "saved html", "annotate", "annotate json"}


def as_user(uid=USER, groups=None):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}",
            f"--groups={groups}" if groups else "--clear-groups"]


@pytest.fixture
def folder():
    """Unlike tmp_path, it is open to other users."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


def write_source(path, mode=0o644, folder_mode=0o755, owner=-1, group=-1, mark=MARK):
    path.parent.mkdir(exist_ok=True)
    path.parent.chmod(folder_mode)
    path.write_text(f"first\n{mark}\n")
    path.chmod(mode)
    os.chown(path, owner, group)
    return path


def set_acl(path, uid, rights, others):
    unnamed = 0xffffffff
    entries = [(1, 6, unnamed), (2, rights, uid), (4, others, unnamed), (16, 4, unnamed),
               (32, others, unnamed)]
    try:
        os.setxattr(path, "system.posix_acl_access",
                    struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *row) for row in entries))
    except OSError:
        pytest.skip("this file system has no ACLs")


@pytest.fixture
def naming(build, folder):
    """Gives a program whose busy line is said to be in this file."""
    def program_naming(source, *flags, name="program"):
        program = shutil.copy(build("names_a_source.c", f'-DSOURCE="{source}"', *flags),
                              folder / name)
        program.chmod(0o755)
        return program

    return program_naming


def saved_outputs(saved, function="spin", **options):
    return {"saved text": run("report", saved, **options).stdout,
            "saved html": run("report", saved, "--format", "html", **options).stdout,
            "annotate": run("annotate", function, saved, **options).stdout,
            "annotate json": run("annotate", "-j", function, saved, **options).stdout}


def with_mark(outputs, mark=MARK):
    return {name for name, text in outputs.items() if mark in text}


def all_outputs(folder, *target, function="spin"):
    files = {"text": folder / "out.txt", "html": folder / "out.html", "json": folder / "run.json"}
    run(*[f"-o{path}" for path in files.values()], *target)
    assert Profile(files["json"].read_text()).function(function).samples
    return {**{name: path.read_text() for name, path in files.items()},
            **saved_outputs(files["json"], function)}


def quoted_in(folder, *command, **options):
    return with_mark(all_outputs(folder, "--", *command, **options))


def counted(*command):
    text = run("count", "-f", "spin", "--", *command).stderr
    assert "spin  in program" in text
    return text


@as_several_users
@pytest.mark.parametrize("access, groups, is_quoted", [
    ({}, None, True),
    ({"mode": 0o600}, None, False),
    ({"folder_mode": 0o700}, None, False),
    ({"mode": 0o600, "owner": USER}, None, True),
    ({"mode": 0o600, "owner": OTHER_USER}, None, False),
    ({"mode": 0o640, "group": GROUP}, GROUP, True),
    ({"mode": 0o640}, GROUP, False),
    ({"mode": 0o604, "group": GROUP}, GROUP, False),
])
def test_root_quotes_what_the_target_can_read(access, groups, is_quoted, folder, naming):
    source = write_source(folder / "src" / "a.c", **access)
    user = as_user(groups=groups)
    assert quoted_in(folder, *user, naming(source), 0.1) == (EVERYWHERE if is_quoted else set())
    assert (MARK in counted(*user, naming(source, "-DROUNDS=3"), 0.001)) == is_quoted


@as_several_users
@pytest.mark.parametrize("rights, others", [(4, 0), (0, 4)])
def test_an_acl_counts(rights, others, folder, naming):
    source = write_source(folder / "a.c")
    set_acl(source, USER, rights, others)
    assert quoted_in(folder, *as_user(), naming(source), 0.1) == (EVERYWHERE if rights else set())


@as_several_users
def test_links_give_an_attached_target_no_more_rights(folder, naming, start, monkeypatch):
    source = write_source(folder / "closed" / "a.c", folder_mode=0o700)
    (folder / "link.c").symlink_to(source)
    inner = write_source(source.parent / "open" / "a.c")
    monkeypatch.chdir(inner.parent)
    for name in folder / "link.c", "/proc/self/cwd/a.c":
        target = start(*as_user(), naming(name, name=Path(name).stem), 20, cwd="/")
        assert not with_mark(all_outputs(folder, "-p", target.pid, "-n", 10, "-r", 200))
        target.kill()


@as_several_users
def test_a_script_cannot_name_a_closed_file(folder):
    source = write_source(folder / "settings.py", 0o600)
    code = "def spin():\n    sum(range(10_000_000))\nspin()"
    command = "/usr/bin/python3", "-c", f"exec(compile({code!r}, '{source}', 'exec'))"
    assert quoted_in(folder, *command) == EVERYWHERE
    assert not quoted_in(folder, *as_user(), *command)


@as_several_users
def test_a_process_that_gives_up_root_or_its_capabilities_loses_their_files(folder, naming):
    source = write_source(folder / "a.c", 0o600, owner=OTHER_USER)
    program = naming(source)
    assert quoted_in(folder, program, 0.1) == EVERYWHERE
    assert not quoted_in(folder, program, 0.3, USER)
    assert not quoted_in(folder, "setpriv", "--bounding-set=-all", program, 0.1)
    assert MARK not in counted(naming(source, "-DROUNDS=3"), 0.001, USER)


@as_several_users
def test_each_process_of_a_run_has_its_own_rights(folder, naming):
    ours = naming(write_source(folder / "a.c", 0o600, mark="root_ran_this"), name="ours")
    theirs = naming(write_source(folder / "b.c", 0o600), name="theirs")
    script = f"{ours} 0.1; {' '.join(as_user())} {theirs} 0.1"
    outputs = all_outputs(folder, "--", "sh", "-c", script)
    assert with_mark(outputs, "root_ran_this") == EVERYWHERE and not with_mark(outputs)


@pytest.mark.parametrize("name, first_line, is_quoted", [
    ("a.rs", "", True), ("a.F90", "", True), ("config.ru", "", True), ("Rakefile", "", True),
    ("tool", "#!/usr/bin/perl", True), ("vector", "// <vector> -*- C++ -*-", True),
    ("id_rsa", "", False), (".env", "", False), ("a.c.yaml", "", False)])
def test_only_source_is_quoted_whatever_a_link_calls_it(name, first_line, is_quoted, tmp_path,
                                                        naming):
    (tmp_path / name).write_text(f"{first_line}\n{MARK}\n")
    (tmp_path / "link.c").symlink_to(name)
    assert quoted_in(tmp_path, naming(tmp_path / "link.c"), 0.05) == (
        EVERYWHERE if is_quoted else set())


@pytest.fixture
def contained(folder, naming, start):
    """A script that runs a program whose source has other text inside the container."""
    start_in_container(start, "echo ready; exec sleep 20")  # or else skips
    source = write_source(folder / "src" / "a.c", mark="the_hosts_line")
    inside = write_source(folder / "inside" / "a.c")
    return lambda *flags: (f"mount -t tmpfs none {source.parent}; cp {inside} {source}; "
                           f"exec {naming(source, *flags)} $1")


def test_source_comes_from_the_container_of_a_live_target(contained, folder, start):
    pid = start_in_container(start, contained(), 20)
    outputs = all_outputs(folder, "-p", pid, "-n", 10, "-r", 200)
    assert with_mark(outputs) == {"text", "html"} and not with_mark(outputs, "the_hosts_line")
    for place in folder / "inside", f"/proc/{pid}/root":
        assert MARK in run("annotate", "spin", folder / "run.json", "--source-dir", place).stdout


def test_source_comes_from_a_container_that_has_ended(contained, folder):
    outputs = all_outputs(folder, "--", *UNSHARE, "sh", "-ec", contained(), "sh", 0.1)
    assert with_mark(outputs) == {"text", "html"} and not with_mark(outputs, "the_hosts_line")
    assert MARK in counted(*UNSHARE, "sh", "-ec", contained("-DROUNDS=3"), "sh", 0.001)


def test_a_container_that_ends_early_is_let_go_and_still_quoted(contained, folder, background):
    script = f'"$@"; touch {folder}/ended; timeout 20 cat {folder}/fifo'
    os.mkfifo(folder / "fifo")
    profiler = background("-o", folder / "out.html", "--", "sh", "-c", script, "sh",
                          *UNSHARE, "sh", "-ec", contained(), "sh", 0.3)

    def holds_namespace():
        links = subprocess.run(["ls", "-l", f"/proc/{profiler.pid}/fd"], capture_output=True)
        return b"mnt:[" in links.stdout

    wait_for(holds_namespace)
    wait_for(lambda: (folder / "ended").exists() and not holds_namespace())
    (folder / "fifo").write_text("")
    assert profiler.wait(60) == 0 and MARK in (folder / "out.html").read_text()


@as_several_users
def test_a_link_cannot_leave_a_chroot(folder, naming):
    outside = write_source(folder / "a.c", mark="the_hosts_line")
    jail = folder / "jail"
    (jail / folder.relative_to("/")).mkdir(parents=True)
    write_source(jail / outside.relative_to("/"))
    (jail / "link.c").symlink_to(outside)
    naming("/link.c", "-static", name="jail/program")
    outputs = all_outputs(folder, "--", "chroot", jail, "/program", 0.1)
    assert with_mark(outputs) == {"text", "html"} and not with_mark(outputs, "the_hosts_line")


def run_naming(source, path):
    return ScriptedRun(source=source).add([("spin", 2)], 0, 10).save(path)


@as_several_users
@pytest.mark.parametrize("access, is_quoted", [
    ({}, True), ({"mode": 0o600}, False), ({"folder_mode": 0o700}, False)])
def test_a_run_without_digests_has_root_quote_only_public_files(access, is_quoted, folder):
    source = write_source(folder / "src" / "a.py", **access)
    document = json.loads((ROOT / "tests" / "data" / "version1.json").read_text())
    for frame in document["frames"]:
        frame.update(file=str(source), line=2)
    saved = folder / "old.json"
    saved.write_text(json.dumps(document))
    assert len(with_mark(saved_outputs(saved, "*"))) == 4 * is_quoted
    assert (MARK in run("annotate", "*", saved, "--source-dir", folder).stdout) == is_quoted


@as_several_users
def test_editing_roots_own_run_opens_no_other_file_or_line(folder, naming):
    source = write_source(folder / "a.c", 0o600)
    assert quoted_in(folder, naming(source), 0.1) == EVERYWHERE
    text = (folder / "run.json").read_text()
    other = write_source(folder / "b.c", 0o600, mark=MARK + "_too")
    (folder / "edited.json").write_text(text.replace(str(source), str(other)))
    assert not with_mark(saved_outputs(folder / "edited.json"))
    (folder / "edited.json").write_text(text.replace('"line":2,', '"line":1,'))
    assert not with_mark(saved_outputs(folder / "edited.json"), '"first"')
    run("report", folder / "run.json", folder / "run.json", "-o", folder / "merged.json")
    assert len(with_mark(saved_outputs(folder / "merged.json"))) == 4


@as_several_users
def test_a_users_private_source_is_quoted_for_her_own_run_alone(folder, monkeypatch):
    monkeypatch.setattr("harness.STACKSHOT", str(shutil.copy(STACKSHOT, folder)))
    saved = run_naming(write_source(folder / "a.c", 0o600, owner=USER), folder / "run.json")
    saved.chmod(0o644)
    for owner, quotes in (USER, 4), (OTHER_USER, 0):
        os.chown(saved, owner, -1)
        assert len(with_mark(saved_outputs(saved, prefix=as_user()))) == quotes


@as_several_users
def test_the_closed_folder_of_a_run_is_open_only_to_roots_own(tmp_path):
    saved = run_naming(write_source(tmp_path / "a.c", folder_mode=0o700), tmp_path / "run.json")
    assert len(with_mark(saved_outputs(saved))) == 4
    assert not with_mark(saved_outputs("-", input=saved.read_text()))
    os.chown(saved, USER, -1)
    assert not with_mark(saved_outputs(saved))


SECRET = "hunter2"
WITH_SECRETS = "sh", "-c", f"PGPASSWORD={SECRET} sleep 0.1; :", f"--token={SECRET}"
MASKED = ["sh", "-c", "PGPASSWORD=*** sleep 0.1; :", "--token=***"]
ENDINGS = "txt", "json", "html", "svg", "folded", "pb.gz", "speedscope.json", "gecko.json"


def endings_with_secret(folder, *arguments):
    command = [word for word in arguments[:1] if word == "report"]
    result = run(*command, "--by=process", "--idle",
                 *[f"-o{folder}/out.{ending}" for ending in ENDINGS], *arguments[len(command):])
    contents = {ending: (folder / f"out.{ending}").read_bytes() for ending in ENDINGS}
    contents["pb.gz"] = gzip.decompress(contents["pb.gz"])
    contents["terminal"] = (result.stdout + result.stderr).encode()
    return with_mark(contents, SECRET.encode())


def test_secrets_are_masked_live_and_from_a_saved_run_unless_unmasked(tmp_path):
    assert not endings_with_secret(tmp_path, "--", *WITH_SECRETS)
    assert Profile((tmp_path / "out.json").read_text()).summary.command == MASKED
    shown = endings_with_secret(tmp_path, "--unmasked", "--", *WITH_SECRETS)
    assert shown >= {"terminal", "txt", "json", "html", "svg"}
    saved = (tmp_path / "out.json").rename(tmp_path / "saved.json")
    for runs in [saved], [saved, saved]:
        assert not endings_with_secret(tmp_path, "report", *runs)
        assert endings_with_secret(tmp_path, "report", "--unmasked", *runs) == shown
    assert SECRET not in run("diff", "-j", saved, saved).stdout
    assert run("diff", "-j", "--unmasked", saved, saved).stdout.count(SECRET) == 4
    assert SECRET not in run("annotate", "-j", "*", saved).stdout


def test_a_rewritten_title_is_masked_in_the_threads_name_too(start, attach):
    target = start("perl", "-e", f'$0 = "token={SECRET} idle"; $| = 1; print "ready\\n"; sleep 20')
    profile = attach(target, 2)
    assert profile.summary.command == ["token=*** idle"]
    assert {row.title for row in profile.samples} == {"token=*** idle"}
    assert SECRET not in json.dumps(profile.document)
    assert SECRET in attach(target, 2, options=["--unmasked"]).threads[0].name


@pytest.mark.parametrize("options, value", [((), "***"), (("--unmasked",), SECRET)])
def test_count_masks(options, value, build):
    command = "env", f"TOKEN={SECRET}", build("names_a_source.c", "-DROUNDS=3"), 0.001
    document = checked(run("count", "-j", "-f", "spin", *options, "--", *command).stdout)
    assert document["summary"]["command"][1] == f"TOKEN={value}"


@pytest.mark.parametrize("arguments", [
    ("-c", f"PASSWORD={SECRET} prog"), ("-c", f"prog --token {SECRET} | cat"),
    ("-c", f"mysql -p{SECRET} | cat"), ("prog", f"--password={SECRET}"),
    ("--", f"prog --password={SECRET}")])
def test_a_message_that_repeats_the_command_masks_it(arguments):
    message = error_line(run(*arguments, status=None))
    assert "***" in message and SECRET not in message


def save_to(path, **options):
    return run("report", ROOT / "tests" / "data" / "version1.json", "-o", path, **options)


@as_several_users
def test_roots_output_keeps_owner_group_mode_and_acl(tmp_path):
    path = write_source(tmp_path / "run.json", 0o640, owner=USER, group=GROUP)
    save_to(path)
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (USER, GROUP, 0o640)
    set_acl(path, OTHER_USER, 4, 0)
    acl = os.getxattr(path, "system.posix_acl_access")
    save_to(path)
    assert os.getxattr(path, "system.posix_acl_access") == acl and checked(path.read_text())


@as_several_users
@pytest.mark.parametrize("leads_to, rest", [
    ("theirs/old.json", ""), ("theirs/new.json", ""), ("theirs", "old.json"),
    ("theirs", "new.json")])
@pytest.mark.parametrize("owner", [0, OTHER_USER, USER])
def test_root_follows_a_users_link_only_to_her_own(leads_to, rest, owner, tmp_path):
    old = write_source(tmp_path / "theirs" / "old.json", owner=owner)
    os.chown(old.parent, owner, -1)
    link = tmp_path / "link"
    link.symlink_to(leads_to)
    os.lchown(link, USER, -1)
    if owner == USER:
        save_to(link / rest)
        assert link.is_symlink() and checked((link / rest).read_text())
    else:
        assert "symbolic link" in error_line(save_to(link / rest, status=1))
        assert list(old.parent.iterdir()) == [old] and MARK in old.read_text()
