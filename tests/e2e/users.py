"""Runs stackshot, and what it launches, with more or fewer rights."""
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import IN_GUEST, Profile, Row, next_seed, run
from machine import IS_ROOT, allows_perf_events

# Under emulation a shot takes ten times as long, so a target's phases are stretched to match.
STRETCH, SLOWNESS, RATE = (10, 4, 500) if IN_GUEST else (1, 1, 1000)


class User:
    def __init__(self, build, folder, is_ordinary=False, forbidden=()):
        self.compile, self.folder = build, folder
        self.is_ordinary, self.forbidden = is_ordinary, list(forbidden)
        self.has_ticks = "perf" not in forbidden and allows_perf_events()
        self.program = str(folder / "stackshot")
        self.become = (["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
                       if is_ordinary and IS_ROOT else [])
        self.prefix = [word for name in forbidden for word in (build("forbid.c"), name)]
        self.prefix += self.become

    def also_forbidden(self, name):
        return User(self.compile, self.folder, self.is_ordinary, [*self.forbidden, name])

    def build(self, source, *flags):
        """A copy of the program that this user can run."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        folder.chmod(0o755)
        return Path(shutil.copy(self.compile(source, f"-DSTRETCH={STRETCH}", *flags), folder))

    def run(self, *arguments, **options):
        return run(*arguments, prefix=self.prefix, program=self.program, cwd="/", **options)

    def launch(self, *command, options=(), **run_options):
        """Profiles a command. Its last line of JSON becomes `printed`."""
        result = self.run("--json", "-r", RATE, *next_seed(), *options, "--", *command,
                          **run_options)
        profile = Profile(result.stdout, result.stderr)
        lines = [line for line in result.stderr.splitlines() if line.startswith("{")]
        profile.printed = Row(json.loads(lines[-1])) if lines else None
        return profile


def launch_until(is_enough, launch_and_check, most_runs=20):
    """For what a run meets only by chance: repeats it until its summaries add up to enough."""
    total = Row(pauses=0, ticks=0, mended_calls=0)
    for _ in range(most_runs):
        summary = launch_and_check().summary
        total = Row({name: total[name] + summary[name] for name in total})
        if is_enough(total):
            return
    raise AssertionError(f"{most_runs} runs gave only {total}")


def run_as_nobody(*command):
    return subprocess.run(command, user=65534, group=65534, extra_groups=[], cwd="/", text=True,
                          capture_output=True)
