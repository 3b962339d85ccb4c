"""The stores that test_stores.py runs on. To add one, write a fixture that gives such a target, and list it here.

A target has `url`, an empty directory's address; `env`, the variables that lead there; and `put(name, data)`,
`get(name)` and `names()`, which reach the files below that directory without penstock.
"""

import base64
import secrets
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from readers import arrow_rows

from tools.services.cloud_clients import CloudClient
from tools.services.hdfs import USER
from tools.services.http_proxy import HttpProxy

CLOUDS = ["s3", pytest.param("azure", marks=pytest.mark.cluster), pytest.param("gcs", marks=pytest.mark.cluster)]
TARGETS = ["disk", *CLOUDS, pytest.param("hdfs", marks=pytest.mark.cluster)]


@dataclass
class Disk:
    root: Path
    env: dict = field(default_factory=dict)

    @property
    def url(self):
        return str(self.root)

    def put(self, name, data):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(data)

    def get(self, name):
        return (self.root / name).read_bytes()

    def names(self):
        return sorted(str(path.relative_to(self.root)) for path in self.root.rglob("*") if path.is_file())


@dataclass
class Bucket:
    """A new bucket, which penstock reaches through `proxy`; or directly, with `direct_env`."""

    client: CloudClient
    proxy: HttpProxy

    def __post_init__(self):
        self.name = f"test-{secrets.token_hex(4)}"
        self.url = self.client.make_bucket(self.name)
        self.env = self.client.settings(self.proxy.port)
        self.direct_env = self.client.settings(self.client.port)

    def put(self, name, data):
        self.client.put(self.name, name, data)

    def get(self, name):
        return self.client.get(self.name, name)

    def names(self):
        return sorted(self.client.keys(self.name))


class HdfsDirectory:
    """A new directory of a cluster, which the test reaches through Hadoop's own client, and not WebHDFS."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.path = f"/data/test-{secrets.token_hex(4)}"
        self.url = cluster.url + self.path
        self.env = cluster.client_environment
        cluster.fs("-mkdir", self.path)
        cluster.fs("-chmod", "777", self.path)

    def put(self, name, data):
        self.cluster.command("write", USER, f"{self.path}/{name}", base64.b64encode(data).decode())

    def get(self, name):
        return self.cluster.command("read", f"{self.path}/{name}")

    def names(self):
        paths = self.cluster.command("files", self.path).decode().splitlines()
        return sorted(path.removeprefix(f"{self.path}/") for path in paths)

    def stat(self, name, fields):
        """As `hadoop fs -stat` gives them."""
        return self.cluster.fs("-stat", fields, f"{self.path}/{name}").decode().strip()


def contents(target, directory=""):
    """The bytes of each file, by its name below a directory that is given with its slash."""
    return {name.removeprefix(directory): target.get(name) for name in target.names() if name.startswith(directory)}


def visible(target, table):
    """The files of a table that a Hive reader takes for data."""
    inside = (name.removeprefix(f"{table}/") for name in target.names() if name.startswith(f"{table}/"))
    return [name for name in inside if not any(part[:1] in "_." for part in name.split("/"))]


def leftovers(target, table):
    """All but that table's data, state and lock."""
    kept = {f"{table}/{name}" for name in (*visible(target, table), "_penstock/table.json", "_penstock/lock")}
    return [name for name in target.names() if name not in kept]


def stored_rows(target, table, partition_schema=None):
    """The sorted rows that pyarrow finds in a copy of a table's files."""
    with tempfile.TemporaryDirectory() as directory:
        for name in visible(target, table):
            Disk(Path(directory)).put(name, target.get(f"{table}/{name}"))
        return sorted(arrow_rows(directory, partition_schema))
