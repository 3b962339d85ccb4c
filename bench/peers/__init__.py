"""The other tools, each set up for speed as its expert users would.

A peer is a module with a function `prepare(task) -> Prepared`. It runs in a process of its own, which imports only
that peer. Imports and `prepare` are off the clock; connecting, reading, writing and closing are on it.
"""

import json
import os
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass

from bench.meter import cpu_seconds, peak_bytes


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


def print_usage(peer: Prepared) -> None:
    """Runs the peer, and prints what it used as a last line of JSON."""

    def cpu() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime + sum(map(cpu_seconds, peer.helper_pids))

    cpu_before, started = cpu(), time.perf_counter()
    rows = peer.run()
    report = {
        "wall_seconds": time.perf_counter() - started,
        "client_cpu_seconds": cpu() - cpu_before,
        "peak_bytes": sum(map(peak_bytes, (os.getpid(), *peer.helper_pids))),
        "rows": rows,
        "version": peer.version,
    }
    print(f"\n{json.dumps(report)}")
