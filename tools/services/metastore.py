"""Real Hive on loopback: the metastores of 2.3, from Spark's jars, and of 4.0, and the query engine of 2.3."""

import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tools.services.hdfs import CLIENT_SETTINGS, site_xml
from tools.services.kerberos import kerberos_realm
from tools.services.maven import class_path, java_program
from tools.services.process import (
    HOST,
    Command,
    ServiceError,
    scratch_directory,
    serve,
    signal_when_orphaned,
    stop,
)
from tools.services.spark import spark_python
from tools.services.tls import make_key_store

_ROOT = Path(__file__).parents[2]
_MAIN = "org.apache.hadoop.hive.metastore.HiveMetaStore"
_HIVE_4 = [
    "org.apache.hive:hive-standalone-metastore-server:4.0.1",
    "org.apache.hadoop:hadoop-common:3.3.6",
    "org.apache.hadoop:hadoop-hdfs:3.3.6",
    "org.apache.hadoop:hadoop-hdfs-client:3.3.6",
    "org.apache.hadoop:hadoop-mapreduce-client-core:3.3.6",
]
_NOT_IN_HIVE_4 = ["jdk.tools:*", "log4j:*", "ch.qos.reload4j:*", "org.slf4j:slf4j-log4j12", "org.slf4j:slf4j-reload4j"]
_OPENED = "lang lang.reflect lang.invoke net io nio util util.regex util.concurrent util.concurrent.atomic"
_LOGGING = """\
rootLogger.level = info
rootLogger.appenderRef.out.ref = out
appender.out.type = Console
appender.out.name = out
appender.out.target = SYSTEM_ERR
"""
# Spark leaves Hive's LLAP out, and without these the first statement hangs.
_LLAP_STUBS = {
    "LlapSigner": "security; public interface LlapSigner { interface Signable {} }",
    "LlapIo": "io.api; public interface LlapIo {}",
    "LlapProxy": "io.api; public class LlapProxy { public static boolean isDaemon() { return false; }"
    " public static LlapIo getIo() { return null; } }",
}


@dataclass(frozen=True)
class Metastore:
    port: int
    warehouse: Path  # Where it keeps external tables.
    options: str = ""  # What a URL needs after its path.
    client_environment: Mapping[str, str] = field(default_factory=dict)


def _spark_jars() -> str:
    return f"{next(spark_python()[0].parents[1].glob('lib/python3*/site-packages/pyspark/jars'))}/*"


