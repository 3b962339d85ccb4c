"""Defines and inspects tables behind penstock's back: in a metastore over Thrift, or in a directory catalog's files."""

import json
import secrets
from dataclasses import dataclass
from pathlib import Path

from tools.services.metastore_mock import partition_name
from tools.services.process import HOST, ServiceError
from tools.services.thrift import I16, Map, call, from_json, to_json

_HIVE = "org.apache.hadoop.hive"
_LAZY = f"{_HIVE}.serde2.lazy.LazySimpleSerDe"
_PARQUET = f"{_HIVE}.ql.io.parquet"
_AVRO = f"{_HIVE}.ql.io.avro.AvroContainer"
_CAPABILITIES = [
    "HIVEMANAGEDINSERTWRITE",
    "HIVEMANAGESTATS",
    "HIVECACHEINVALIDATE",
    "CONNECTORWRITE",
    "HIVEBUCKET2",
    "EXTWRITE",
]
CLASSES = {
    "text": (_LAZY, "org.apache.hadoop.mapred.TextInputFormat", f"{_HIVE}.ql.io.HiveIgnoreKeyTextOutputFormat"),
    "parquet": (
        f"{_PARQUET}.serde.ParquetHiveSerDe",
        f"{_PARQUET}.MapredParquetInputFormat",
        f"{_PARQUET}.MapredParquetOutputFormat",
    ),
    "orc": tuple(f"{_HIVE}.ql.io.orc.Orc{part}" for part in ("Serde", "InputFormat", "OutputFormat")),
    "avro": (f"{_HIVE}.serde2.avro.AvroSerDe", f"{_AVRO}InputFormat", f"{_AVRO}OutputFormat"),
    "rcfile": (
        f"{_HIVE}.serde2.columnar.ColumnarSerDe",
        f"{_HIVE}.ql.io.RCFileInputFormat",
        f"{_HIVE}.ql.io.RCFileOutputFormat",
    ),
}


def fields(columns):
    """Takes "id int; name string; note string a comment"."""
    return [dict(enumerate(column.split(maxsplit=2), 1)) for column in columns.split(";") if column]


def storage(columns, location, stored="text", serde=(), buckets=-1):
    serde_class, reader, writer = CLASSES[stored]
    described = {1: fields(columns), 2: f"file:{location}", 3: reader, 4: writer, 6: buckets}
    return described | {7: {2: serde_class, 3: Map(serde)}, 8: [columns.split()[0]] if buckets > 0 else [], 9: []}


@dataclass(frozen=True)
class Entry:
    """A table or a partition, as the catalog has it."""

    struct: dict
    storage: dict
    parameters: dict
    location: Path

    @property
    def columns(self):
        return "; ".join(" ".join(field.values()) for field in self.storage[1])

    @property
    def keys(self):
        return "; ".join(" ".join(field.values()) for field in self.struct[8])

    @property
    def statistics(self):
        return tuple(self.parameters.get(name) for name in ("numRows", "numFiles", "totalSize"))

    @property
    def files(self):
        return [path for path in self.location.iterdir() if path.name[0] not in "._"]

    def true_statistics(self, rows):
        return (str(rows), str(len(self.files)), str(sum(path.stat().st_size for path in self.files)))


