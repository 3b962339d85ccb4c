"""The tools of the job that loads a Parquet file into a new table."""

import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import duck, workspace
from bench.contenders import Penstock, Usage, execute
from bench.loaders import TABLE, LoadTask
from bench.sources import LoadedTable


@dataclass(frozen=True)
class PenstockLoad(Penstock):
    def arguments(self, loaded: LoadedTable, output: Path) -> list[str]:
        return [str(loaded.dataset.parquet()), _target(loaded, output), "--to-table", TABLE]


@dataclass(frozen=True)
class LoadPeer:
    """A function of bench/loaders.py, which times itself."""

    name: str
    sources: tuple[str, ...]

    def run(self, loaded: LoadedTable, output: Path) -> Usage:
        dataset = loaded.dataset
        with tempfile.TemporaryDirectory(dir=workspace.directory("output")) as scratch:
            target = _target(loaded, output)
            task = LoadTask(loaded.source, target, str(dataset.parquet()), len(loaded.splits), scratch)
            printed = execute([sys.executable, "-m", "bench.loaders", self.name], json.dumps(asdict(task)))
        return Usage(**json.loads(printed.splitlines()[-1]))


LOAD_PEERS = (
    LoadPeer("duckdb", ("postgres", "sqlite")),  # On MySQL it takes about three times as long as the next.
    LoadPeer("duckdb-parallel", ("postgres", "mysql")),
    LoadPeer("adbc", ("postgres",)),  # Its SQLite driver takes no decimals.
    LoadPeer("floor", ("postgres", "mysql")),
)


def _target(loaded: LoadedTable, output: Path) -> str:
    return f"sqlite:{output}.db" if loaded.source == "sqlite" else loaded.url


@contextmanager
def loaded_table(loaded: LoadedTable, output: Path, check: bool) -> Iterator[None]:
    """Surrounds one load. Afterwards DuckDB reads the table back into `output`, if it is to be checked."""

    def execute_on_target(statement: str) -> None:
        with duck.connect(f"{loaded.source}_scanner") as connection:
            duck.attach(connection, _target(loaded, output), "target")
            connection.execute(statement)

    if loaded.source != "sqlite":
        execute_on_target(f"DROP TABLE IF EXISTS target.{TABLE}")
    yield
    if check:
        output.mkdir()
        execute_on_target(f"COPY (FROM target.{TABLE}) TO '{output}/rows.parquet'")
    execute_on_target(f"DROP TABLE target.{TABLE}")
