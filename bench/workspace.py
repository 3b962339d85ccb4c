"""Where generated data is kept between runs."""

import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# Raise this when the generated rows, or the way they are loaded, change.
DATA_VERSION = 1


class BenchError(Exception):
    """A tool or the benchmark's own set-up failed."""


def directory(name: str) -> Path:
    path = Path(os.environ["PENSTOCK_CACHE"], f"bench-{DATA_VERSION}", name)
    path.mkdir(parents=True, exist_ok=True)
    return path


def cached(path: Path, make: Callable[[Path], None]) -> Path:
    """Returns `path`, first calling `make` to write it under another name if it is absent."""
    with locked(path.with_suffix(".lock")):
        if not path.exists():
            progress(f"making {path}")
            partial = path.with_suffix(".partial")
            partial.unlink(missing_ok=True)
            make(partial)
            partial.rename(path)
    return path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress(f"waiting for the ./dev bench that holds {path}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
