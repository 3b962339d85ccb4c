"""Hadoop's own mini cluster, with one DataNode, on loopback."""

import signal
import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from tools.services.kerberos import Realm, kerberos_realm
from tools.services.maven import class_path, java_program
from tools.services.process import (
    HOST,
    ServiceError,
    scratch_directory,
    serve,
    write_config,
)
from tools.services.tls import make_key_store

HADOOP_VERSION = "3.5.0"
NAME_SERVICE = "lake"
USER = "client"

_MODULES = ("client-minicluster", "client-api", "client-runtime")
_JARS = [
    *(f"org.apache.hadoop:hadoop-{module}:{HADOOP_VERSION}" for module in _MODULES),
    "org.junit.jupiter:junit-jupiter-api:5.13.3",  # The mini cluster calls it.
]
# Here nearly every file is closed before the DataNode has reported it, and Hadoop's client would then sleep for 0.4 s.
CLIENT_SETTINGS = {
    "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": "2",
    "dfs.client.block.write.locateFollowingBlock.retries": "14",
}
_SETTINGS = {
    **CLIENT_SETTINGS,
    "dfs.replication": "1",
    "dfs.namenode.fs-limits.min-block-size": "512",
    "dfs.namenode.acls.enabled": "true",
    "dfs.datanode.hostname": HOST,
    "hadoop.security.group.mapping": "org.apache.hadoop.security.NullGroupsMapping",
}


def site_xml(settings: Mapping[str, str]) -> str:
    """The text of a file such as hdfs-site.xml."""
    properties = (f"<property><name>{name}</name><value>{escape(v)}</value></property>" for name, v in settings.items())
    return "<configuration>\n" + "\n".join(properties) + "\n</configuration>\n"


@dataclass(frozen=True)
class Hdfs:
    """A running cluster, in whose /data anyone may write."""

    directory: Path
    pid: int
    realm: Realm | None

    @property
    def ports(self) -> list[tuple[int, int]]:
        """For each NameNode, that of RPC and that of WebHDFS."""
        return [(int(line.split()[0]), int(line.split()[1])) for line in self.command("ports").decode().splitlines()]

    @property
    def url(self) -> str:
        """Of the first NameNode."""
        return f"{'swebhdfs' if self.realm else 'webhdfs'}://{HOST}:{self.ports[0][1]}"

    @property
    def client_environment(self) -> dict[str, str]:
        """What makes a client USER."""
        if self.realm:
            return self.realm.client_environment | {"SSL_CERT_FILE": str(self.directory / "ca.crt")}
        return {"HADOOP_USER_NAME": USER}

    def fs(self, *words: str | Path) -> bytes:
        """Runs `hadoop fs` as the superuser. That is Hadoop's own client, and does not use WebHDFS."""
        return self.command("fs", *words)

    def command(self, *words: str | Path) -> bytes:
        """One of those in MiniHdfs.java."""
        with socket.socket(socket.AF_UNIX) as control:
            control.connect(str(self.directory / "control"))
            control.sendall("\t".join(map(str, words)).encode() + b"\n")
            answer = control.makefile("rb").read()
        if not answer.endswith(b"\0"):
            raise ServiceError(f"{words} failed: {answer.decode(errors='replace')}")
        return answer[:-1]


@contextmanager
def mini_hdfs(
    *, name_nodes: int = 1, secure: bool = False, settings: Mapping[str, str] = {}, brief: bool = True
) -> Iterator[Hdfs]:
    """`secure` is Kerberos and HTTPS. A `brief` cluster starts sooner, and never gets as fast."""
    jars = class_path(_JARS)
    with ExitStack() as running:
        scratch = running.enter_context(scratch_directory("hdfs"))
        realm = running.enter_context(kerberos_realm("hdfs", "HTTP")) if secure else None
        options = ["-Xmx1g", "-XX:-UsePerfData", f"-Djava.io.tmpdir={scratch}", "-Djava.net.preferIPv4Stack=true"]
        options += ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"] if brief else []
        all_settings = {**_SETTINGS, "hadoop.tmp.dir": str(scratch), **settings}
        if realm:
            options.append(f"-Djava.security.krb5.conf={realm.client_environment['KRB5_CONFIG']}")
            all_settings |= _secure_settings(scratch, realm)
        if name_nodes > 1:
            provider = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
            all_settings[f"dfs.client.failover.proxy.provider.{NAME_SERVICE}"] = provider
        write_config(scratch / "hdfs-site.xml", site_xml(all_settings))
        source = write_config(scratch / "MiniHdfs.java", Path(__file__).with_name("MiniHdfs.java").read_text())
        command = ["env", "LC_ALL=C.UTF-8", java_program(), *options, "-cp", f"{scratch}:{jars}", source, scratch]
        server = running.enter_context(
            serve(
                lambda _: [*map(str, command), str(name_nodes)],
                log=scratch / "log",
                ready="the cluster is ready",
                stop_signal=signal.SIGKILL,
            )
        )
        cluster = Hdfs(scratch, server.pid, realm)
        cluster.fs("-mkdir", "/data")
        cluster.fs("-chmod", "777", "/data")
        yield cluster


def _secure_settings(scratch: Path, realm: Realm) -> dict[str, str]:
    password = make_key_store(scratch)
    keys = {"location": str(scratch / "keys"), "type": "pkcs12", "password": password, "keypassword": password}
    write_config(scratch / "ssl-server.xml", site_xml({f"ssl.server.keystore.{k}": v for k, v in keys.items()}))
    keytab, web = str(realm.service_keytab), f"HTTP/{HOST}@PENSTOCK.INVALID"
    return {
        "hadoop.security.authentication": "kerberos",
        "hadoop.security.auth_to_local": "RULE:[1:$1]\nRULE:[2:$1]",
        "hadoop.proxyuser.hdfs.hosts": "*",
        "hadoop.proxyuser.hdfs.users": "*",
        "hadoop.http.filter.initializers": "org.apache.hadoop.hdfs.web.AuthFilterInitializer",
        "hadoop.http.authentication.type": "kerberos",
        "hadoop.http.authentication.kerberos.principal": web,
        "hadoop.http.authentication.kerberos.keytab": keytab,
        "dfs.web.authentication.kerberos.principal": web,
        "dfs.web.authentication.kerberos.keytab": keytab,
        **{f"dfs.{node}.kerberos.principal": f"hdfs/{HOST}@PENSTOCK.INVALID" for node in ("namenode", "datanode")},
        **{f"dfs.{node}.keytab.file": keytab for node in ("namenode", "datanode")},
        "dfs.block.access.token.enable": "true",
        "dfs.data.transfer.protection": "authentication",
        "dfs.http.policy": "HTTPS_ONLY",
        "dfs.namenode.https-address": f"{HOST}:0",
        "dfs.datanode.https.address": f"{HOST}:0",
    }
