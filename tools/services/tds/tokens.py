"""The tokens of a reply, other than those of rows: [MS-TDS] 2.2.7."""

import struct
from enum import IntEnum, IntFlag

from tools.services.tds.collations import to_utf16
from tools.services.tds.errors import SqlError

SERVER_NAME = "TESTSERVER"
VERSION = bytes([16, 0, 0x03, 0xE8])  # 16.0.1000, which is SQL Server 2022.
DONE, DONE_PROCEDURE, DONE_IN_PROCEDURE = 0xFD, 0xFE, 0xFF


class Status(IntFlag):
    FINAL = 0
    MORE = 0x1
    ERROR = 0x2
    COUNT = 0x10
    ATTENTION = 0x20


class Change(IntEnum):
    DATABASE = 1
    LANGUAGE = 2
    PACKET_SIZE = 4
    COLLATION = 7
    BEGIN = 8
    COMMIT = 9
    ROLLBACK = 10
    ROUTING = 20


def counted(text: str, width: int = 1) -> bytes:
    """B_VARCHAR, or with a width of 2, US_VARCHAR."""
    data = to_utf16(text)
    return (len(data) // 2).to_bytes(width, "little") + data


def _token(code: int, body: bytes) -> bytes:
    return struct.pack("<BH", code, len(body)) + body


def done(status: Status, count: int = 0, *, command: int = 0, code: int = DONE) -> bytes:
    return struct.pack("<BHHQ", code, status, command, count)


def message(error: SqlError) -> bytes:
    """ERROR, or INFO up to severity 10."""
    body = struct.pack("<iBB", error.number, 1, error.severity) + counted(error.message[:2047], 2)
    return _token(
        0xAA if error.severity > 10 else 0xAB, body + counted(SERVER_NAME) + counted("") + struct.pack("<i", 1)
    )


def change(what: Change, new: str | bytes, old: bytes = b"") -> bytes:
    value = counted(new) if isinstance(new, str) else bytes([len(new)]) + new
    return _token(0xE3, bytes([what]) + value + bytes([len(old)]) + old)


def routing(host: str, port: int) -> bytes:
    route = struct.pack("<BH", 0, port) + counted(host, 2)
    return _token(0xE3, struct.pack("<BH", Change.ROUTING, len(route)) + route + bytes(2))


def login_accepted(version: int) -> bytes:
    return _token(0xAD, struct.pack(">BI", 1, version) + counted("Microsoft SQL Server\0\0") + VERSION)


def features(accepted: dict[int, bytes]) -> bytes:
    return b"\xae" + b"".join(struct.pack("<BI", key, len(data)) + data for key, data in accepted.items()) + b"\xff"


def return_status(value: int) -> bytes:
    return struct.pack("<Bi", 0x79, value)
