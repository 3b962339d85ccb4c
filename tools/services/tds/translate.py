"""Translates the expressions and queries of one statement for PostgreSQL."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from tools.services.tds import functions
from tools.services.tds import syntax as s
from tools.services.tds.catalog import Catalog
from tools.services.tds.errors import SqlError, unsupported
from tools.services.tds.operators import condition, operate
from tools.services.tds.parse_query import QueryParser
from tools.services.tds.scope import Range, Relation, Scope
from tools.services.tds.sql_types import BIGINT, NAME, TRUTH, Column, SqlType
from tools.services.tds.values import Claim, Value, cast, computed, constant, implicit, in_python, meeting_type, unify

type Store = Callable[[int, Value | None], Value]  # Converts the value of a place in a row. None is DEFAULT.


@dataclass(frozen=True)
class Surroundings:
    catalog: Catalog
    collation: str
    variables: Mapping[str, Value]
    relations: Mapping[s.Parts, Callable[[], Relation]]  # Those that are in no catalog, by lower-case name.


@cache
def _macro(text: str) -> s.Expression:
    return QueryParser(text).expression()


@dataclass
class Translator:
    surroundings: Surroundings
    locks: list[str] = field(default_factory=list)  # To be taken first.
    reads_tables: bool = False
    _numbers: "itertools.count[int]" = field(default_factory=itertools.count)

    def value(self, node: s.Expression, scope: Scope) -> Value:
        collation = self.surroundings.collation
        match node:
            case s.Literal(value, kind) if kind.name == "varchar":
                kind = kind.collated(collation)
                data = kind.encode(value)
                return constant(kind.decode(data), replace(kind, length=min(kind.length, 0) or len(data) or 1))
            case s.Literal(value, kind):
                return constant(value, kind.collated(collation))
            case s.Name(parts):
                return scope.column(parts)
            case s.Variable(name):
                if found := scope.arguments.get(name) or self.surroundings.variables.get(name):
                    return found
                raise SqlError(137, f'Must declare the scalar variable "{name}".', 15)
            case s.Operation(operator, operands):
                return operate(operator, [self.value(each, scope) for each in operands])
            case s.Cast(operand, kind, style, lenient):
                given, how = self.value(operand, scope), "try_cast" if lenient else "cast"
                kind = kind.collated(given.type.collation_name or collation)
                made = in_python(how, kind, given, self.value(style, scope)) if style else cast(given, kind, how)
                return replace(made, nullable=True)
            case s.Collate(operand, name):
                given = self.value(operand, scope)
                if not given.type.collation_name:
                    raise SqlError(447, f"Expression type {given.type.name} is invalid for COLLATE clause.")
                return replace(cast(given, given.type.collated(name)), claim=Claim.EXPLICIT)
            case s.Call():
                return self._call(node, scope)
            case s.Subquery():
                return self._subquery(node, scope)
        raise SqlError(102, "Incorrect syntax near '*'.", 15)

    def clause(self, keyword: str, node: s.Expression | None, scope: Scope) -> str:
        return f" {keyword} {condition(self.value(node, scope))}" if node else ""

    def _call(self, node: s.Call, scope: Scope) -> Value:
        given = [each for each in node.arguments if not isinstance(each, s.Star)]
        if node.name.startswith("date") and given and isinstance(part := given[0], s.Name):
            given[0] = s.Literal(functions.DATE_PARTS.get(word := part.parts[0].lower(), word), NAME)
        arguments = [self.value(each, scope) for each in given]
        if node.name in functions.AGGREGATES:
            window = ""
            if node.window:
                keys = ", ".join(self.value(each, scope).comparable for each in node.window.partition)
                order = [(self.value(each.key, scope).comparable, each) for each in node.window.order]
                window = f" OVER ({keys and 'PARTITION BY '}{keys}{_order_by(order)})"
            return functions.aggregate(node.name, arguments, node.distinct, window)
        if macro := functions.MACROS.get((node.name, len(arguments))):
            named = {f"@{place}": value for place, value in enumerate(arguments, 1)}
            return self.value(_macro(macro), Scope(arguments=named))
        return functions.call(node.name, arguments, self.surroundings.collation)

    def _subquery(self, node: s.Subquery, scope: Scope) -> Value:
        inner = self._nested(node.query, scope)
        if node.exists:
            return Value(f"EXISTS ({inner.sql})", TRUTH)
        if len(inner.columns) != 1:
            raise SqlError(116, "Only one expression can be specified in the select list of this subquery.")
        if node.member is None:
            return computed(inner.sql, inner.columns[0].type)
        found = self._range(inner, "")
        member, each = unify([self.value(node.member, scope), *found.values()])
        return Value(f"({member.comparable} IN (SELECT {each.comparable} FROM {found.sql}))", TRUTH)

    def _nested(self, node: s.Query, scope: Scope) -> Relation:
        if node.order and not node.offset and not (isinstance(node.body, s.Select) and node.body.top):
            message = "The ORDER BY clause is invalid in views, derived tables and subqueries, unless TOP or OFFSET is"
            raise SqlError(1033, f"{message} also specified.", 15)
        return self.query(node, scope)

    def query(self, node: s.Query, scope: Scope, store: Store | None = None) -> Relation:
        """The columns of its result are c1, c2 and so on."""
        prelude = []
        for table in node.common:
            name = f"w{next(self._numbers)}"
            # Its first part gives the types of a recursive one.
            anchor = self.query(s.Query(table.query.first), scope).named(table.columns)
            inner = self._nested(table.query, scope.knowing(table.alias, Relation(f"TABLE {name}", anchor.columns)))
            scope = scope.knowing(table.alias, replace(inner.named(table.columns), sql=f"TABLE {name}"))
            prelude.append(f"{name} AS ({inner.sql})")
        body, top = node.body, None
        if isinstance(body, s.Select):
            result, top = self._select(body, node.order, scope), body.top
        else:
            result = self._values(body, scope, store) if isinstance(body, s.Values) else self._combine(body, scope)
            if node.order:
                found = self._range(result, "")
                keys = [(_ordered_by(each.key, found, Scope([found]), self).comparable, each) for each in node.order]
                result = replace(result, sql=f"SELECT * FROM {found.sql}{_order_by(keys)}")
        sql = (f"WITH RECURSIVE {', '.join(prelude)} " if prelude else "") + result.sql
        for keyword, count in (("OFFSET", node.offset), ("LIMIT", top or node.fetch)):
            sql += f" {keyword} {implicit(self.value(count, scope), BIGINT).sql}" if count else ""
        return replace(result, sql=sql)

    def _select(self, node: s.Select, order: Sequence[s.Ordering], outer: Scope) -> Relation:
        source, ranges = self.source(node.source, outer) if node.source else ("", [])
        scope = outer.within(ranges)
        names, values = [], []
        for item, alias in node.items:
            if isinstance(item, s.Star):
                for each in scope.starred(item.qualifier):
                    names += [column.name for column in each.columns]
                    values += each.values()
            else:
                names.append(alias or (item.parts[-1] if isinstance(item, s.Name) else ""))
                values.append(self.value(item, scope))
        result = Relation.of(names, values)
        sql = f"SELECT {'DISTINCT ' * node.distinct}{_select_list(values)}{source and ' FROM '}{source}"
        sql += self.clause("WHERE", node.where, scope)
        if node.group:
            sql += " GROUP BY " + ", ".join(self.value(each, scope).sql for each in node.group)
        shown = Range(
            "", "", [replace(each, sql=value.sql) for each, value in zip(result.columns, values, strict=True)]
        )
        keys = [(_ordered_by(each.key, shown, scope, self).comparable, each) for each in order]
        return replace(result, sql=sql + self.clause("HAVING", node.having, scope) + _order_by(keys))

    def _values(self, node: s.Values, scope: Scope, store: Store | None) -> Relation:
        if len({len(row) for row in node.rows}) > 1:
            raise SqlError(10709, "The number of columns for each row in a table value constructor must be the same.")
        columns = []
        for place, nodes in enumerate(zip(*node.rows, strict=True)):
            given = [None if each == s.Call("default", []) else self.value(each, scope) for each in nodes]
            # Even on their way into a table, the values of a column first take one type.
            met = iter(unify(present) if (present := [each for each in given if each]) else [])
            values = [each and next(met) for each in given]
            columns.append([store(place, each) for each in values] if store else [each for each in values if each])
        return Relation.of_rows([""] * len(columns), list(zip(*columns, strict=True)))

    def _combine(self, node: s.Body, scope: Scope) -> Relation:
        if not isinstance(node, s.Combination):
            return self.query(node if isinstance(node, s.Query) else s.Query(node), scope)
        left, right = (self._range(self._combine(side, scope), "") for side in (node.left, node.right))
        if len(left.columns) != len(right.columns):
            raise SqlError(205, f"All queries combined using {node.operator} must have an equal number of expressions.")
        pairs = list(zip(left.values(), right.values(), strict=True))
        types = [meeting_type(pair) for pair in pairs]
        if node.operator != "UNION ALL" and not all(kind.is_comparable for kind in types):
            raise SqlError(5335, f"A data type that is not comparable cannot be used as an operand to {node.operator}.")
        columns = [
            Column(column.name, kind, a.nullable or b.nullable, column.sql.partition(".")[2])
            for column, kind, (a, b) in zip(left.columns, types, pairs, strict=True)
        ]
        return Relation(f"({_retyped(left, types)}) {node.operator} ({_retyped(right, types)})", columns)

    def _range(self, relation: Relation, name: str) -> Range:
        alias = f"r{next(self._numbers)}"
        return Range.over(f"({relation.sql})", alias, name, relation.columns, relation.claims)

    def source(self, node: s.Source, scope: Scope) -> tuple[str, list[Range]]:
        if isinstance(node, s.Join):
            left, lefts = self.source(node.left, scope)
            right, rights = self.source(node.right, scope.within(lefts) if "APPLY" in node.kind else scope)
            kind = {"CROSS APPLY": "JOIN LATERAL", "OUTER APPLY": "LEFT JOIN LATERAL"}.get(node.kind, node.kind)
            on = self.clause("ON", node.condition, scope.within(lefts + rights)) or " ON true" * ("LATERAL" in kind)
            lefts = [each.optional() for each in lefts] if kind.startswith(("RIGHT", "FULL")) else lefts
            rights = [each.optional() for each in rights] if kind.startswith(("LEFT", "FULL")) else rights
            return f"({left} {kind} {right}{on})", lefts + rights
        if isinstance(node, s.Derived):
            found = self._range(self._nested(node.query, scope).named(node.columns), node.alias)
        else:
            found = self._named(node, scope)
        return found.sql, [found]

    def _named(self, node: s.Named, scope: Scope) -> Range:
        key, name = tuple(part.lower() for part in node.parts[-2:]), node.alias or node.parts[-1]
        if node.arguments is not None:
            if key != ("generate_series",):
                raise unsupported(f"the function {node.parts[-1]}")
            ends = unify([self.value(each, scope) for each in node.arguments])
            sql = f"SELECT generate_series({', '.join(each.sql for each in ends)}) AS c1"
            return self._range(Relation(sql, [Column("value", ends[0].type, False, "c1")]), name)
        if key in scope.common:
            return self._range(scope.common[key], name)
        if key in self.surroundings.relations:
            return self._range(self.surroundings.relations[key](), name)
        table = self.surroundings.catalog.get(node.parts)
        if table.module and isinstance(table.module.body, s.Query):
            if node.sample_percent:
                raise SqlError(494, "The TABLESAMPLE clause can only be used with local tables.")
            return self._range(self._nested(table.module.body, Scope()).named(table.module.columns), name)
        self.reads_tables |= table.id != 0
        if "TABLOCKX" in node.hints or {"TABLOCK", "HOLDLOCK"} <= set(node.hints):
            self.locks.append(f"LOCK {table.sql} IN {'EXCLUSIVE' if 'TABLOCKX' in node.hints else 'SHARE'} MODE")
        claims = [Claim.COLUMN if table.id else Claim.DEFAULT] * len(table.columns)
        found = Range.over(table.sql, f"r{next(self._numbers)}", name, table.columns, claims)
        sample = f" TABLESAMPLE SYSTEM ({node.sample_percent})" if node.sample_percent else ""
        return replace(found, sql=found.sql + sample, table=table)


def _select_list(values: Sequence[Value]) -> str:
    return ", ".join(f"{value.sql} AS c{place}" for place, value in enumerate(values, 1))


def _retyped(found: Range, types: Sequence[SqlType]) -> str:
    values = [implicit(value, kind) for value, kind in zip(found.values(), types, strict=True)]
    return f"SELECT {_select_list(values)} FROM {found.sql}"


def _ordered_by(key: s.Expression, shown: Range, scope: Scope, translator: Translator) -> Value:
    """The result's own columns come first, by place or by name."""
    for place, (column, value) in enumerate(zip(shown.columns, shown.values(), strict=True), 1):
        match key:
            case s.Literal(number) if number == place:
                return value
            case s.Name((name,)) if name.lower() == column.name.lower():
                return value
    return translator.value(key, scope)


def _order_by(keys: Sequence[tuple[str, s.Ordering]]) -> str:
    terms = ", ".join(f"{sql} {'DESC NULLS LAST' if each.descending else 'NULLS FIRST'}" for sql, each in keys)
    return terms and f" ORDER BY {terms}"
