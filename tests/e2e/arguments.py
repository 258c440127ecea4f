"""Reads the arguments in a profile, and compares them with gdb's."""
import math
import re

from cores import in_gdb, read_core

LONGEST_COMPARED = 200


def readings_of(profile, sample):
    """For each frame of its stack: the frame, and its readings by their names."""
    found = [(frame, {}) for frame in profile.frames_of(profile.stacks[sample.stack_id])]
    listed = [] if sample.get("reading_list_id") is None else profile.reading_lists[
        sample.reading_list_id].readings
    for reading in map(profile.readings.__getitem__, listed):
        found[reading.depth][1][reading.argument] = reading
    return found


def arguments_of(profile, function):
    """The values in the one frame of this function."""
    (readings,) = [readings for sample in profile.samples
                   for frame, readings in readings_of(profile, sample)
                   if re.search(rf"(^|\W){function}$", frame.function)]
    return {name: reading.value for name, reading in readings.items()}


def machine_frames(profile):
    frames, calls = [], []
    for frame, readings in readings_of(profile, profile.samples[0]):
        calls.insert(0, (frame, readings))
        if not frame.inlined:
            frames, calls = [*frames, calls], []
    return frames


def is_same(ours, theirs):
    if "real" in theirs:
        return math.isclose(float(ours.value), theirs["real"], rel_tol=1e-6)
    return ours.value.split("\ufffd")[0][:LONGEST_COMPARED] == theirs["text"].split(
        "\ufffd")[0][:LONGEST_COMPARED]


def compare_with_gdb(command, folder, stops, *gdb_options):
    """Of the values that gdb has: those that are the same here, missing, and different."""
    same, missing, different = [], [], []
    for stop in in_gdb("gdb_arguments.py", *gdb_options, "-ex", f'set $folder = "{folder}"',
                       "-ex", f"set $stops = {stops}", after=["--args", *command]):
        profile = read_core(stop["core"], "--args", "--unmasked", "--native-only")
        for our_calls, their_calls in zip(machine_frames(profile), stop["frames"]):
            # gdb shows a function twice whose split-off part was inlined back, and we once.
            if len(our_calls) != len(their_calls):
                del our_calls[1:]
            for (frame, ours), theirs in zip(our_calls, their_calls):
                for name, value in theirs.items():
                    found = ours.get(name)
                    where = (missing if not found or found.state != "current"
                             else same if is_same(found, value) else different)
                    where.append((stop["core"], frame.function, name, value, found))
    return same, missing, different
