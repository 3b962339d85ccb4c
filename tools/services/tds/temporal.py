"""Dates and times, in 100 ns since the year 1 or since midnight. A datetimeoffset packs UTC with its offset."""

import re
from datetime import date

from tools.services.tds.errors import SqlError, unsupported
from tools.services.tds.sql_types import SqlType

SECOND = 10**7
MINUTE = 60 * SECOND
DAY = 1440 * MINUTE
YEAR_1900 = (date(1900, 1, 1).toordinal() - 1) * DAY
OFFSET_PLACES = 10_000

_END = date.max.toordinal() * DAY
_RANGES = {
    "datetime": range((date(1753, 1, 1).toordinal() - 1) * DAY, _END),
    "smalldatetime": range(YEAR_1900, YEAR_1900 + 65536 * DAY),
}
_WRITTEN = re.compile(
    r"\s*(?:(\d{4})-(\d\d?)-(\d\d?)|(\d{4})(\d\d)(\d\d))?[ T]*"
    r"(?:(\d\d?):([0-5]\d)(?::([0-5]\d)(?:\.(\d{0,9}))?)?)?\s*(Z|[+-]\d\d:[0-5]\d)?\s*"
)


def pack(utc: int, offset: int) -> int:
    return utc * OFFSET_PLACES + offset + OFFSET_PLACES // 2


def unpack(value: int) -> tuple[int, int]:
    utc, offset = divmod(value, OFFSET_PLACES)
    return utc, offset - OFFSET_PLACES // 2


def to_300ths(ticks: int) -> int:
    return (ticks * 300 + SECOND // 2) // SECOND


def from_300ths(count: int) -> int:
    return (count * SECOND + 150) // 300


def local(value: int, kind: SqlType) -> tuple[int, int]:
    """What the clock shows, and its offset in minutes."""
    if kind.name == "datetimeoffset":
        utc, offset = unpack(value)
        return utc + offset * MINUTE, offset
    return (value + YEAR_1900 if kind.name == "time" else value), 0


def fit(ticks: int, offset: int, kind: SqlType) -> int:
    """The inverse of local(). It rounds without a word, as the server does."""
    if kind.name == "datetime":
        rounded = from_300ths(to_300ths(ticks))
    elif kind.name == "date":
        rounded = ticks - ticks % DAY
    else:
        unit = MINUTE if kind.name == "smalldatetime" else 10 ** (7 - kind.scale)
        rounded = (ticks + unit // 2) // unit * unit
        if rounded == _END or (kind.name == "time" and rounded // DAY > ticks // DAY):
            rounded -= unit
    utc = rounded - offset * MINUTE if kind.name == "datetimeoffset" else rounded
    allowed = _RANGES.get(kind.name, range(_END))
    if rounded not in allowed or utc not in allowed or abs(offset) > 14 * 60:
        raise SqlError(242, f"The conversion to a {kind.name} data type resulted in an out-of-range value.")
    return pack(utc, offset) if kind.name == "datetimeoffset" else rounded % DAY if kind.name == "time" else rounded


def parse(text: str, kind: SqlType) -> int:
    failed = SqlError(241, "Conversion failed when converting date and/or time from character string.")
    if not (found := _WRITTEN.fullmatch(text)):
        raise failed
    hour, minute, second, fraction, zone = (part or "" for part in found.groups()[6:])
    if int(hour or 0) > 23 or (kind.name in _RANGES and (len(fraction) > 3 or len(zone) > 1)):
        raise failed
    try:
        day = date(*[int(part) for part in found.groups()[:6] if part] or (1900, 1, 1))
    except ValueError:
        raise failed from None
    ticks = (day.toordinal() - 1) * DAY + (int(hour or 0) * 60 + int(minute or 0)) * MINUTE + int(second or 0) * SECOND
    offset = int(zone[:3]) * 60 + int(zone[0] + zone[4:]) if len(zone) > 1 else 0
    return fit(ticks + (int(fraction.ljust(9, "0")) + 50) // 100, offset, kind)


def spell(value: int, kind: SqlType, style: int | None) -> str:
    ticks, offset = local(value, kind)
    if kind.name == "datetime":
        ticks += SECOND // 2000
    day = date.fromordinal(ticks // DAY + 1)
    hour, minute = divmod(ticks % DAY // MINUTE, 60)
    clock = f"{hour:02}:{minute:02}:{ticks % MINUTE // SECOND:02}"
    fraction = f".{ticks % SECOND:07}"[: (3 if kind.name in _RANGES else kind.scale) + 1].rstrip(".")
    zone = f"{'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}" * (kind.name == "datetimeoffset")
    match (0 if kind.name in _RANGES else 121) if style is None else style:
        case 0 | 100:
            return f"{day:%b} {day.day:2} {day.year} {(hour - 1) % 12 + 1:2}:{minute:02}{'AP'[hour // 12]}M"
        case 23:
            return str(day)
        case 112:
            return str(day).replace("-", "")
        case 20 | 120:
            fraction, gap = "", " "
        case 21 | 25 | 121:
            gap = " "
        case 126:
            fraction, gap = fraction if ticks % SECOND >= 10 ** (7 - kind.scale) else "", "T"
        case _:
            raise unsupported(f"the style {style}")
    if kind.name in ("date", "time"):
        return str(day) if kind.name == "date" else clock + fraction
    return f"{day}{gap}{clock}{fraction}{' ' * (gap == ' ' and zone != '')}{zone}"
