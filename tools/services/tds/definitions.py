"""CREATE, ALTER and DROP, in PostgreSQL and in the catalog alike."""

from collections.abc import Sequence
from dataclasses import replace

from tools.services.tds import statements as t
from tools.services.tds import syntax as s
from tools.services.tds.catalog import Table
from tools.services.tds.collations import SERVER_COLLATION
from tools.services.tds.errors import SqlError
from tools.services.tds.operators import condition
from tools.services.tds.parse_query import QueryParser
from tools.services.tds.scope import Range, Scope
from tools.services.tds.session import Session
from tools.services.tds.sql_types import INT, KINDS, MAX, NULL, Column, SqlType
from tools.services.tds.storage import postgres_type
from tools.services.tds.values import implicit

ROWVERSION = "int8send(nextval('meta.rowversion'))"
# PostgreSQL checks no foreign keys in this role, and the CHECK constraints follow suit.
UNCHECKED = "session_replication_role = 'replica'"
_IS_UNCHECKED = "current_setting('session_replication_role') = 'replica'"
_ACTIONS = ("NO ACTION", "CASCADE", "SET NULL", "SET DEFAULT")


class Definitions:
    """Its methods run within Session.access()."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._catalog = session.catalog
        self._backend = session.backend

    def run(self, statement: t.Definition) -> None:
        match statement:
            case t.CreateTable(name, elements):
                self.create_table(name, elements)
            case t.AlterTable(name, elements):
                self._add(self._catalog.base_table(name), elements, altering=True)
            case t.CreateIndex(name, key):
                self._add_key(self._catalog.base_table(name), key)
            case t.CreateModule():
                self._create_module(statement)
            case t.CreateSchema(name):
                self._record("schemas", schema_id=self._next_id(), name=name)
            case t.CreateType(name, base):
                ids = {"system_type_id": base.system_type_id, "user_type_id": self._next_id()}
                self._record("types", name=name, declaration=str(base), **ids)
            case t.Truncate(name):
                self._truncate(self._catalog.base_table(name))
            case t.Drop():
                self._drop(statement)

    def _next_id(self) -> int:
        return int(self._backend.query("SELECT nextval('meta.object_id')")[0][0])

    def _record(self, table: str, **row: object) -> None:
        values = [int(value) if isinstance(value, bool) else value for value in row.values()]
        self._backend.execute(
            f"INSERT INTO meta.{table} ({', '.join(row)}) VALUES ({', '.join(['%s'] * len(row))})", *values
        )

    def _new_object(self, name: s.Parts, kind: str, parent: Table | None = None, **more: object) -> Table:
        schema_id = parent.schema_id if parent else self._catalog.schema_of(name)
        if schema_id is None:
            raise SqlError(2760, f'The specified schema name "{name[-2]}" does not exist.')
        number = self._next_id()
        own = name[-1] or f"{kind}__{number:08X}"
        if self._backend.query("SELECT FROM meta.objects WHERE schema_id = %s AND name = %s", schema_id, own):
            raise SqlError(2714, f"There is already an object named '{own}' in the database.")
        place = {"schema_id": schema_id, "parent_object_id": parent.id if parent else 0}
        self._record("objects", object_id=number, name=own, type=kind.ljust(2), **place, **more)
        return Table(number, own, f"t{number}", schema_id=schema_id)

    def _record_column(self, table: Table, column: Column, alias_id: int = 0) -> Table:
        kind = column.type
        if any(each.name.lower() == column.name.lower() for each in table.columns):
            raise SqlError(2705, f"Column name '{column.name}' in table '{table.name}' is specified more than once.")
        types = {"system_type_id": kind.system_type_id, "user_type_id": alias_id or KINDS[kind.name].id}
        sizes = {"length": kind.length, "max_length": kind.size, "precision": kind.precision, "scale": kind.scale}
        flags = {"is_nullable": column.nullable, "is_identity": column.identity, "is_computed": column.computed}
        rest = {
            "name": column.name,
            "type_name": kind.name,
            "collation_name": kind.collation_name or None,
            "default_sql": column.default,
        }
        self._record("columns", object_id=table.id, column_id=len(table.columns) + 1, **types, **sizes, **flags, **rest)
        return replace(table, columns=[*table.columns, column])

    def create_table(self, name: s.Parts, elements: t.Elements) -> Table:
        table = self._new_object(name, "U")
        self._backend.execute(f"CREATE UNLOGGED TABLE {table.sql} ()")
        return self._add(table, elements, altering=False)

    def _add(self, table: Table, elements: t.Elements, *, altering: bool) -> Table:
        primary = [key for key in elements.constraints if isinstance(key, t.Key) and key.kind == "PRIMARY KEY"]
        in_key = {_name_in(each).lower() for key in primary for each in key.columns}
        if len(table.columns) + len(elements.columns) > 1024:
            raise SqlError(1702, f"Table '{table.name}' exceeds the maximum of 1024 columns.")
        for column in elements.columns:
            table = self._add_column(table, column, column.name.lower() in in_key and not altering)
        for constraint in elements.constraints:
            match constraint:
                case t.Key():
                    self._add_key(table, constraint)
                case t.ForeignKey():
                    self._add_foreign_key(table, constraint)
                case t.Check(name, test):
                    made = self._new_object((name,), "C", table, is_not_trusted=False)
                    sql = condition(self._session.translator().value(test, _scope_of(table)))
                    check = f"CHECK ({_IS_UNCHECKED} OR {sql})"
                    self._backend.execute(f"ALTER TABLE {table.sql} ADD CONSTRAINT k{made.id} {check}")
        return table

    def _add_column(self, table: Table, given: t.ColumnDefinition, in_key: bool) -> Table:
        translator, name = self._session.translator(), f"c{len(table.columns) + 1}"
        formula = translator.value(given.formula, _scope_of(table)) if given.formula else None
        alias_id, declared = self._alias(given.alias) if given.alias else (0, given.type or INT)
        kind = formula.type if formula else declared
        # A temporary table is in tempdb, which has the server's collation.
        usual = SERVER_COLLATION if table.schema_id < 0 else self._session.store.collation
        kind = kind if formula else kind.collated(given.collation or usual)
        required = in_key or bool(given.identity) or kind.name == "timestamp"
        column = Column(given.name, kind, not required if given.nullable is None else given.nullable, name)
        if given.identity:
            seed, step = given.identity
            bounds = f"MINVALUE {-(1 << 63)} MAXVALUE {(1 << 63) - 1}"
            self._backend.execute(f"CREATE SEQUENCE s{table.id} START {seed} INCREMENT {step} {bounds}")
            column = replace(column, identity=True, default=f"nextval('s{table.id}')")
        elif given.default:
            column = replace(column, default=implicit(translator.value(given.default, Scope()), kind, "assign").sql)
        sql = f"ALTER TABLE {table.sql} ADD {name} {postgres_type(kind)}{' NOT NULL' * (not column.nullable)}"
        sql += f" COLLATE {kind.collation.postgres}" if kind.family == "text" else ""
        sql += f" GENERATED ALWAYS AS ({formula.sql}) STORED" if formula else ""
        default = ROWVERSION if kind.name == "timestamp" and not formula else column.default
        self._backend.execute(sql + (f" DEFAULT {default}" if default else ""))
        return self._record_column(table, replace(column, computed=formula is not None), alias_id)

    def _alias(self, name: str) -> tuple[int, SqlType]:
        for number, base in self._backend.query(
            "SELECT user_type_id, declaration FROM meta.types WHERE name = %s", name
        ):
            return number, QueryParser(base).type()
        raise SqlError(2715, f"Cannot find data type {name}.")

    def _add_key(self, table: Table, key: t.Key) -> None:
        columns = [table.column(_name_in(each)) for each in key.columns]
        for column in columns:
            if column.type.size == MAX or not column.type.is_comparable:
                raise SqlError(1919, f"Column '{column.name}' is of a type that is invalid for use as a key column.")
            if column.nullable and key.kind == "PRIMARY KEY":
                raise SqlError(
                    8111, f"Cannot define PRIMARY KEY constraint on nullable column in table '{table.name}'."
                )
        taken = dict(self._backend.query("SELECT index_id, kind FROM meta.indexes WHERE object_id = %s", table.id))
        if key.kind == "PRIMARY KEY" and key.kind in taken.values():
            raise SqlError(1779, f"Table '{table.name}' already has a primary key defined on it.")
        clustered = key.kind == "PRIMARY KEY" and 1 not in taken if key.clustered is None else key.clustered
        if "INDEX" in key.kind:
            number, name = self._next_id(), key.name
        else:
            made = self._new_object((key.name,), "UQ" if key.kind == "UNIQUE" else "PK", table)
            number, name = made.id, made.name
        index_id = 1 if clustered else max([1, *taken]) + 1
        self._record("indexes", key_id=number, object_id=table.id, index_id=index_id, name=name, kind=key.kind)
        for place, (column, each) in enumerate(zip(columns, key.columns, strict=True), 1):
            order = {"key_ordinal": place, "is_descending_key": each.descending}
            self._record("index_columns", key_id=number, column_id=int(column.sql[1:]), **order)
        index = f"INDEX k{number} ON {table.sql} ({_list(columns)})"
        self._backend.execute(f"CREATE {index}" if key.kind == "INDEX" else f"CREATE UNIQUE {index} NULLS NOT DISTINCT")

    def _add_foreign_key(self, table: Table, key: t.ForeignKey) -> None:
        parent = self._catalog.base_table(key.parent)
        primary = (
            "SELECT 'c' || column_id FROM meta.indexes JOIN meta.index_columns USING (key_id)"
            " WHERE object_id = %s AND kind = 'PRIMARY KEY' ORDER BY key_ordinal"
        )
        theirs = _list([parent.column(name) for name in key.parent_columns])
        theirs = theirs or ", ".join(name for (name,) in self._backend.query(primary, parent.id))
        action = _ACTIONS.index(key.actions.get("ON DELETE", "NO ACTION"))
        made = self._new_object(
            (key.name,), "F", table, is_not_trusted=False, referenced_object_id=parent.id, delete_action=action
        )
        ours = _list([table.column(name) for name in key.columns])
        actions = " ".join(" ".join(pair) for pair in key.actions.items())
        self._backend.execute(
            f"ALTER TABLE {table.sql} ADD CONSTRAINT k{made.id} FOREIGN KEY ({ours})"
            f" REFERENCES {parent.sql} ({theirs}) {actions}"
        )

    def _create_module(self, module: t.CreateModule) -> None:
        if isinstance(module.body, s.Query):
            view = self._new_object(module.name, "V", definition=module.text)
            for column in self._session.translator().query(module.body, Scope()).named(module.columns).columns:
                view = self._record_column(view, replace(column, type=INT) if column.type == NULL else column)
        else:
            table = self._catalog.base_table(module.table)
            self._new_object(module.name, "TR", table, definition=module.text, is_instead=module.instead)

    def _truncate(self, table: Table) -> None:
        if self._backend.query("SELECT FROM meta.objects WHERE referenced_object_id = %s", table.id):
            raise SqlError(4712, f"Cannot truncate table '{table.name}': it is referenced by a FOREIGN KEY constraint.")
        self._backend.execute(f"TRUNCATE {table.sql}; ALTER SEQUENCE IF EXISTS s{table.id} RESTART")

    def _drop(self, drop: t.Drop) -> None:
        if drop.kind == "INDEX":
            forget = "DELETE FROM meta.indexes WHERE object_id = %s AND name = %s RETURNING key_id"
            for (number,) in self._backend.query(forget, self._catalog.get(drop.table).id, drop.name[-1]):
                self._backend.execute(f"DROP INDEX k{number}")
                return
        elif (found := self._catalog.find(drop.name)) and (drop.kind == "TABLE") == (found.module is None):
            self._forget(found.id)
            return
        if not drop.if_exists:
            message = f"Cannot drop the {drop.kind.lower()} '{'.'.join(drop.name)}', because it does not exist."
            raise SqlError(3701, message, 11)

    def _forget(self, number: int) -> None:
        self._backend.execute(
            f"DROP TABLE IF EXISTS t{number}; DROP SEQUENCE IF EXISTS s{number};"
            f"DELETE FROM meta.objects WHERE {number} IN (object_id, parent_object_id);"
            f"DELETE FROM meta.columns WHERE object_id = {number}; DELETE FROM meta.indexes WHERE object_id = {number}"
        )

    def drop_temporary_tables(self) -> None:
        listed = "SELECT object_id FROM meta.objects WHERE schema_id = %s AND type = 'U'"
        for (number,) in self._backend.query(listed, self._catalog.temporary_schema):
            self._forget(number)


def _name_in(ordering: s.Ordering) -> str:
    if not isinstance(ordering.key, s.Name):
        raise SqlError(102, "Incorrect syntax: a key is made of columns.", 15)
    return ordering.key.parts[-1]


def _list(columns: Sequence[Column]) -> str:
    return ", ".join(column.sql for column in columns)


def _scope_of(table: Table) -> Scope:
    return Scope([Range("", table.name, table.columns)])
