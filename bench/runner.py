"""Runs the tools of one case in turn, so that a change in the machine's load falls on all of them alike."""

import tempfile
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from bench import workspace
from bench.contenders import Contender, Penstock
from bench.load import loaded_table
from bench.meter import cpu_seconds
from bench.results import Result, Run
from bench.sources import LoadedTable
from bench.verify import Findings, Verifier
from bench.workspace import BenchError


class ServerClock:
    """Counts the CPU time of a server and of the processes that it forks for its clients."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._started = self._read()

    def elapsed(self) -> float:
        return self._read() - self._started

    def _children(self) -> list[int]:
        return [int(pid) for pid in Path(f"/proc/{self._pid}/task/{self._pid}/children").read_text().split()]

    def _read(self) -> float:
        # A child's time moves to its parent when it ends, so a sum holds only if no child ended meanwhile.
        while True:
            children = self._children()
            try:
                total = sum(map(cpu_seconds, (self._pid, *children)))
                if children == self._children():
                    return total
            except (FileNotFoundError, ProcessLookupError):
                time.sleep(0.01)


def run_case(
    loaded: LoadedTable, contenders: Sequence[Contender], *, repeats: int, check: bool, loads: bool
) -> list[Result]:
    """A tool that fails, or whose output lacks rows, is not run again. Only a peer's first output is checked."""
    verifier = Verifier(replace(loaded, pads_char=False) if loads else loaded) if check else None
    results = [Result(contender.name) for contender in contenders]
    for _ in range(repeats):
        for contender, result in zip(contenders, results, strict=True):
            if result.error:
                continue
            try:
                checked = isinstance(contender, Penstock) or not result.runs
                run = _run_once(loaded, contender, verifier if checked else None, loads)
            except BenchError as error:
                result.error = str(error)
                workspace.progress(f"  {contender.name:20} failed: {error}")
            else:
                result.runs.append(run)
                workspace.progress(f"  {contender.name:20} {run.usage.wall_seconds:7.3f} s")
    return results


def _run_once(loaded: LoadedTable, contender: Contender, verifier: Verifier | None, loads: bool) -> Run:
    with tempfile.TemporaryDirectory(dir=workspace.directory("output")) as scratch:
        output = Path(scratch, "table")
        with loaded_table(loaded, output, verifier is not None) if loads else nullcontext():
            server = ServerClock(loaded.server_pid) if loaded.server_pid else None
            usage = contender.run(loaded, output)
            server_cpu_seconds = server.elapsed() if server else None

        findings = None
        if verifier and usage.rows is not None:
            verifier.check_row_count(usage.rows)
            findings = Findings()
        elif verifier:
            findings = verifier.check(output)
        written = 0 if loads else sum(file.stat().st_size for file in output.rglob("*.parquet"))
        return Run(usage, server_cpu_seconds, written, findings)
