"""COLMETADATA, ROW and NBCROW: written for results, and read from bulk loads. [MS-TDS] 2.2.5 and 2.2.7."""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tools.services.tds.collations import UTF8, collation_on_wire, from_utf16
from tools.services.tds.errors import SqlError
from tools.services.tds.payloads import payload, type_code, type_name
from tools.services.tds.sql_types import CLR, EXACT, KINDS, LEGACY, MAX, SCALED, SIZED, Column, SqlType, sized, sql_type
from tools.services.tds.tokens import DONE, counted

_COLUMNS, _ROW, _ROW_WITH_BITMAP = 0x81, 0xD1, 0xD2
# Types of fixed length have one code in a NOT NULL column, and these in others.
_NULLABLE_CODES = dict.fromkeys(("tinyint", "smallint", "int", "bigint", "null"), 0x26) | {"bit": 0x68}
_NULLABLE_CODES |= {"real": 0x6D, "float": 0x6D, "smallmoney": 0x6E, "money": 0x6E}
_NULLABLE_CODES |= {"smalldatetime": 0x6F, "datetime": 0x6F}
_CHUNKED = 8
_NULL_CHUNKS, _UNKNOWN_LENGTH = (1 << 64) - 1, (1 << 64) - 2
_CHUNK_SIZE = 7999  # Odd, so that characters straddle chunks.
_TEXT_POINTER = b"\x10" + bytes(24)


def _prefix_size(column: Column) -> int:
    """How many bytes give the length of each value."""
    kind = column.type
    if kind.name in _NULLABLE_CODES:
        return int(column.nullable)
    if kind.size == MAX or kind.name in CLR:
        return _CHUNKED
    return 4 if kind.name in (*LEGACY, "sql_variant") else 2 if kind.family in ("text", "binary") else 1


def _type_info(column: Column, database: str) -> bytes:
    kind = column.type
    if kind.name in _NULLABLE_CODES and column.nullable:
        return bytes([_NULLABLE_CODES[kind.name], kind.size])
    code, collation = bytes([type_code(kind.name)]), kind.collation.wire if kind.collation_name else b""
    if kind.name in (*SIZED, "timestamp"):
        return code + struct.pack("<h", kind.size) + collation
    if kind.name in LEGACY:
        return code + struct.pack("<i", 0x7FFFFFFF - kind.is_wide) + collation + b"\1" + counted("t", 2)
    if kind.name in CLR:
        names = counted(database) + counted("sys") + counted(kind.name)
        return code + struct.pack("<h", kind.size) + names + counted(f"Microsoft.SqlServer.Types.{kind.name}", 2)
    if kind.name in EXACT:
        return code + bytes([17, kind.precision, kind.scale])
    others = {"xml": b"\0", "sql_variant": struct.pack("<i", 8009), "uniqueidentifier": b"\x10"}
    return code + (bytes([kind.scale]) if kind.name in SCALED else others.get(kind.name, b""))


def without_utf8(columns: Sequence[Column]) -> list[Column]:
    """For a client that has not asked for UTF-8, such columns go as UTF-16."""

    def widened(kind: SqlType) -> SqlType:
        wide = sized("nvarchar", kind.length).collated(kind.collation_name.removesuffix("_UTF8"))
        return kind if kind.is_wide else wide

    return [
        replace(each, type=widened(each.type)) if each.type.collation.code_page == UTF8 else each for each in columns
    ]


def describe(columns: Sequence[Column], database: str) -> bytes:
    token = struct.pack("<BH", _COLUMNS, len(columns))
    for column in columns:
        flags = column.nullable | 0x8 * column.writable | 0x10 * column.identity | 0x20 * column.computed
        user_type = 0x50 if column.type.name == "timestamp" else 0
        token += struct.pack("<IH", user_type, flags) + _type_info(column, database) + counted(column.name)
    return token


def _value_writer(column: Column, text_size: int) -> Callable[[Any], bytes]:
    kind, prefix = column.type, _prefix_size(column)
    write = payload(kind).write
    limit = text_size - text_size % 2 * kind.is_wide if kind.name in (*SIZED, *LEGACY) else None

    def chunked(value: Any) -> bytes:
        data = write(value)[:limit]
        chunks = (data[start : start + _CHUNK_SIZE] for start in range(0, len(data), _CHUNK_SIZE))
        total = struct.pack("<Q", _UNKNOWN_LENGTH if kind.name == "xml" else len(data))
        return total + b"".join(struct.pack("<I", len(chunk)) + chunk for chunk in chunks) + bytes(4)

    def legacy(value: Any) -> bytes:
        data = write(value)[:limit]
        return _TEXT_POINTER + struct.pack("<I", len(data)) + data

    def prefixed(value: Any) -> bytes:
        data = write(value)
        return len(data).to_bytes(prefix, "little") + data

    return write if prefix == 0 else chunked if prefix == _CHUNKED else legacy if kind.name in LEGACY else prefixed


