"""How values are kept in PostgreSQL."""

import re
from decimal import Decimal
from typing import Any

from tools.services.tds.sql_types import SqlType

_TYPES = {"decimal": "numeric", "float": "float8", "text": "bpchar", "truth": "bool"}
_TYPES |= dict.fromkeys(("binary", "guid", "variant"), "bytea")
# PostgreSQL's text holds no NUL and no lone surrogate, so private characters stand for them.
_STAND_INS = {code: 0x10E000 + number for number, code in enumerate([*range(0xD800, 0xE000), 0])}
_ORIGINALS = {stand_in: code for code, stand_in in _STAND_INS.items()}
_find_original = re.compile("[\0\ud800-\udfff]").search
_find_stand_in = re.compile("[\U0010e000-\U0010e800]").search


def escape(text: str) -> str:
    return text.translate(_STAND_INS) if _find_original(text) else text


def unescape(text: str) -> str:
    return text.translate(_ORIGINALS) if not text.isascii() and _find_stand_in(text) else text


def postgres_type(kind: SqlType) -> str:
    """bpchar, because it keeps trailing blanks and ignores them in comparisons."""
    return "numeric" if kind.name == "datetimeoffset" else _TYPES.get(kind.family, "int8")


def typed(sql: str, kind: SqlType) -> str:
    collate = f" COLLATE {kind.collation.postgres}" if kind.family == "text" else ""
    return f"(({sql})::{postgres_type(kind)}{collate})"


def quoted(text: str) -> str:
    return "'" + escape(text).replace("'", "''") + "'"


def literal(value: Any, kind: SqlType) -> str:
    return typed("NULL" if value is None else quoted(to_text(value)), kind)


def to_text(value: Any) -> str:
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    return escape(value) if isinstance(value, str) else str(value)


def from_text(text: str, kind: SqlType) -> Any:
    match postgres_type(kind):
        case "bytea":
            return bytes.fromhex(text[2:])
        case "bpchar":
            return unescape(text)
        case "float8":
            return float(text)
    return Decimal(text) if kind.family == "decimal" else int(text)
