"""Parses a batch. As on the real server, none of it runs unless all of it parses."""

from tools.services.tds import statements as t
from tools.services.tds import syntax as s
from tools.services.tds.errors import SqlError
from tools.services.tds.parse_definition import DefinitionParser

_LEVELS = ("READ COMMITTED", "READ UNCOMMITTED", "REPEATABLE READ", "SNAPSHOT", "SERIALIZABLE")
_BULK_HINTS = ("TABLOCK", "KEEP_NULLS", "CHECK_CONSTRAINTS", "FIRE_TRIGGERS", "ROWS_PER_BATCH", "KILOBYTES_PER_BATCH")
_TRANSACTION = ("TRANSACTION", "TRAN")


def parse_batch(text: str) -> t.Block:
    return _BatchParser(text).block()


class _BatchParser(DefinitionParser):
    def block(self, *, nested: bool = False) -> t.Block:
        statements = []
        while not (self.take("END") if nested else self.peek().kind == "end"):
            if not self.take(";"):
                statements.append(self._statement())
        return t.Block(statements)

    def _statement(self) -> t.Statement:
        if self.sees("WITH", "SELECT", "(", "INSERT") and not self.sees("INSERT BULK"):
            return self._query_or_insert()
        match verb := self.next().key:
            case "INSERT":
                return self._insert_bulk()
            case "UPDATE" if self.take("STATISTICS"):
                self.dotted_name()
                return t.Block([])  # The catalog counts the rows each time.
            case "UPDATE":
                table, _ = self._target(), self.need("SET")
                return t.Update(table, self.several(self._assignment), self.sources(), self.after("WHERE"))
            case "DELETE":
                self.take("FROM")
                return t.Delete(self._target(), self.sources(), self.after("WHERE"))
            case "TRUNCATE" if self.take("TABLE"):
                return t.Truncate(self.dotted_name())
            case "CREATE":
                return self._create()
            case "ALTER":
                return self._alter()
            case "DROP":
                return self._drop()
            case "USE":
                return t.DatabaseCommand(verb, self.name())
            case "SET":
                return self._set()
            case "DECLARE":
                return t.Block(self.several(lambda: t.Declare(self._variable(), self.type(), self.after("="))))
            case "IF":
                condition, then, _ = self.expression(), self._statement(), self.take(";")
                return t.If(condition, then, self._statement() if self.take("ELSE") else None)
            case "WHILE":
                return t.While(self.expression(), self._statement())
            case "BEGIN":
                return t.Transaction(verb) if self.take(*_TRANSACTION) else self.block(nested=True)
            case "SAVE" if self.take(*_TRANSACTION):
                return t.Transaction(verb, self.name())
            case "COMMIT" | "ROLLBACK":
                named = self.take(*_TRANSACTION) and verb == "ROLLBACK" and self.sees_name()
                return t.Transaction(verb, self.name() if named else "")
            case "EXEC" | "EXECUTE":
                return self._execute()
            case "RAISERROR":
                return t.Execute(verb, self.listed(self._argument))
            case "WAITFOR" if self.take("DELAY"):
                return t.Execute(verb, [self._argument()])
            case "THROW" | "PRINT":
                return t.Execute(verb, self.several(self._argument))
        self.at -= 1
        raise self.error()

    def _query_or_insert(self) -> s.Query | t.Insert:
        common = self.common_tables()
        statement: s.Query | t.Insert
        if self.take("INSERT INTO", "INSERT"):
            table, columns = self._target(), self.names()
            statement = t.Insert(table, columns, query := self.values() if self.sees("VALUES") else self.query())
        else:
            statement = query = self.query()
        query.common = common
        if self.take("OPTION"):
            self.listed(lambda: (self.need("MAXRECURSION", "MAXDOP"), self.integer()))
        return statement

    def _target(self) -> s.Named:
        return s.Named(self.dotted_name(), hints=self.hints())

    def _assignment(self) -> tuple[str, s.Expression]:
        name, _ = self.dotted_name(), self.need("=")
        return name[-1], self.sum()

    def _insert_bulk(self) -> t.InsertBulk:
        def hint() -> str:
            name = self.need(*_BULK_HINTS)
            if name.endswith("_BATCH") and self.need("="):
                self.integer()
            return name

        self.need("BULK")
        table, columns = self.dotted_name(), self.listed(lambda: (self.name(), self.type()))
        return t.InsertBulk(table, columns, self.listed(hint) if self.take("WITH") else [])

    def _create(self) -> t.Statement:
        if self.take("TABLE"):
            return t.CreateTable(self.dotted_name(), self.enclosed(self.elements))
        if self.take("TYPE"):
            alias, _ = self.dotted_name()[-1], self.need("FROM")
            return t.CreateType(alias, self.type())
        if self.take("DATABASE"):
            return t.DatabaseCommand("CREATE", self.name(), "COLLATE", self.name() if self.take("COLLATE") else "")
        if kind := self.take("VIEW", "TRIGGER", "SCHEMA"):
            if self.at != 2:
                raise SqlError(111, f"'CREATE {kind}' must be the first statement in a query batch.", 15)
            alone = {"VIEW": self._view, "TRIGGER": self._trigger}.get(kind, lambda: t.CreateSchema(self.name()))()
            self.take(";")
            if self.peek().kind != "end":
                raise self.error()
            return alone
        unique, clustered, _, name = self.take("UNIQUE"), self.clustering(), self.need("INDEX"), self.name()
        self.need("ON")
        table, columns = self.dotted_name(), self.listed(self.ordering)
        return t.CreateIndex(table, t.Key(f"{unique} INDEX".strip(), name, columns, bool(clustered)))

    def _view(self) -> t.Statement:
        name, columns, _ = self.dotted_name(), self.names(), self.need("AS")
        return t.CreateModule(name, self.source, self._query_or_insert(), columns)

    def _trigger(self) -> t.Statement:
        name, _, table = self.dotted_name(), self.need("ON"), self.dotted_name()
        instead = self.need("INSTEAD OF", "AFTER", "FOR") == "INSTEAD OF"
        events, _ = self.several(lambda: self.need("INSERT", "UPDATE", "DELETE")), self.need("AS")
        return t.CreateModule(name, self.source, self.block(), table=table, events=events, instead=instead)

    def _alter(self) -> t.Statement:
        if self.need("TABLE", "DATABASE") == "TABLE":
            table, _ = self.dotted_name(), self.need("ADD")
            return t.AlterTable(table, self.elements())
        name, _ = "" if self.take("CURRENT") else self.name(), self.need("SET")
        setting = self.need("ALLOW_SNAPSHOT_ISOLATION", "READ_COMMITTED_SNAPSHOT", "SINGLE_USER")
        value = "" if setting == "SINGLE_USER" else self.need("ON", "OFF")
        self.take("WITH ROLLBACK IMMEDIATE")
        return t.DatabaseCommand("ALTER", name, setting, value)

    def _drop(self) -> t.Statement:
        if (kind := self.need("TABLE", "VIEW", "TRIGGER", "INDEX", "DATABASE")) == "DATABASE":
            return t.DatabaseCommand("DROP", self.name())
        if_exists, name = bool(self.take("IF EXISTS")), self.dotted_name()
        return t.Drop(kind, name, if_exists, self.dotted_name() if kind == "INDEX" and self.need("ON") else ())

    def _variable(self) -> str:
        if self.peek().kind != "variable":
            raise self.error()
        return self.next().text.lower()

    def _set(self) -> t.Statement:
        if self.peek().kind == "variable":
            name, operator, value = self._variable(), self.need("=", "+="), self.sum()
            return t.Declare(name, None, value if operator == "=" else s.Operation("+", [s.Variable(name), value]))
        if self.take("TRANSACTION ISOLATION LEVEL"):
            return t.SetOption(["ISOLATION"], self.need(*_LEVELS))
        if name := self.take("TEXTSIZE", "LOCK_TIMEOUT"):
            return t.SetOption([name], str(self.integer()))
        if name := self.take("DEADLOCK_PRIORITY"):
            return t.SetOption([name], self.need("LOW", "NORMAL", "HIGH"))
        if name := self.take("IDENTITY_INSERT"):
            table = self.dotted_name()
            return t.SetOption([name], self.need("ON", "OFF"), table)
        return t.SetOption(self.several(lambda: self.name().upper()), self.need("ON", "OFF"))

    def _argument(self) -> tuple[str, s.Expression]:
        name = self._variable() if self.peek(1).key == "=" else ""
        self.take("=")
        return name, self.sum()

    def _execute(self) -> t.Execute:
        if self.sees("("):
            return t.Execute("EXEC", [self.enclosed(self._argument)])
        result = self._variable() if self.peek(1).key == "=" else ""
        self.take("=")
        name = self.dotted_name()[-1].lower()
        has_arguments = self.peek().kind in ("string", "number", "variable")
        return t.Execute(name, self.several(self._argument) if has_arguments else [], result)
