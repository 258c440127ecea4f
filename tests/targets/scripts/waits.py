"""Forks, and then two threads of the child wait for ever."""
import os
import sys
import threading
import time


def wait_here():
    time.sleep(100)  # WAITS


def worker():
    wait_here()


def leader():
    wait_here()


if os.fork():
    sys.exit(os.wait()[1])
threading.Thread(target=worker, daemon=True).start()
print("ready", flush=True)
leader()
