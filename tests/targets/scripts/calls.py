"""calls.py ROUNDS: two functions take turns, each looping that many times."""
import signal
import sys


def left(rounds):
    while rounds: rounds -= 1  # noqa: E701 # LEFT


def right(rounds):
    while rounds: rounds -= 1  # noqa: E701 # RIGHT


signal.alarm(100)
rounds = int(sys.argv[1])
print("ready", flush=True)
while True:
    left(rounds)  # CALLS_LEFT
    right(rounds)  # CALLS_RIGHT
