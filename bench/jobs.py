"""The kinds of work that are measured, and penstock's targets for each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bench.contenders import FLOOR, PEERS, Contender, Penstock
from bench.datasets import TEN_ROWS, Dataset
from bench.load import LOAD_PEERS, PenstockLoad
from bench.results import Result, Score
from bench.sources import LoadedTable

MIB = 1 << 20

# How many times better than the best peer penstock should be, for each source.
_WALL_TARGETS = {"postgres": 1.5, "mysql": 1.5, "sqlite": 2.0}
_CPU_TARGETS = {"postgres": 2.5, "mysql": 2.5, "sqlite": 2.0}


@dataclass(frozen=True)
class Job:
    contenders: Callable[[LoadedTable], Sequence[Contender]]
    # Takes the source's name and the results, by tool, of the tools that ran and did not fail.
    scores: Callable[[str, Mapping[str, Result]], Iterator[Score]]
    datasets: Sequence[Dataset] | None = None  # In place of those that the user chose.
    loads: bool = False  # The tools write a table of the database, not files.


def _memory_score(ours: Result) -> Score:
    return Score("peak memory", ours.peak_bytes / MIB, " MiB", 256, higher_is_better=False)


def _copy_contenders(loaded: LoadedTable) -> list[Contender]:
    return [Penstock(), *(peer for peer in (*PEERS, FLOOR) if loaded.source in peer.sources)]


def race_scores(results: Mapping[str, Result], wall: float, cpu: float | None, floor: float | None) -> Iterator[Score]:
    """Against the peers and the floor, with these targets."""
    if not (ours := results.get("penstock")):
        return
    if peers := [result for tool, result in results.items() if tool not in ("penstock", FLOOR.name)]:
        fastest = min(peers, key=lambda peer: peer.wall_seconds)
        speed = fastest.wall_seconds / ours.wall_seconds
        yield Score(f"faster than {fastest.tool}", speed, "x", wall, higher_is_better=True)

        if cpu:
            frugal = min(peers, key=lambda peer: peer.client_cpu_seconds)
            thrift = frugal.client_cpu_seconds / ours.client_cpu_seconds
            yield Score(f"less client CPU than {frugal.tool}", thrift, "x", cpu, higher_is_better=True)

        if ours.output_bytes:
            smallest = min(peers, key=lambda peer: peer.output_bytes)
            size = 100 * ours.output_bytes / smallest.output_bytes
            yield Score(f"output size against {smallest.tool}", size, "%", 100, higher_is_better=False)
    if floor and (limit := results.get(FLOOR.name)):
        yield Score(
            "time against the floor", ours.wall_seconds / limit.wall_seconds, "x", floor, higher_is_better=False
        )
    yield _memory_score(ours)


def _copy_scores(source: str, results: Mapping[str, Result]) -> Iterator[Score]:
    return race_scores(results, _WALL_TARGETS[source], _CPU_TARGETS[source], floor=1.25)


def _load_contenders(loaded: LoadedTable) -> list[Contender]:
    return [PenstockLoad(), *(peer for peer in LOAD_PEERS if loaded.source in peer.sources)]


def _load_scores(source: str, results: Mapping[str, Result]) -> Iterator[Score]:
    return race_scores(results, *((1.6, 2.0, 1.2) if source == "postgres" else (1.0, None, None)))


def _partition_contenders(loaded: LoadedTable) -> list[Contender]:
    buckets = f"bucket={loaded.dataset.table.bucket_column} % 100"
    return [Penstock(), Penstock("penstock partitioned", ("--partition-by", buckets))]


def _partition_scores(_source: str, results: Mapping[str, Result]) -> Iterator[Score]:
    plain, partitioned = results.get("penstock"), results.get("penstock partitioned")
    if plain and partitioned:
        added = 100 * (partitioned.wall_seconds / plain.wall_seconds - 1)
        yield Score("time added by 100 partitions", added, "%", 30, higher_is_better=False)
        yield _memory_score(partitioned)


def _startup_scores(_source: str, results: Mapping[str, Result]) -> Iterator[Score]:
    if ours := results.get("penstock"):
        yield Score("start to exit", 1000 * ours.wall_seconds, " ms", 100, higher_is_better=False)


JOBS = {
    "copy": Job(_copy_contenders, _copy_scores),
    "partition": Job(_partition_contenders, _partition_scores),
    "load": Job(_load_contenders, _load_scores, loads=True),
    "startup": Job(lambda _: [Penstock()], _startup_scores, datasets=[TEN_ROWS]),
}
