"""The built-in functions of T-SQL."""

from collections.abc import Sequence
from dataclasses import replace

from tools.services.tds.errors import SqlError, unsupported
from tools.services.tds.sql_types import BIGINT, EXACT, FLOAT, INT, MAX, NAME, NULL, NVARCHAR_MAX, SqlType, sql_type
from tools.services.tds.temporal import DAY
from tools.services.tds.values import Value, cast, computed, implicit, in_python, in_range, meeting_type, unify

AGGREGATES = ("count", "count_big", "sum", "avg", "min", "max", "row_number", "rank", "dense_rank", "ntile")
DATE_PARTS = {"yy": "year", "yyyy": "year", "mm": "month", "dd": "day", "d": "day", "hh": "hour", "mi": "minute"}
DATE_PARTS |= {"ss": "second", "ms": "millisecond", "mcs": "microsecond", "ns": "nanosecond", "tz": "tzoffset"}

_OBJECT = "(SELECT {} FROM meta.objects WHERE object_id = @1)"
# Functions that T-SQL itself can define, by name and number of arguments.
MACROS = {
    ("iif", 3): "CASE WHEN @1 THEN @2 ELSE @3 END",
    ("nullif", 2): "CASE WHEN @1 = @2 THEN NULL ELSE @1 END",
    ("left", 2): "SUBSTRING(@1, 1, @2)",
    ("right", 2): "REVERSE(LEFT(REVERSE(@1), @2))",
    ("space", 1): "REPLICATE(' ', @1)",
    ("year", 1): "DATEPART(year, @1)",
    ("month", 1): "DATEPART(month, @1)",
    ("day", 1): "DATEPART(day, @1)",
    ("getdate", 0): "CAST(SYSDATETIME() AS datetime)",
    ("getutcdate", 0): "GETDATE()",
    ("sysutcdatetime", 0): "SYSDATETIME()",
    ("sysdatetimeoffset", 0): "CAST(SYSDATETIME() AS datetimeoffset)",
    ("quotename", 1): "N'[' + REPLACE(@1, N']', N']]') + N']'",
    ("db_name", 0): "@@database",
    ("xact_state", 0): "CAST(IIF(@@trancount > 0, 1, 0) AS smallint)",
    ("has_dbaccess", 1): "(SELECT 1 FROM sys.databases WHERE name = @1)",
    ("schema_name", 0): "SCHEMA_NAME(1)",
    ("schema_name", 1): "(SELECT name FROM meta.schemas WHERE schema_id = @1)",
    ("schema_id", 1): "(SELECT schema_id FROM meta.schemas WHERE name = @1)",
    ("type_name", 1): "(SELECT name FROM sys.types WHERE user_type_id = @1)",
    ("object_name", 1): _OBJECT.format("name"),
    ("object_schema_name", 1): _OBJECT.format("SCHEMA_NAME(schema_id)"),
    ("object_definition", 1): _OBJECT.format("definition"),
    ("object_id", 1): "IIF(@1 IN ('sys.masked_columns', 'sys.security_predicates'), -1, "
    "(SELECT object_id FROM meta.objects WHERE name = PARSENAME(@1, 1) AND schema_id = "
    "IIF(PARSENAME(@1, 3) = 'tempdb', -@@spid, SCHEMA_ID(ISNULL(PARSENAME(@1, 2), 'dbo')))))",
    ("object_id", 2): "(SELECT object_id FROM meta.objects WHERE object_id = OBJECT_ID(@1) AND type = @2)",
    ("objectproperty", 2): "CASE WHEN @2 LIKE 'ExecIs%' THEN "
    "IIF(OBJECT_DEFINITION(@1) LIKE '% ' + SUBSTRING(@2, 7, 6) + '% AS %', 1, 0) ELSE 0 END",
    ("has_perms_by_name", 3): "0",
    ("has_perms_by_name", 5): "0",
    ("columnproperty", 3): "CASE @3 WHEN 'GeneratedAlwaysType' THEN 0 WHEN 'UsesAnsiTrim' THEN 1 END",
    ("databasepropertyex", 2): "(SELECT CAST(CASE @2 WHEN 'Collation' THEN collation_name "
    "WHEN 'Updateability' THEN 'READ_WRITE' END AS sql_variant) FROM sys.databases WHERE name = @1)",
}
_NOW = f"(extract(epoch FROM statement_timestamp()) * 1e7)::int8 + {719162 * DAY}"
_VARIANT, _DATETIME2 = sql_type("sql_variant"), sql_type("datetime2")


def lock_key(resource_sql: str) -> str:
    """The advisory lock that stands for an application lock."""
    return f'hashtextextended(left({resource_sql}, 255) COLLATE "C", 0)'


