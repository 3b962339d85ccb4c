"""An expression as translated for PostgreSQL, with its SQL Server type; and how such values are converted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from tools.services.tds import scalars
from tools.services.tds.convert import integer_range
from tools.services.tds.errors import SqlError
from tools.services.tds.sql_types import CLR, EXACT, LEGACY, MAX, NULL, SCALED, SIZED, Column, SqlType, common_type
from tools.services.tds.storage import literal, quoted, typed
from tools.services.tds.temporal import OFFSET_PLACES


class Claim(IntEnum):
    """How firmly a value holds to its collation."""

    DEFAULT = 0
    COLUMN = 1
    EXPLICIT = 2


@dataclass(frozen=True)
class Value:
    sql: str
    type: SqlType
    nullable: bool = True
    claim: Claim = Claim.DEFAULT
    known: bool = False  # Whether `constant` is its value.
    constant: Any = None
    origin: Column | None = None

    @property
    def comparable(self) -> str:
        if not self.type.is_comparable:
            raise SqlError(306, f"The {self.type.name} data type cannot be compared or sorted.")
        return f"div({self.sql}, {OFFSET_PLACES})" if self.type.name == "datetimeoffset" else self.sql


def constant(value: Any, kind: SqlType) -> Value:
    return Value(literal(value, kind), kind, value is None, known=True, constant=value)


def computed(sql: str, kind: SqlType, *operands: Value) -> Value:
    return Value(typed(sql, kind), kind, claim=max((each.claim for each in operands), default=Claim.DEFAULT))


def in_range(sql: str, kind: SqlType) -> Value:
    """Of an integer that PostgreSQL has worked out in 64 bits."""
    if kind.name == "bigint":
        return computed(sql, kind)
    allowed = integer_range(kind)
    return computed(f"meta.fit(({sql})::int8, {allowed.start}, {allowed.stop - 1}, '{kind}')", kind)


def in_python(name: str, result: SqlType, *arguments: Value) -> Value:
    """Calls one of scalars.py: now if it can, or else for each row."""
    if all(each.known for each in arguments):
        try:
            value = scalars.evaluate(name, result, [scalars.Argument(each.constant, each.type) for each in arguments])
            return replace(constant(value, result), claim=arguments[0].claim)
        except SqlError:
            pass  # It is an error only if a row comes to it.
    signature = scalars.signature(name, result, [each.type for each in arguments])
    texts = ", ".join(f'({each.sql})::text COLLATE "C"' for each in arguments)
    return computed(f"meta.call({quoted(signature)}, {texts})", result, *arguments)


def _holds(target: SqlType, source: SqlType) -> bool:
    """Whether every value is the same in both, as PostgreSQL keeps them."""
    if source in (target, NULL):
        return True
    if source.family == "integer" and target.name in EXACT:
        return target.precision - target.scale >= source.precision
    if source.family != target.family:
        return False
    if source.name in EXACT and target.name in EXACT:
        return source.scale <= target.scale and source.precision - source.scale <= target.precision - target.scale
    if source.family == "integer":
        return source.precision <= target.precision
    if source.name in SCALED and source.name == target.name:
        return source.scale <= target.scale
    if source.name in SIZED and target.name in ("varchar", "nvarchar", "varbinary"):
        same_code = source.is_wide == target.is_wide and (source.is_wide or source.collation == target.collation)
        return same_code and (target.length == MAX or 0 < source.length <= target.length)
    return False


def cast(value: Value, target: SqlType, how: str = "cast") -> Value:
    if _holds(target, value.type):
        return replace(value, sql=typed(value.sql, target), type=target, known=value.known and _alike(value, target))
    if value.type.family == "integer" and target.name != "bit" and how != "try_cast" and not value.known:
        if target.family == "integer":
            return in_range(value.sql, target)
        if target.name == "float":
            return computed(value.sql, target)
    if value.type.family in ("text", "integer") and target.name in ("varchar", "nvarchar") and not value.known:
        signature = quoted(scalars.signature(how, target, [value.type]))
        return computed(f"meta.fit_text({signature}, ({value.sql})::text, {target.length % (1 << 31)})", target, value)
    return in_python(how, target, value)


def _alike(value: Value, target: SqlType) -> bool:
    return value.constant is None or value.type.family == target.family


def implicit(value: Value, target: SqlType, how: str = "cast") -> Value:
    """A conversion that nobody asked for, which the server allows between fewer types."""
    source = value.type
    if (source.family, target.family) == ("text", "binary") and target.name not in CLR:
        refused = True
    elif source.name == "xml" or source.family == "variant":
        refused = source != target
    else:
        refused = source.name in LEGACY and source.family != target.family
    if refused:
        message = f"Implicit conversion from data type {source.name} to {target.name} is not allowed."
        raise SqlError(257, f"{message} Use the CONVERT function to run this query.")
    return cast(value, target, how)


def meeting_type(values: Sequence[Value]) -> SqlType:
    """Their common type, in the collation that has the best claim."""
    kind = common_type([value.type for value in values])
    texts = [value for value in values if value.type.collation_name]
    if not kind.collation_name:
        return kind
    claim = max(value.claim for value in texts)
    first, *others = dict.fromkeys(value.type.collation_name for value in texts if value.claim == claim)
    if others and claim != Claim.DEFAULT:
        raise SqlError(468, f'Cannot resolve the collation conflict between "{others[0]}" and "{first}".')
    return kind.collated(first)


def unify(values: Sequence[Value]) -> list[Value]:
    kind = meeting_type(values)
    return [implicit(value, kind) for value in values]
