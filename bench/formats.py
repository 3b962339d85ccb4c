"""Converts each format to Parquet and back, beside the peers, checks the outputs, and prints a Markdown report.

The files to read are written by a peer. Every tool is given the columns' types. The exit status is 1 if penstock fails
or changes a value.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from bench import duck, report, workspace
from bench.contenders import Usage, execute, run_penstock
from bench.converters import Conversion
from bench.datasets import SIZES, TABLES, Dataset
from bench.jobs import race_scores
from bench.results import Outcome, Result, Run
from bench.verify import Findings
from bench.workspace import BenchError, progress


@dataclass(frozen=True)
class Case:
    peers: tuple[str, ...]  # The first writes the file to read, and reads back what penstock writes.
    read_target: float = 1
    read_cpu_target: float | None = None
    write_target: float = 1
    typed: bool = False  # Its files have their own types, and are compressed with snappy.
    garbled: bool = False  # The first peer writes some values wrongly, so its own reading of its file is the truth.


CASES = {
    "csv": Case(("duckdb", "polars"), 2, 2, 1.5),
    "tsv": Case(("duckdb", "polars"), 2, 2, 1.5),
    "jsonl": Case(("duckdb", "polars")),
    "orc": Case(("pyarrow",), typed=True),
    # fastavro builds a Python object of each value, and is far behind. Polars leaves out a decimal's sign byte.
    "avro": Case(("polars",), typed=True, garbled=True),
}


def run_peer(peer: str, task: Conversion) -> Usage:
    return Usage(
        **json.loads(execute([sys.executable, "-m", "bench.converters", peer, *astuple(task)]).splitlines()[-1])
    )


def run_ours(task: Conversion, dataset: Dataset) -> Usage:
    options = []
    if task.direction == "write" and CASES[task.format].typed:
        options = ["--compression", "snappy"]
    elif task.direction == "read" and not CASES[task.format].typed:
        script = Path(task.output).with_name("table.sql")
        script.write_text(dataset.ddl())
        options = ["--from-schema", str(script), "--from-dialect", "postgres"]
    return run_penstock("copy", task.source, task.output, *options)


def make_input(format_name: str, dataset: Dataset, path: Path) -> None:
    rows = str(dataset.parquet())
    if format_name != "csv":
        run_peer(CASES[format_name].peers[0], Conversion("write", format_name, rows, str(path), rows))
        return
    with duck.connect() as connection:
        described = connection.execute(f"DESCRIBE FROM '{rows}'").fetchall()
        text = ", ".join(name for name, kind, *_ in described if kind == "VARCHAR")
        connection.execute(f"COPY (FROM '{rows}') TO '{path}' (FORMAT csv, FORCE_QUOTE ({text}))")


def changed_columns(truth: str, parquet: str) -> tuple[str, ...]:
    with duck.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        columns = connection.execute(f"DESCRIBE FROM '{truth}'").fetchall()
        sums = ", ".join(f"sum(hash({name}::{kind})::HUGEINT)" for name, kind, *_ in columns)
        wanted, found = (connection.execute(f"SELECT {sums} FROM '{path}'").fetchall()[0] for path in (truth, parquet))
    return tuple(name for (name, *_), one, other in zip(columns, wanted, found, strict=True) if one != other)


def run_once(tool: str, task: Conversion, dataset: Dataset, check: bool) -> Run:
    output = Path(task.output)
    output.unlink(missing_ok=True)  # A peer that failed may have left it.
    os.sync()  # Or this run would share the disk with what the last one left unwritten.
    usage = run_ours(task, dataset) if tool == "penstock" else run_peer(tool, task)
    findings = None
    if check and task.direction == "read":
        truth = task.types
        if CASES[task.format].garbled:
            truth = str(output.with_name("truth.parquet"))
            run_peer(CASES[task.format].peers[0], replace(task, output=truth))
        findings = Findings(changed_columns(truth, task.output))
    elif check and tool == "penstock":
        back = str(output.with_name("back.parquet"))
        run_peer(CASES[task.format].peers[0], Conversion("read", task.format, task.output, back, task.types))
        findings = Findings(changed_columns(task.types, back))
    run = Run(usage, None, output.stat().st_size, findings)
    output.unlink()
    return run


def run_floor(path: Path, size: int) -> Run:
    """Only writes that many bytes, durably."""
    os.sync()
    usage = run_peer("floor", Conversion("write", "", str(size), str(path), ""))
    path.unlink()
    return Run(usage, None, size, None)


def measure(format_name: str, dataset: Dataset, repeats: int, scratch: Path) -> Iterator[Outcome]:
    case, rows = CASES[format_name], str(dataset.parquet())
    source = scratch / f"in.{format_name}"
    try:
        make_input(format_name, dataset, source)
    except BenchError as error:
        failed = Result(case.peers[0], error=f"writing the input: {error}")
        yield Outcome("read", format_name, dataset.name, [failed], [])
        return
    for task in (
        Conversion("read", format_name, str(source), str(scratch / "out.parquet"), rows),
        Conversion("write", format_name, rows, str(scratch / f"out.{format_name}"), rows),
    ):
        progress(f"{task.direction}: {format_name}, {dataset.name}")
        results = {tool: Result(tool) for tool in ("penstock", *case.peers)}
        for _ in range(repeats):
            for result in (result for result in results.values() if not result.error):
                try:
                    result.runs.append(run_once(result.tool, task, dataset, check=not result.runs))
                except BenchError as error:
                    result.error = str(error)
        if task.direction == "write" and not results["penstock"].error:
            size = results["penstock"].output_bytes or 0
            results["floor"] = Result("floor", [run_floor(Path(task.output), size) for _ in range(repeats)])
        targets = (case.read_target, case.read_cpu_target) if task.direction == "read" else (case.write_target, None)
        scores = race_scores({tool: result for tool, result in results.items() if not result.error}, *targets, None)
        scores = (score for score in scores if not score.measure.startswith("output size"))
        yield Outcome(task.direction, format_name, dataset.name, list(results.values()), list(scores))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("--job", choices=["formats"])
    for option, choices in {"--format": [*CASES], "--table": [*TABLES], "--size": [*SIZES]}.items():
        parser.add_argument(option, type=lambda text: text.split(","), default=choices, help=", ".join(choices))
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="runs of each tool (default: 3)")
    parser.add_argument("--json", type=Path, default=Path("build/bench.json"), help="default: build/bench.json")
    options = parser.parse_args()
    outcomes: list[Outcome] = []
    for dataset in (Dataset(TABLES[table], size) for table in options.table for size in options.size):
        for format_name in options.format:
            with tempfile.TemporaryDirectory(dir=workspace.directory("output")) as scratch:
                outcomes += measure(format_name, dataset, options.repeats, Path(scratch))
    return report.publish(outcomes, {"machine": report.describe_machine()}, options.repeats, options.json)


if __name__ == "__main__":
    sys.exit(main())
