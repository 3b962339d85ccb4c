"""Formats the outcomes as Markdown for people and as JSON for programs."""

import json
import os
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from bench.jobs import MIB
from bench.results import Outcome, Result, Score

_METHOD = """\
Times are in seconds, the best of {repeats} taken in turn; memory is the highest peak. penstock runs with default
options and is timed from start to exit, fsync included. Peers are timed from inside, after Python has started and
imported them, and do not fsync their files; their memory includes the interpreter. Parquet files use
snappy."""


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB"


def publish(outcomes: Sequence[Outcome], setup: Mapping[str, str], repeats: int, json_path: Path) -> int:
    """Prints and saves the report, and returns the exit status: 1 if penstock failed or changed a value."""
    print(as_markdown(outcomes, setup, repeats), end="")
    json_path.parent.mkdir(parents=True, exist_ok=True)
    json_path.write_text(as_json(outcomes, setup))
    ours = [result for outcome in outcomes for result in outcome.results if result.tool.startswith("penstock")]
    return 1 if any(result.error or result.changed_columns for result in ours) else 0


def as_json(outcomes: Sequence[Outcome], setup: Mapping[str, str]) -> str:
    cases = [
        asdict(outcome) | {"scores": [asdict(score) | {"met": score.met} for score in outcome.scores]}
        for outcome in outcomes
    ]
    return json.dumps({"setup": setup, "cases": cases}, indent=2) + "\n"


def as_markdown(outcomes: Sequence[Outcome], setup: Mapping[str, str], repeats: int) -> str:
    seen: dict[str, dict[str, None]] = {}
    for result in (result for outcome in outcomes for result in outcome.results):
        seen.setdefault(result.tool.split()[0], {}).update(dict.fromkeys(run.usage.version for run in result.runs))
    versions = {tool: "; ".join(found) for tool, found in seen.items() if found}
    sections = [
        _METHOD.format(repeats=repeats),
        "\n".join(f"- {name}: {value}" for name, value in {**setup, **versions}.items()),
    ]
    header = ("Tool", "Wall", "Client CPU", "Server CPU", "Peak MiB", "Output MiB", "Values")
    for outcome in outcomes:
        sections += [f"### {_title(outcome)}", _table(header, map(_result_row, outcome.results))]
    if scores := [(_title(outcome), *_score_row(score)) for outcome in outcomes for score in outcome.scores]:
        sections += ["### Targets", _table(("Case", "Measure", "penstock", "Target", "Met"), scores)]
    return "\n\n".join(sections) + "\n"


def _title(outcome: Outcome) -> str:
    return f"{outcome.job}: {outcome.source}, {outcome.table}"


def _result_row(result: Result) -> tuple[str, ...]:
    if result.error:
        return (result.tool, "", "", "", "", "", "failed: " + " ".join(result.error.replace("|", "/").split()))
    return (
        result.tool,
        f"{result.wall_seconds:.3f}",
        f"{result.client_cpu_seconds:.3f}",
        "" if result.server_cpu_seconds is None else f"{result.server_cpu_seconds:.2f}",
        f"{result.peak_bytes / MIB:.0f}",
        f"{result.output_bytes / MIB:.2f}" if result.output_bytes else "",
        _verdict(result),
    )


def _verdict(result: Result) -> str:
    findings = result.runs[0].findings
    if findings is None:
        return "not checked"
    if result.runs[0].usage.rows is not None:
        return "rows counted"
    verdict = "equal"
    if changed := result.changed_columns:
        verdict = f"changed in {', '.join(changed[:4])}" + (f" and {len(changed) - 4} more" if changed[4:] else "")
    return f"{verdict}; decimals as {' or '.join(findings.retyped)}" if findings.retyped else verdict


def _score_row(score: Score) -> tuple[str, ...]:
    digits = 2 if score.unit == "x" else 1
    bound = "at least" if score.higher_is_better else "at most"
    value = f"{score.value:.{digits}f}{score.unit}"
    return score.measure, value, f"{bound} {score.target:g}{score.unit}", "yes" if score.met else "no"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = list(rows)
    widths = [min(40, max(map(len, column))) for column in zip(header, *body, strict=True)]
    lines = [header, ["-" * width for width in widths], *body]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
