"""The interpreters that are tested: Debian's, and those that `make test-runtimes` has fetched."""
import ctypes
import os
import shutil
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

from harness import TARGETS

SCRIPTS = TARGETS / "scripts"
ENDINGS = {"perl": "pl", "ruby": "rb", "python": "py"}
PR_SET_PTRACER = 0x59616d61


class Interpreter(namedtuple("Interpreter", "name language program")):
    def script(self, stem):
        """As marked_line wants it."""
        return f"scripts/{stem}.{ENDINGS[self.language]}"

    def command(self, stem, *arguments):
        return self.program, TARGETS / self.script(stem), *arguments

    def output(self, *arguments):
        return subprocess.run([self.program, *arguments], check=True, text=True,
                              stdout=subprocess.PIPE).stdout


DEBIAN = {"perl": Interpreter("perl", "perl", "/usr/bin/perl"),
          "ruby": Interpreter("ruby", "ruby", "/usr/bin/ruby"),
          "python": Interpreter("python", "python", "/usr/bin/python3")}


def fetched():
    cache = os.environ.get("STACKSHOT_RUNTIMES")
    return [Interpreter(folder.name, language, folder / "bin" / language)
            for language in ENDINGS if cache
            for folder in sorted(Path(cache).glob(f"{language}-*"))]


def for_each(*languages):
    """Runs a test with each `interpreter` of these languages, or of all."""
    chosen = [interpreter for interpreter in [*DEBIAN.values(), *fetched()]
              if interpreter.language in (languages or ENDINGS)]
    return pytest.mark.parametrize("interpreter", chosen, ids=[each.name for each in chosen])


def for_each_version(runtime):
    """Runs a test with each `home` of a runtime: the folder that has its programs."""
    cache = os.environ.get("STACKSHOT_RUNTIMES")
    homes = {runtime: Path(shutil.which(runtime) or "/usr/bin/absent").parent}
    if cache:
        homes |= {folder.name: folder / "bin"
                  for folder in sorted(Path(cache).glob(f"{runtime}-*"))}
    return pytest.mark.parametrize("home", homes.values(), ids=homes.keys())


def allow_tracing():
    """A preexec_fn, for systems with Yama."""
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1), 0, 0, 0)


def ruby_extension(build, ruby, *flags):
    directories = ruby.output("-e", "puts RbConfig::CONFIG.values_at('rubyhdrdir', "
                              "'rubyarchhdrdir')").splitlines()
    return build("scripts/burner.c", "-shared", "-fPIC", *flags,
                 *(f"-I{path}" for path in directories), name="burner.so")


def script_frames(profile, stack):
    return [frame for frame in profile.frames_of(stack) if frame.language in ENDINGS]


def share_with_script_frames(profile):
    return sum(stack.samples for stack in profile.stacks
               if script_frames(profile, stack)) / profile.summary.samples
