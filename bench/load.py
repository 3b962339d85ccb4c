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
    LoadPeer("duckdb", ("postgres", "sqlite")),
    LoadPeer("adbc", ("postgres",)),  # Its SQLite driver takes no decimals.
    LoadPeer("floor", ("postgres",)),
)


def _target(loaded: LoadedTable, output: Path) -> str:
    return loaded.url if loaded.source == "postgres" else f"sqlite:{output}.db"


@contextmanager
def loaded_table(loaded: LoadedTable, output: Path, check: bool) -> Iterator[None]:
    """Surrounds one load. Afterwards DuckDB reads the table back into `output`, if it is to be checked."""
    with duck.connect(f"{loaded.source}_scanner") as connection:
        if loaded.source == "postgres":
            connection.execute(f"ATTACH '{loaded.url}' AS target (TYPE postgres)")
            connection.execute(f"CALL postgres_execute('target', 'DROP TABLE IF EXISTS {TABLE}')")
        yield
        if loaded.source == "sqlite":
            connection.execute(f"ATTACH '{output}.db' AS target (TYPE sqlite, READ_ONLY)")
        if check:
            output.mkdir()
            connection.execute(f"COPY (FROM target.{TABLE}) TO '{output}/rows.parquet'")
        if loaded.source == "postgres":
            connection.execute(f"CALL postgres_execute('target', 'DROP TABLE {TABLE}')")
