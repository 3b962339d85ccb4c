"""The state of one logged-in connection."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from tools.services.tds import statements as t
from tools.services.tds import syntax as s
from tools.services.tds import tokens
from tools.services.tds.backend import Backend
from tools.services.tds.catalog import Catalog
from tools.services.tds.collations import collation
from tools.services.tds.engine import Engine
from tools.services.tds.errors import SqlError, unsupported
from tools.services.tds.login import Login
from tools.services.tds.reply import Reply
from tools.services.tds.scope import Relation, Scope
from tools.services.tds.sql_types import BIT, INT, NAME, sql_type
from tools.services.tds.tokens import Change
from tools.services.tds.translate import Surroundings, Translator
from tools.services.tds.values import Value, constant, implicit

# The server would give other results without these, so the test server demands them.
_REQUIRED = {"ANSI_NULLS", "ANSI_PADDING", "ANSI_WARNINGS", "ANSI_NULL_DFLT_ON", "QUOTED_IDENTIFIER"}
_REQUIRED |= {"CONCAT_NULL_YIELDS_NULL"}
_FORBIDDEN = {"IMPLICIT_TRANSACTIONS", "CURSOR_CLOSE_ON_COMMIT", "NUMERIC_ROUNDABORT"}
_FREE = {"ARITHABORT", "XACT_ABORT", "NOCOUNT", "FMTONLY"}
_DEFAULT_TEXT_SIZE, _NO_LIMIT = 4096, (1 << 31) - 1
NO_TRANSACTION = bytes(8)


class Session:
    def __init__(self, engine: Engine, login: Login, number: int, reply: Reply) -> None:
        self.engine = engine
        self.login = login
        self.number = number
        self.reply = reply
        self.options = set(_REQUIRED) if login.odbc else set()
        self.text_size = _NO_LIMIT if login.odbc else _DEFAULT_TEXT_SIZE
        self.identity_insert = 0  # A table's ID.
        self.row_count = 0
        self.transaction = NO_TRANSACTION
        self.variables: dict[str, Value] = {}
        self.firing: tuple[s.Parts, ...] = ()  # The triggers that are running.
        self.trigger_failed = False
        self.changed_rows: dict[s.Parts, Callable[[], Relation]] = {}  # What the innermost of them sees.
        self.open(login.database or "master")

    def open(self, database: str) -> None:
        self.store = self.engine.find(database)
        self.backend = Backend(self.store.pool)
        self.catalog = Catalog(self.backend, self.store.name, self.number)
        self.reply.write(tokens.change(Change.DATABASE, self.store.name))
        self.reply.write(tokens.message(SqlError(5701, f"Changed database context to '{self.store.name}'.", 0)))
        self.reply.write(tokens.change(Change.COLLATION, collation(self.store.collation).wire))

    def set_option(self, statement: t.SetOption) -> None:
        for name in statement.names:
            if name == "TEXTSIZE":
                self.text_size = {0: _DEFAULT_TEXT_SIZE, -1: _NO_LIMIT}.get(size := int(statement.value), size)
            elif name == "LOCK_TIMEOUT":
                self.backend.lock_timeout = int(statement.value)
            elif name == "DEADLOCK_PRIORITY":
                pass  # PostgreSQL chooses the victim.
            elif name == "ISOLATION":
                self.backend.snapshot = statement.value == "SNAPSHOT"
            elif name == "IDENTITY_INSERT":
                self._allow_identities(statement)
            elif name in _REQUIRED | _FORBIDDEN | _FREE:
                (self.options.add if statement.value == "ON" else self.options.discard)(name)
            else:
                raise unsupported(f"SET {name}")

    def _allow_identities(self, statement: t.SetOption) -> None:
        table = self.catalog.base_table(statement.table)
        if not any(column.identity for column in table.columns):
            raise SqlError(8106, f"Table '{table.name}' does not have the identity property.")
        if statement.value == "ON" and self.identity_insert not in (0, table.id):
            raise SqlError(8107, "IDENTITY_INSERT is already ON for another table.")
        self.identity_insert = table.id if statement.value == "ON" else 0

    def transact(self, verb: str, savepoint: str = "") -> None:
        if verb == "ROLLBACK" and self.firing:
            self.trigger_failed = True  # It happens once the trigger has ended.
            return
        if verb == "BEGIN":
            self.backend.depth += 1
            if self.backend.depth == 1:
                self.transaction = secrets.token_bytes(8)
                self.reply.write(tokens.change(Change.BEGIN, self.transaction))
            return
        if self.backend.depth == 0:
            message = f"The {verb} TRANSACTION request has no corresponding BEGIN TRANSACTION."
            raise SqlError({"COMMIT": 3902, "ROLLBACK": 3903, "SAVE": 628}[verb], message)
        if savepoint:
            (self.backend.save if verb == "SAVE" else self.backend.roll_back_to)(savepoint)
            return
        (self.backend.commit if verb == "COMMIT" else self.backend.roll_back)()
        if self.backend.depth == 0:
            self.reply.write(tokens.change(Change[verb], b"", self.transaction))
            self.transaction = NO_TRANSACTION

    def translator(self) -> Translator:
        known = {"@@spid": self.number, "@@trancount": self.backend.depth, "@@rowcount": self.row_count}
        known |= {"@@textsize": self.text_size, "@@lock_timeout": self.backend.lock_timeout}
        named = {"@@servername": tokens.SERVER_NAME, "@@database": self.store.name, "@@language": "us_english"}
        variables = {name: constant(value, INT) for name, value in known.items()} | self.variables
        variables |= {name: constant(value, NAME) for name, value in named.items()}
        relations = {("sys", "databases"): self._databases, **self.changed_rows}
        return Translator(Surroundings(self.catalog, self.store.collation, variables, relations))

    def _databases(self) -> Relation:
        types = {"name": NAME, "collation_name": NAME, "snapshot_isolation_state": sql_type("tinyint")}
        types |= {"is_read_committed_snapshot_on": BIT, "is_read_only": BIT}
        rows = [
            (each.name, each.collation, int(each.allows_snapshots), int(each.read_committed_snapshot), 0)
            for each in list(self.engine.stores.values())
        ]
        return Relation.of_constants(types, rows)

    @contextmanager
    def access(self, translator: Translator | None = None, *, writes: bool = True) -> Iterator[None]:
        """For running what has been translated, as one statement."""
        touches_data = writes or (translator is not None and translator.reads_tables)
        if touches_data and (wrong := (_REQUIRED - self.options) | (_FORBIDDEN & self.options)):
            raise SqlError(1934, f"The following SET options have incorrect settings: '{', '.join(sorted(wrong))}'.")
        if touches_data and self.backend.snapshot and not self.store.allows_snapshots:
            raise SqlError(3952, "Snapshot isolation transaction failed: it is not allowed in this database.")
        with self.backend.statement(touches_data=touches_data):
            for lock in translator.locks if translator else ():
                self.backend.execute(lock)
            yield

    def rows(self, query: s.Query) -> tuple[Relation, list[Sequence[Any]]]:
        translator = self.translator()
        relation = translator.query(query, Scope())
        with (
            self.access(translator, writes=False),
            closing(self.backend.stream(relation.sql, relation.columns)) as rows,
        ):
            return relation, list(rows)

    def evaluate(self, node: s.Expression) -> Value:
        """As a constant."""
        if (value := self.translator().value(node, Scope())).known:
            return value
        _, [[found]] = self.rows(s.Query(s.Select([(node, "")])))
        return constant(found, value.type)

    def assign(self, name: str, value: Value) -> None:
        kind = self.evaluate(s.Variable(name)).type
        converted = implicit(value, kind)
        if not converted.known:
            [[found]] = self.backend.stream(f"SELECT {converted.sql}", Relation.of([""], [converted]).columns)
            converted = constant(found, kind)
        self.variables[name] = converted