class Catalog:
    """One database, which does not exist yet. `place` is how penstock names it, and `home` is where it will lie."""

    def __init__(self, top, warehouse, suffix=""):
        self.top = top
        self.database = f"d{secrets.token_hex(5)}"
        self.place = f"{top}/{self.database}{suffix}"
        self.home = self.managed_home = warehouse / f"{self.database}.db"

    def define(self, name, columns, *, keys="", parameters=(), kind="EXTERNAL_TABLE", location=None, **layout):
        """Returns the table's directory."""
        location = location or (self.home if kind == "EXTERNAL_TABLE" else self.managed_home) / name
        location.mkdir(parents=True, exist_ok=True)
        external = {"EXTERNAL": "TRUE"} if kind == "EXTERNAL_TABLE" else {}
        described = storage(columns, location, **layout) | {10: Map(kept="yes")}
        table = {1: name, 2: self.database, 3: "someone", 7: described, 8: fields(keys)}
        self._create(table | {9: Map(external | dict(parameters)), 12: kind})
        return location

    def define_view(self, name, query, columns="id int"):
        described = storage(columns, "")
        del described[2]
        self._create(
            {1: name, 2: self.database, 7: described, 8: [], 9: Map(), 10: query, 11: query, 12: "VIRTUAL_VIEW"}
        )

    def add_partition(self, name, values, location, columns, parameters=(), **layout):
        location.mkdir(parents=True, exist_ok=True)
        self._add(
            name, {1: values, 2: self.database, 3: name, 6: storage(columns, location, **layout), 7: Map(parameters)}
        )
        return location

    def table(self, name):
        found = self._table(name)
        return found and Entry(found, found[7], found[9], self._path(found[7].get(2, "")))

    def partitions(self, name):
        """By the tuple of their values."""
        return {tuple(p[1]): Entry(p, p[6], p[7], self._path(p[6][2])) for p in self._partitions(name)}

    def _path(self, location):
        return self.home.parent / location.removeprefix("file:")


class MetastoreCatalog(Catalog):
    def __init__(self, server, getter="get_table"):
        super().__init__(f"hive://{HOST}:{server.port}", server.warehouse)
        self.server = server
        self._getter = getter
        self.managed_home = server.warehouse.with_name("warehouse") / self.home.name

    def exists(self):
        return self.database in self._call("get_all_databases")

    def drop(self, name):
        self._call("drop_table", self.database, name, True)

    def drop_partition(self, name, partition):
        self._call(
            "drop_partitions_req", {1: self.database, 2: name, 3: {1: [partition]}, 4: False, 5: False, 8: False}
        )

    def alter(self, name, table):
        self._call("alter_table", self.database, name, table)

    def _call(self, method, *arguments):
        return call(self.server.port, method, *arguments)

    def _create(self, table):
        if not self.exists():
            self._call("create_database", {1: self.database, 3: f"file:{self.home}"})
        if self._getter == "get_table":
            self._call("create_table", table)
        else:
            self._call("create_table_req", {1: table, 9: _CAPABILITIES, 10: "tests"})

    def _add(self, name, partition):
        self._call("add_partitions_req", {1: self.database, 2: name, 3: [partition], 4: False, 5: False})

    def _table(self, name):
        try:
            if self._getter == "get_table":
                return self._call("get_table", self.database, name)
            return self._call("get_table_req", {1: self.database, 2: name})[1]
        except ServiceError as error:
            if "not found" not in str(error):
                raise
            return None

    def _partitions(self, name):
        names = self._call("get_partition_names", self.database, name, I16(-1))
        return self._call("get_partitions_by_names", self.database, name, names) if names else []


class DirectoryCatalog(Catalog):
    def __init__(self, directory):
        super().__init__(f"catalog:{directory}", directory, ".db")

    def exists(self):
        return self.home.exists()

    def alter(self, name, table):
        self._file(name).write_text(json.dumps(json.loads(self._file(name).read_text()) | {"table": to_json(table)}))

    def _file(self, name):
        return self.home / "_catalog" / f"{name}.table.json"

    def _create(self, table):
        self._file(table[1]).parent.mkdir(parents=True, exist_ok=True)
        self._file(table[1]).write_text(json.dumps({"format_version": 1, "table": to_json(table), "partitions": []}))

    def _add(self, name, partition):
        record = json.loads(self._file(name).read_text())
        record["partitions"].append(to_json(partition))
        self._file(name).write_text(json.dumps(record))

    def _table(self, name):
        return from_json(json.loads(self._file(name).read_text())["table"]) if self._file(name).exists() else None

    def _partitions(self, name):
        partitions = [from_json(each) for each in json.loads(self._file(name).read_text())["partitions"]]
        assert len({partition_name(self._table(name), each[1]) for each in partitions}) == len(partitions)
        return partitions


def catalog_of_kind(kind, request, directory):
    """`directory` is used by the kind of that name."""
    if kind == "directory":
        return DirectoryCatalog(directory)
    return MetastoreCatalog(
        request.getfixturevalue(f"{kind}_metastore"), "get_table_req" if kind == "hive4" else "get_table"
    )
