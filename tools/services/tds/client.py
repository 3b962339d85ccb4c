"""A session on any SQL Server, for setting tests up and checking them. It calls FreeTDS's db-lib.

It shares no code with the test server but the exception. Values are those of Python, except that a time with a seventh
fractional digit is ISO 8601 text.
"""

import ctypes
import struct
import sys
import threading
from ctypes import CFUNCTYPE, c_char_p, c_int, c_void_p
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any, Self
from uuid import UUID

from tools.services.process import UnavailableError
from tools.services.tds.errors import SqlError

OPTIONS = (
    "SET ANSI_NULLS, ANSI_PADDING, ANSI_WARNINGS, ANSI_NULL_DFLT_ON, QUOTED_IDENTIFIER, CONCAT_NULL_YIELDS_NULL ON "
    "SET ARITHABORT ON SET TEXTSIZE 2147483647"
)
_SUCCEED, _INT_CANCEL, _REG_ROW, _TDS_74 = 1, 2, -1, 8
_USER, _PASSWORD, _APPLICATION, _CHARSET, _DATABASE = 2, 3, 5, 10, 14
_NUMBERS = {48: "<B", 50: "<?", 52: "<h", 56: "<i", 127: "<q", 59: "<f", 62: "<d"}
_EPOCH = datetime(1900, 1, 1)

APPLICATION = "test fixture"


class _Heard(threading.local):
    def __init__(self) -> None:
        self.errors: list[SqlError] = []


_heard = _Heard()


def _on_error(_process: int, severity: int, number: int, _errno: int, text: bytes, _reason: bytes) -> int:
    _heard.errors.append(SqlError(number, text.decode(errors="replace"), severity))
    return _INT_CANCEL


def _on_message(_process: int, number: int, _state: int, severity: int, text: bytes, *_place: object) -> int:
    if severity > 10:
        _heard.errors.append(SqlError(number, text.decode(errors="replace"), severity))
    return 0


_ERROR_HANDLER = CFUNCTYPE(c_int, c_void_p, c_int, c_int, c_int, c_char_p, c_char_p)(_on_error)
_MESSAGE_HANDLER = CFUNCTYPE(c_int, c_void_p, c_int, c_int, c_int, c_char_p, c_char_p, c_char_p, c_int)(_on_message)


@cache
def _library() -> ctypes.CDLL:
    path = Path(sys.prefix, "lib/libsybdb.so")
    if not path.exists():
        raise UnavailableError("FreeTDS is not installed; run this through ./dev")
    library = ctypes.CDLL(str(path))
    library.dblogin.restype = library.tdsdbopen.restype = library.dbdata.restype = c_void_p
    library.dbinit()
    library.dberrhandle(_ERROR_HANDLER)
    library.dbmsghandle(_MESSAGE_HANDLER)
    return library


def _raise_heard() -> None:
    errors, _heard.errors = _heard.errors, []
    if errors:
        raise errors[0]


class Connection:
    """Each statement commits by itself, unless it begins a transaction. For one thread at a time."""

    def __init__(self, host: str, port: int, user: str, password: str, database: str) -> None:
        self._db = _library()
        login = c_void_p(self._db.dblogin())
        settings = {_USER: user, _PASSWORD: password, _APPLICATION: APPLICATION, _CHARSET: "UTF-8", _DATABASE: database}
        for which, value in settings.items():
            self._db.dbsetlname(login, value.encode(), which)
        self._db.dbsetlversion(login, _TDS_74)
        self._process = c_void_p(self._db.tdsdbopen(login, f"{host}:{port}".encode(), 1))
        self._db.dbloginfree(login)
        _raise_heard()
        self.execute(OPTIONS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process:
            self._db.dbclose(self._process)
        self._process = c_void_p()
        _heard.errors.clear()

    def execute(self, batch: str) -> None:
        self.query(batch)

    def query(self, batch: str) -> list[tuple[Any, ...]]:
        """The rows of the batch's last result. Raises its first error."""
        db, process = self._db, self._process
        rows: list[tuple[Any, ...]] = []
        db.dbcmd(process, batch.encode())
        db.dbsqlexec(process)
        while not _heard.errors and db.dbresults(process) == _SUCCEED:
            kinds = list(enumerate((db.dbcoltype(process, i + 1) for i in range(db.dbnumcols(process))), 1))
            if kinds:
                rows = []
            while kinds and db.dbnextrow(process) == _REG_ROW:
                rows.append(tuple(self._value(number, kind) for number, kind in kinds))
        if _heard.errors:
            db.dbcancel(process)
        _raise_heard()
        return rows

    def _value(self, number: int, kind: int) -> Any:
        address = self._db.dbdata(self._process, number)
        if address is None:
            return None
        return _decode(kind, ctypes.string_at(address, self._db.dbdatlen(self._process, number)))


def _decode(kind: int, data: bytes) -> Any:
    match kind:
        case _ if kind in _NUMBERS:
            return struct.unpack(_NUMBERS[kind], data)[0]
        case 35 | 39 | 47:
            return data.decode()
        case 36:
            return UUID(bytes_le=data)
        case 106 | 108:
            size = ((10 ** data[0]).bit_length() + 7) // 8
            return Decimal(f"{'-' * data[2]}{int.from_bytes(data[3 : 3 + size])}e-{data[1]}")
        case 60:
            high, low = struct.unpack("<iI", data)
            return Decimal(f"{high << 32 | low}e-4")
        case 122:
            return Decimal(f"{struct.unpack('<i', data)[0]}e-4")
        case 58:
            days, minutes = struct.unpack("<HH", data)
            return _EPOCH + timedelta(days, minutes=minutes)
        case 61:
            days, ticks = struct.unpack("<iI", data)
            return _EPOCH + timedelta(days, milliseconds=(ticks * 10 + 1) // 3)
        case 40 | 41 | 42 | 43:
            return _decode_time(kind, *struct.unpack_from("<Qih", data))
    return data


def _decode_time(kind: int, ticks: int, days: int, offset: int) -> Any:
    moment = _EPOCH + timedelta(days, microseconds=ticks // 10)
    if kind == 40:
        return moment.date()
    if kind == 43:
        moment = moment.replace(tzinfo=UTC).astimezone(timezone(timedelta(minutes=offset)))
    value = moment.time() if kind == 41 else moment
    if ticks % 10 == 0:
        return value
    text = value.isoformat(timespec="microseconds").replace("T", " ")
    end = text.index(".") + 7
    return f"{text[:end]}{ticks % 10}{text[end:]}"
