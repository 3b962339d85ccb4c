"""Collations: their five bytes on the wire ([MS-TDS] 2.2.5.1.2), their code pages, and how they compare."""

import codecs
import re
import struct
from dataclasses import dataclass
from functools import cache

from tools.services.tds.errors import ProtocolError, SqlError

SERVER_COLLATION = "SQL_Latin1_General_CP1_CI_AS"
UTF8 = 65001

# Each has a locale ID and a code page.
_LANGUAGES = {
    "Latin1_General": (0x409, 1252),
    "French": (0x40C, 1252),
    "Polish": (0x415, 1250),
    "Cyrillic_General": (0x419, 1251),
    "Greek": (0x408, 1253),
    "Turkish": (0x41F, 1254),
    "Hebrew": (0x40D, 1255),
    "Arabic": (0x401, 1256),
    "Vietnamese": (0x42A, 1258),
    "Thai": (0x41E, 874),
    "Japanese": (0x411, 932),
    "Chinese_PRC": (0x804, 936),
    "Korean_Wansung": (0x412, 949),
}
# The older collations have a sort ID, which decides the code page.
_SORT_IDS = {"CP437_CI_AS": 32, "CP850_CI_AS": 42, "CP1_CS_AS": 51, "CP1_CI_AS": 52, "CP1_CI_AI": 54}
_SORT_IDS |= {"CP1250_CI_AS": 82, "CP1251_CI_AS": 106}
_IGNORE_CASE, _IGNORE_ACCENT, _IGNORE_KANA_AND_WIDTH, _UTF8_FLAG = 0x1, 0x2, 0xC, 0x40
_ORDERS = {
    "BIN": (0x10, '"C"'),
    "BIN2": (0x20, '"C"'),
    "CS_AS": (_IGNORE_KANA_AND_WIDTH, '"und-x-icu"'),
    "CI_AS": (_IGNORE_KANA_AND_WIDTH | _IGNORE_CASE, "meta.ci_as"),
    "CI_AI": (_IGNORE_KANA_AND_WIDTH | _IGNORE_CASE | _IGNORE_ACCENT, "meta.ci_ai"),
}
# A byte that its code page lacks is kept as this private character plus its value.
_STRAY = 0x10E900
_STRAYS = re.compile(f"([{chr(_STRAY)}-{chr(_STRAY + 255)}])")


@dataclass(frozen=True)
class Collation:
    name: str
    wire: bytes
    code_page: int
    postgres: str

    def encode(self, text: str) -> bytes:
        """A character that the code page lacks becomes a question mark."""
        if self.code_page == UTF8 and not text.isascii():
            return b"".join(
                bytes([ord(part) - _STRAY]) if _STRAYS.fullmatch(part) else part.encode("utf-8", "sqlserver")
                for part in _STRAYS.split(text)
            )
        return text.encode(f"cp{self.code_page}", "sqlserver")

    def decode(self, data: bytes) -> str:
        return data.decode(f"cp{self.code_page}", "sqlserver")


def _make(name: str, locale: int, code_page: int, order: str, *, version: int = 0, sort_id: int = 0) -> Collation:
    flags, postgres = _ORDERS[order]
    flags |= _UTF8_FLAG * (code_page == UTF8)
    return Collation(name, struct.pack("<IB", locale | flags << 20 | version << 28, sort_id), code_page, postgres)


@cache
def _collations() -> dict[str, Collation]:
    made = []
    for suffix, sort_id in _SORT_IDS.items():
        page, order = suffix[2:].split("_", 1)
        made.append(
            _make(f"SQL_Latin1_General_{suffix}", 0x409, 1252 if page == "1" else int(page), order, sort_id=sort_id)
        )
    for language, (locale, code_page) in _LANGUAGES.items():
        for order in _ORDERS:
            name, supplementary = f"{language}_100_{order}", "" if "BIN" in order else "_SC"
            made.append(_make(f"{language}_{order}", locale, code_page, order))
            made.append(_make(name, locale, code_page, order, version=2))
            made.append(_make(name + supplementary, locale, code_page, order, version=2))
            made.append(_make(f"{name}{supplementary}_UTF8", locale, UTF8, order, version=2))
    return {each.name.lower(): each for each in made}


def collation(name: str) -> Collation:
    if found := _collations().get(name.lower()):
        return found
    raise SqlError(448, f"Invalid collation '{name}'.")


def collation_on_wire(wire: bytes) -> Collation:
    for each in _collations().values():
        if each.wire == wire:
            return each
    raise ProtocolError(f"unknown collation {wire.hex()}")


def to_utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def from_utf16(data: bytes) -> str:
    return data.decode("utf-16-le", "surrogatepass")


def without_strays(text: str) -> str:
    return _STRAYS.sub("\ufffd", text)


def _mend(error: UnicodeError) -> tuple[str | bytes, int]:
    """Windows maps the holes of a single-byte page to the C1 controls of the same number."""
    if isinstance(error, UnicodeDecodeError):
        byte = error.object[error.start]
        return chr(byte if error.encoding == "charmap" and byte < 0xA0 else _STRAY + byte), error.start + 1
    assert isinstance(error, UnicodeEncodeError)
    code = ord(error.object[error.start])
    if _STRAY <= code < _STRAY + 256 or (error.encoding == "charmap" and code in (0x81, 0x8D, 0x8F, 0x90, 0x9D)):
        return bytes([code & 0xFF]), error.start + 1
    if error.encoding == "utf-8":
        return "\ufffd".encode(), error.start + 1
    return "??" if code > 0xFFFF else "?", error.start + 1


codecs.register_error("sqlserver", _mend)
