"""What the names in a query stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from tools.services.tds.catalog import Table
from tools.services.tds.errors import SqlError
from tools.services.tds.sql_types import TRUTH, Column, SqlType
from tools.services.tds.syntax import Parts
from tools.services.tds.values import Claim, Value, constant


@dataclass(frozen=True)
class Relation:
    """A query for PostgreSQL."""

    sql: str
    columns: Sequence[Column]
    claims: Sequence[Claim] = ()

    @classmethod
    def of(cls, names: Sequence[str], values: Sequence[Value], sql: str = "") -> Self:
        if any(value.type == TRUTH for value in values):
            raise SqlError(102, "Incorrect syntax: a condition is not a value.", 15)
        columns = []
        for place, (name, value) in enumerate(zip(names, values, strict=True), 1):
            plain = value.origin if value.origin and value.origin.sql == value.sql else Column(name, value.type)
            columns.append(replace(plain, name=name, nullable=value.nullable, sql=f"c{place}", default=None))
        return cls(sql, columns, [value.claim for value in values])

    @classmethod
    def of_rows(cls, names: Sequence[str], rows: Sequence[Sequence[Value]]) -> Self:
        written = ", ".join(f"({', '.join(value.sql for value in row)})" for row in rows)
        places = ", ".join(f"c{place + 1}" for place in range(len(names)))
        sample = [replace(value, nullable=True) for value in rows[0]]
        return cls.of(names, sample, f"SELECT * FROM (VALUES {written}) AS v ({places})")

    @classmethod
    def of_constants(cls, types: Mapping[str, SqlType], rows: Sequence[Sequence[Any]]) -> Self:
        values = [[constant(*pair) for pair in zip(row, types.values(), strict=True)] for row in rows]
        made = cls.of_rows(list(types), values or [[constant(None, kind) for kind in types.values()]])
        return made if rows else replace(made, sql=made.sql + " LIMIT 0")

    def named(self, names: Sequence[str]) -> Self:
        """As a view or a derived table, in which every column needs a name of its own."""
        names = names or [column.name for column in self.columns]
        if len(names) != len(self.columns):
            raise SqlError(8158, "The query has more or fewer columns than were specified in the column list.")
        if "" in names:
            raise SqlError(8155, f"No column name was specified for column {names.index('') + 1}.")
        if len({name.lower() for name in names}) < len(names):
            raise SqlError(8156, "A column was specified multiple times.")
        return replace(self, columns=[replace(each, name=name) for each, name in zip(self.columns, names, strict=True)])


@dataclass(frozen=True)
class Range:
    """One item of a FROM clause."""

    sql: str
    name: str
    columns: Sequence[Column]
    claims: Sequence[Claim] = ()
    alias: str = ""  # In PostgreSQL.
    table: Table | None = None

    @classmethod
    def over(cls, sql: str, alias: str, name: str, columns: Sequence[Column], claims: Sequence[Claim]) -> Self:
        qualified = [replace(each, sql=f"{alias}.{each.sql}") for each in columns]
        return cls(f"{sql} AS {alias}", name, qualified, claims, alias)

    def value(self, place: int) -> Value:
        column = self.columns[place]
        claim = self.claims[place] if self.claims else Claim.COLUMN
        return Value(column.sql, column.type, column.nullable, claim, origin=column)

    def values(self) -> list[Value]:
        return [self.value(place) for place in range(len(self.columns))]

    def optional(self) -> Self:
        return replace(self, columns=[replace(each, nullable=True) for each in self.columns])

    def answers_to(self, qualifier: Parts) -> bool:
        return not qualifier or qualifier[-1].lower() == self.name.lower()


@dataclass(frozen=True)
class Scope:
    ranges: Sequence[Range] = ()
    outer: "Scope | None" = None
    common: Mapping[Parts, Relation] = field(default_factory=dict)  # Of WITH.
    arguments: Mapping[str, Value] = field(default_factory=dict)  # Of a macro.

    def within(self, ranges: Sequence[Range]) -> "Scope":
        return replace(self, ranges=ranges, outer=self)

    def knowing(self, name: str, relation: Relation) -> "Scope":
        return replace(self, common={**self.common, (name.lower(),): relation})

    def starred(self, qualifier: Parts) -> list[Range]:
        if found := [each for each in self.ranges if each.answers_to(qualifier)]:
            return found
        raise SqlError(263, "Must specify table to select from.")

    def column(self, parts: Parts) -> Value:
        found = [
            each.value(place)
            for each in self.ranges
            if each.answers_to(parts[:-1])
            for place, column in enumerate(each.columns)
            if column.name.lower() == parts[-1].lower()
        ]
        if len(found) > 1:
            raise SqlError(209, f"Ambiguous column name '{parts[-1]}'.")
        if found:
            return found[0]
        if self.outer is None:
            raise SqlError(207, f"Invalid column name '{parts[-1]}'.")
        return self.outer.column(parts)
