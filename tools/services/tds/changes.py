"""INSERT, UPDATE, DELETE and SELECT INTO, with their triggers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from tools.services.tds import statements as t
from tools.services.tds import syntax as s
from tools.services.tds.catalog import Table
from tools.services.tds.definitions import ROWVERSION, UNCHECKED, Definitions
from tools.services.tds.errors import SqlError, unsupported
from tools.services.tds.scope import Range, Relation, Scope
from tools.services.tds.session import Session
from tools.services.tds.sql_types import INT, NULL, Column
from tools.services.tds.storage import quoted
from tools.services.tds.values import Value, computed, implicit

type RunTrigger = Callable[[t.Statement], None]


class Changes:
    """Each method returns the rows that it affected."""

    def __init__(self, session: Session, run_trigger: RunTrigger) -> None:
        self._session = session
        self._backend = session.backend
        self._run_trigger = run_trigger

    def insert(self, statement: t.Insert) -> int:
        table, translator = self._session.catalog.base_table(statement.table.parts), self._session.translator()
        columns = [table.column(name) for name in statement.columns]
        columns = columns or [each for each in table.columns if not each.computed and not each.identity]
        explicit = self._session.identity_insert == table.id
        if any(column.identity for column in columns) != explicit:
            state = f"identity column in table '{table.name}' when IDENTITY_INSERT is set to"
            if explicit:
                raise SqlError(545, f"Explicit value must be specified for {state} ON.")
            raise SqlError(544, f"Cannot insert explicit value for {state} OFF.")
        mismatch = SqlError(213, "Column name or number of supplied values does not match table definition.")

        def store(place: int, value: Value | None) -> Value:
            if place >= len(columns):
                raise mismatch
            column = columns[place]
            if column.type.name == "timestamp" and (value is None or value.type == NULL):
                return computed(ROWVERSION, column.type)
            return _assigned(column, value) if value else computed(column.default or "NULL", column.type)

        if isinstance(statement.rows.body, s.Values) and len(statement.rows.body.rows) > 1000:
            raise SqlError(10738, "The number of row value expressions exceeds the maximum of 1000 row values.", 15)
        rows = translator.query(statement.rows, Scope(), store)
        if len(rows.columns) != len(columns):
            raise mismatch
        sql = rows.sql
        if not isinstance(statement.rows.body, s.Values):
            found = Range.over(f"({sql})", "given", "", rows.columns, ())
            sql = f"SELECT {', '.join(store(*each).sql for each in enumerate(found.values()))} FROM {found.sql}"
        with self._session.access(translator):
            return self.insert_from(table, columns, sql)

    def insert_from(self, table: Table, columns: Sequence[Column], query: str, *, fire: bool = True) -> int:
        sql = f"INSERT INTO {table.sql} ({', '.join(column.sql for column in columns)}) {query}"
        count = self._with_triggers("INSERT", table, sql) if fire else self._backend.execute(sql)
        self.advance_identity(table, columns)
        return count

    def advance_identity(self, table: Table, given: Sequence[Column]) -> None:
        """The counter goes on from the furthest value that was given."""
        for name in (column.sql for column in given if column.identity):
            self._backend.execute(
                f"SELECT setval('s{table.id}', {name}::int8) FROM {table.sql}, s{table.id}, pg_sequence"
                f" WHERE seqrelid = 's{table.id}'::regclass AND ({name}::numeric - last_value) * seqincrement >= 0"
                f" ORDER BY {name}::numeric * seqincrement DESC LIMIT 1"
            )

    def select_into(self, name: s.Parts, query: s.Query) -> int:
        translator = self._session.translator()
        rows = translator.query(query, Scope()).named(())
        inherits = isinstance(query.body, s.Select) and not isinstance(query.body.source, s.Join)
        elements = t.Elements()
        for each in rows.columns:
            kind, identity = INT if each.type == NULL else each.type, (1, 1) if each.identity and inherits else ()
            elements.columns.append(t.ColumnDefinition(each.name, kind, kind.collation_name, each.nullable, identity))
        with self._session.access(translator):
            table = Definitions(self._session).create_table(name, elements)
            return self.insert_from(table, table.columns, rows.sql)

    def update_or_delete(self, statement: t.Update | t.Delete) -> int:
        translator = self._session.translator()
        source, ranges = translator.source(statement.source or statement.table, Scope())
        target = next((each for each in ranges if each.answers_to(statement.table.parts)), None)
        if target is None or target.table is None or not target.table.id:
            raise unsupported("how to change a view, or a table that is not in the FROM clause")
        table, scope = target.table, Scope(ranges)
        # The rows are found by their address, since PostgreSQL cannot join to the table that it changes.
        selected, assignments = [f"{target.alias}.ctid AS address"], []
        for name, node in statement.assignments if isinstance(statement, t.Update) else ():
            if (column := table.column(name)).identity:
                raise SqlError(8102, f"Cannot update identity column '{column.name}'.")
            selected.append(f"{_assigned(column, translator.value(node, scope)).sql} AS {column.sql}")
            assignments.append(f"{column.sql} = found.{column.sql}")
        found = f"(SELECT {', '.join(selected)} FROM {source}{translator.clause('WHERE', statement.where, scope)})"
        found += f" AS found WHERE {table.sql}.ctid = address"
        with self._session.access(translator):
            if not assignments:
                return self._with_triggers("DELETE", table, f"DELETE FROM {table.sql} USING {found}")
            assignments += [f"{each.sql} = DEFAULT" for each in table.columns if each.type.name == "timestamp"]
            return self._with_triggers("UPDATE", table, f"UPDATE {table.sql} SET {', '.join(assignments)} FROM {found}")

    def _with_triggers(self, event: str, table: Table, sql: str) -> int:
        session = self._session
        triggers = [each for each in session.catalog.triggers(table, event) if each.name not in session.firing]
        if not triggers:
            return self._backend.execute(sql)
        instead = [each for each in triggers if each.instead]
        # To learn what an INSTEAD OF trigger stands in for, the change is made and undone.
        with self._backend.statement(keep=not instead):
            if instead:
                self._backend.execute(f"SET LOCAL {UNCHECKED}")
            rows = self._backend.query(f"{sql} RETURNING old::text, new::text")

        def changed(side: int) -> Relation:
            records = ", ".join(quoted(row[side]) for row in rows if row[side])
            columns = [replace(each, identity=False) for each in table.columns]
            return Relation(f"SELECT * FROM unnest(ARRAY[{records}]::{table.sql}[])", columns)

        outer = session.changed_rows, session.firing
        for trigger in instead or triggers:
            session.changed_rows = {("deleted",): partial(changed, 0), ("inserted",): partial(changed, 1)}
            session.firing, session.row_count = (*outer[1], trigger.name), len(rows)
            try:
                self._run_trigger(trigger.body)
            finally:
                session.changed_rows, session.firing = outer
            if session.trigger_failed:
                raise SqlError(3609, "The transaction ended in the trigger. The batch has been aborted.")
        return len(rows)


def _assigned(column: Column, value: Value) -> Value:
    if not column.writable:
        raise SqlError(271 if column.computed else 273, f'The column "{column.name}" cannot be modified.')
    return implicit(value, column.type, "assign")
