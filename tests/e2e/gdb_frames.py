"""Runs inside gdb: prints the pc of every frame of every thread, as one line of JSON."""
import json

import gdb


def frame_pcs(thread):
    thread.switch()
    frame = gdb.newest_frame()
    while frame:
        yield frame.pc()
        frame = frame.older()


def frames_by_thread():
    gdb.execute("set backtrace past-main on")
    return {thread.ptid[1]: list(frame_pcs(thread))
            for thread in gdb.selected_inferior().threads()}


if __name__ == "__main__":
    print("FRAMES", json.dumps(frames_by_thread()))
