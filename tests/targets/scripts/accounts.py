"""A WSGI application that makes a query for each row of another."""
import os
import sqlite3
from pathlib import Path

database = sqlite3.connect(":memory:")
database.execute("create table account(id, amount)")
database.executemany("insert into account values(?, 1)", [(i,) for i in range(5000)])
Path(f"loaded-{os.getpid()}").touch()


def balance(account):
    return database.execute("select amount from account where id = ?", account).fetchone()[0]


def application(environment, start_response):
    total = sum(map(balance, database.execute("select id from account limit 300").fetchall()))
    start_response("200 OK", [])
    return [str(total).encode()]
