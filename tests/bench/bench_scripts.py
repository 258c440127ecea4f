"""The median pause of a script 20 frames deep, as the script itself feels it"""
import functools
import os
import shutil
import statistics
import subprocess
from pathlib import Path

from benchlib import HERE, SCRATCH, STACKSHOT, build, interleaved, table

RATE, SECONDS = 100, 3
SCRIPTS = {"Perl": ("/usr/bin/perl", "stallmeter.pl"), "Ruby": ("/usr/bin/ruby", "stallmeter.rb"),
           "Python": ("/usr/bin/python3", "stallmeter.py")}
# The arguments of each peer, up to the pid.
PEERS = {
    "Python": ("py-spy", ["record", "--native", "-r", RATE, "-d", SECONDS, "-f", "raw",
                          "-o", SCRATCH / "peer", "-p"]),
    "Ruby": ("rbspy", ["record", "--silent", "-r", RATE, "-d", SECONDS, "-o", "collapsed",
                       "-f", SCRATCH / "peer", "--raw-file", SCRATCH / "peer.gz", "-p"]),
}


def find_peer(name):
    fetched = Path(os.environ.get("RUNTIMES_CACHE", "/nonexistent")) / name / "bin"
    return shutil.which(name, path=fetched) or shutil.which(name)


def median_pause_us(language, command_for):
    interpreter, script = SCRIPTS[language]
    with subprocess.Popen([interpreter, HERE / script], stdout=subprocess.PIPE,
                          text=True) as target:
        target.stdout.readline()
        try:
            subprocess.run([*map(str, command_for(target.pid))], stdout=subprocess.DEVNULL,
                           stderr=subprocess.DEVNULL, check=True)
        finally:
            target.terminate()
        return statistics.median(map(float, target.stdout.read().split()))


def row(language):
    shots = RATE * SECONDS
    commands = {
        "floor": lambda pid: [build("floor.c"), pid, shots, 1000000 // RATE],
        "ours": lambda pid: [STACKSHOT, "-p", pid, "-n", shots, "-r", RATE],
    }
    name, arguments = PEERS.get(language, (None, None))
    if name and find_peer(name):
        commands["peer"] = lambda pid: [find_peer(name), *arguments, pid]
    us = interleaved({tool: functools.partial(median_pause_us, language, command)
                      for tool, command in commands.items()})

    ratio = us["ours"] / us["floor"]
    if "peer" in us:
        peer = f"{name} {us['peer']:.0f} us, {us['peer'] / us['ours']:.1f} times ours"
    else:
        peer = f"skipped: no {name} (`make fetch-runtimes` gets it)" if name else "none"
    return [language, f"{us['ours']:.0f} us", f"{us['floor']:.0f} us",
            f"{ratio:.2f}", peer]


def run():
    return table(["script", "stackshot", "floor", "to the floor", "peer"],
                 map(row, SCRIPTS))
