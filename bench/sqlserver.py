"""Measures the client's CPU time for each row, read and loaded, beside freebcp on the same SQL Server.

The server is the one that PENSTOCK_TEST_SQLSERVER_URL names, or else the tests' own, which is far too slow for elapsed
times to mean anything. The exit status is 1 if a tool fails or changes a row.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from bench import meter
from bench.workspace import BenchError, progress
from tools.services.process import Command, ServiceError
from tools.services.tds.database import URL_VARIABLE, Database
from tools.services.tds.engine import run_engine
from tools.services.tds.freebcp import freebcp_command, write_native_format
from tools.services.tds.server import tds_server

# Each column's type, its value in row n, and its type in a format file. FreeTDS's files have none for datetime2.
_COLUMNS = {
    "id": ("bigint NOT NULL", "n", "SYBINT8"),
    "customer": ("int", "n * 7919 % 100003", "SYBINT4"),
    "price": ("decimal(12,2)", "n * 104729 % 1000003 / 100.0", "SYBDECIMAL"),
    "weight": ("float", "n % 9973 / 8e0", "SYBFLT8"),
    "placed": ("datetime", "DATEADD(second, n * 37 % 100000000, '2020-01-01')", "SYBDATETIME"),
    "status": ("varchar(10)", "CONCAT('state ', n % 7)", "SYBCHAR"),
    "note": ("varchar(60)", "CONCAT('parcel ', n * 31, ' for the door of house ', n % 997)", "SYBCHAR"),
}
_PACKET_BYTES = "16383"  # As penstock asks for.


@dataclass(frozen=True)
class Case:
    tool: str
    loads: bool
    command: Command


def _cases(database: Database, scratch: Path) -> Iterator[Case]:
    """Each load takes the file that the read before it wrote."""
    penstock = Path(os.environ.get("PENSTOCK_BIN", "build/bin/penstock")).absolute()
    file = scratch / "output/rows.parquet"
    yield Case("penstock", False, [penstock, "copy", database.url, file, "--table", "orders"])
    yield Case("penstock", True, [penstock, "copy", file, database.url, "--to-table", "loaded"])
    native = write_native_format(scratch / "native.fmt", [name for _, _, name in _COLUMNS.values()])
    for tool, form in {"freebcp, character": ["-c"], "freebcp, native": ["-f", str(native)]}.items():
        rest = (str(scratch / "output/rows"), *form, "-A", _PACKET_BYTES)
        yield Case(tool, False, freebcp_command(database, "orders", "out", *rest))
        yield Case(tool, True, freebcp_command(database, "loaded", "in", *rest, "-b", "100000"))


def _fill(database: Database, rows: int) -> None:
    columns = ", ".join(f"{name} {kind}" for name, (kind, _, _) in _COLUMNS.items())
    digits = [
        f"(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)) AS d{i}(d)" for i in range(len(str(rows - 1)))
    ]
    number = " + ".join(f"CAST(d{i}.d AS bigint) * {10**i}" for i in range(len(digits)))
    numbers = f"(SELECT {number} AS n FROM {', '.join(digits)}) AS q"
    values = ", ".join(value for _, value, _ in _COLUMNS.values())
    database.execute(
        f"CREATE TABLE orders({columns}); CREATE TABLE loaded({columns})",
        f"INSERT INTO orders SELECT {values} FROM {numbers} WHERE n < {rows}",
    )


def _run(case: Case, database: Database, scratch: Path, rows: int) -> tuple[float, float]:
    """Returns the CPU time in seconds, and the peak memory in bytes."""
    if not case.loads:
        shutil.rmtree(scratch / "output", ignore_errors=True)
        (scratch / "output").mkdir()
    command = [sys.executable, "-I", "-S", meter.__file__, scratch / "usage", *case.command]
    done = subprocess.run(command, input=database.password, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"{case.tool} failed: {done.stderr}")
    if case.loads:
        alike = "SELECT COUNT(*) FROM (SELECT * FROM orders INTERSECT SELECT * FROM loaded) AS q"
        if not database.value(alike) == database.value("SELECT COUNT(*) FROM loaded") == rows:
            raise BenchError(f"the rows that {case.tool} read and loaded are not the table's")
        database.execute("TRUNCATE TABLE loaded")
    _, cpu, peak = (scratch / "usage").read_text().split()
    return float(cpu), float(peak)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench --job sqlserver", description=__doc__, allow_abbrev=False)
    parser.add_argument("--job", choices=["sqlserver"], help=argparse.SUPPRESS)
    parser.add_argument("--rows", type=int, default=300_000, metavar="N", help="default: 300000")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="runs of each tool (default: 3)")
    options = parser.parse_args()
    if min(options.rows, options.repeats) < 1:
        parser.error("--rows and --repeats must be at least 1")

    with ExitStack() as running:
        if url := os.environ.get(URL_VARIABLE):
            master = Database.at(url)
        else:
            master = running.enter_context(tds_server(running.enter_context(run_engine()))).master
        database = running.enter_context(master.temporary_database())
        scratch = Path(running.enter_context(tempfile.TemporaryDirectory()))
        _fill(database, options.rows)
        cases = list(_cases(database, scratch))
        runs: list[list[tuple[float, float]]] = [[] for _ in cases]
        for _ in range(options.repeats):
            for case, usages in zip(cases, runs, strict=True):
                progress(f"{case.tool}: {'load' if case.loads else 'read'}")
                usages.append(_run(case, database, scratch, options.rows))

    server = f"the server at {master.host}" if url else "the test server"
    print(f"{options.rows:,} rows of {len(_COLUMNS)} columns on {server}; medians of {options.repeats}.\n")
    print("| Job | Tool | Client CPU for each row | Peak memory |\n| --- | --- | --: | --: |")
    for case, usages in sorted(zip(cases, runs, strict=True), key=lambda pair: pair[0].loads):
        cpu, peak = map(statistics.median, zip(*usages, strict=True))
        job = "load" if case.loads else "read"
        print(f"| {job} | {case.tool} | {1e9 * cpu / options.rows:,.0f} ns | {peak / (1 << 20):.0f} MiB |")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, ServiceError) as error:
        sys.exit(f"dev: {error}")
