"""Parses the columns and constraints of a table."""

from tools.services.tds import statements as t
from tools.services.tds import syntax as s
from tools.services.tds.parse_query import QueryParser
from tools.services.tds.sql_types import is_built_in

_CONSTRAINTS = ("CONSTRAINT", "PRIMARY KEY", "UNIQUE", "CHECK", "FOREIGN KEY")
_ACTIONS = ("CASCADE", "SET NULL", "SET DEFAULT", "NO ACTION")


class DefinitionParser(QueryParser):
    def elements(self) -> t.Elements:
        found = t.Elements()
        self.several(lambda: self._constraint(found, None) if self.sees(*_CONSTRAINTS) else self._column(found))
        return found

    def clustering(self) -> bool | None:
        return {"CLUSTERED": True, "NONCLUSTERED": False}.get(self.take("CLUSTERED", "NONCLUSTERED"))

    def _column(self, found: t.Elements) -> None:
        column = t.ColumnDefinition(self.name())
        found.columns.append(column)
        if self.take("AS"):
            column.formula, _ = self.sum(), self.take("PERSISTED")
        elif is_built_in(self.peek().text.strip("[]").lower()):
            column.type = self.type()
        else:
            column.alias = self.dotted_name()[-1]
        while True:
            if self.take("COLLATE"):
                column.collation = self.name()
            elif nullability := self.take("NULL", "NOT NULL"):
                column.nullable = nullability == "NULL"
            elif self.take("IDENTITY"):
                column.identity = self.listed(self.integer) if self.sees("(") else (1, 1)
            elif self.sees(*_CONSTRAINTS, "DEFAULT", "REFERENCES"):
                self._constraint(found, column)
            elif not self.take("SPARSE", "ROWGUIDCOL"):
                return

    def _constraint(self, found: t.Elements, column: t.ColumnDefinition | None) -> None:
        name = self.name() if self.take("CONSTRAINT") else ""
        if column and self.take("DEFAULT"):
            column.default = self.sum()
        elif kind := self.take("PRIMARY KEY", "UNIQUE"):
            clustered = self.clustering()
            own = [s.Ordering(s.Name((column.name,)), False)] if column and not self.sees("(") else []
            found.constraints.append(t.Key(kind, name, own or self.listed(self.ordering), clustered))
        elif self.take("CHECK"):
            found.constraints.append(t.Check(name, self.enclosed(self.expression)))
        else:
            self.take("FOREIGN KEY")
            columns = [column.name] if column else self.listed(self.name)
            self.need("REFERENCES")
            key = t.ForeignKey(name, columns, self.dotted_name(), self.names(), {})
            while event := self.take("ON DELETE", "ON UPDATE"):
                key.actions[event] = self.need(*_ACTIONS)
            found.constraints.append(key)
