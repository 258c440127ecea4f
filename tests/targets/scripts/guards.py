"""guards.py crossed|queued|released: threads inside `with lock:`, and others that want the lock."""
import signal
import sys
import threading
import time

signal.alarm(100)
first, second = threading.Lock(), threading.RLock()
all_inside = threading.Barrier(2)


def take(outer, inner):
    for _ in range(1):
        with outer:
            all_inside.wait()
            with inner:  # WANTS
                pass


def hold():
    with first:
        all_inside.wait()
        time.sleep(100)  # HOLDS


def have_held():
    for _ in range(1):
        with first:
            pass
    all_inside.wait()
    time.sleep(100)


def start(name, function, *arguments):
    threading.Thread(target=function, args=arguments, name=name, daemon=True).start()


if sys.argv[1] == "crossed":
    start("one", take, first, second)
    start("other", take, second, first)
elif sys.argv[1] == "queued":
    start("holder", hold)
    start("waiter", take, second, first)
else:
    start("former", have_held)
    all_inside.wait()
    first.acquire()
    start("waiter", first.acquire)
print("ready", flush=True)
time.sleep(100)
