"""The parsed form of expressions and queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tools.services.tds.sql_types import SqlType

type Parts = tuple[str, ...]
type Expression = Literal | Name | Variable | Operation | Call | Cast | Collate | Subquery | Star
type Source = Named | Derived | Join
type Body = Select | Combination | Values | Query


@dataclass
class Literal:
    value: Any
    type: SqlType


@dataclass
class Name:
    parts: Parts


@dataclass
class Variable:
    name: str


@dataclass
class Operation:
    operator: str  # CASE has conditions and results in turn, and then the ELSE.
    operands: Sequence[Expression]


@dataclass
class Ordering:
    key: Expression
    descending: bool


@dataclass
class Window:
    partition: Sequence[Expression]
    order: Sequence[Ordering]


@dataclass
class Call:
    name: str
    arguments: Sequence[Expression]
    distinct: bool = False
    window: Window | None = None


@dataclass
class Cast:
    operand: Expression
    type: SqlType
    style: Expression | None = None
    lenient: bool = False


@dataclass
class Collate:
    operand: Expression
    name: str


@dataclass
class Subquery:
    query: "Query"
    exists: bool = False
    member: Expression | None = None  # What comes before IN.


@dataclass
class Star:
    qualifier: Parts = ()


@dataclass
class Named:
    """A table, a view, or with arguments a function."""

    parts: Parts
    alias: str = ""
    hints: Sequence[str] = ()
    arguments: Sequence[Expression] | None = None
    sample_percent: str = ""


@dataclass
class Derived:
    query: "Query"
    alias: str
    columns: Sequence[str] = ()


@dataclass
class Join:
    kind: str
    left: Source
    right: Source
    condition: Expression | None = None


@dataclass
class Select:
    items: Sequence[tuple[Expression, str]]  # The alias of an assignment is its variable.
    source: Source | None = None
    where: Expression | None = None
    group: Sequence[Expression] = ()
    having: Expression | None = None
    distinct: bool = False
    top: Expression | None = None
    into: Parts = ()
    assigns: bool = False


@dataclass
class Combination:
    operator: str
    left: Body
    right: Body


@dataclass
class Values:
    rows: Sequence[Sequence[Expression]]


@dataclass
class Query:
    body: Body
    common: Sequence[Derived] = ()  # Of WITH.
    order: Sequence[Ordering] = ()
    offset: Expression | None = None
    fetch: Expression | None = None

    @property
    def first(self) -> Body:
        body = self.body
        while isinstance(body, Combination):
            body = body.left
        return body
