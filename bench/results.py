"""What a benchmark run found, as plain data."""

from dataclasses import dataclass, field

from bench.contenders import Usage
from bench.verify import Findings


@dataclass(frozen=True)
class Run:
    usage: Usage
    server_cpu_seconds: float | None
    output_bytes: int
    findings: Findings | None  # None if the output was not checked.


@dataclass
class Result:
    """One tool's runs on one case. Times are the best of the runs, and memory is the worst."""

    tool: str
    runs: list[Run] = field(default_factory=list)
    error: str | None = None

    @property
    def wall_seconds(self) -> float:
        return min(run.usage.wall_seconds for run in self.runs)

    @property
    def client_cpu_seconds(self) -> float:
        return min(run.usage.client_cpu_seconds for run in self.runs)

    @property
    def server_cpu_seconds(self) -> float | None:
        return min((run.server_cpu_seconds for run in self.runs if run.server_cpu_seconds is not None), default=None)

    @property
    def peak_bytes(self) -> int:
        return max(run.usage.peak_bytes for run in self.runs)

    @property
    def output_bytes(self) -> int:
        return min(run.output_bytes for run in self.runs)

    @property
    def changed_columns(self) -> list[str]:
        return sorted({name for run in self.runs if run.findings for name in run.findings.changed})


@dataclass(frozen=True)
class Score:
    """A figure beside its target."""

    measure: str
    value: float
    unit: str
    target: float
    higher_is_better: bool

    @property
    def met(self) -> bool:
        return self.value >= self.target if self.higher_is_better else self.value <= self.target


@dataclass(frozen=True)
class Outcome:
    job: str
    source: str
    table: str
    results: list[Result]
    scores: list[Score]
