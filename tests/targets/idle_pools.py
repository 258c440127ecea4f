"""Pools of processes that have done their jobs, beside a server with no clients."""
import multiprocessing
import signal
import socket
from concurrent.futures import ProcessPoolExecutor

LIFETIME = 20

signal.alarm(LIFETIME)
forking = multiprocessing.get_context("fork")
with forking.Pool(3, signal.alarm, [LIFETIME]) as pool:
    executor = ProcessPoolExecutor(3, forking, signal.alarm, [LIFETIME])
    pool.map(abs, range(30))
    list(executor.map(abs, range(30)))
    print("ready", flush=True)
    socket.create_server(("127.0.0.1", 0)).accept()
