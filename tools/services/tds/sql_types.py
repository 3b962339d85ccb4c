"""SQL Server's types, and the Python values that stand for theirs.

Dates and times are integers (see temporal.py). A uniqueidentifier is its bytes in the order that it sorts by, and a
sql_variant its bytes on the wire.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from tools.services.tds.collations import SERVER_COLLATION, Collation, collation, from_utf16, to_utf16
from tools.services.tds.errors import SqlError

type Family = Literal["integer", "decimal", "float", "text", "binary", "temporal", "guid", "variant", "truth", "null"]

MAX = -1


class Kind(NamedTuple):
    family: Family
    id: int = 0  # As in sys.types.
    size: int = 0
    precision: int = 0
    scale: int = 0


# From the lowest precedence to the highest.
KINDS = {
    "null": Kind("null", 56, 4, 10),  # Of the literal NULL.
    "binary": Kind("binary", 173),
    "varbinary": Kind("binary", 165),
    "char": Kind("text", 175),
    "varchar": Kind("text", 167),
    "nchar": Kind("text", 239),
    "nvarchar": Kind("text", 231),
    "uniqueidentifier": Kind("guid", 36, 16),
    "timestamp": Kind("binary", 189, 8),
    "image": Kind("binary", 34, 16),
    "text": Kind("text", 35, 16),
    "ntext": Kind("text", 99, 16),
    "bit": Kind("integer", 104, 1, 1),
    "tinyint": Kind("integer", 48, 1, 3),
    "smallint": Kind("integer", 52, 2, 5),
    "int": Kind("integer", 56, 4, 10),
    "bigint": Kind("integer", 127, 8, 19),
    "smallmoney": Kind("decimal", 122, 4, 10, 4),
    "money": Kind("decimal", 60, 8, 19, 4),
    "decimal": Kind("decimal", 106),
    "numeric": Kind("decimal", 108),
    "real": Kind("float", 59, 4, 24),
    "float": Kind("float", 62, 8, 53),
    "time": Kind("temporal", 41, 0, 8),
    "date": Kind("temporal", 40, 3, 10),
    "smalldatetime": Kind("temporal", 58, 4, 16),
    "datetime": Kind("temporal", 61, 8, 23, 3),
    "datetime2": Kind("temporal", 42, 3, 19),
    "datetimeoffset": Kind("temporal", 43, 5, 26),
    "xml": Kind("text", 241, MAX),
    "sql_variant": Kind("variant", 98, 8016),
    "hierarchyid": Kind("binary", 128, 892),
    "geometry": Kind("binary", 129, MAX),
    "geography": Kind("binary", 130, MAX),
    "truth": Kind("truth"),  # Of a condition.
}
SIZED = ("binary", "varbinary", "char", "varchar", "nchar", "nvarchar")
SCALED = ("time", "datetime2", "datetimeoffset")
EXACT = ("decimal", "numeric")
LEGACY = ("text", "ntext", "image")
CLR = ("hierarchyid", "geometry", "geography")
_SYNONYMS = {"integer": "int", "dec": "decimal", "rowversion": "timestamp", "character": "char"}


@dataclass(frozen=True)
class SqlType:
    name: str
    length: int = 0  # As declared, or MAX.
    precision: int = 0
    scale: int = 0
    collation_name: str = ""

    def __str__(self) -> str:
        if self.name in SIZED:
            return f"{self.name}({'max' if self.length == MAX else self.length})"
        if self.name in EXACT:
            return f"{self.name}({self.precision},{self.scale})"
        return f"{self.name}({self.scale})" if self.name in SCALED else self.name

    @cached_property
    def family(self) -> Family:
        return KINDS[self.name].family

    @cached_property
    def collation(self) -> Collation:
        return collation(self.collation_name or SERVER_COLLATION)

    @cached_property
    def is_wide(self) -> bool:
        return self.name in ("nchar", "nvarchar", "ntext", "xml")

    @property
    def is_number(self) -> bool:
        return self.family in ("integer", "decimal", "float")

    @property
    def is_comparable(self) -> bool:
        return self.name not in (*LEGACY, "xml", "geometry", "geography")

    @cached_property
    def size(self) -> int:
        """What sys.columns calls max_length."""
        if self.name in SIZED:
            return MAX if self.length == MAX else self.length * (1 + self.is_wide)
        if self.name in EXACT:
            return 5 + 4 * sum(self.precision > digits for digits in (9, 19, 28))
        return KINDS[self.name].size + (3 + (self.scale > 2) + (self.scale > 4) if self.name in SCALED else 0)

    @property
    def system_type_id(self) -> int:
        return 240 if self.name in CLR else KINDS[self.name].id

    def encode(self, text: str) -> bytes:
        return to_utf16(text) if self.is_wide else self.collation.encode(text)

    def decode(self, data: bytes) -> str:
        return from_utf16(data) if self.is_wide else self.collation.decode(data)

    def collated(self, name: str) -> "SqlType":
        return replace(self, collation_name=collation(name).name) if self.collation_name else self


def is_built_in(name: str) -> bool:
    return name in (*KINDS, *_SYNONYMS, "sysname", "double")


def sql_type(name: str, *arguments: int, default_length: int = 1) -> SqlType:
    """The type that is written so. Text has the server's collation."""
    name = _SYNONYMS.get(name, name)
    if name == "sysname":
        return sql_type("nvarchar", 128)
    if name not in KINDS:
        raise SqlError(2715, f"Cannot find data type {name}.")
    kind = KINDS[name]
    collated = SERVER_COLLATION if kind.family == "text" and name != "xml" else ""
    if name in SIZED:
        [length] = arguments or [default_length]
        limit = 4000 if name[0] == "n" else 8000
        if not (0 < length <= limit or (length == MAX and "var" in name)):
            raise SqlError(131, f"The size ({length}) given to the type '{name}' is not within 1 and {limit}.", 15)
        return SqlType(name, length, collation_name=collated)
    if name in EXACT:
        precision, scale = [*arguments, 0][:2] if arguments else (18, 0)
        if not (0 < precision <= 38 and 0 <= scale <= precision):
            raise SqlError(2750, f"Specified precision {precision} or scale {scale} is invalid.")
        return SqlType(name, 0, precision, scale)
    if name in SCALED:
        [scale] = arguments or [7]
        if not 0 <= scale <= 7:
            raise SqlError(1002, f"Specified scale {scale} is invalid.", 15)
        return SqlType(name, 0, kind.precision + scale + (scale > 0), scale)
    if arguments and name == "float":
        return sql_type("real" if arguments[0] <= 24 else "float")
    if arguments:
        raise SqlError(2716, f"Cannot specify a column width on data type {name}.")
    return SqlType(name, 0, kind.precision, kind.scale, collated)


