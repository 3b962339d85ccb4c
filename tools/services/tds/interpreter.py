"""Runs batches, and reports each statement's outcome."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg

from tools.services.tds import reply, rows, tokens
from tools.services.tds import statements as t
from tools.services.tds import syntax as s
from tools.services.tds.backend import CancelledError
from tools.services.tds.bulk import BulkLoad
from tools.services.tds.changes import Changes
from tools.services.tds.definitions import Definitions
from tools.services.tds.errors import SqlError
from tools.services.tds.login import UTF8_FEATURE
from tools.services.tds.parse_batch import parse_batch
from tools.services.tds.procedures import PROCEDURES
from tools.services.tds.scope import Relation, Scope
from tools.services.tds.session import Session
from tools.services.tds.sql_types import INT
from tools.services.tds.values import constant

# Errors that end only their statement, and errors that end the transaction too. The others end the batch.
_MINOR = {220, 242, 512, 515, 544, 545, 547, 1222, 1223, 2601, 2627, 2714, 3701, 3902, 3903, 8115, 8134, 8152, 50000}
_GRAVE = {241, 245, 1205, 1505, 3609, 3952, 3960, 8114, 8169}
_TERMINATED = SqlError(3621, "The statement has been terminated.", 0)

type Watch = Callable[[Iterable[Any]], Iterable[Any]]


class _BatchEndedError(Exception):
    """Its cause has been reported."""


class Interpreter:
    def __init__(self, session: Session, on_error: Callable[[SqlError], None]) -> None:
        self._session = session
        self._on_error = on_error
        self.watch: Watch = iter  # Every row passes through it, on its way out or in.
        self.bulk: BulkLoad | None = None  # The load whose rows must come next.

    def run_batch(self, text: str) -> None:
        self._session.variables = {}
        with suppress(_BatchEndedError), self._reporting("SELECT"):
            self._run(parse_batch(text))

    def run_bulk(self, bulk: BulkLoad, packets: Iterator[bytes]) -> None:
        with suppress(_BatchEndedError), self._reporting("INSERT"):
            try:
                self._count(bulk.store(self.watch(bulk.rows_of(packets)), self._changes()), reply.BULK_INSERT)
            except (SqlError, psycopg.IntegrityError):
                for _ in packets:  # The client hears nothing until it has said everything.
                    pass
                raise

    def end_session(self) -> None:
        backend = self._session.backend
        backend.cancelled.clear()
        with closing(backend), suppress(psycopg.Error, ConnectionError):
            backend.roll_back()
            Definitions(self._session).drop_temporary_tables()

    @contextmanager
    def _reporting(self, verb: str) -> Iterator[None]:
        session = self._session
        try:
            try:
                yield
            except psycopg.IntegrityError as broken:
                raise session.catalog.explain(broken, verb) from broken
        except SqlError as error:
            if session.firing:
                session.trigger_failed = True
                raise
            self.report(error, changing=verb != "SELECT")
            if error.number not in _MINOR or "XACT_ABORT" in session.options:
                raise _BatchEndedError from error

    def report(self, error: SqlError, *, changing: bool = False) -> None:
        session = self._session
        self._on_error(error)
        session.reply.in_procedure = False
        session.reply.write(tokens.message(error))
        grave = error.number in _GRAVE or session.trigger_failed or "XACT_ABORT" in session.options
        session.trigger_failed = False
        if grave and session.backend.depth:
            session.transact("ROLLBACK")
        elif changing and error.number in _MINOR:
            session.reply.write(tokens.message(_TERMINATED))
        session.reply.done(failed=True)
        if error.severity >= 20:
            session.reply.end()
            raise ConnectionError("a fatal error ends the connection")

    def _run(self, statement: t.Statement) -> None:
        if self._session.backend.cancelled.is_set():
            raise CancelledError
        match statement:
            case t.Block(statements):
                for each in statements:
                    self._run(each)
            case t.If(condition, then, otherwise):
                self._run(then if self._holds(condition) else otherwise or t.Block([]))
            case t.While(condition, body):
                while self._holds(condition):
                    self._run(body)
            case t.Transaction(verb, savepoint):
                with self._reporting("SELECT"):
                    self._session.transact(verb, savepoint)
                    self._session.reply.done()
            case t.DatabaseCommand():
                self._manage(statement)
                self._session.reply.done()
            case _:
                verb = type(statement).__name__.upper() if isinstance(statement, t.Insert | t.Update | t.Delete) else ""
                with self._reporting(verb or "SELECT"), self._session.backend.statement(touches_data=False):
                    self._run_simple(statement)

    def _holds(self, condition: s.Expression) -> bool:
        with self._session.backend.statement(touches_data=False):
            return bool(self._session.rows(s.Query(s.Select([(s.Literal(1, INT), "")], where=condition)))[1])

    def _run_simple(self, statement: t.Statement) -> None:
        session = self._session
        match statement:
            case s.Query():
                return self._query(statement)
            case t.Insert():
                return self._count(self._changes().insert(statement), reply.INSERT)
            case t.Update() | t.Delete():
                command = reply.UPDATE if isinstance(statement, t.Update) else reply.DELETE
                return self._count(self._changes().update_or_delete(statement), command)
            case t.Execute():
                return self._execute(statement)
            case t.Declare(name, kind, value):
                if kind:
                    session.variables[name] = constant(None, kind.collated(session.store.collation))
                return session.assign(name, session.evaluate(value)) if value else None
            case t.InsertBulk():
                self.bulk = BulkLoad(session, statement)
            case t.SetOption():
                session.set_option(statement)
            case (
                t.CreateTable()
                | t.AlterTable()
                | t.CreateIndex()
                | t.CreateModule()
                | t.CreateSchema()
                | t.CreateType()
                | t.Drop()
                | t.Truncate()
            ):
                with session.access():
                    Definitions(session).run(statement)
        return session.reply.done()

    def _changes(self) -> Changes:
        return Changes(self._session, self._run_nested)

    def _run_nested(self, body: t.Statement) -> None:
        session = self._session
        outer = session.reply.in_procedure, session.variables, set(session.options)
        session.reply.in_procedure, session.variables = True, {}
        try:
            self._run(body)
        finally:
            session.reply.in_procedure, session.variables, session.options = outer

    def _count(self, count: int, command: int) -> None:
        self._session.row_count = count
        self._session.reply.done(None if "NOCOUNT" in self._session.options else count, command=command)

    def _query(self, query: s.Query) -> None:
        session, first = self._session, query.first
        if isinstance(first, s.Select) and first.into:
            return self._count(self._changes().select_into(first.into, query), reply.INSERT)
        if isinstance(first, s.Select) and first.assigns:
            relation, found = session.rows(query)
            for column, value in zip(relation.columns, found[-1] if found else (), strict=False):
                session.assign(column.name, constant(value, column.type))
            return self._count(len(found), reply.SELECT)
        translator = session.translator()
        relation = translator.query(query, Scope())
        with session.access(translator, writes=False):
            count = self._send(relation)
        return self._count(count, reply.SELECT)

    def _send(self, relation: Relation) -> int:
        session, count = self._session, 0
        columns = relation.columns if UTF8_FEATURE in session.login.features else rows.without_utf8(relation.columns)
        session.reply.write(rows.describe(columns, session.store.name))
        if "FMTONLY" not in session.options:
            encode, write = rows.row_writer(columns, session.text_size), session.reply.write
            with closing(session.backend.stream(relation.sql, relation.columns)) as found:
                for row in self.watch(found):
                    write(encode(row))
                    count += 1
        return count

    def _execute(self, call: t.Execute) -> None:
        session = self._session
        placed = [session.evaluate(node).constant for name, node in call.arguments if not name]
        named = {name[1:]: session.evaluate(node).constant for name, node in call.arguments if name}
        if call.procedure not in (*PROCEDURES, "EXEC"):
            raise SqlError(2812, f"Could not find stored procedure '{call.procedure}'.")
        if call.procedure in ("THROW", "RAISERROR", "PRINT", "WAITFOR"):
            PROCEDURES[call.procedure](session, *placed)
            return session.reply.done()
        outcome: int | Relation = 0
        if call.procedure == "EXEC":
            self._run_nested(parse_batch(placed[0]))
        elif isinstance(outcome := PROCEDURES[call.procedure](session, *placed, **named), Relation):
            session.reply.done(self._send(outcome), command=reply.SELECT, code=tokens.DONE_IN_PROCEDURE)
        status = outcome if isinstance(outcome, int) else 0
        if call.result:
            session.assign(call.result, constant(status, INT))
        session.reply.write(tokens.return_status(status))
        return session.reply.done(command=reply.EXECUTE, code=tokens.DONE_PROCEDURE)

    def _manage(self, command: t.DatabaseCommand) -> None:
        session, engine = self._session, self._session.engine
        if session.backend.depth:
            raise SqlError(226, f"{command.verb} DATABASE statement not allowed within multi-statement transaction.")
        if command.verb == "CREATE":
            return engine.create(command.name, command.value)
        store = engine.find(command.name or session.store.name)
        if command.verb == "DROP":
            engine.drop(store.name)
        elif command.verb == "USE" and store is not session.store:
            self.end_session()
            session.open(store.name)
        elif command.setting == "ALLOW_SNAPSHOT_ISOLATION":
            store.allows_snapshots = command.value == "ON"
        elif command.setting == "READ_COMMITTED_SNAPSHOT":
            store.read_committed_snapshot = command.value == "ON"
        return None