def aggregate(name: str, arguments: Sequence[Value], distinct: bool, window: str) -> Value:
    inside = "DISTINCT " * distinct + ", ".join(each.comparable if distinct else each.sql for each in arguments)
    sql = f"{name.removesuffix('_big')}({inside or '*' * name.startswith('count')}){window}"
    if name not in ("sum", "avg", "min", "max"):
        return computed(sql, INT if name == "count" else BIGINT)
    [kind] = [each.type for each in arguments]
    if kind.name == "bit" or not (kind.is_number if name in ("sum", "avg") else kind.is_comparable):
        raise SqlError(8117, f"Operand data type {kind.name} is invalid for {name} operator.")
    if name in ("min", "max"):
        return computed(sql, kind, *arguments)
    if kind.family == "integer":
        return in_range(f"trunc({sql})", BIGINT if kind == BIGINT else INT)
    if kind.name in EXACT:
        kind = sql_type(kind.name, 38, max(kind.scale, 6 * (name == "avg")))
    return computed(sql, FLOAT) if kind.family == "float" else computed(f"trunc({sql}, {kind.scale})", kind)


def _text(value: Value, collation: str) -> Value:
    return value if value.type.collation_name else implicit(value, sql_type("varchar", 8000).collated(collation))


def _varying(kind: SqlType, *, longest: bool = False) -> SqlType:
    name = "varbinary" if kind.family == "binary" else "nvarchar" if kind.is_wide else "varchar"
    length = kind.length or MAX
    return replace(kind, name=name, length=(4000 if kind.is_wide else 8000) if longest and length != MAX else length)


def _moment(value: Value) -> Value:
    return value if value.type.family == "temporal" else implicit(value, _DATETIME2)


def call(name: str, arguments: Sequence[Value], collation: str) -> Value:
    """`collation` is the database's."""
    match name, arguments:
        case "coalesce", [_, _, *_]:
            values = unify(arguments)
            return computed(f"coalesce({', '.join(each.sql for each in values)})", values[0].type, *values)
        case "isnull", [value, other]:
            return call("coalesce", [value, other if value.type == NULL else implicit(other, value.type)], collation)
        case "abs" | "floor" | "ceiling" | "sign", [value] if value.type.is_number:
            return computed(f"{name}({value.sql}{'::numeric' * (value.type.family == 'integer')})", value.type)
        case "round", [value, places] if value.type.is_number:
            return computed(f"round({value.sql}::numeric, {places.sql}::int)", value.type)
        case "power" | "sqrt", [value, *_]:
            sql = f"{name}({', '.join(implicit(each, FLOAT).sql for each in arguments)})"
            return cast(computed(sql, FLOAT), value.type if name == "power" else FLOAT)
        case "upper" | "lower" | "ltrim" | "rtrim" | "trim" | "reverse", [value]:
            value = _text(value, collation)
            return computed(f"{name}({value.sql})", _varying(value.type), value)
        case "replace" | "charindex" | "concat", [_, _, *_]:
            texts = [_text(each, collation) for each in arguments]
            kind = _varying(meeting_type(texts), longest=True)
            given = [implicit(each, kind).sql for each in texts]
            if name == "charindex" and len(given) == 2:
                return computed(f"strpos({given[1]}, {given[0]})", INT)
            return computed(f"{name}({', '.join(given)})", kind, *texts)
        case "substring", [value, _, _]:
            return in_python(name, _varying(value.type), *arguments)
        case "replicate", [value, count]:
            value = _text(value, collation)
            return in_python(name, _varying(value.type, longest=True), value, implicit(count, BIGINT))
        case "len" | "unicode", [value]:
            return in_python(name, INT, value if value.type.family == "binary" else _text(value, collation))
        case "datalength", [value]:
            return in_python(name, BIGINT if value.type.size == MAX else INT, value)
        case "char" | "nchar", [code]:
            return in_python(name, sql_type(name).collated(collation), implicit(code, INT))
        case "format", [value, pattern, _] if value.type == FLOAT and pattern.constant == "G17":
            return in_python(name, sql_type("nvarchar", 4000).collated(collation), value)
        case "parsename", [whole, place]:
            return in_python(name, NAME, implicit(whole, NVARCHAR_MAX), place)
        case "sql_variant_property" | "collationproperty", [_, _]:
            return in_python(name, _VARIANT, *arguments)
        case "dateadd", [part, count, value]:
            kind = value.type if value.type.family == "temporal" else sql_type("datetime")
            return in_python(name, kind, part, count, value)
        case ("datepart", [part, _]) | ("datediff" | "datediff_big", [part, _, _]):
            moments = map(_moment, arguments[1:])
            return in_python(name.removesuffix("_big"), BIGINT if name.endswith("_big") else INT, part, *moments)
        case "switchoffset", [value, zone] if value.type.name == "datetimeoffset":
            return in_python(name, value.type, value, zone)
        case "sysdatetime", []:
            return computed(_NOW, _DATETIME2)
        case "newid", []:
            return computed("uuid_send(gen_random_uuid())", sql_type("uniqueidentifier"))
        case "applock_test", [_, resource, mode, _]:
            return computed(f"meta.could_lock({lock_key(resource.sql)}, {mode.sql} = 'Shared')::int", INT)
        case "count_rows", [table]:  # Ours, for sys.partitions.
            return computed(f"meta.count_rows({table.sql})", BIGINT)
    raise unsupported(f"the function {name} with those arguments")
