"""Script frames against each language's own backtrace."""
import json
import os
import re
import shutil
import subprocess

import pytest

from harness import TARGETS, marked_line
from interpreters import DEBIAN, allow_tracing, for_each, ruby_extension, script_frames

# A function, a library that has a frame between it and its caller, and that caller.
CALLBACKS = {
    "perl": ("main::predicate", "Util.so", "main::through_xs"),
    "ruby": ("block in Object#through_extension", "burner.so", "Burner.call_back"),
    "python": ("compare", "libc.so.6", "through_qsort"),
}
RUBY_NAMES = {
    "Shop::Taxed#tax", "Shop::Số#größe", "Shop::Số.build", "block (2 levels) in Shop::Số.build",
    "Hash#each_pair", "Array#sort", "Shop::Số#rescuing", "block in <class:Số>",
    "anonymous", "Kernel#eval", "Enumerable#map", "Object#long", "<main>",
}


def unnumbered(frames):
    return tuple((name, re.sub(r"^\(eval \d+\)$", "(eval)", file), line)
                 for name, file, line in frames)


def as_ruby_shows(frames, version):
    """Ruby gives a method in C its caller's line, and from 4.0 also one that is built in. Until
    3.4 it names no classes."""
    shown = []
    place = (None, None)
    for name, file, line in reversed(frames):
        is_internal = version >= (4, 0) and (file or "").startswith("<internal:")
        place = (file, line) if file and not is_internal else place
        if version < (3, 4):
            name = re.sub(r"[^ #.<]+[#.]", "", name)
        shown.append((name, *place))
    return tuple(reversed(shown))


def stops_of(profile, interpreter, stop):
    """The stacks at the line that waits, and their script frames from its caller outwards."""
    waits = marked_line(interpreter.script("backtraces"), "WAITS")
    for stack in filter(lambda stack: stack.samples, profile.stacks):
        frames = [(frame.function, frame.file, frame.line)
                  for frame in script_frames(profile, stack)]
        for i, (name, _, line) in enumerate(frames):
            if name == stop and line == waits:
                yield stack, frames[i + 1:]


def count_callbacks(profile, stacks, inner, module, outer):
    """Checks that the native code of a callback lies between the two script frames."""
    through = [stack for stack in stacks if stack.complete and inner in profile.names_of(stack)]
    for stack in through:
        names = profile.names_of(stack)
        between = profile.frames_of(stack)[names.index(inner):names.index(outer)]
        assert module in [frame.module for frame in between], names
    return len(through)


def check_backtraces(start, attach, interpreter, mode, script, *arguments, **options):
    target = start(interpreter.program, script, mode, *arguments, ready=False, encoding="utf-8",
                   preexec_fn=allow_tracing, **options)
    expected = {unnumbered(frames)
                for frames in json.loads(target.stdout.readline().removeprefix("ready"))}
    stop = {"perl": "main::stop", "ruby": "Object#stop", "python": "stop"}[interpreter.language]
    if interpreter.language == "ruby":
        version = tuple(map(int, interpreter.output("-e", "print RUBY_VERSION").split(".")))

    # A scene can be missed, the more so on a busy machine, but none may ever be wrong.
    unseen, names, callbacks = set(expected), set(), 0
    for rate in 1000, 500, 250, 100, 50, 20, 10, 10:
        profile = attach(target, shots=200, rate=rate)
        stops = list(stops_of(profile, interpreter, stop))
        for _, frames in stops:
            names |= {name for name, _, _ in frames}
            shown = unnumbered(as_ruby_shows(frames, version) if interpreter.language == "ruby"
                               else frames)
            assert shown in expected
            unseen.discard(shown)
        callbacks += count_callbacks(profile, [stack for stack, _ in stops],
                                     *CALLBACKS[interpreter.language])
        if not unseen:
            break
    assert callbacks and not unseen
    assert not [code for code in profile.warning_codes if re.search("script|interpreter", code)]
    return names


@for_each()
@pytest.mark.parametrize("mode", ["spin", "sleep"])
def test_frames_equal_the_languages_own(start, attach, build, tmp_path, interpreter, mode):
    source = TARGETS / interpreter.script("backtraces")
    script = shutil.copy(source, tmp_path / f"tệp ü{source.suffix}")
    arguments = [ruby_extension(build, interpreter)] if interpreter.language == "ruby" else []
    names = check_backtraces(start, attach, interpreter, mode, script, *arguments,
                             env={**os.environ, "LC_ALL": "C.UTF-8"})
    if interpreter.language == "ruby":
        assert RUBY_NAMES <= names


@for_each("ruby")
def test_ruby_needs_no_symbols(start, attach, build, tmp_path, interpreter):
    """conda-forge leaves its libruby unstripped, and distributions do not."""
    library = interpreter.output("-e", "print File.read('/proc/self/maps')[/\\S*libruby\\S*/]")
    stripped = tmp_path / os.path.basename(library)
    subprocess.run(["strip", library, "-o", stripped], check=True)
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "LD_PRELOAD": stripped,
                   "RUBYOPT": "--disable-gems"}
    mode = "sleep" if interpreter == DEBIAN["ruby"] else "spin"
    check_backtraces(start, attach, interpreter, mode, TARGETS / interpreter.script("backtraces"),
                     ruby_extension(build, interpreter, "-s"), env=environment)
