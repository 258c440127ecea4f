"""--cgroup on the kernel's own cgroups. Only ever in a guest."""
import os
from pathlib import Path

import pytest

from harness import IN_GUEST, Profile, interrupt, run, wait_for

pytestmark = pytest.mark.skipif(not IN_GUEST, reason="it changes the machine's cgroups")
SERVICES = Path("/sys/fs/cgroup/system.slice")


@pytest.fixture
def serve(build, start):
    def start_in(group):
        group.mkdir(parents=True, exist_ok=True)
        return start("sh", "-c", f'echo 0 >{group}/cgroup.procs; exec "$@"', "sh",
                     build("stalls.c"), "steady", 99, 0)

    return start_in


def pids_of(*target):
    return {row.pid for row in Profile(run(*target, "-n", 3, "--json").stdout).processes}


def test_a_unit_a_container_and_a_path_find_their_processes(serve):
    container = os.urandom(32).hex()
    web = {serve(SERVICES / "web.service").pid, serve(SERVICES / "web.service" / "workers").pid}
    contained = {serve(SERVICES / f"docker-{container}.scope").pid}
    assert pids_of("--cgroup", "web") == pids_of("--cgroup", "/system.slice/web.service") == web
    assert pids_of("--cgroup", container[:12]) == contained


def test_a_recording_follows_a_unit_whose_cgroup_is_made_anew(serve, background, tmp_path):
    def wait_until_sampled(server):
        wait_for(lambda: any(f'"tid":{server.pid},' in path.read_text()
                             for path in tmp_path.glob("2*")), seconds=90)

    first = serve(SERVICES / "db.service")
    profiler = background("--cgroup", "db.service", "--every", "1s", "-o", tmp_path / "%t.json",
                          "--json")
    wait_until_sampled(first)
    first.kill()
    first.wait()
    (SERVICES / "db.service").rmdir()
    second = serve(SERVICES / "db.service")
    wait_until_sampled(second)
    assert {row.pid for row in interrupt(profiler).processes} <= {second.pid}
