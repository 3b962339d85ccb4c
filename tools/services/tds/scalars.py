"""The functions that PostgreSQL calls back into Python for. Each takes its result's type, then its arguments."""

import calendar
import json
from collections.abc import Callable, Sequence
from dataclasses import astuple
from datetime import date
from functools import cache
from typing import Any, NamedTuple

from tools.services.tds import temporal
from tools.services.tds.collations import collation, from_utf16, to_utf16
from tools.services.tds.convert import convert
from tools.services.tds.errors import SqlError, unsupported
from tools.services.tds.lexer import split_name
from tools.services.tds.payloads import from_variant, payload, to_variant
from tools.services.tds.sql_types import INT, NAME, SqlType
from tools.services.tds.storage import from_text, to_text
from tools.services.tds.temporal import DAY, MINUTE, SECOND

_TICKS = {"week": 7 * DAY, "day": DAY, "hour": 60 * MINUTE, "minute": MINUTE, "second": SECOND}
_TICKS |= {"millisecond": 10**4, "microsecond": 10}
_MONTHS = {"year": 12, "quarter": 3, "month": 1}


class Argument(NamedTuple):
    value: Any
    type: SqlType


def _cast(result: SqlType, given: Argument, style: Argument | None = None) -> Any:
    return convert(*given, result, style.value if style else None)


def _try_cast(result: SqlType, *arguments: Argument) -> Any:
    try:
        return _cast(result, *arguments)
    except SqlError as error:
        if error.number in (529, 40517):
            raise
        return None


def _dateadd(result: SqlType, part: Argument, count: Argument, given: Argument) -> int:
    ticks, offset = temporal.local(convert(*given, result), result)
    if part.value in _MONTHS:
        day = date.fromordinal(ticks // DAY + 1)
        year, month = divmod(day.year * 12 + day.month - 1 + int(count.value) * _MONTHS[part.value], 12)
        if not 1 <= year <= 9999:
            raise SqlError(517, f"Adding a value to a '{result.name}' column caused an overflow.")
        moved = date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
        return temporal.fit(ticks + (moved - day).days * DAY, offset, result)
    step = (int(count.value) + 50) // 100 if part.value == "nanosecond" else int(count.value) * _TICKS[part.value]
    return temporal.fit(ticks + step, offset, result)


def _datediff(result: SqlType, part: Argument, *ends: Argument) -> Any:
    def boundaries(end: Argument) -> int:
        ticks, offset = temporal.local(*end)
        ticks -= offset * MINUTE
        if part.value in _MONTHS:
            day = date.fromordinal(ticks // DAY + 1)
            return (day.year * 12 + day.month - 1) // _MONTHS[part.value]
        return ticks * 100 if part.value == "nanosecond" else (ticks + DAY) // _TICKS[part.value]

    return convert(boundaries(ends[1]) - boundaries(ends[0]), INT, result)


def _datepart(_result: SqlType, part: Argument, given: Argument) -> int:
    ticks, offset = temporal.local(*given)
    day, fraction = date.fromordinal(ticks // DAY + 1), ticks % SECOND
    parts = {"year": day.year, "quarter": (day.month + 2) // 3, "month": day.month, "day": day.day, "tzoffset": offset}
    parts |= {"hour": ticks % DAY // _TICKS["hour"], "minute": ticks // MINUTE % 60, "second": ticks // SECOND % 60}
    parts |= {"millisecond": fraction // 10**4, "microsecond": fraction // 10, "nanosecond": fraction * 100}
    if part.value not in parts:
        raise unsupported(f"DATEPART({part.value})")
    return parts[part.value]


def _switchoffset(_result: SqlType, given: Argument, zone: Argument) -> int:
    offset = zone.value if zone.type.is_number else temporal.unpack(temporal.parse(zone.value, given.type))[1]
    return temporal.pack(temporal.unpack(given.value)[0], offset)


def _substring(_result: SqlType, given: Argument, start: Argument, length: Argument) -> str | bytes:
    if length.value < 0:
        raise SqlError(537, "Invalid length parameter passed to the LEFT or SUBSTRING function.")
    first, last = max(start.value - 1, 0), max(start.value - 1 + length.value, 0)
    return from_utf16(to_utf16(given.value)[2 * first : 2 * last]) if given.type.is_wide else given.value[first:last]


def _variant_property(_result: SqlType, given: Argument, name: Argument) -> bytes | None:
    kind = from_variant(given.value)[1] if given.type.family == "variant" else given.type
    properties = {"basetype": kind.name, "precision": kind.precision, "scale": kind.scale, "maxlength": kind.size}
    found = (properties | {"collation": kind.collation_name or None})[name.value.lower()]
    return None if found is None else to_variant(found, NAME if isinstance(found, str) else INT)


def _datalength(_result: SqlType, given: Argument) -> int:
    value, kind = from_variant(given.value) if given.type.family == "variant" else given
    return len(payload(kind).write(value))


def _parsename(_result: SqlType, name: Argument, place: Argument) -> str | None:
    parts = split_name(name.value)[::-1]
    return parts[place.value - 1] or None if place.value <= len(parts) else None


def _len(_result: SqlType, given: Argument) -> int:
    text = given.value.rstrip(" ") if given.type.family == "text" else given.value
    return len(to_utf16(text)) // 2 if given.type.is_wide and "_SC" not in given.type.collation_name else len(text)


def _nchar(_result: SqlType, code: Argument) -> str | None:
    return chr(code.value) if 0 <= code.value <= 0xFFFF else None


def _collationproperty(_result: SqlType, name: Argument, which: Argument) -> bytes:
    if which.value.lower() != "codepage":
        raise unsupported(f"the collation property {which.value}")
    return to_variant(collation(name.value).code_page, INT)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "cast": _cast,
    "try_cast": _try_cast,
    "assign": lambda result, given: convert(given.value, given.type, result, cut=False),
    "dateadd": _dateadd,
    "datediff": _datediff,
    "datepart": _datepart,
    "switchoffset": _switchoffset,
    "substring": _substring,
    "sql_variant_property": _variant_property,
    "collationproperty": _collationproperty,
    "datalength": _datalength,
    "parsename": _parsename,
    "len": _len,
    "format": lambda _, given: f"{given.value:.17G}",
    "nchar": _nchar,
    "char": lambda result, code: result.decode(bytes([code.value])) if 0 <= code.value < 256 else None,
    "unicode": lambda _, given: int.from_bytes(to_utf16(given.value)[:2], "little") if given.value else None,
    "replicate": lambda result, given, count: convert(given.value * count.value, result, result),
}


def evaluate(name: str, result: SqlType, arguments: Sequence[Argument]) -> Any:
    return None if any(each.value is None for each in arguments) else FUNCTIONS[name](result, *arguments)


def signature(name: str, result: SqlType, types: Sequence[SqlType]) -> str:
    return json.dumps([name, *map(astuple, (result, *types))])


@cache
def _read_signature(text: str) -> tuple[str, SqlType, list[SqlType]]:
    name, result, *types = json.loads(text)
    return name, SqlType(*result), [SqlType(*each) for each in types]


def call(signed: str, texts: Sequence[str | None]) -> str | None:
    """PostgreSQL's way in."""
    name, result, types = _read_signature(signed)
    given = zip(texts, types, strict=True)
    value = evaluate(name, result, [Argument(None if t is None else from_text(t, kind), kind) for t, kind in given])
    return None if value is None else to_text(value)
