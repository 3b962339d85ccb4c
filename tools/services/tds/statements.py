"""The parsed form of statements."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tools.services.tds.sql_types import SqlType
from tools.services.tds.syntax import Expression, Named, Ordering, Parts, Query, Source

type Change = Insert | Update | Delete
type Definition = CreateTable | AlterTable | CreateIndex | CreateModule | CreateSchema | CreateType | Drop | Truncate
type Control = Block | If | While | Declare | SetOption | Transaction | Execute
type Statement = Query | Change | InsertBulk | Definition | Control | DatabaseCommand


@dataclass
class Insert:
    table: Named
    columns: Sequence[str]
    rows: Query


@dataclass
class Update:
    table: Named
    assignments: Sequence[tuple[str, Expression]]
    source: Source | None
    where: Expression | None


@dataclass
class Delete:
    table: Named
    source: Source | None
    where: Expression | None


@dataclass
class InsertBulk:
    table: Parts
    columns: Sequence[tuple[str, SqlType]]
    hints: Sequence[str]


@dataclass
class ColumnDefinition:
    name: str
    type: SqlType | None = None
    collation: str = ""
    nullable: bool | None = None
    identity: Sequence[int] = ()  # The seed and the step.
    default: Expression | None = None
    formula: Expression | None = None
    alias: str = ""  # The name of a type of the user's.


@dataclass
class Key:
    kind: str  # PRIMARY KEY, UNIQUE, UNIQUE INDEX or INDEX.
    name: str
    columns: Sequence[Ordering]
    clustered: bool | None


@dataclass
class Check:
    name: str
    condition: Expression


@dataclass
class ForeignKey:
    name: str
    columns: Sequence[str]
    parent: Parts
    parent_columns: Sequence[str]
    actions: dict[str, str]


@dataclass
class Elements:
    columns: list[ColumnDefinition] = field(default_factory=list)
    constraints: list[Key | Check | ForeignKey] = field(default_factory=list)


@dataclass
class CreateTable:
    table: Parts
    elements: Elements


@dataclass
class AlterTable:
    table: Parts
    added: Elements


@dataclass
class CreateIndex:
    table: Parts
    key: Key


@dataclass
class CreateModule:
    """A view, or a trigger on `table`. Either is kept as its text."""

    name: Parts
    text: str
    body: "Statement"
    columns: Sequence[str] = ()
    table: Parts = ()
    events: Sequence[str] = ()
    instead: bool = False


@dataclass
class CreateSchema:
    name: str


@dataclass
class CreateType:
    name: str
    base: SqlType


@dataclass
class Drop:
    kind: str
    name: Parts
    if_exists: bool
    table: Parts = ()  # Of an index.


@dataclass
class Truncate:
    table: Parts


@dataclass
class DatabaseCommand:
    verb: str  # CREATE, ALTER, DROP or USE.
    name: str  # Empty for CURRENT.
    setting: str = ""
    value: str = ""


@dataclass
class Block:
    statements: Sequence[Statement]


@dataclass
class If:
    condition: Expression
    then: Statement
    otherwise: Statement | None


@dataclass
class While:
    condition: Expression
    body: Statement


@dataclass
class Declare:
    """Without a type it is SET."""

    name: str
    type: SqlType | None
    value: Expression | None


@dataclass
class SetOption:
    names: Sequence[str]
    value: str
    table: Parts = ()  # Of IDENTITY_INSERT.


@dataclass
class Transaction:
    verb: str
    savepoint: str = ""


@dataclass
class Execute:
    """Calls a procedure. THROW, RAISERROR, PRINT and WAITFOR are taken for procedures too."""

    procedure: str
    arguments: Sequence[tuple[str, Expression]]
    result: str = ""
