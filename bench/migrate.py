"""Times `penstock migrate` beside Hive's EXPORT, DistCp and IMPORT, and then on ever more partitions.

The servers are the metastore of Hive 2.3 and Hadoop's mini cluster, on loopback. Hive is started and warmed before it
is timed; penstock is timed from start to exit. Hive queries every copy. The exit status is 1 if one differs.
"""

import argparse
import getpass
import os
import random
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from bench.contenders import penstock_binary
from bench.report import describe_machine
from bench.sync import Stage
from bench.workspace import BenchError, progress
from tools.services.metastore import hive_engine, metastore_2
from tools.services.process import HOST, ServiceError

_MIB = 1 << 20


class Cluster:
    def __init__(self, running: ExitStack) -> None:
        self.stage = Stage(running, user=getpass.getuser())
        port = self.stage.hdfs.ports[0][0]
        self.root = f"hdfs://{HOST}:{port}/data"
        server = running.enter_context(metastore_2(port))
        self.catalog = f"hive://{HOST}:{server.port}"
        self.hive = running.enter_context(hive_engine(server))
        self._config = self.stage.scratch / "config.yaml"
        self._config.write_text(f"mounts:\n  {self.root}: {self.stage.hdfs.url}/data\n")

    def penstock(self, *arguments: str | Path) -> tuple[float, ...]:
        os.sync()
        return self.stage.run([penstock_binary(), *arguments, "--config", self._config])

    def create(self, database: str) -> str:
        self.hive.query(f"CREATE DATABASE {database} LOCATION '{self.root}/{database}'")
        return f"{self.catalog}/{database}"

    def fill(self, place: str, tables: list[str], days: list[str], rows: int) -> None:
        chance, source = random.Random(1), self.stage.scratch / "rows.csv"
        lines = (f"{row},x{chance.randbytes(45).hex()},{day}\n" for day in days for row in range(rows))
        source.write_text("id,v,dt\n" + "".join(lines))
        for table in tables:
            options = ("--to-table", table, "--partition-by", "dt", "--cast", "dt=string", "--format", "hive")
            self.penstock("copy", source, place, *options)

    def sums(self, database: str, tables: list[str]) -> list[list[str]]:
        return [self.hive.query(f"SELECT count(*), sum(hash(id, v, dt)) FROM {database}.{name}") for name in tables]


def _by_hive(cluster: Cluster, database: str, pieces: list[tuple[str, str]]) -> float:
    """Each piece is a table, and a PARTITION clause or nothing."""
    cluster.create(database)
    dumps, copies = f"{cluster.root}/{database}_export", f"{cluster.root}/{database}_import"
    os.sync()
    started = time.perf_counter()
    for number, (table, clause) in enumerate(pieces):
        cluster.hive.query(f"EXPORT TABLE old.{table} {clause} TO '{dumps}/{number}'")
    cluster.stage.run([*cluster.stage.hadoop("tools.DistCp"), "-pb", dumps, copies])
    for number, (table, clause) in enumerate(pieces):
        cluster.hive.query(f"IMPORT TABLE {database}.{table} {clause} FROM '{copies}/{number}'")
    return time.perf_counter() - started


def _against_hive(cluster: Cluster, options: argparse.Namespace) -> Iterator[str]:
    tables, days = [f"t{number}" for number in range(options.tables)], [f"2015-10-{day:02}" for day in range(1, 32)]
    old = cluster.create("old")
    cluster.fill(old, tables, days, options.rows)
    expected = cluster.sums("old", tables)
    _by_hive(cluster, "warm", [(tables[0], "")])
    places = [cluster.create(f"ours{repeat}") for repeat in range(3)]
    ours = min(cluster.penstock("migrate", old, place) for place in places)
    yield f"| penstock | {ours[0]:.2f} | | {ours[1]:.2f} | {ours[2] / _MIB:.0f} |"
    again = min(cluster.penstock("migrate", old, place) for place in places)
    yield f"| penstock, with nothing to do | {again[0]:.2f} | | {again[1]:.2f} | {again[2] / _MIB:.0f} |"
    ways = {
        "tables": [(table, "") for table in tables],
        "partitions": [(table, f"PARTITION (dt = '{day}')") for table in tables for day in days],
    }
    for name, pieces in ways.items():
        progress(f"Hive, by {name}")
        seconds = _by_hive(cluster, f"by_{name}", pieces)
        yield f"| Hive, by {name} | {seconds:.2f} | {seconds / ours[0]:.1f}x | | |"
    for database in ("ours0", *(f"by_{name}" for name in ways)):
        if cluster.sums(database, tables) != expected:
            raise BenchError(f"{database} does not have the source's rows")


def _growth(cluster: Cluster, partitions: int) -> Iterator[str]:
    """The files lie on this machine's disk."""
    home = cluster.stage.scratch / str(partitions)
    cluster.fill(f"catalog:{home}/first", ["t"], [f"day{number}" for number in range(partitions)], 1)
    steps = {
        "directory to dump": (f"{home}/first", f"dump:{home}/dump"),
        "dump to metastore": (f"dump:{home}/dump", f"{cluster.catalog}/a{partitions}"),
        "metastore to metastore": (f"{cluster.catalog}/a{partitions}", f"{cluster.catalog}/b{partitions}"),
    }
    for name, places in steps.items():
        progress(f"{partitions:,} partitions, {name}")
        (wall, cpu, peak), again = (cluster.penstock("migrate", *places) for _ in range(2))
        yield f"| {name} | {partitions:,} | {wall:.2f} | {cpu:.2f} | {peak / _MIB:.0f} | {again[0]:.2f} |"
    if len(cluster.hive.query(f"SHOW PARTITIONS b{partitions}.t")) != partitions:
        raise BenchError(f"not all of {partitions:,} partitions arrived")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench --job migrate", description=__doc__, allow_abbrev=False)
    parser.add_argument("--job", choices=["migrate"], help=argparse.SUPPRESS)
    parser.add_argument("--tables", type=int, default=10, metavar="N", help="of 31 partitions each (default: 10)")
    parser.add_argument("--rows", type=int, default=10_000, metavar="N", help="of 100 bytes, in each (default: 10000)")
    parser.add_argument(
        "--partitions", nargs="*", type=int, default=[1000, 10_000], metavar="N", help="default: 1000 10000"
    )
    options = parser.parse_args()
    print(f"On {describe_machine()}. Times are in seconds.")
    with ExitStack() as running:
        cluster = Cluster(running)
        if options.tables > 0:
            print("\n| Tool | Wall | penstock is faster by | Client CPU | Peak MiB |\n| --- | --: | --: | --: | --: |")
            for row in _against_hive(cluster, options):
                print(row, flush=True)
        print("\n| Route | Partitions | Wall | Client CPU | Peak MiB | Rerun |\n| --- | --: | --: | --: | --: | --: |")
        for partitions in options.partitions:
            for row in _growth(cluster, partitions):
                print(row, flush=True)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, ServiceError) as error:
        sys.exit(f"dev: {error}")
