"""The other tools, each set up for speed as its expert users would.

A peer is a module with a function `prepare(task) -> Prepared`. It runs in a process of its own, which imports only
that peer. Imports and `prepare` are off the clock; connecting, reading, writing and closing are on it.
"""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    """Copy `table` to snappy Parquet files in the existing directory `output`."""

    source: str
    url: str
    table: str
    splits: list[str]
    batch_rows: int
    output: str

    @property
    def queries(self) -> list[str]:
        return [f"SELECT * FROM {self.table} WHERE {split}" for split in self.splits]

    @property
    def sqlite_path(self) -> str:
        return self.url.removeprefix("sqlite:")


@dataclass(frozen=True)
class Prepared:
    version: str
    run: Callable[[], int | None]  # Returns the number of rows, if it writes no files to count them in.
    helper_pids: tuple[int, ...] = ()  # Other processes whose time and memory are the peer's.
