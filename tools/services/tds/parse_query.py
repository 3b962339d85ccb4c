"""Parses expressions and queries."""

from collections.abc import Callable
from decimal import Decimal

from tools.services.tds import syntax as s
from tools.services.tds.errors import SqlError
from tools.services.tds.lexer import Cursor
from tools.services.tds.sql_types import FLOAT, INT, MAX, NULL, SqlType, sized, sql_type

_HINTS = ("NOLOCK", "READUNCOMMITTED", "READCOMMITTED", "TABLOCKX", "TABLOCK", "HOLDLOCK", "UPDLOCK", "ROWLOCK")
_JOINS = ["JOIN", "INNER JOIN", "CROSS JOIN", "CROSS APPLY", "OUTER APPLY"]
_JOINS += [f"{side} {words}" for side in ("LEFT", "RIGHT", "FULL") for words in ("JOIN", "OUTER JOIN")]


class QueryParser(Cursor):
    def type(self, default_length: int = 1) -> SqlType:
        name = "float" if self.take("DOUBLE PRECISION") else self.name().lower()
        arguments = self.listed(lambda: MAX if self.take("MAX") else self.integer()) if self.sees("(") else []
        return sql_type(name, *arguments, default_length=default_length)

    def after(self, phrase: str) -> s.Expression | None:
        return self.expression() if self.take(phrase) else None

    def names(self) -> list[str]:
        return self.listed(self.name) if self.sees("(") and not self.sees("( SELECT") else []

    def _chain(self, read: Callable[[], s.Expression], *operators: str) -> s.Expression:
        left = read()
        while operator := self.take(*operators):
            left = s.Operation(operator, [left, read()])
        return left

    def expression(self) -> s.Expression:
        return self._chain(lambda: self._chain(self._negation, "AND"), "OR")

    def _negation(self) -> s.Expression:
        if self.take("NOT"):
            return s.Operation("NOT", [self._negation()])
        left = self.sum()
        if operator := self.take("=", "<>", "!=", "<=", ">=", "<", ">", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"):
            return s.Operation(operator, [left, self.sum()])
        if operator := self.take("IS NULL", "IS NOT NULL"):
            return s.Operation(operator, [left])
        if self.sees("NOT IN", "NOT LIKE", "NOT BETWEEN") and self.take("NOT"):
            return s.Operation("NOT", [self._membership(left)])
        return self._membership(left)

    def _membership(self, left: s.Expression) -> s.Expression:
        if self.sees("IN ( SELECT") and self.take("IN"):
            return s.Subquery(self.enclosed(self.query), member=left)
        if self.take("IN"):
            return s.Operation("IN", [left, *self.listed(self.sum)])
        if self.take("LIKE"):
            return s.Operation("LIKE", [left, self.sum(), *([self.sum()] if self.take("ESCAPE") else [])])
        if self.take("BETWEEN"):
            low, _, high = self.sum(), self.need("AND"), self.sum()
            return s.Operation("AND", [s.Operation(">=", [left, low]), s.Operation("<=", [left, high])])
        return left

    def sum(self) -> s.Expression:
        return self._chain(lambda: self._chain(self._signed, "*", "/", "%"), "+", "-", "&", "|", "^")

    def _signed(self) -> s.Expression:
        if sign := self.take("-", "+"):
            return s.Operation("NEGATE", [self._signed()]) if sign == "-" else self._signed()
        operand = self._primary()
        return s.Collate(operand, self.name()) if self.take("COLLATE") else operand

    def _primary(self) -> s.Expression:
        token = self.peek()
        if token.kind in ("number", "string", "bytes"):
            return _literal(*self.next()[:2])
        if token.kind == "variable":
            return s.Variable(self.next().text.lower())
        if self.take("NULL"):
            return s.Literal(None, NULL)
        if self.take("CURRENT_TIMESTAMP"):
            return s.Call("getdate", [])
        if self.take("CASE"):
            return self._case()
        if self.take("EXISTS") or self.sees("( SELECT"):
            return s.Subquery(self.enclosed(self.query), exists=token.key == "EXISTS")
        if self.sees("("):
            return self.enclosed(self.expression)
        if self.take("*"):
            return s.Star()
        if token.kind == "word" and self.peek(1).key == "(" and (self.sees_name() or self.sees("LEFT", "RIGHT")):
            return self._call(self.next().text.lower())
        parts = self.dotted_name()
        return s.Star(parts) if self.take(". *") else s.Name(parts)

    def _case(self) -> s.Expression:
        subject = None if self.sees("WHEN") else self.expression()
        operands = []
        while test := self.after("WHEN"):
            self.need("THEN")
            operands += [s.Operation("=", [subject, test]) if subject else test, self.expression()]
        operands.append(self.after("ELSE") or s.Literal(None, NULL))
        self.need("END")
        return s.Operation("CASE", operands)

    def _call(self, name: str) -> s.Expression:
        self.need("(")
        if name.endswith("cast"):
            operand, _, kind, _ = self.expression(), self.need("AS"), self.type(30), self.need(")")
            return s.Cast(operand, kind, lenient=name != "cast")
        if name.endswith("convert"):
            kind, _, operand = self.type(30), self.need(","), self.expression()
            style, _ = self.after(","), self.need(")")
            return s.Cast(operand, kind, style, lenient=name != "convert")
        distinct = bool(self.take("DISTINCT"))
        arguments = [] if self.sees(")") else self.several(self.expression)
        self.need(")")
        return s.Call(name, arguments, distinct, self.enclosed(self._window) if self.take("OVER") else None)

    def _window(self) -> s.Window:
        return s.Window(self.several(self.expression) if self.take("PARTITION BY") else [], self._order())

    def ordering(self) -> s.Ordering:
        return s.Ordering(self.expression(), self.take("ASC", "DESC") == "DESC")

    def _order(self) -> list[s.Ordering]:
        return self.several(self.ordering) if self.take("ORDER BY") else []

    def common_tables(self) -> list[s.Derived]:
        def one() -> s.Derived:
            name, columns, _ = self.name(), self.names(), self.need("AS")
            return s.Derived(self.enclosed(self.query), name, columns)

        return self.several(one) if self.take("WITH") else []

    def query(self) -> s.Query:
        query = s.Query(self._intersection())
        while operator := self.take("UNION ALL", "UNION", "EXCEPT"):
            query.body = s.Combination(operator, query.body, self._intersection())
        query.order = self._order()
        if query.order and self.take("OFFSET"):
            query.offset, _ = self.sum(), self.need("ROWS", "ROW")
            if self.take("FETCH NEXT", "FETCH FIRST"):
                query.fetch, _ = self.sum(), self.need("ROWS ONLY", "ROW ONLY")
        return query

    def _intersection(self) -> s.Body:
        body = self._select()
        while self.take("INTERSECT"):
            body = s.Combination("INTERSECT", body, self._select())
        return body

    def _select(self) -> s.Body:
        if self.sees("("):
            return self.enclosed(self.query)
        self.need("SELECT")
        select = s.Select([], distinct=self.take("DISTINCT", "ALL") == "DISTINCT")
        if self.take("TOP"):
            select.top = self.enclosed(self.expression) if self.sees("(") else s.Literal(self.integer(), INT)
        select.assigns = self.peek().kind == "variable" and self.peek(1).key == "="
        select.items = self.several(lambda: self._item(select.assigns))
        select.into = self.dotted_name() if self.take("INTO") else ()
        select.source, select.where = self.sources(), self.after("WHERE")
        select.group = self.several(self.expression) if self.take("GROUP BY") else []
        select.having = self.after("HAVING")
        return select

    def _item(self, assigns: bool) -> tuple[s.Expression, str]:
        if self.peek(1).key == "=":
            alias, _ = self.next().text.lower() if assigns else self.name(), self.next()
            return self.sum(), alias
        return self.sum(), self._alias()

    def _alias(self) -> str:
        return self.name() if self.take("AS") or self.sees_name() else ""

    def sources(self) -> s.Source | None:
        if not self.take("FROM"):
            return None
        source = self._joined()
        while self.take(","):
            source = s.Join("CROSS JOIN", source, self._joined())
        return source

    def _joined(self) -> s.Source:
        source = self._source()
        while kind := self.take(*_JOINS):
            source = s.Join(kind, source, self._source())
            if "CROSS" not in kind and "APPLY" not in kind and self.need("ON"):
                source.condition = self.expression()
        return source

    def values(self) -> s.Query:
        def value() -> s.Expression:
            return s.Call("default", []) if self.take("DEFAULT") else self.expression()

        self.need("VALUES")
        return s.Query(s.Values(self.several(lambda: self.listed(value))))

    def _source(self) -> s.Source:
        if self.sees("("):
            query = self.enclosed(lambda: self.values() if self.sees("VALUES") else self.query())
            self.take("AS")
            return s.Derived(query, self.name(), self.names())
        named = s.Named(self.dotted_name())
        named.arguments = self.listed(self.expression) if self.sees("(") else None
        named.alias = self._alias()
        if self.take("TABLESAMPLE ("):
            named.sample_percent, _ = str(Decimal(self.next().text)), self.need("PERCENT )")
        named.hints = self.hints()
        return named

    def hints(self) -> list[str]:
        return self.listed(lambda: self.need(*_HINTS)) if self.sees("WITH (") and self.take("WITH") else []


def _literal(kind: str, text: str) -> s.Literal:
    if kind == "bytes":
        data = bytes.fromhex("0" * (len(text) % 2) + text[2:])
        return s.Literal(data, sized("varbinary", len(data)))
    if kind == "string":
        value = text[text.index("'") + 1 : -1].replace("''", "'")
        units = len(value.encode("utf-16-le", "surrogatepass")) // 2
        return s.Literal(value, sized("varchar" if text[0] == "'" else "nvarchar", units))
    if "e" in text.lower():
        return s.Literal(float(text), FLOAT)
    if text.isdigit() and int(text) < 1 << 31:
        return s.Literal(int(text), INT)
    whole, _, fraction = text.lstrip("0").partition(".")
    if len(whole + fraction) > 38:
        raise SqlError(1007, f"The number '{text}' is out of the range for numeric representation.", 15)
    return s.Literal(Decimal(text), sql_type("numeric", len(whole + fraction) or 1, len(fraction)))
