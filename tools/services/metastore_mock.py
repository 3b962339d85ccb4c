"""A stand-in for the metastore of Hive 1.2, which needs no JVM and can be made to fail at any call."""

import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any

from tools.services.process import HOST
from tools.services.thrift import EXCEPTION, REPLY, Struct, decode_message, encode_message

_ESCAPED = {*map(chr, range(32)), *"\"#%'*/:=?\\[]^{\x7f"}


class ThrownError(Exception):
    """Its arguments are the exception's field id and message."""


def partition_name(table: Struct, values: list[str]) -> str:
    def escape(text: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in _ESCAPED else c for c in text)

    return "/".join(f"{escape(key[1])}={escape(value)}" for key, value in zip(table[8], values, strict=True))


class _Calls:
    """Each method is a call of the metastore's."""

    def __init__(self, warehouse: Path) -> None:
        self._databases: dict[str, Struct] = {"default": {1: "default", 3: f"file:{warehouse}"}}
        self._tables: dict[tuple[str, str], Struct] = {}
        self._partitions: dict[tuple[str, str], dict[str, Struct]] = {}

    def set_ugi(self, _user: str, groups: list[str]) -> list[str]:
        return groups

    def get_config_value(self, _name: str, usual: str) -> str:
        return usual

    def get_all_databases(self) -> list[str]:
        return list(self._databases)

    def get_database(self, name: str) -> Struct:
        if name not in self._databases:
            raise ThrownError(1, name)
        return self._databases[name]

    def create_database(self, database: Struct) -> None:
        if self._databases.setdefault(database[1], database) is not database:
            raise ThrownError(1, "Database already exists")

    def get_all_tables(self, database: str) -> list[str]:
        return [name for owner, name in self._tables if owner == database]

    def get_table(self, database: str, name: str) -> Struct:
        if (database, name) not in self._tables:
            raise ThrownError(2, "table not found")
        return self._tables[database, name]

    def create_table(self, table: Struct) -> None:
        if table[2] not in self._databases:
            raise ThrownError(4, "no such database")
        if self._tables.setdefault((table[2], table[1]), table) is not table:
            raise ThrownError(1, "Table already exists")
        self._partitions[table[2], table[1]] = {}

    def alter_table(self, database: str, name: str, table: Struct) -> None:
        self.get_table(database, name)
        self._tables[database, name] = table

    def drop_table(self, database: str, name: str, _delete_data: bool) -> None:
        del self._tables[database, name]

    def get_partition_names(self, database: str, name: str, _limit: int) -> list[str]:
        return list(self._partitions[database, name])

    def get_partitions_by_names(self, database: str, name: str, names: list[str]) -> list[Struct]:
        known = self._partitions[database, name]
        return [known[each] for each in reversed(names) if each in known]

    def add_partitions_req(self, request: Struct) -> Struct:
        added, known = self._by_name(request[1], request[2], request[3]), self._partitions[request[1], request[2]]
        if added.keys() & known.keys():
            raise ThrownError(2, "Partition already exists")
        known.update(added)
        return {}

    def alter_partitions(self, database: str, name: str, partitions: list[Struct]) -> None:
        altered, known = self._by_name(database, name, partitions), self._partitions[database, name]
        if altered.keys() - known.keys():
            raise ThrownError(1, "no such partition")
        known.update(altered)

    def drop_partitions_req(self, request: Struct) -> Struct:
        for name in request[3][1]:
            self._partitions[request[1], request[2]].pop(name, None)
        return {}

    def _by_name(self, database: str, name: str, partitions: list[Struct]) -> dict[str, Struct]:
        return {partition_name(self._tables[database, name], each[1]): each for each in partitions}


class MockMetastore:
    """`around` is given each call's method and a function that makes it, and returns the bytes to answer with.

    It may raise ThrownError to refuse the call, or ConnectionError to hang up.
    """

    def __init__(self, port: int, warehouse: Path) -> None:
        self.port = port
        self.warehouse = warehouse
        self.framed = False
        self.hangs_up = False  # After each answer, as a server does to an idle client.
        self.around: Callable[[str, Callable[[], bytes]], bytes] = lambda _method, make: make()
        self.calls: list[tuple[str, Struct]] = []
        self._calls = _Calls(warehouse)

    def serve(self, client: socket.socket) -> None:
        with suppress(OSError, ValueError, struct.error), client, client.makefile("rb") as stream:
            while True:
                read = stream.read
                request = BytesIO(read(*struct.unpack("!i", read(4)))).read if self.framed else read
                answer = self._answer(*decode_message(request)[1:])
                client.sendall(struct.pack("!i", len(answer)) + answer if self.framed else answer)
                if self.hangs_up:
                    return

    def _answer(self, method: str, sequence: int, arguments: Struct) -> bytes:
        def make() -> bytes:
            if not hasattr(self._calls, method):
                return encode_message(EXCEPTION, method, sequence, {1: f"Invalid method name: '{method}'", 2: 1})
            result: Any = getattr(self._calls, method)(*arguments.values())
            return encode_message(REPLY, method, sequence, {} if result is None else {0: result})

        self.calls.append((method, arguments))
        try:
            return self.around(method, make)
        except ThrownError as thrown:
            return encode_message(REPLY, method, sequence, {thrown.args[0]: {1: thrown.args[1]}})


@contextmanager
def run_mock_metastore(warehouse: Path) -> Iterator[MockMetastore]:
    with socket.create_server((HOST, 0)) as listener:
        mock = MockMetastore(listener.getsockname()[1], warehouse)

        def accept_all() -> None:
            with suppress(OSError):
                while True:
                    threading.Thread(target=mock.serve, args=listener.accept()[:1], daemon=True).start()

        accepting = threading.Thread(target=accept_all, daemon=True)
        accepting.start()
        try:
            yield mock
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            accepting.join()
