"""INSERT BULK, and the message of rows that follows it."""

from collections.abc import Iterable, Iterator
from typing import Any

from tools.services.tds import statements as t
from tools.services.tds.changes import Changes
from tools.services.tds.convert import convert
from tools.services.tds.definitions import UNCHECKED
from tools.services.tds.errors import SqlError
from tools.services.tds.rows import BulkReader
from tools.services.tds.session import Session


class BulkLoad:
    def __init__(self, session: Session, statement: t.InsertBulk) -> None:
        self._session = session
        self._statement = statement
        self._table = session.catalog.base_table(statement.table)
        self._columns = [self._table.column(name) for name, _ in statement.columns]
        for column in self._columns:
            if not column.writable:
                raise SqlError(271, f'The column "{column.name}" cannot be modified.')

    def _converted(self, reader: BulkReader) -> Iterator[list[Any]]:
        pairs = enumerate(zip(reader.columns, self._columns, strict=True))
        conversions = [
            (place, sent.type, column.type)
            for place, (sent, column) in pairs
            if sent.type != column.type or column.type.name in ("char", "nchar", "binary")
        ]
        for row in reader:
            for place, source, target in conversions:
                row[place] = convert(row[place], source, target, cut=False)
            yield row

    def rows_of(self, packets: Iterator[bytes]) -> Iterator[list[Any]]:
        reader = BulkReader(packets)
        if len(reader.columns) != len(self._columns):
            raise SqlError(4804, "The bulk load has other columns than its INSERT BULK statement.")
        for number, (sent, (_, declared)) in enumerate(zip(reader.columns, self._statement.columns, strict=True), 1):
            if (sent.type.name, sent.type.size) != (declared.name, declared.size):
                raise SqlError(4816, f"Invalid column type from bcp client for colid {number}.")
        return self._converted(reader)

    def store(self, rows: Iterable[list[Any]], changes: Changes) -> int:
        table, columns, hints, backend = self._table, self._columns, self._statement.hints, self._session.backend
        fire = "FIRE_TRIGGERS" in hints
        values = [
            f"coalesce({each.sql}, {each.default})" if each.default and "KEEP_NULLS" not in hints else each.sql
            for each in columns
        ]
        with self._session.access():
            if "CHECK_CONSTRAINTS" not in hints:
                distrust = "UPDATE meta.objects SET is_not_trusted = 1 WHERE is_not_trusted = 0 AND parent_object_id"
                backend.execute(f"{distrust} = {table.id}; SET LOCAL {UNCHECKED}")
            if fire or values != [each.sql for each in columns]:
                backend.execute(f"CREATE TEMPORARY TABLE bulk AS TABLE {table.sql} WITH NO DATA")
                backend.copy("bulk", columns, rows)
                count = changes.insert_from(table, columns, f"SELECT {', '.join(values)} FROM bulk", fire=fire)
                backend.execute("DROP TABLE bulk")
            else:
                count = backend.copy(table.sql, columns, rows)
                changes.advance_identity(table, columns)
            backend.execute("RESET session_replication_role")
        return count
