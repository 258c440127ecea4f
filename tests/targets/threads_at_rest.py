"""Two threads compete for the GIL, beside a pool, a consumer and a ticker with nothing to do."""
import queue
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor


def compute():
    while True:
        sum(range(1000))


def tick():
    while True:
        time.sleep(10)


signal.alarm(100)
pool = ThreadPoolExecutor(1)
pool.submit(int).result()
for job in (queue.Queue().get, tick, compute, compute):
    thread = threading.Thread(target=job)
    thread.start()
time.sleep(0.2)
print("ready", flush=True)
thread.join()