def _java(scratch: Path, jars: str, *options: str) -> list[str | Path]:
    """Finds its settings, and any classes of ours, in `scratch`."""
    (scratch / "log4j2.properties").write_text(_LOGGING)
    opens = [f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in _OPENED.split()]
    properties = {
        "java.io.tmpdir": scratch,
        "derby.system.home": scratch,
        "java.net.preferIPv4Stack": "true",
        "log4j.configurationFile": scratch / "log4j2.properties",
    }
    brief = ["-Xmx1g", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    defined = [f"-D{name}={value}" for name, value in properties.items()]
    return ["env", "LC_ALL=C.UTF-8", java_program(), *brief, *opens, *defined, *options, "-cp", f"{scratch}:{jars}"]


@contextmanager
def _serve(scratch: Path, settings: Mapping[str, str], command: Callable[[int], Command]) -> Iterator[int]:
    """It runs as this user, since it makes directories among the tests' files."""
    common = {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "datanucleus.connectionPoolingType": "HikariCP",
        "datanucleus.schema.autoCreateAll": "true",
        "hive.async.log.enabled": "false",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": f"file:{scratch}/warehouse",
    }
    (scratch / "hive-site.xml").write_text(site_xml(common | dict(settings)))
    ready = "Started the new metaserver on port"
    with serve(command, log=scratch / "log", ready=ready, stop_signal=signal.SIGKILL, as_this_user=True) as server:
        yield server.port


@contextmanager
def metastore_2(*reached: int) -> Iterator[Metastore]:
    """It listens on every interface, so it is confined, and can connect only to the ports that are `reached`."""
    jars = _spark_jars()
    with tempfile.TemporaryDirectory(prefix="penstock-hive-") as name:
        scratch = Path(name)
        confined = ["env", f"PYTHONPATH={_ROOT}", sys.executable, "-m", "tools.services.confined"]
        java = _java(scratch, jars)
        out = "".join(f",{each}" for each in reached)
        with _serve(scratch, {}, lambda port: [*confined, f"{port}{out}", *java, _MAIN, "-p", str(port)]) as port:
            yield Metastore(port, scratch / "warehouse")


@contextmanager
def metastore_4(*, secure: bool = False) -> Iterator[Metastore]:
    """It has a second root for external tables, as most sites do. `secure` is TLS, and Kerberos with encryption."""
    jars = class_path(_HIVE_4, exclude=_NOT_IN_HIVE_4)
    with ExitStack() as running:
        scratch = running.enter_context(scratch_directory("hive"))
        settings = {
            "metastore.thrift.bind.host": HOST,
            "hive.metastore.warehouse.external.dir": f"file:{scratch}/external",
            # The usual ones are classes of the query engine.
            "metastore.expression.proxy": "org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy",
            "metastore.task.threads.always": "org.apache.hadoop.hive.metastore.events.EventCleanerTask",
            "metastore.housekeeping.threads.on": "false",
        }
        options, query, environment = [], "", {}
        if secure:
            realm = running.enter_context(kerberos_realm("hive"))
            environment = realm.client_environment
            options.append(f"-Djava.security.krb5.conf={environment['KRB5_CONFIG']}")
            settings |= _secure_settings(scratch, realm.service_keytab)
            query = f"?ssl=true&ssl-ca={scratch}/ca.crt&principal=hive/_HOST@PENSTOCK.INVALID"
        java = _java(scratch, jars, *options)
        port = running.enter_context(_serve(scratch, settings, lambda port: [*java, _MAIN, "-p", str(port)]))
        yield Metastore(port, scratch / "external", query, environment)


def _secure_settings(scratch: Path, keytab: Path) -> dict[str, str]:
    password = make_key_store(scratch)
    hadoop = {
        "hadoop.security.authentication": "kerberos",
        "hadoop.security.auth_to_local": "RULE:[1:$1]\nRULE:[2:$1]",
        "hadoop.rpc.protection": "privacy",
    }
    (scratch / "core-site.xml").write_text(site_xml(hadoop))
    return {
        "hive.metastore.use.SSL": "true",
        "hive.metastore.keystore.path": str(scratch / "keys"),
        "hive.metastore.keystore.password": password,
        "hive.metastore.sasl.enabled": "true",
        "hive.metastore.kerberos.keytab.file": str(keytab),
        "hive.metastore.kerberos.principal": f"hive/{HOST}@PENSTOCK.INVALID",
    }


class Hive:
    """Runs HiveQL."""

    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self._process = process
        self._log = log

    def query(self, statement: str) -> list[str]:
        """Its rows as Hive's own command line prints them, with tabs between the values."""
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(statement.replace("\n", " ").encode() + b"\n")
        self._process.stdin.flush()
        answer: list[str] | str = json.loads(self._process.stdout.readline() or b'"Hive exited"')
        if isinstance(answer, str):
            raise ServiceError(f"{answer}\n{self._log.read_text(errors='replace')[-3000:]}")
        return answer


@contextmanager
def hive_engine(metastore: Metastore) -> Iterator[Hive]:
    """It runs its jobs in its own process, and listens nowhere."""
    jars = _spark_jars()
    with tempfile.TemporaryDirectory(prefix="penstock-hiveql-") as name:
        scratch = Path(name)
        directories = ("hive.exec.scratchdir", "hive.exec.local.scratchdir", "hive.querylog.location", "hadoop.tmp.dir")
        settings = {
            **{setting: str(scratch / setting) for setting in directories},
            **CLIENT_SETTINGS,
            "hive.metastore.uris": f"thrift://{HOST}:{metastore.port}",
            "hive.metastore.warehouse.dir": f"file:{metastore.warehouse}",
            "hive.cbo.enable": "false",
            "hive.exec.schema.evolution": "false",  # Otherwise no table can leave ORC.
            "hive.exec.dynamic.partition.mode": "nonstrict",
            "hive.exec.submit.local.task.via.child": "false",
            "hive.exec.counters.pull.interval": "50",
            "hive.jar.path": str(next(Path(jars).parent.glob("hive-exec-*.jar"))),
            "mapreduce.framework.name": "local",
        }
        (scratch / "hive-site.xml").write_text(site_xml(settings))
        for stub, text in _LLAP_STUBS.items():
            (scratch / f"{stub}.java").write_text(f"package org.apache.hadoop.hive.llap.{text}")
        sources = [*scratch.glob("*.java"), Path(__file__).with_name("HiveShell.java")]
        subprocess.run([java_program("javac"), "-proc:none", "-cp", jars, "-d", scratch, *sources], check=True)
        with (scratch / "log").open("wb") as log:
            process = subprocess.Popen(
                [*_java(scratch, jars, "-Duser.timezone=UTC"), "HiveShell"],
                cwd=scratch,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                preexec_fn=signal_when_orphaned(signal.SIGKILL),
            )
        with process:
            try:
                yield Hive(process, scratch / "log")
            finally:
                stop(process, signal.SIGKILL)
