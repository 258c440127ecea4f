"""A thread runs a subinterpreter whose only thread state was made by the main thread."""
import signal
import threading

import _xxsubinterpreters as interpreters

GUEST = """
import time
def guest():
    print("ready", flush=True)
    while True:
        time.sleep(0.001)
        sum(range(50000))
guest()
"""


def host(interpreter):
    interpreters.run_string(interpreter, GUEST)


signal.alarm(100)
worker = threading.Thread(target=host, args=[interpreters.create()], name="worker")
worker.start()
worker.join()
