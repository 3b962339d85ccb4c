"""Starts each tool once and reports what its process used."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

from bench import meter
from bench.peers import Task
from bench.sources import LoadedTable
from bench.workspace import BenchError
from tools.services.spark import spark_python

_ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    client_cpu_seconds: float
    peak_bytes: int
    version: str
    rows: int | None = None  # Given only by a tool that writes no files.


class Contender(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, loaded: LoadedTable, output: Path) -> Usage:
        """Copies the table into `output`, which does not exist yet. Raises BenchError if the tool fails."""


@dataclass(frozen=True)
class Penstock:
    """The whole process is on the clock, from start to exit."""

    name: str = "penstock"
    options: tuple[str, ...] = ()

    def arguments(self, loaded: LoadedTable, output: Path) -> list[str]:
        return [loaded.url, str(output), "--table", loaded.dataset.name]

    def run(self, loaded: LoadedTable, output: Path) -> Usage:
        return run_penstock("copy", *self.arguments(loaded, output), *self.options)


def penstock_binary() -> Path:
    binary = Path(os.environ.get("PENSTOCK_BIN", _ROOT / "build/bin/penstock")).absolute()
    if not binary.is_file():
        raise BenchError(f"{binary} does not exist")
    return binary


def run_penstock(*arguments: str) -> Usage:
    binary = penstock_binary()
    with tempfile.NamedTemporaryFile("r") as result:
        execute([sys.executable, "-I", "-S", meter.__file__, result.name, binary, *arguments, "--json", "--quiet"])
        wall, cpu, peak = result.read().split()
    return Usage(float(wall), float(cpu), int(peak), execute([binary, "--version"]).strip())


def _this_python() -> tuple[Path, dict[str, str]]:
    return Path(sys.executable), dict(os.environ)


@dataclass(frozen=True)
class Peer:
    """A module of bench/peers, which times itself."""

    name: str
    sources: tuple[str, ...]
    interpreter: Callable[[], tuple[Path, dict[str, str]]] = _this_python

    def run(self, loaded: LoadedTable, output: Path) -> Usage:
        dataset = loaded.dataset
        task = Task(loaded.source, loaded.url, dataset.name, list(loaded.splits), dataset.table.batch_rows, str(output))
        python, environment = self.interpreter()
        output.mkdir()
        printed = execute([python, "-m", "bench.peers", self.name], json.dumps(asdict(task)), environment)
        return Usage(**json.loads(printed.splitlines()[-1]))


PEERS = (
    Peer("duckdb", ("postgres", "mysql", "sqlite")),
    Peer("adbc", ("postgres", "sqlite")),
    Peer("connectorx", ("postgres", "mysql", "sqlite")),
    Peer("spark", ("postgres",), spark_python),
)
FLOOR = Peer("floor", ("postgres",))


def execute(command: Sequence[str | Path], stdin: str = "", environment: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(command, input=stdin, env=environment, cwd=_ROOT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"exit status {done.returncode}: {_reason(done.stderr)}")
    return done.stdout


def _reason(stderr: str) -> str:
    """The end of what a failed tool printed, without the frames of a traceback."""
    return " ".join(
        [line for line in stderr.splitlines() if line[:1].strip() and not line.startswith("Traceback")][-3:]
    )
