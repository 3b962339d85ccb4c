"""Runs clang-tidy with GCC's compile commands.

Most of clang-tidy's time goes on parsing library headers, so the sources of a folder are checked as one translation
unit. Names in anonymous namespaces must therefore be unique within a folder. A batch that has passed is skipped until
something that it reads changes.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

_CONFIGURATION = Path(".clang-tidy")
_INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


@dataclass(frozen=True)
class Batch:
    sources: tuple[Path, ...]
    flags: tuple[str, ...]


def check(files: Sequence[Path], build_directory: Path) -> bool:
    """Checks `files`, which are relative to the checkout, the working directory."""
    batches = _plan(files, build_directory)
    reached = {path for batch in batches for path in _inputs(batch)}
    missed = [path for path in files if path.resolve() not in reached]
    for path in missed:
        print(f"{path}: error: no target compiles or includes this file")

    passed = Path(os.environ["PENSTOCK_CACHE"], "clang-tidy")
    passed.mkdir(exist_ok=True)
    scratch = build_directory / "clang-tidy"
    scratch.mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda batch: _run(batch, scratch, passed), batches))
    return all(outcomes) and not missed


def _plan(files: Sequence[Path], build_directory: Path) -> list[Batch]:
    ours = {path.resolve() for path in files}
    groups: dict[tuple[Path, tuple[str, ...]], set[Path]] = defaultdict(set)
    for entry in json.loads((build_directory / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source in ours:
            compiler, *arguments = shlex.split(entry["command"])
            groups[source.parent, (*_portable_flags(arguments), *_toolchain_flags(compiler))].add(source)
    batches = [Batch(tuple(sorted(sources)), flags) for (_, flags), sources in groups.items()]
    return sorted(batches, key=lambda batch: len(batch.sources), reverse=True)


def _portable_flags(arguments: Sequence[str]) -> Iterator[str]:
    """The flags that decide what the code means. GCC's warnings and precompiled headers are no use to clang."""
    words = iter(arguments)
    for word in words:
        if word == "-isystem":
            yield word + next(words)
        elif word.startswith(("-I", "-D", "-U", "-std=", "-m")):
            yield word


@functools.cache
def _toolchain_flags(compiler: str) -> tuple[str, ...]:
    """Points clang at the C and C++ libraries of `compiler`, but not at its intrinsics, which only GCC can parse."""
    command = [compiler, "-E", "-v", "-x", "c++", os.devnull]
    report = subprocess.run(command, capture_output=True, text=True, check=True, env={"LC_ALL": "C"}).stderr
    listing = report.split("#include <...> search starts here:")[1].split("End of search list.")[0]
    flags = ["-nostdlibinc"]
    for directory in (Path(line).resolve() for line in listing.split()):
        if "c++" in directory.parts:
            flags.append(f"-isystem{directory}")
        elif "gcc" not in directory.parts:
            flags.append(f"-idirafter{directory}")
    return tuple(flags)


def _inputs(batch: Batch) -> set[Path]:
    """The batch's sources, and the headers in the checkout that they include at any depth."""
    search_path = [Path(flag.removeprefix("-I")) for flag in batch.flags if flag.startswith("-I")]
    found = set(batch.sources)
    pending = list(batch.sources)
    while pending:
        path = pending.pop()
        for name in _INCLUDE.findall(path.read_bytes()):
            for directory in (path.parent, *search_path):
                header = (directory / name.decode()).resolve()
                if header not in found and header.is_relative_to(Path.cwd()) and header.is_file():
                    found.add(header)
                    pending.append(header)
    return found


def _fingerprint(batch: Batch) -> str:
    """Covers the tool and the libraries through their paths, which hold the hashes of their environments."""
    files = [*sorted(_inputs(batch)), _CONFIGURATION, Path(__file__)]
    contents = [f"{path} {hashlib.sha256(path.read_bytes()).hexdigest()}" for path in files]
    description = "\n".join([str(shutil.which("clang-tidy")), *batch.flags, *contents])
    return hashlib.sha256(description.replace(f"{Path.cwd()}/", "").encode()).hexdigest()


def _run(batch: Batch, scratch: Path, passed: Path) -> bool:
    marker = passed / _fingerprint(batch)
    if marker.exists():
        return True
    unit = scratch / f"{marker.name}.cc"
    unit.write_text("".join(f'#include "{source}"\n' for source in batch.sources))
    command = [
        "clang-tidy",
        "--quiet",
        "--experimental-custom-checks",
        f"--config-file={_CONFIGURATION}",
        str(unit),
        "--",
        "-w",
        *batch.flags,
    ]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    unit.unlink()
    if done.returncode != 0:
        print(done.stdout, flush=True)
        return False
    marker.touch()
    return True