def sized(name: str, length: int) -> SqlType:
    """A type that holds that many characters or bytes."""
    return sql_type(name, MAX if length > (4000 if name[0] == "n" else 8000) else length or 1)


def decimal_result(precision: int, scale: int, *, least_scale: int = 0) -> SqlType:
    """Past 38 digits, the fraction gives way."""
    if precision > 38:
        scale = max(scale - (precision - 38), min(scale, least_scale))
    return sql_type("numeric", min(precision, 38), scale)


def common_type(types: Sequence[SqlType]) -> SqlType:
    """The type in which values meet, leaving collations aside."""
    highest = max(types, key=lambda each: list(KINDS).index(each.name))
    peers = [each for each in types if each.family == highest.family]
    if all(each in (highest, NULL) for each in types):
        return highest
    if highest.name in SIZED:
        lengths = [each.length for each in peers]
        name = {"nchar": "nvarchar", "char": "varchar", "binary": "varbinary"}.get(highest.name, highest.name)
        return sized(name, MAX if MAX in lengths else max(lengths))
    if highest.name in EXACT:
        numbers = [each for each in types if each.is_number]
        scale = max(each.scale for each in numbers)
        return decimal_result(max(each.precision - each.scale for each in numbers) + scale, scale)
    return sql_type(highest.name, max(each.scale for each in peers)) if highest.name in SCALED else highest


NULL, TRUTH, BIT, INT, BIGINT, FLOAT = map(sql_type, ("null", "truth", "bit", "int", "bigint", "float"))
NAME, NVARCHAR_MAX = sql_type("sysname"), sql_type("nvarchar", MAX)


@dataclass(frozen=True)
class Column:
    """Of a table or a result."""

    name: str
    type: SqlType
    nullable: bool = True
    sql: str = ""  # Its name in PostgreSQL.
    identity: bool = False
    computed: bool = False
    default: str | None = None  # For PostgreSQL.

    @property
    def writable(self) -> bool:
        return not self.computed and self.type.name != "timestamp"
