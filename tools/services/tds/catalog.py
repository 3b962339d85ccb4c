"""Finds the objects of a database, and says which constraint was broken."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import psycopg

from tools.services.tds import statements as t
from tools.services.tds.backend import Backend
from tools.services.tds.errors import SqlError, unsupported
from tools.services.tds.parse_batch import parse_batch
from tools.services.tds.sql_types import Column, SqlType
from tools.services.tds.syntax import Parts


@dataclass(frozen=True)
class Table:
    """Or a view, or a trigger."""

    id: int  # 0 for those of the system, or -1 if tests may change them.
    name: str
    sql: str
    columns: Sequence[Column] = ()
    module: t.CreateModule | None = None
    schema_id: int = 0

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name.lower() == name.lower():
                return column
        raise SqlError(207, f"Invalid column name '{name}'.")


@cache
def system_objects() -> dict[Parts, Table]:
    found = {}
    for batch in Path(__file__).with_name("system.sql").read_text().split("\nGO\n"):
        match parse_batch(batch).statements[0]:
            case t.CreateTable(name, elements):
                columns = [Column(each.name, each.type, sql=f'"{each.name}"') for each in elements.columns if each.type]
                writable = name[1].startswith(("masked_", "security_"))
                found[name] = Table(-1 if writable else 0, name[1], f"meta.{name[1]}", columns)
            case t.CreateModule(name) as view:
                found[name] = Table(0, name[1], "", module=view)
    return found


def _module(text: str) -> t.CreateModule:
    [module] = parse_batch(text).statements
    assert isinstance(module, t.CreateModule)
    return module


class Catalog:
    def __init__(self, backend: Backend, database: str, session_id: int) -> None:
        self._backend = backend
        self._database = database
        self.temporary_schema = -session_id

    def schema_of(self, parts: Parts) -> int | None:
        if parts[-1].startswith("#"):
            return self.temporary_schema
        if len(parts) > 2 and parts[-3].lower() not in ("", self._database.lower()):
            raise unsupported("names in another database")
        name = (parts[-2] if len(parts) > 1 else "") or "dbo"
        rows = self._backend.query("SELECT schema_id FROM meta.schemas WHERE name = %s", name)
        return int(rows[0][0]) if rows else None

    def find(self, parts: Parts) -> Table | None:
        if system := system_objects().get(tuple(part.lower() for part in parts[-2:])):
            return system
        rows = self._backend.query(
            "SELECT object_id, name, schema_id, definition FROM meta.objects WHERE schema_id = %s AND name = %s",
            self.schema_of(parts),
            parts[-1],
        )
        if not rows:
            return None
        [(number, name, schema_id, definition)] = rows
        table = Table(number, name, f"t{number}", self._columns(number), schema_id=schema_id)
        return replace(table, module=_module(definition)) if definition else table

    def get(self, parts: Parts) -> Table:
        if table := self.find(parts):
            return table
        raise SqlError(208, f"Invalid object name '{'.'.join(parts)}'.")

    def base_table(self, parts: Parts) -> Table:
        table = self.get(parts)
        if table.module or not table.id:
            raise unsupported(f"how to change {table.name}, which is no table of the user's")
        return table

    def _columns(self, number: int) -> list[Column]:
        rows = self._backend.query(
            "SELECT column_id, name, is_nullable = 1, is_identity = 1, is_computed = 1, default_sql, type_name, length,"
            " precision, scale, coalesce(collation_name, '') FROM meta.columns WHERE object_id = %s ORDER BY 1",
            number,
        )
        return [Column(row[1], SqlType(*row[6:]), row[2], f"c{row[0]}", *row[3:6]) for row in rows]

    def triggers(self, table: Table, event: str) -> list[t.CreateModule]:
        listed = "SELECT definition FROM meta.objects WHERE parent_object_id = %s AND type = 'TR' ORDER BY object_id"
        triggers = [_module(text) for (text,) in self._backend.query(listed, table.id)]
        return [trigger for trigger in triggers if event in trigger.events]

    def explain(self, error: psycopg.IntegrityError, verb: str) -> SqlError:
        """In PostgreSQL, constraint N is kN."""
        named = "SELECT name FROM meta.objects WHERE 't' || object_id = %s"
        [(table,)] = self._backend.query(named, error.diag.table_name) or [("",)]
        if isinstance(error, psycopg.errors.NotNullViolation):
            named = "SELECT name FROM meta.columns WHERE 't' || object_id = %s AND 'c' || column_id = %s"
            [(column,)] = self._backend.query(named, error.diag.table_name, error.diag.column_name) or [("",)]
            message = f"Cannot insert the value NULL into column '{column}', table '{table}'"
            return SqlError(515, f"{message}; column does not allow nulls. {verb} fails.")
        if error.diag.schema_name == "meta":
            return SqlError(2714, "There is already an object of that name in the database.")
        named = (
            "SELECT name, kind FROM meta.indexes WHERE 'k' || key_id = %s UNION SELECT name,"
            " CASE type WHEN 'C' THEN 'CHECK' ELSE 'FOREIGN KEY' END FROM meta.objects WHERE 'k' || object_id = %s"
            " AND type IN ('C', 'F')"
        )
        [(name, kind)] = self._backend.query(named, *[error.diag.constraint_name] * 2) or [("", "")]
        if not isinstance(error, psycopg.errors.UniqueViolation):
            return SqlError(547, f'The {verb} statement conflicted with the {kind} constraint "{name}".')
        key = f"The duplicate key value is {(error.diag.message_detail or '').partition('=')[2].rpartition(')')[0]})."
        if not kind:
            return SqlError(
                1505, f"The CREATE UNIQUE INDEX statement terminated because a duplicate key was found. {key}"
            )
        if kind == "UNIQUE INDEX":
            return SqlError(
                2601, f"Cannot insert duplicate key row in object '{table}' with unique index '{name}'. {key}"
            )
        message = f"Violation of {kind} constraint '{name}'. Cannot insert duplicate key in object '{table}'. {key}"
        return SqlError(2627, message, 14)
