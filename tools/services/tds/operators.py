"""The operators of T-SQL, with the types of their results."""

from collections.abc import Sequence
from dataclasses import replace

from tools.services.tds.errors import SqlError
from tools.services.tds.sql_types import EXACT, MAX, NULL, TRUTH, SqlType, decimal_result, sql_type
from tools.services.tds.values import Value, computed, constant, implicit, in_python, in_range, meeting_type, unify


def condition(value: Value) -> str:
    if value.type != TRUTH:
        raise SqlError(4145, "An expression of non-boolean type specified where a condition is expected.", 15)
    return value.sql


def operate(operator: str, operands: Sequence[Value]) -> Value:
    first = operands[0]
    if operator in ("AND", "OR"):
        return Value(f"({condition(first)} {operator} {condition(operands[1])})", TRUTH)
    if operator == "NOT":
        return Value(f"(NOT {condition(first)})", TRUTH)
    if operator == "CASE":
        *results, otherwise = unify([*operands[1::2], operands[-1]])
        cases = (f"WHEN {condition(test)} THEN {then.sql}" for test, then in zip(operands[::2], results, strict=False))
        return computed(f"CASE {' '.join(cases)} ELSE {otherwise.sql} END", otherwise.type, *results)
    if any(operand.type == TRUTH for operand in operands):
        raise SqlError(102, f"Incorrect syntax near '{operator}'.", 15)
    match operator:
        case "IS NULL" | "IS NOT NULL":
            return Value(f"({first.sql} {operator})", TRUTH)
        case "IN":
            subject, *members = (value.comparable for value in unify(operands))
            return Value(f"({subject} IN ({', '.join(members)}))", TRUTH)
        case "LIKE":
            return _like(operands)
        case "NEGATE" if first.known and first.type.is_number and first.constant is not None:
            negated = first.constant.copy_negate() if first.type.family == "decimal" else -first.constant
            return constant(negated, first.type)
        case "NEGATE":
            return computed(f"-{first.sql}", first.type)
        case "+" | "-" | "*" | "/" | "%" | "&" | "|" | "^":
            return _arithmetic(operator, *operands)
    left, right = (value.comparable for value in unify(operands))
    return Value(f"({left} {operator} {right})", TRUTH)


def _like(operands: Sequence[Value]) -> Value:
    kind = sql_type("nvarchar", MAX).collated(meeting_type(operands).collation.name)
    subject, pattern, *escape = (implicit(value, kind) for value in operands)
    if pattern.known and "[" in (pattern.constant or "") and not escape:
        raise SqlError(40517, "The test server does not know [ ] in LIKE.")
    return Value(f"({subject.sql} LIKE {pattern.sql} ESCAPE {escape[0].sql if escape else "''"})", TRUTH)


def _arithmetic(operator: str, left: Value, right: Value) -> Value:
    kind = meeting_type([left, right])
    if operator == "+" and kind.name.endswith(("char", "binary")):
        return _concatenate(left, right, kind)
    if kind != NULL and (not kind.is_number or kind.name == "bit"):
        raise SqlError(8117, f"Operand data type {kind.name} is invalid for {operator} operator.")
    left, right = (each if each.type.is_number else implicit(each, kind) for each in (left, right))
    if kind.family == "decimal":
        kind = _decimal_type(operator, left, right) if kind.name in EXACT else kind
        exact = f"{left.sql}::numeric(90, 45) {operator} {right.sql}"
        wide = Value(f"trunc({exact}, {kind.scale})" if operator == "/" else exact, sql_type("numeric", 38))
        return in_python("cast", kind, wide)
    sql = f"{implicit(left, kind).sql} {operator.replace('^', '#')} {implicit(right, kind).sql}"
    if kind.name == "real":
        return computed(f"({sql})::float4", kind)
    return in_range(sql, kind) if kind.family == "integer" else computed(sql, kind)


def _concatenate(left: Value, right: Value, kind: SqlType) -> Value:
    """Short values make a short one, however much is cut off."""
    name = {"nchar": "nvarchar", "char": "varchar", "binary": "varbinary"}.get(kind.name, kind.name)
    whole = replace(kind, name=name, length=MAX)
    joined = computed(f"{implicit(left, whole).sql} || {implicit(right, whole).sql}", whole, left, right)
    length, limit = left.type.length + right.type.length, 4000 if kind.is_wide else 8000
    if kind.length == MAX:
        return joined
    if length <= limit:
        return replace(joined, type=replace(whole, length=length))
    return implicit(joined, replace(whole, length=limit))


def _decimal_type(operator: str, left: Value, right: Value) -> SqlType:
    def digits(value: Value) -> tuple[int, int]:
        is_literal = value.known and value.type.name == "int"
        return len(str(value.constant).lstrip("-")) if is_literal else value.type.precision, value.type.scale

    (p1, s1), (p2, s2) = digits(left), digits(right)
    if operator == "*":
        return decimal_result(p1 + p2 + 1, s1 + s2, least_scale=6)
    if operator == "/":
        scale = max(6, s1 + p2 + 1)
        return decimal_result(p1 - s1 + s2 + scale, scale, least_scale=6)
    whole, scale = max(p1 - s1, p2 - s2), max(s1, s2)
    return decimal_result(whole + scale + (whole + scale < 38), scale)
