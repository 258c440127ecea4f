"""Waits beneath calls whose arguments are of every kind, or fetches two addresses in turn."""
import enum
import sys
import time


class Verb(enum.Enum):
    GET = 1


class Markup(str):
    pass


class Peer:
    __slots__ = ("port", "host")


class Client:
    def __init__(self, url):
        self.peer = Peer()
        self.peer.host = "example"
        self.url = url
        self.options = {"tags": ["new", ("gift", 7)]}

    def send(self, text, data, count, *more, share, verb=Verb.GET, **named):
        def closure():
            return self, text

        hold(Markup("<b>"), None, True, -(1 << 63), 1 << 70, "x" * 10000)
        return closure

    def fetch(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            sum(range(100))


def hold(markup, nothing, flag, least, huge, long):
    print("ready", flush=True)
    sys.stdin.read()


if len(sys.argv) == 1:
    client = Client("/orders")
    client.crowd = {f"key{i}": i for i in range(50000)}
    client.send("zoë 世界", b"a\0b", 0, 1, share=0.1, other=2)
spent = {"/quick": 0, "/slow": 0}
for turn in range(int(float(sys.argv[1]) / 0.004)):
    for url, seconds in ("/quick", 0.001), ("/slow", 0.003):
        began = time.monotonic()
        Client(url).fetch(seconds)
        spent[url] += time.monotonic() - began
for url, seconds in spent.items():
    print("spent", url, seconds)
