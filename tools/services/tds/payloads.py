"""The bytes of one value, without its length: [MS-TDS] 2.2.5.5."""

import math
import struct
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

from tools.services.tds import temporal
from tools.services.tds.collations import collation_on_wire
from tools.services.tds.errors import SqlError
from tools.services.tds.sql_types import EXACT, KINDS, SCALED, SIZED, SqlType, sql_type
from tools.services.tds.temporal import DAY, MINUTE, YEAR_1900

DIGITS = Context(prec=200, rounding=ROUND_HALF_UP)

_STRUCTS = {"bit": "<?", "tinyint": "<B", "smallint": "<h", "int": "<i", "null": "<i", "bigint": "<q"}
_STRUCTS |= {"real": "<f", "float": "<d"}
# A GUID's bytes on the wire, from the most significant for sorting to the least.
_GUID_ORDER = (10, 11, 12, 13, 14, 15, 8, 9, 6, 7, 4, 5, 0, 1, 2, 3)
# The codes of the types whose length is fixed. The other types' are their IDs.
_CODES = {"bit": 0x32, "null": 0x38, "timestamp": 0xAD, "hierarchyid": 0xF0, "geometry": 0xF0, "geography": 0xF0}


class Payload(NamedTuple):
    write: Callable[[Any], bytes]
    read: Callable[[bytes], Any]  # Raises ValueError or struct.error if the type has no such value.


def type_code(name: str) -> int:
    return _CODES.get(name, KINDS[name].id)


def type_name(code: int) -> str | None:
    return next((name for name in KINDS if type_code(name) == code and name != "null"), None)


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError


@cache
def payload(kind: SqlType) -> Payload:
    if kind.name in _STRUCTS:
        layout = struct.Struct(_STRUCTS[kind.name])

        def read_number(data: bytes) -> Any:
            [number] = layout.unpack(data)
            _require(math.isfinite(number))
            return number * 1

        return Payload(layout.pack, read_number)
    match kind.family:
        case "decimal":
            return _decimal(kind)
        case "temporal":
            return _old_time(kind) if kind.name in ("datetime", "smalldatetime") else _new_time(kind)
        case "text":
            return Payload(kind.encode, kind.decode)
        case "guid":
            to_wire, to_sorted = itemgetter(*map(_GUID_ORDER.index, range(16))), itemgetter(*_GUID_ORDER)
            return Payload(lambda value: bytes(to_wire(value)), lambda data: bytes(to_sorted(data)))
    return Payload(bytes, bytes)


def _decimal(kind: SqlType) -> Payload:
    size, scale, limit = kind.size, kind.scale, 10**kind.precision
    exact = kind.name in EXACT

    def write(value: Decimal) -> bytes:
        units = int(value.scaleb(scale, DIGITS))
        if exact:
            return bytes([units >= 0]) + abs(units).to_bytes(size - 1, "little")
        data = units.to_bytes(size, "little", signed=True)
        return data[4:] + data[:4]  # Of money, the high half comes first.

    def read(data: bytes) -> Decimal:
        if exact:
            units = int.from_bytes(data[1:], "little")
            _require(data[0] < 2 and units < limit)
            units = units if data[0] else -units
        else:
            units = int.from_bytes(data[4:] + data[:4], "little", signed=True)
        return Decimal(units).scaleb(-scale, DIGITS)

    return Payload(write, read)


def _old_time(kind: SqlType) -> Payload:
    small = kind.name == "smalldatetime"
    layout = struct.Struct("<HH" if small else "<iI")

    def write(value: int) -> bytes:
        days, ticks = divmod(value - YEAR_1900, DAY)
        return layout.pack(days, ticks // MINUTE if small else temporal.to_300ths(ticks))

    def read(data: bytes) -> int:
        days, count = layout.unpack(data)
        ticks = count * MINUTE if small else temporal.from_300ths(count)
        _require(ticks < DAY)
        return temporal.fit(YEAR_1900 + days * DAY + ticks, 0, kind)

    return Payload(write, read)


def _new_time(kind: SqlType) -> Payload:
    clock_size, unit = kind.size - KINDS[kind.name].size, 10 ** (7 - kind.scale)
    has_date, has_offset = kind.name != "time", kind.name == "datetimeoffset"

    def write(value: int) -> bytes:
        ticks, offset = temporal.unpack(value) if has_offset else (value, 0)
        data: bytes = (ticks % DAY // unit).to_bytes(clock_size, "little") + (ticks // DAY).to_bytes(
            3 * has_date, "little"
        )
        return data + struct.pack("<h", offset) if has_offset else data

    def read(data: bytes) -> int:
        ticks = int.from_bytes(data[:clock_size], "little") * unit
        _require(ticks < DAY)
        ticks += int.from_bytes(data[clock_size : clock_size + 3], "little") * DAY
        offset = int.from_bytes(data[clock_size + 3 :], "little", signed=True)
        return temporal.fit(ticks + offset * MINUTE, offset, kind)

    return Payload(write, read)


def to_variant(value: Any, kind: SqlType) -> bytes:
    if not kind.is_comparable or kind.size < 0:
        raise SqlError(529, f"Explicit conversion from data type {kind} to sql_variant is not allowed.")
    properties = b""
    if kind.name in SIZED:
        properties = kind.collation.wire * (kind.family == "text") + struct.pack("<H", kind.size)
    elif kind.name in EXACT or kind.name in SCALED:
        properties = bytes([kind.precision] * (kind.name in EXACT) + [kind.scale])
    return bytes([type_code(kind.name), len(properties)]) + properties + payload(kind).write(value)


def from_variant(data: bytes) -> tuple[Any, SqlType]:
    name, properties = type_name(data[0]) or "", data[2 : 2 + data[1]]
    if name in SIZED:
        kind = sql_type(name, int.from_bytes(properties[-2:], "little") // (2 if name[0] == "n" else 1))
        kind = kind.collated(collation_on_wire(properties[:5]).name) if kind.family == "text" else kind
    else:
        kind = sql_type(name, *properties)
    return payload(kind).read(data[2 + data[1] :]), kind
