"""Threads whose names lie in every place in which an object can keep its attributes."""
import signal
import threading
import time


class Busy(threading.Thread):
    def __init__(self):
        self.first = self.second = 0
        super().__init__(name="a name longer than the kernel's, für Köln")

    def run(self):
        while True:
            self.first += 1


def sleeper(name):
    return threading.Thread(target=time.sleep, args=[100], name=name)


signal.alarm(100)
with_dict, crowded, renamed = sleeper("with a dict"), sleeper("crowded"), sleeper("before")
vars(with_dict)[1] = "a key that is no string"
for i in range(300):
    setattr(crowded, f"attribute{i}", i)
for thread in sleeper("plain"), with_dict, crowded, renamed, Busy():
    thread.start()
renamed.name = "after"
print("ready", flush=True)
