"""backtraces.py spin|sleep: goes round the scenes, stopping in each for a moment.
Prints "ready" and, in JSON, what traceback says at each stop."""
import asyncio
import ctypes
import json
import signal
import sys
import threading
import time
import traceback

signal.alarm(100)
SLEEPS = sys.argv[1] == "sleep"
backtraces = []


def stop():
    backtraces.append([(getattr(frame.f_code, "co_qualname", frame.f_code.co_name),
                        frame.f_code.co_filename, line)
                       for frame, line in traceback.walk_stack(sys._getframe(1))])
    end = time.monotonic() + 0.002
    while time.monotonic() < end and not (SLEEPS and time.sleep(0.002)):  # WAITS
        pass
    return 0


def recurse(depth):
    if not depth:
        return stop()
    return 1 + recurse(depth - 1)


class Số:
    def __init__(self):
        self.größe()

    def größe(self):
        return self.𠮷()

    def 𠮷(self):
        return stop()


def generate():
    yield 1
    yield stop()


def compare(left, right):
    return sorted([1], key=lambda _: stop())[0]


def through_qsort():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


def backwards():
    return max(
        1,
        2,
        key=lambda number: number == 1 and stop(),
    )


async def coroutine():
    await asyncio.sleep(0)
    stop()


def in_thread():
    thread = threading.Thread(target=through_qsort)
    thread.start()
    thread.join()


made = {"stop": stop}
exec("def long(n):\n" + " n += 1\n" * 300 + "\n" * 300 + " stop()", made)

scenes = [
    lambda: recurse(30),
    lambda: Số(),
    lambda: [number for number in generate()],
    through_qsort,
    backwards,
    lambda: exec("1\n\nstop()"),
    lambda: made["long"](0),
    lambda: asyncio.run(coroutine()),
    in_thread,
]

ready = False
while True:
    for scene in scenes:
        scene()
    if not ready:
        print("ready", json.dumps(backtraces), flush=True)
    ready = True
    backtraces.clear()
