"""Runs inside gdb: stops a program at random moments, with a core and every argument at each."""
import json
import os
import random
import re
import signal
import threading
from pathlib import Path

import gdb


def is_character(kind):
    return kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR) and kind.sizeof == 1


def described(value):
    """As stackshot writes it, or None where gdb has no value or there is nothing to compare."""
    kind = value.type.strip_typedefs()
    if value.is_optimized_out or "<" in value.format_string(max_elements=1).split(" ")[0]:
        return None
    if kind.code == gdb.TYPE_CODE_PTR and is_character(kind.target().strip_typedefs()):
        try:
            return {"text": value.string(errors="replace")}
        except gdb.MemoryError:
            pass
    if kind.code == gdb.TYPE_CODE_PTR:
        return {"text": hex(int(value))}
    if kind.code == gdb.TYPE_CODE_ENUM:
        names = [field.name for field in kind.fields() if field.enumval == int(value)]
        return {"text": names[0].split("::")[-1] if names else str(int(value))}
    if kind.code == gdb.TYPE_CODE_FLT:
        return {"real": float(value)}
    if kind.code == gdb.TYPE_CODE_BOOL:
        return {"text": str(value)}
    return {"text": str(int(value))} if kind.code in (gdb.TYPE_CODE_INT,
                                                      gdb.TYPE_CODE_CHAR) else None


def location_in(frame, symbol, address):
    frame.select()
    text = gdb.execute(f"info address {symbol.name}", to_string=True)
    ranges = re.findall(r"Range (\w+)-(\w+):(.*?)(?=Range |\Z)", text, re.DOTALL)
    return "".join(where for start, end, where in ranges
                   if int(start, 16) <= address < int(end, 16)) if ranges else text


def is_beyond_gdb(frame, symbol, is_in_call):
    """gdb 13 shows a caller's register that the callee has overwritten, which clang's locations
    invite. And for an inlined call, it can take a value at entry from the wrong caller."""
    where = location_in(frame, symbol, frame.pc() - is_in_call)
    if "entry_value" in where:
        return frame.type() == gdb.INLINE_FRAME
    return is_in_call and re.search(r"\$(r[acd]x|r[sd]i|r[89]|r1[01]|xmm\d+)\b", where)


def arguments_of(frame, is_in_call):
    try:
        block = frame.block()
    except RuntimeError:
        return {}
    while block and not block.function:
        block = block.superblock
    found = {}
    for symbol in block or ():
        try:
            if symbol.is_argument and not is_beyond_gdb(frame, symbol, is_in_call):
                found[symbol.name] = described(symbol.value(frame))
        except gdb.error:
            pass
    return {name: value for name, value in found.items() if value}


def machine_frames():
    """For each, from the leaf: the arguments of its function and of the calls inlined there."""
    frames, calls, frame = [], [], gdb.newest_frame()
    while frame:
        calls.insert(0, arguments_of(frame, bool(frames)))
        if frame.type() != gdb.INLINE_FRAME:
            frames += [calls] if frame.type() != gdb.TAILCALL_FRAME else []
            calls = []
        frame = frame.older()
    return frames


random.seed(1)
folder = Path(gdb.convenience_variable("folder").string())
gdb.execute("set backtrace past-main on")
gdb.execute("start", to_string=True)
for stop in range(int(gdb.convenience_variable("stops"))):
    pid = gdb.selected_inferior().pid
    if not pid:
        break
    threading.Timer(random.uniform(0.01, 0.03), os.kill, (pid, signal.SIGINT)).start()
    gdb.execute("continue", to_string=True)
    gdb.execute(f"gcore {folder}/core{stop}", to_string=True)
    print("FRAMES", json.dumps({"core": f"{folder}/core{stop}", "frames": machine_frames()}))
