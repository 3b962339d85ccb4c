"""Makes SQLite databases for penstock to read."""

import sqlite3
from contextlib import closing


def make_database(path, script, rows=()):
    """Runs `script`, inserts `rows` into its table t, and returns the database as penstock names it."""
    rows = list(rows)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA synchronous = OFF; {script}")
        if rows:
            connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(rows[0]))})", rows)
        connection.commit()
    return f"sqlite:{path}"


def select(source, query):
    with closing(sqlite3.connect(source.removeprefix("sqlite:"))) as connection:
        return connection.execute(query).fetchall()


def numbers(count=None):
    """A subquery whose column i counts from 1, for ever if there is no `count`."""
    end = "" if count is None else f" WHERE i < {count}"
    return f"(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n{end}) SELECT i FROM n)"


# Smaller databases are read in one piece. This statement makes any database large enough to be split.
BALLAST = "CREATE TABLE ballast AS SELECT zeroblob(2200000) AS b;"


class Copier:
    """Copies small tables, each from a database of its own. Destinations are relative to penstock's directory."""

    def __init__(self, penstock):
        self._penstock = penstock
        self._made = 0

    def command(self, columns, rows, *options, to="out"):
        self._made += 1
        source = make_database(self._penstock.home / f"{self._made}.db", f"CREATE TABLE t({columns})", rows)
        return ("copy", source, to, "--table", "t", *options)

    def ok(self, *args, to="out", **options):
        """Takes the arguments of `command`, and returns the JSON report."""
        return self._penstock.json(*self.command(*args, to=to), **options)

    def fails(self, *args, to="out", **options):
        """Takes the arguments of `command`, and returns the message."""
        return self._penstock.fails(*self.command(*args, to=to), **options).stderr
