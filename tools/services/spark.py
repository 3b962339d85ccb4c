"""A local Spark session, in a process and an environment of its own."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

from tools.services.maven import trust_options
from tools.services.process import HOST, ServiceError, UnavailableError, signal_when_orphaned, stop

_ROOT = Path(__file__).parents[2]


def spark_python() -> tuple[Path, dict[str, str]]:
    """The interpreter that has pyspark, and the environment variables to run it with."""
    prefix = os.environ.get("PENSTOCK_SPARK_ENV")
    if not prefix:
        raise UnavailableError("Spark is not installed; ./dev test --cluster and ./dev bench --spark install it")
    python = Path(prefix, "bin/python")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SPARK_", "HADOOP_"))}
    if trust := trust_options():
        inherited.setdefault("JAVA_TOOL_OPTIONS", " ".join(trust))
    return python, inherited | {
        "PATH": f"{python.parent}:{os.environ['PATH']}",
        "JAVA_HOME": f"{prefix}/lib/jvm",
        "PYSPARK_PYTHON": str(python),
        "PYTHONPATH": str(_ROOT),
        "SPARK_LOCAL_IP": HOST,
        "TZ": "UTC",
    }


class Spark:
    """Runs Spark SQL. Timestamps come back as naive datetimes in UTC, and structs as dicts."""

    def __init__(self, channel: Connection, log: Path) -> None:
        self._channel = channel
        self._log = log

    def query(self, statement: str) -> list[tuple[Any, ...]]:
        return [tuple(row.values()) for row in self._ask(statement)]

    def read(self, path: Path) -> list[dict[str, Any]]:
        """The rows of a Parquet file or table directory, partition columns included."""
        return self._ask(f"SELECT * FROM parquet.`{path}`")

    def schema(self, path: Path) -> dict[str, str]:
        """Spark's type for each column of a Parquet file or table directory."""
        return {
            row["col_name"]: row["data_type"] for row in self._ask(f"DESCRIBE QUERY FROM parquet.`{path}` SELECT *")
        }

    def _ask(self, statement: str) -> list[dict[str, Any]]:
        try:
            self._channel.send(statement)
            answer: list[dict[str, Any]] | str = self._channel.recv()
        except (EOFError, ConnectionError):
            raise ServiceError(f"Spark exited:\n{self._log.read_text(errors='replace')}") from None
        if isinstance(answer, str):
            raise ServiceError(answer)
        return answer


@contextmanager
def local_spark(
    catalog: Literal["in-memory", "hive"] = "in-memory", metastore_port: int | None = None
) -> Iterator[Spark]:
    """Unless a port is given, Hive's metastore is embedded, and listens nowhere."""
    python, environment = spark_python()
    metastore = f"thrift://{HOST}:{metastore_port}" if metastore_port else ""
    ours, theirs = Pipe()
    with tempfile.TemporaryDirectory(prefix="penstock-spark-") as scratch:
        log = Path(scratch, "log")
        with theirs, log.open("wb") as output:
            process = subprocess.Popen(
                [python, "-m", "tools.services.spark_session", str(theirs.fileno()), catalog, metastore],
                cwd=scratch,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                preexec_fn=signal_when_orphaned(signal.SIGKILL),
            )
        try:
            yield Spark(ours, log)
        finally:
            stop(process, signal.SIGTERM)
            ours.close()
