"""The flight recorder, on a server of 100 threads"""
import re
import subprocess
import tempfile
import time
from pathlib import Path

from benchlib import SCRATCH, STACKSHOT, build, measure, running, table

SECONDS, SHOTS_A_SECOND, PEER_SHOTS = 60, 20, 10


def cost_row(requests):
    parts = Path(tempfile.mkdtemp(dir=SCRATCH))
    with running(build("server.c"), requests) as server:
        ours = measure(STACKSHOT, "-p", server.pid, "-d", SECONDS, "--every", "1m",
                       "-o", parts / "%t.json.gz")
        peer = sum(measure("eu-stack", "-p", server.pid).cpu_seconds for _ in range(PEER_SHOTS))
    share, peers_share = ours.cpu_seconds / SECONDS, SHOTS_A_SECOND * peer / PEER_SHOTS
    return [requests, f"{share:.2%}", f"{share / peers_share:.3f}",
            f"{sum(path.stat().st_size for path in parts.iterdir()) / 1e3:.0f} kB"]


def resident_mb(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def memory_row():
    parts, sizes = Path(tempfile.mkdtemp(dir=SCRATCH)), []
    with running(build("server.c"), 200) as server:
        recorder = subprocess.Popen([STACKSHOT, "-p", str(server.pid), "--every", "100ms", "-d",
                                     "500", "-o", parts / "%t.json.gz"], stdout=subprocess.DEVNULL)
        for count in 60, 600:
            while len(list(parts.glob("2*"))) < count and recorder.poll() is None:
                time.sleep(0.1)
            sizes.append(resident_mb(recorder.pid))
        recorder.terminate()
        recorder.wait()
    return [f"{sizes[0]:.1f} MB", f"{sizes[1]:.1f} MB", f"{sizes[1] / sizes[0]:.2f}"]


def run():
    return "\n".join([
        table(["requests a second", "of a core, writing included", "to eu-stack at that rate",
               "a minute's part"], [cost_row(requests) for requests in (10, 200)]),
        table(["memory after 60 parts", "after 600", "ratio"], [memory_row()])])
