"""The side of spark.py that runs in Spark's environment. The JVM exits by itself when this process does."""

import signal
import sys
from collections.abc import Mapping
from multiprocessing.connection import Connection

from pyspark.sql import SparkSession

from tools.services.process import HOST


def start_session(settings: Mapping[str, str]) -> SparkSession:
    """Starts a session that listens on loopback only."""
    confined = {
        "spark.master": "local[*]",
        "spark.driver.host": HOST,
        "spark.driver.bindAddress": HOST,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
    }
    return SparkSession.builder.config(map={**confined, **settings}).getOrCreate()


def answer_statements(session: SparkSession, channel: Connection) -> None:
    """Replies to each statement with its rows, or with the text of its error."""
    while True:
        statement = channel.recv()
        try:
            channel.send([row.asDict(recursive=True) for row in session.sql(statement).collect()])
        except Exception as error:
            channel.send(f"{type(error).__name__}: {error}")


def main() -> None:
    local = {"spark.master": "local[2]", "spark.sql.shuffle.partitions": "2"}
    catalog = {"spark.sql.catalogImplementation": sys.argv[2], "spark.hadoop.hive.metastore.uris": sys.argv[3]}
    session = start_session(local | catalog)
    jvm = session.sparkContext._gateway.proc
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        answer_statements(session, Connection(int(sys.argv[1])))
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        jvm.terminate()
        jvm.wait()


if __name__ == "__main__":
    main()
