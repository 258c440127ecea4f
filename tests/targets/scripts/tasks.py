"""tasks.py SCENE [IDLE] [uvloop]: prints "ready" once the scene is set."""
import asyncio
import json
import signal
import sys
import time

signal.alarm(100)
spent = {"query": 0, "rest": 0}


async def forever():
    await asyncio.sleep(100)


async def deep(depth):
    await (deep(depth - 1) if depth else forever())


async def items():
    yield 1
    await forever()


async def consume():
    async for _ in items():
        pass


async def enter(lock):
    async with lock:
        pass


def chain_of(task):
    frames, awaited = [], task.get_coro()
    while frame := getattr(awaited, "cr_frame", None):
        frames.append((getattr(frame.f_code, "co_qualname", frame.f_code.co_name), frame.f_lineno))
        awaited = awaited.cr_await
    return frames[::-1]


async def parked():
    lock = asyncio.Lock()
    await lock.acquire()
    works = [deep(i % 4) for i in range(20)]
    works += [enter(lock), asyncio.Queue().get(), asyncio.Event().wait()]
    tasks = [asyncio.ensure_future(work) for work in works]
    await asyncio.sleep(0.01)
    return [chain_of(task) for task in tasks], tasks


async def directly():
    await asyncio.ensure_future(forever())


async def by_gather():
    await asyncio.gather(forever(), forever())


async def by_wait():
    await asyncio.wait([asyncio.ensure_future(forever())])


async def by_wait_for():
    await asyncio.wait_for(asyncio.gather(forever()), 100)


async def by_shield():
    await asyncio.shield(forever())


async def by_group():
    async with asyncio.TaskGroup() as group:
        group.create_task(forever())


async def by_nobody():
    """Its callback holds a future that it awaits, but it does not await the task."""
    future = asyncio.get_running_loop().create_future()
    task = asyncio.ensure_future(deep(0))
    task.add_done_callback(lambda _: future)
    await future


async def timed(name, seconds):
    start = time.monotonic()
    await asyncio.sleep(seconds)
    spent[name] += time.monotonic() - start


async def query():
    await timed("query", 0.015)


async def requests():
    while True:
        await asyncio.wait_for(query(), 10)  # QUERIES
        await timed("rest", 0.005)


async def render():
    end = time.monotonic() + 0.02
    while time.monotonic() < end:
        pass


async def renders():
    while True:
        await asyncio.gather(render())


async def worker(queue):
    while True:
        await queue.get()


async def heartbeat(number):
    while True:
        await asyncio.sleep(2 + number % 1000 / 250)


async def main(scene, idle="0", *_):
    queue = asyncio.Queue()
    works = [work for i in range(int(idle) // 2) for work in (worker(queue), heartbeat(i))]
    chains, tasks = await parked() if scene == "parked" else ([], [])
    if scene == "parents":
        works += [directly(), by_gather(), by_wait(), by_wait_for(), by_shield(), by_nobody(),
                  consume(), *([by_group()] if hasattr(asyncio, "TaskGroup") else [])]
    works += [requests() for _ in range(8 * (scene == "requests"))]
    works += [renders(), requests()] if scene == "renders" else []
    tasks += map(asyncio.ensure_future, works)
    await asyncio.sleep(0.05)
    spent.update(query=0, rest=0)
    signal.signal(signal.SIGUSR1, lambda *_: print(
        spent["query"] / (spent["query"] + spent["rest"]), flush=True))
    print("ready" + json.dumps(chains), flush=True)
    await asyncio.sleep(100)


if "uvloop" in sys.argv:
    import uvloop
    uvloop.install()
asyncio.run(main(*sys.argv[1:]))
