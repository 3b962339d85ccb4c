"""Spark's JDBC source in local mode. Starting the JVM and the session is off the clock."""

from pathlib import Path
from urllib.parse import urlsplit

from bench import workspace
from bench.peers import Prepared, Task
from tools.services.spark_session import start_session


def prepare(task: Task) -> Prepared:
    session = start_session(
        {
            "spark.master": f"local[{len(task.splits)}]",
            "spark.driver.memory": "2g",
            "spark.jars.packages": "org.postgresql:postgresql:42.7.8",
            "spark.jars.ivy": str(workspace.directory("ivy")),
            "spark.jars.ivySettings": str(Path(__file__).with_name("ivysettings.xml")),
        }
    )
    url = urlsplit(task.url)
    properties = {
        "driver": "org.postgresql.Driver",
        "user": url.username,
        "password": url.password,
        "fetchsize": str(task.batch_rows // 8),
        "prepareThreshold": "-1",  # Binary results from the first execution on.
    }

    def run() -> None:
        address = f"jdbc:postgresql://{url.hostname}:{url.port}{url.path}"
        rows = session.read.jdbc(address, task.table, predicates=task.splits, properties=properties)
        rows.write.parquet(task.output, mode="append", compression="snappy")

    return Prepared(session.version, run, helper_pids=(session.sparkContext._gateway.proc.pid,))
