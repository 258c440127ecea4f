"""Debian's own servers, each with a problem planted in it: the first screen names the cause."""
import glob
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import TARGETS, wait_for
from interpreters import allow_tracing
from machine import IS_ROOT
from textreport import first_screen, record, rows_of

LIFETIME = ["timeout", "-k", "1", "60"]
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if IS_ROOT else []


@pytest.fixture
def serve():
    """Starts a server or a client that ends by itself, and ends its group after the test."""
    started = []

    def start_server(*command, **options):
        started.append(subprocess.Popen(
            [*LIFETIME, *map(str, command)], start_new_session=True, preexec_fn=allow_tracing,
            **{"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "text": True, **options}))
        return started[-1]

    yield start_server
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGQUIT)
        process.wait()


@pytest.fixture
def in_a_loop():
    """Calls a function again and again, in so many threads, until the test is over."""
    is_over = threading.Event()

    def repeat(function):
        while not is_over.is_set():
            with suppress(OSError):
                function()

    yield lambda function, threads=1: [
        threading.Thread(target=repeat, args=[function], daemon=True).start()
        for _ in range(threads)]
    is_over.set()


@pytest.fixture
def sample(tmp_path):
    def sample_server(pid_file, *options):
        pid = wait_for(lambda: pid_file.exists() and pid_file.read_text().split())[0]
        text, profile = record(tmp_path / "run.json", "-p", pid, "-n", 100, "-r", 50, *options)
        return first_screen(text).split("Idle, not ranked")[0], text, profile

    return sample_server


def ask(path, request=b"GET / HTTP/1.0\r\n\r\n"):
    with closing(socket.socket(socket.AF_UNIX)) as connection:
        connection.connect(str(path))
        connection.sendall(request)
        return connection.recv(100)


def answers(path, *request):
    with suppress(OSError):
        return ask(path, *request)


def test_postgres_backends_that_wait_for_a_row_lock(serve, sample, open_folder):
    tools = sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1]
    data = open_folder / "data"
    subprocess.run([*AS_NOBODY, f"{tools}/initdb", "-N", "-A", "trust", "-U", "me", "--no-locale",
                    data], check=True, stdout=subprocess.DEVNULL, cwd="/")
    serve(*AS_NOBODY, f"{tools}/postgres", "-D", data, "-k", open_folder, "-c", "fsync=off",
          "-c", "listen_addresses=", stderr=subprocess.DEVNULL, cwd="/")
    psql = [f"{tools}/psql", "-XAtq", "-h", open_folder, "-U", "me", "postgres"]

    def query(text):
        return subprocess.run([*psql, "-c", text], capture_output=True, text=True).stdout.strip()

    wait_for(lambda: query("create table a as select 1 n; select 1"))
    _, text, _ = sample(data / "postmaster.pid", "--children")
    assert "idle" in text.splitlines()[1].lower() and "DEADLOCK" not in text, text

    holder = serve(*psql, stdout=subprocess.PIPE)
    print("begin; update a set n = 2; select 1;", file=holder.stdin, flush=True)
    holder.stdout.readline()
    for _ in range(3):
        serve(*psql, "-c", "update a set n = 3", stderr=subprocess.DEVNULL)
    serve(*psql, "-c", "select sum(g) from generate_series(1, 5000) g", "-c", r"\watch 0.1",
          stderr=subprocess.DEVNULL)
    wait_for(lambda: query("select count(*) from pg_locks where not granted") == "3")
    screen, text, _ = sample(data / "postmaster.pid", "--children")
    top = rows_of(screen)[0]
    assert top.label.startswith("ProcSleep") and top.share > 0.8, text
    assert "UPDATE waiting" in screen and "heap_update" in screen
    assert re.search(r"checkpointer +CheckpointerMain", text), text


class SlowUpstream(BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.3)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def test_nginx_behind_a_slow_upstream(serve, sample, in_a_loop, open_folder):
    upstream = ThreadingHTTPServer(("127.0.0.1", 0), SlowUpstream)
    upstream.socket.listen(64)
    address = f"127.0.0.1:{upstream.server_port}"
    in_a_loop(upstream.handle_request)
    folders = "".join(f"{kind}_temp_path {open_folder}/{kind}; "
                      for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (open_folder / "nginx.conf").write_text(
        f"daemon off; pid {open_folder}/pid; events {{}} http {{ access_log off; {folders} server "
        f"{{ listen unix:{open_folder}/socket; location / {{ proxy_pass http://{address}; }} }} }}")
    serve("/usr/sbin/nginx", "-e", open_folder / "log", "-c", open_folder / "nginx.conf")
    wait_for(lambda: answers(open_folder / "socket"))
    _, text, _ = sample(open_folder / "pid", "--children")
    assert "idle" in text.splitlines()[1].lower(), text

    in_a_loop(lambda: ask(open_folder / "socket"), threads=8)
    screen, text, _ = sample(open_folder / "pid", "--children")
    top = rows_of(screen)[0]
    assert re.search(rf"awaits [5-8] replies from tcp {address}, \S+ \(pid {os.getpid()}\)",
                     top.label) and top.share > 0.8, text
    assert f"-p {os.getpid()} would show where" in screen
    assert "add --children" in sample(open_folder / "pid")[1].splitlines()[1]


def test_gunicorns_workers_that_make_a_query_for_each_row(serve, sample, in_a_loop, open_folder):
    serve(sys.executable, "-B", "/usr/bin/gunicorn", "--log-level", "error", "-w", 4, "-p",
          open_folder / "pid", "-b", f"unix:{open_folder}/socket", "--pythonpath",
          TARGETS / "scripts", "accounts:application", cwd=open_folder)
    wait_for(lambda: answers(open_folder / "socket"))
    wait_for(lambda: len(list(open_folder.glob("loaded-*"))) == 4)
    in_a_loop(lambda: (ask(open_folder / "socket"), time.sleep(0.05)))
    screen, text, profile = sample(open_folder / "pid", "--children")
    assert profile.function("balance").fraction > 0.5, text
    assert any(row.label.lstrip().startswith("balance  accounts.py") for row in rows_of(screen))
    assert "gunicorn:" not in text and "SyncWorker.wait" in text.split("Idle, not ranked")[1]


def test_redis_running_a_lua_script(serve, sample, in_a_loop, open_folder):
    serve("redis-server", "--port", 0, "--unixsocket", open_folder / "socket", "--save", "",
          "--pidfile", open_folder / "pid", cwd=open_folder)
    wait_for(lambda: answers(open_folder / "socket", b"ping\r\n"))
    in_a_loop(lambda: ask(open_folder / "socket",
                          b"eval \"local s='' for i=1,4000 do s=s..i end return #s\" 0\r\n"))
    screen, text, _ = sample(open_folder / "pid")
    assert re.match(r"(lua|eval)\w+ \.\.\. redis-server\+0x", rows_of(screen)[0].label), text
    assert "redis-check-rdb" not in text
