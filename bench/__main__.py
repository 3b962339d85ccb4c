"""Runs penstock and its peers in turn on the same data, checks their outputs, and prints a Markdown report.

Data is generated on first use and kept. The exit status is 1 if penstock fails or changes a value; a missed target or
a failing peer is only reported. PENSTOCK_BIN names a binary to measure in place of this checkout's.
"""

import argparse
import os
import shlex
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from bench import report
from bench.contenders import PEERS, Contender, Penstock
from bench.datasets import SIZES, TABLES, TEN_ROWS, Dataset
from bench.jobs import JOBS
from bench.load import LOAD_PEERS
from bench.results import Outcome
from bench.runner import run_case
from bench.sources import SOURCES, Source
from bench.workspace import progress
from tools.services.process import ServiceError, wait_for_interrupt

_CORES = len(os.sched_getaffinity(0))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, allow_abbrev=False)

    def add_choice(option: str, choices: Collection[str]) -> None:
        def split(text: str) -> list[str]:
            if unknown := [word for word in text.split(",") if word not in choices]:
                raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not one of {', '.join(choices)}")
            return text.split(",")

        parser.add_argument(option, type=split, default=list(choices), metavar="A,B", help=", ".join(choices))

    add_choice("--job", JOBS)
    add_choice("--source", SOURCES)
    add_choice("--table", TABLES)
    add_choice("--size", SIZES)
    peers = dict.fromkeys(peer.name for peer in (*PEERS, *LOAD_PEERS) if peer.name != "spark")
    add_choice("--tools", ["penstock", *peers])
    parser.add_argument("--spark", action="store_true", help="also run Spark JDBC, which is slow")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="runs of each tool (default: 3)")
    parser.add_argument("--no-check", dest="check", action="store_false", help="do not read the outputs back")
    parser.add_argument(
        "--penstock-args", type=shlex.split, default=[], metavar="TEXT", help="to try options: --penstock-args='-j 4'"
    )
    parser.add_argument(
        "--json", type=Path, default=Path("build/bench.json"), metavar="FILE", help="default: build/bench.json"
    )
    parser.add_argument("--serve", action="store_true", help="only load the data, print where it is, and wait")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if options.spark:
        options.tools.append("spark")
    return options


def serve(sources: Mapping[str, Source], datasets: Sequence[Dataset]) -> None:
    for source in sources.values():
        for dataset in (*datasets, TEN_ROWS):
            print(f"{source.load(dataset, _CORES).url} --table {dataset.name}", flush=True)
    progress("Press Ctrl-C to stop.")
    wait_for_interrupt()


def chosen(contenders: Sequence[Contender], options: argparse.Namespace) -> Iterator[Contender]:
    for contender in contenders:
        if isinstance(contender, Penstock):
            if "penstock" in options.tools:
                yield replace(contender, options=(*contender.options, *options.penstock_args))
        elif contender.name in options.tools:
            yield contender


def measure(
    sources: Mapping[str, Source], datasets: Sequence[Dataset], options: argparse.Namespace
) -> Iterator[Outcome]:
    for job_name in options.job:
        job = JOBS[job_name]
        for source_name, source in sources.items():
            for dataset in job.datasets or datasets:
                loaded = source.load(dataset, _CORES)
                if contenders := list(chosen(job.contenders(loaded), options)):
                    progress(f"{job_name}: {source_name}, {dataset.name}")
                    results = run_case(
                        loaded, contenders, repeats=options.repeats, check=options.check, loads=job.loads
                    )
                    scores = job.scores(source_name, {result.tool: result for result in results if not result.error})
                    yield Outcome(job_name, source_name, dataset.name, results, list(scores))


def main() -> int:
    options = parse_arguments()
    # When run by root, the server's account must be able to reach its data directory.
    os.umask(0o022)
    datasets = [Dataset(TABLES[table], size) for table in options.table for size in options.size]
    with ExitStack() as running:
        sources = {name: running.enter_context(SOURCES[name]()) for name in options.source}
        if options.serve:
            serve(sources, datasets)
            return 0
        setup = {"machine": report.describe_machine()} | {name: source.version for name, source in sources.items()}
        outcomes = list(measure(sources, datasets, options))

    if options.penstock_args:
        setup["options added to penstock's defaults"] = shlex.join(options.penstock_args)
    return report.publish(outcomes, setup, options.repeats, options.json)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ServiceError as error:
        sys.exit(f"dev: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