def row_writer(columns: Sequence[Column], text_size: int) -> Callable[[Sequence[Any]], bytes]:
    """Like the real server, it uses the bitmap when that is the shorter way."""
    writers = [_value_writer(column, text_size) for column in columns]
    prefixes = [1 if column.type.name in LEGACY else _prefix_size(column) for column in columns]
    nulls = [(b"\xff" if size in (2, _CHUNKED) else b"\0") * size for size in prefixes]
    bitmap_size = (len(columns) + 7) // 8

    def write_row(row: Sequence[Any]) -> bytes:
        if None not in row:
            return b"\xd1" + b"".join([write(value) for write, value in zip(writers, row, strict=True)])
        absent = [place for place, value in enumerate(row) if value is None]
        parts = [b"" if value is None else write(value) for write, value in zip(writers, row, strict=True)]
        if sum(prefixes[place] for place in absent) > bitmap_size:
            bitmap = sum(1 << place for place in absent).to_bytes(bitmap_size, "little")
            return bytes([_ROW_WITH_BITMAP]) + bitmap + b"".join(parts)
        for place in absent:
            parts[place] = nulls[place]
        return bytes([_ROW]) + b"".join(parts)

    return write_row


class BulkReader:
    """The rows of one bulk load message. What is malformed raises the error that the real server gives."""

    def __init__(self, packets: Iterator[bytes]) -> None:
        self._packets = packets
        self._data = b""
        self._at = 0
        if self._number(1) != _COLUMNS:
            raise SqlError(4804, "A bulk load must begin with the description of its columns.")
        self.columns = [self._column(number + 1) for number in range(self._number(2))]

    def __iter__(self) -> Iterator[list[Any]]:
        readers = [self._value_reader(column, number) for number, column in enumerate(self.columns, 1)]
        while self._has_more():
            token = self._take(1)[0]
            if token == DONE and self._take(12) and not self._has_more():
                return
            if token != _ROW:
                raise SqlError(4804, f"While reading current row from host, the token {token:#x} was encountered.")
            yield [read() for read in readers]

    def _has_more(self) -> bool:
        if self._at == len(self._data):
            self._data, self._at = next(filter(None, self._packets), b""), 0
        return bool(self._data)

    def _take(self, size: int) -> bytes:
        if self._at + size > len(self._data):
            gathered = bytearray(self._data[self._at :])
            while len(gathered) < size:
                if (packet := next(self._packets, None)) is None:
                    raise SqlError(4804, "While reading current row from host, a premature end-of-message was met.")
                gathered += packet
            self._data, self._at = bytes(gathered), 0
        self._at += size
        return self._data[self._at - size : self._at]

    def _number(self, size: int) -> int:
        return int.from_bytes(self._take(size), "little")

    def _column(self, number: int) -> Column:
        self._take(6)  # The user type and the flags.
        code = self._number(1)
        name, nullable = type_name(code), code in _NULLABLE_CODES.values()
        if nullable:
            wanted = (code, self._number(1))
            name = next((name for name, each in _NULLABLE_CODES.items() if (each, KINDS[name].size) == wanted), None)
        if name is None or name in (*CLR, "xml", "sql_variant"):
            raise SqlError(4816, f"Invalid column type from bcp client for colid {number}.")
        kind = self._type(name)
        if kind.collation_name:
            kind = kind.collated(collation_on_wire(self._take(5)).name)
        if name in LEGACY:
            self._take(2 * self._number(2))  # The table's name, in one part.
        return Column(from_utf16(self._take(2 * self._number(1))), kind, nullable or name not in _NULLABLE_CODES)

    def _type(self, name: str) -> SqlType:
        if name in SIZED:
            size = self._number(2)
            return sql_type(name, MAX if size == 0xFFFF else size // (2 if name[0] == "n" else 1))
        self._take(4 if name in LEGACY else int(name in (*EXACT, "uniqueidentifier")))  # The longest length.
        return sql_type(name, *self._take(2 if name in EXACT else int(name in SCALED)))

    def _value_reader(self, column: Column, number: int) -> Callable[[], Any]:
        kind, prefix = column.type, _prefix_size(column)
        decode, size, legacy = payload(kind).read, kind.size, kind.name in LEGACY
        if prefix <= 1:
            lengths = range(2, 18) if kind.name in EXACT else range(size, size + 1)
        else:
            lengths = range(0, size + 1 if prefix == 2 else 1 << 31, 1 + kind.is_wide)
        wrong_length = SqlError(4815, f"Received an invalid column length from the bcp client for colid {number}.")

        def read() -> Any:
            if prefix == _CHUNKED:
                if (total := self._number(8)) == _NULL_CHUNKS:
                    return None
                data = b"".join(iter(lambda: self._take(self._number(4)), b""))
                if total not in (_UNKNOWN_LENGTH, len(data)):
                    raise wrong_length
            else:
                if legacy and not (self._take(self._number(1)) and self._take(8)):  # A pointer and a timestamp.
                    return None
                length = self._number(prefix) if prefix else size
                if (prefix, length) in ((1, 0), (2, 0xFFFF)):
                    return None
                data = self._take(length)
            if len(data) not in lengths:
                raise wrong_length
            try:
                return decode(data)
            except (ValueError, SqlError):
                raise SqlError(7339, f"OLE DB provider 'STREAM' returned invalid data for '{column.name}'.") from None

        return read
