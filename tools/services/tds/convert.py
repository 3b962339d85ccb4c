"""CAST and CONVERT of one value, with the server's rounding, cutting and errors."""

import re
import struct
from decimal import Decimal
from typing import Any
from uuid import UUID

from tools.services.tds import temporal
from tools.services.tds.collations import without_strays
from tools.services.tds.errors import SqlError, unsupported
from tools.services.tds.payloads import DIGITS, from_variant, payload, to_variant
from tools.services.tds.sql_types import EXACT, MAX, SIZED, SqlType

_NUMERALS = {
    "integer": re.compile(r"[+-]?\d*"),
    "decimal": re.compile(r"[+-]?(\d+\.?\d*|\.\d+)"),
    "float": re.compile(r"([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?"),
}


def integer_range(kind: SqlType) -> range:
    return range(256) if kind.name == "tinyint" else range(-(1 << 8 * kind.size - 1), 1 << 8 * kind.size - 1)


def convert(value: Any, source: SqlType, target: SqlType, style: int | None = None, *, cut: bool = True) -> Any:
    """With `cut` off, as for a column, a value that is too long is an error."""
    if value is None:
        return None
    if source.family == "variant":
        return convert(*from_variant(value), target, style, cut=cut)
    match source.family, target.family:
        case _, "variant":
            return to_variant(value, source)
        case _, "text":
            return _fit_text(_spell(value, source, target, style), source, target, cut)
        case _, "binary":
            return _fit_bytes(_to_bytes(value, source, target, style), source, target, cut)
        case "text", "integer" | "decimal" | "float":
            return _fit_number(_parse_number(value, source, target), source, target)
        case "integer" | "decimal" | "float", "integer" | "decimal" | "float":
            return _fit_number(value, source, target)
        case "binary", "integer":
            data = value[-target.size :].rjust(target.size, b"\0")
            return int(any(data)) if target.name == "bit" else int.from_bytes(data, signed=target.size > 1)
        case "text", "temporal":
            return temporal.parse(value, target)
        case "temporal", "temporal" if {source.name, target.name} != {"date", "time"}:
            return temporal.fit(*temporal.local(value, source), target)
        case "integer" | "decimal" | "float", "temporal" if target.name in ("datetime", "smalldatetime"):
            return temporal.fit(temporal.YEAR_1900 + int(value * temporal.DAY), 0, target)
        case "text", "guid":
            if not re.match(r"\{?[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}", value, re.IGNORECASE):
                raise SqlError(8169, "Conversion failed when converting from a character string to uniqueidentifier.")
            return payload(target).read(UUID(value.lstrip("{")[:36]).bytes_le)
        case "binary", "guid":
            return payload(target).read(value[:16].ljust(16, b"\0"))
        case "guid", "guid":
            return value
    raise SqlError(529, f"Explicit conversion from data type {source.name} to {target.name} is not allowed.")


def _overflow(source: SqlType, target: SqlType) -> SqlError:
    return SqlError(8115, f"Arithmetic overflow error converting {source.name} to data type {target.name}.")


def _parse_number(text: str, source: SqlType, target: SqlType) -> Decimal:
    numeral = text.strip(" ")
    if target.name == "bit":
        numeral = {"true": "1", "false": "0"}.get(numeral.lower(), numeral)
    if _NUMERALS[target.family].fullmatch(numeral):
        return Decimal(numeral if numeral.strip("+-") else 0)
    if target.family == "integer":
        message = f"Conversion failed when converting the {source.name} value '{text}' to data type {target.name}."
        raise SqlError(245, message)
    raise SqlError(8114, f"Error converting data type {source.name} to {target.name}.")


def _fit_number(number: int | float | Decimal, source: SqlType, target: SqlType) -> int | float | Decimal:
    if target.name == "bit":
        return int(number != 0)
    if target.family == "float":
        try:
            return payload(target).read(payload(target).write(float(number)))  # type: ignore[no-any-return]
        except (OverflowError, ValueError, struct.error):
            raise _overflow(source, target) from None
    if target.family == "integer":
        units = int(DIGITS.to_integral_value(Decimal(number)) if "money" in source.name else number)
    else:
        units = int(DIGITS.to_integral_value(Decimal(number).scaleb(target.scale, DIGITS)))
    if not (abs(units) < 10**target.precision if target.name in EXACT else units in integer_range(target)):
        raise _overflow(source, target)
    return units if target.family == "integer" else Decimal(units).scaleb(-target.scale, DIGITS)


def _spell(value: Any, source: SqlType, target: SqlType, style: int | None) -> str:
    match source.family:
        case "binary" if style in (1, 2):
            return "0x" * (style == 1) + str(value.hex()).upper()
        case "binary" if source.name in (*SIZED, "timestamp"):
            return target.decode(value + b"\0" * (target.is_wide and len(value) % 2))
        case "binary":
            raise unsupported(f"how to turn {source.name} into text")
        case "temporal":
            return temporal.spell(value, source, style)
        case "guid":
            return str(UUID(bytes_le=payload(source).write(value))).upper()
        case "float":
            text = format(value, {1: ".7e", 2: ".15e", 126: ".15e", 3: ".16e"}.get(style or 0, ".6g"))
            return re.sub(r"(?<=e[+-])\d+", lambda exponent: exponent[0].zfill(3), text)
        case "decimal":
            places = 2 if "money" in source.name and style not in (2, 126) else source.scale
            return f"{DIGITS.quantize(value, Decimal(1).scaleb(-places)):f}"
    return str(value)


def _too_long() -> SqlError:
    return SqlError(8152, "String or binary data would be truncated.")


def _fit_text(text: str, source: SqlType, target: SqlType, cut: bool) -> str:
    if source.family == "text" and (target.is_wide or source.collation.code_page != target.collation.code_page):
        text = without_strays(text)
    data = target.encode(text)
    if target.name not in SIZED or target.length == MAX:
        return target.decode(data)
    if len(data) > target.size:
        if source.is_number or source.family == "guid":
            raise _overflow(source, target)
        if not cut and len(target.encode(text.rstrip(" "))) > target.size:
            raise _too_long()
        while not target.is_wide and len(data) > target.size:  # No character is cut in half.
            text = text[: min(len(text) - 1, target.size)]
            data = target.encode(text)
        data = data[: target.size]
    padding = 0 if "var" in target.name else (target.size - len(data)) // (1 + target.is_wide)
    return target.decode(data) + " " * padding


def _to_bytes(value: Any, source: SqlType, target: SqlType, style: int | None) -> bytes:
    if source.family == "text" and target.name not in (*SIZED, "image"):
        raise unsupported(f"how to turn text into {target.name}")
    if source.family == "text" and style in (1, 2):
        if not re.fullmatch("0x" * (style == 1) + "([0-9a-f]{2})*", value, re.IGNORECASE):
            raise SqlError(8114, f"Error converting data type {source.name} to {target.name}.")
        return bytes.fromhex(value[2 * (style == 1) :])
    data = payload(source).write(value)
    if source.name == "xml":
        return b"\xff\xfe" + data
    if source.family in ("integer", "float"):
        return data[::-1]
    if source.family in ("decimal", "temporal"):
        raise unsupported(f"how to turn {source.name} into bytes")
    return data


def _fit_bytes(data: bytes, source: SqlType, target: SqlType, cut: bool) -> bytes:
    if target.name not in SIZED or target.length == MAX:
        return data
    if not cut and any(data[target.size :]):
        raise _too_long()
    width = target.size if target.name == "binary" else 0
    return data[-target.size :].rjust(width, b"\0") if source.is_number else data[: target.size].ljust(width, b"\0")
