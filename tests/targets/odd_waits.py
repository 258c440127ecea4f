"""odd_waits.py SCENE: waits for a pipe in an uncommon way, once it has printed the pipe's inode."""
import ctypes
import os
import resource
import signal
import socket
import sys

libc = ctypes.CDLL(None)
reader, writer = os.pipe()


def splice_from_empty_pipe():
    ours, theirs = socket.socketpair()
    os.splice(reader, ours.fileno(), 1)


def vmsplice_to_full_pipe():
    data = ctypes.create_string_buffer(1 << 20)
    span = (ctypes.c_size_t * 2)(ctypes.addressof(data), len(data))
    while True:
        libc.vmsplice(writer, span, 1, 0)


def select(fd, limit, size):
    """Ones follow the set, which the kernel does not look at."""
    bits = bytearray(size) + b"\xff" * 4096
    bits[fd // 8] = 1 << fd % 8
    libc.select(limit, (ctypes.c_char * len(bits)).from_buffer(bits), None, None, None)


def select_high_descriptor():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    select(os.dup2(reader, 1500), 1501, 256)


def select_with_a_limit_past_its_set():
    select(reader, 30000, 128)


signal.alarm(100)
print("ready", os.fstat(reader).st_ino, sep="\n", flush=True)
globals()[sys.argv[1]]()
