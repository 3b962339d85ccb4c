"""Values change only when --cast or --unfit asks for it, and are then counted. Guessed types widen instead."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from readers import assert_rows, duckdb_rows, snapshot

INFINITIES = """
CREATE TABLE t(d date, z timestamptz);
INSERT INTO t VALUES ('infinity', '-infinity'), ('2020-01-02', '2020-01-02 03:04:05+00')"""
FINITE_ROW = (date(2020, 1, 2), datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC))


def values_query(declared, texts):
    return f"SELECT v::{declared} FROM unnest(ARRAY[{', '.join(f'$${text}$$' for text in texts)}, NULL]) v"


def types_of(report):
    return {column["name"]: column["type"] for column in report["columns"]}


@pytest.fixture
def url(pg_server):
    """For queries that need no table."""
    return pg_server.admin.url


@pytest.mark.parametrize(
    ("declared", "target", "values", "rounded"),
    [
        ("bigint", "smallint", {"32767": 32767, "-32768": -32768}, 0),
        ("int", "boolean", {"0": False, "1": True}, 0),
        ("boolean", "int", {"t": 1, "f": 0}, 0),
        ("boolean", "string", {"t": "true", "f": "false"}, 0),
        ("bigint", "double", {"9007199254740993": 2.0**53, "3": 3.0}, 1),
        ("int", "decimal(12,2)", {"-2147483648": Decimal(-(2**31))}, 0),
        ("numeric", "decimal(5,2)", {"1.005": Decimal("1.01"), "-1.005": Decimal("-1.01"), "2.500": Decimal("2.5")}, 2),
        ("numeric(6,2)", "int", {"2.5": 3, "-0.4": 0, "7": 7}, 2),
        ("numeric", "double", {"0.1": 0.1, "0.12345678901234567890123": 0.12345678901234568, "NaN": math.nan}, 1),
        ("numeric(6,2)", "string", {"1.5": "1.50", "NaN": "NaN"}, 0),
        ("float8", "float", {"0.5": 0.5, "0.1": 0.10000000149011612, "1e-300": 0.0, "inf": math.inf}, 2),
        ("float8", "decimal(5,2)", {"0.1": Decimal("0.1"), "1e-20": Decimal(0)}, 1),
        ("float8", "bigint", {"4611686018427387904": 2**62, "1.25": 1}, 1),
        ("text", "int", {" 007 ": 7, "-1": -1}, 0),
        ("text", "date", {"2020-02-29": date(2020, 2, 29)}, 0),
        ("text", "binary", {"é": "é".encode()}, 0),
        ("bytea", "string", {"\\xc3a9": "é"}, 0),
        ("date", "timestamp", {"1500-03-01": datetime(1500, 3, 1)}, 0),
        ("date", "string", {"infinity": "infinity", "0044-03-15 BC": "0044-03-15 BC"}, 0),
        ("timestamp", "date", {"1969-12-31 23:59": date(1969, 12, 31), "2020-01-02": date(2020, 1, 2)}, 1),
        ("numeric[]", "array<int>", {"{1.5,NULL,2}": [2, None, 2]}, 1),
        ("int[]", "string", {"{1,NULL}": "{1,NULL}", "[0:0]={1}": "[0:0]={1}"}, 0),
    ],
)
def test_cast(penstock, url, tmp_path, declared, target, values, rounded):
    report = penstock.json("copy", url, "out", "--query", values_query(declared, values), "--cast", f"v={target}")
    assert_rows(tmp_path / "out", [(value,) for value in (*values.values(), None)])
    assert (types_of(report)["v"], report["rounded"], len(report["warnings"])) == (target, rounded, min(rounded, 1))


@pytest.mark.parametrize(
    ("declared", "text", "target", "clamped"),
    [
        ("int", "32768", "smallint", 32767),
        ("numeric", "-1e50", "bigint", -(2**63)),
        ("numeric", "999.995", "decimal(5,2)", Decimal("999.99")),
        ("float8", "1e39", "float", 3.4028234663852886e38),
        ("numeric", "1e400", "double", 1.7976931348623157e308),
        ("float8", "-Infinity", "int", -(2**31)),
        ("timestamp", "infinity", None, datetime.max),
        ("timestamp", "294276-12-31 23:59:59", None, datetime.max),
        ("date", "-infinity", None, date.min),
        ("numeric(5,2)", "NaN", None, None),
        ("text", "twelve", "int", None),
        ("text", "2021-02-29", "date", None),
        ("int", "2", "boolean", None),
    ],
)
def test_value_that_does_not_fit(penstock, url, tmp_path, declared, text, target, clamped):
    read = ["--query", values_query(declared, [text]), *(["--cast", f"v={target}"] if target else [])]
    error = penstock.fails("copy", url, "out", *read).stderr
    assert "column v" in error and "row 1" in error and "--unfit null" in error
    assert ("--unfit clamp" in error) == (clamped is not None)
    assert snapshot(tmp_path) == {}

    assert penstock.json("copy", url, "nulled", *read, "--unfit", "null")["nulled"] == 1
    assert_rows(tmp_path / "nulled", [(None,), (None,)])
    if clamped is None:
        penstock.fails("copy", url, "clamped", *read, "--unfit", "clamp")
    else:
        assert penstock.json("copy", url, "clamped", *read, "--unfit", "clamp")["clamped"] == 1
        assert_rows(tmp_path / "clamped", [(clamped,), (None,)])


def test_infinite_dates_are_refused(penstock, pg, tmp_path):
    pg.execute(INFINITIES)
    error = penstock.fails("copy", pg.url, "out", "--table", "t").stderr
    assert "public.t" in error and "column d" in error and "infinity" in error
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize(
    ("rule", "count", "row"),
    [("null", "nulled", (None, None)), ("clamp", "clamped", (date.max, datetime.min.replace(tzinfo=UTC)))],
)
def test_infinite_dates_follow_the_rule(penstock, pg, tmp_path, rule, count, row):
    pg.execute(INFINITIES)
    report = penstock.json("copy", pg.url, "out", "--table", "t", "--unfit", rule)
    assert (report[count], len(report["warnings"])) == (2, 2)
    assert_rows(tmp_path / "out", [row, FINITE_ROW])


@pytest.mark.parametrize("row", [1, 200_000])
def test_rule_reaches_array_elements(penstock, url, tmp_path, row):
    query = f"""SELECT ARRAY[CASE g WHEN {row} THEN date 'infinity' ELSE '2020-01-02' END] v
                FROM generate_series(1, 200000) g"""
    assert penstock.json("copy", url, "out", "--query", query, "--unfit", "null")["nulled"] == 1
    assert duckdb_rows(tmp_path / "out", "DISTINCT v", "ORDER BY 1") == [([date(2020, 1, 2)],), ([None],)]


def test_refusal_names_the_row_by_its_key(penstock, pg):
    pg.execute("""CREATE TABLE t(a int, b text, d date, PRIMARY KEY (b, a));
                  INSERT INTO t SELECT g, 'k', CASE g WHEN 4321 THEN date 'infinity' END
                  FROM generate_series(1, 5000) g""")
    assert "a = 4321" in penstock.fails("copy", pg.url, "out", "--table", "t").stderr


def test_counts_add_up_over_connections_and_restarts(penstock, pg, tmp_path):
    pg.execute("""CREATE TABLE t WITH (fillfactor = 10) AS
                  SELECT g / 2.0 half, CASE WHEN g % 10 = 0 THEN date 'infinity' END d,
                         CASE g WHEN 40000 THEN 0.125 ELSE 1 END late FROM generate_series(1, 40000) g""")
    report = penstock.json("copy", pg.url, "out", "--table", "t", "-j", 3, "--cast", "half=int", "--unfit", "null")
    assert report["splits"] > 1
    assert (report["rows"], report["rounded"], report["nulled"]) == (40000, 20000, 4000)
    assert duckdb_rows(tmp_path / "out", "count(*), count(d), min(late)") == [(40000, 0, Decimal("0.125"))]


def test_cast_by_type_yields_to_cast_by_column(penstock, pg, tmp_path):
    pg.execute("CREATE TABLE t AS SELECT 1.5 a, 2.5::numeric(4,1) b, 3.5 c, 4 d, '{5.5}'::numeric[] e")
    report = penstock.json(
        "copy", pg.url, "out", "--table", "t", "--cast", "t.c=string", "--cast", "type:numeric=double"
    )
    assert_rows(tmp_path / "out", [(1.5, 2.5, "3.5", 4, [Decimal("5.5")])])
    assert report["warnings"] == []


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("timestamp", {"w", "w3"}),
        ("timestamp without time zone", {"w", "w3"}),
        ("timestamptz", {"z", "z3"}),
        ("timestamp with time zone", {"z", "z3"}),
        ("varchar", {"s"}),
        ("int4", {"i"}),
        ("float8", {"f"}),
    ],
)
def test_cast_by_type_takes_the_names_that_postgres_does(penstock, url, name, changed):
    query = """SELECT NULL::timestamp w, NULL::timestamp(3) w3, NULL::timestamptz z, NULL::timestamptz(3) z3,
                      NULL::varchar(5) s, NULL::int4 i, NULL::float8 f"""
    report = penstock.json("copy", url, "out", "--query", query, "--cast", f"type:{name}=binary")
    assert {column for column, mapped in types_of(report).items() if mapped == "binary"} == changed


def test_cast_of_a_mistyped_type_is_not_silently_ignored(penstock, url):
    done = penstock.run("copy", url, "out", "--query", "SELECT 1.5 v", "--cast", "type:numric=double", "--quiet")
    assert "numric" in done.stderr


def test_impossible_casts_are_reported_together(penstock, url, tmp_path):
    query = "SELECT current_date d, 1 n"
    error = penstock.fails("copy", url, "out", "--query", query, "--cast", "d=int,n=date").stderr
    assert "d is date" in error and "n is int" in error
    assert snapshot(tmp_path) == {}


def test_timezone_is_the_zone_of_wall_clock_times(penstock, url, tmp_path):
    query = """SELECT timestamp '2021-07-01 12:00' kept, timestamp '2021-07-01 12:00' to_instant,
                      timestamptz '2021-01-01 03:00+00' to_wall, timestamptz '2021-01-01 03:00+00' to_day,
                      timestamp '2200-07-01 12:00' far"""
    casts = "to_instant=timestamptz,to_wall=timestamp,to_day=date,far=timestamptz"
    penstock.ok("copy", url, "out", "--query", query, "--cast", casts, "--timezone", "America/New_York")
    instant, far = datetime(2021, 7, 1, 16, tzinfo=UTC), datetime(2200, 7, 1, 16, tzinfo=UTC)
    assert_rows(
        tmp_path / "out", [(datetime(2021, 7, 1, 12), instant, datetime(2020, 12, 31, 22), date(2020, 12, 31), far)]
    )


@pytest.mark.parametrize(
    ("value", "target", "words"),
    [
        ("timestamp '2021-03-14 02:30'", "timestamptz", ["2021-03-14 02:30", "America/New_York"]),
        ("timestamp '2021-11-07 01:30'", "timestamptz", ["2021-11-07 01:30", "America/New_York"]),
        ("'{{42}}'::int[]", "array<bigint>", ["42"]),
    ],
    ids=["time that never came", "time that came twice", "dimensions"],
)
def test_refusal_says_what_is_wrong(penstock, url, value, target, words):
    read = ["--query", f"SELECT {value} v", "--cast", f"v={target}", "--timezone", "America/New_York"]
    error = penstock.fails("copy", url, "out", *read).stderr
    assert all(word in error for word in words), error


def test_timezone_applies_to_conditions_and_expressions(penstock, pg, tmp_path):
    pg.execute("CREATE TABLE t(z timestamptz); INSERT INTO t VALUES ('2021-01-01 14:00+00'), ('2021-01-01 16:00+00')")
    options = ["--timezone", "Asia/Tokyo", "--where", "z >= '2021-01-02'", "--partition-by", "day=z::date"]
    penstock.ok("copy", pg.url, "out", "--table", "t", *options)
    assert duckdb_rows(tmp_path / "out") == [(datetime(2021, 1, 1, 16, tzinfo=UTC), date(2021, 1, 2))]


@pytest.mark.parametrize(
    ("usual", "last", "mapped", "expected"),
    [
        ("1.5", "0.00125", "decimal(38,5)", [Decimal("0.00125"), Decimal("1.5")]),
        ("1.5", "1e38", "string", ["1" + "0" * 38, "1.5"]),
        ("1.5", "'NaN'", "string", ["NaN", "1.5"]),
        ("NULL", "1e-30", "decimal(38,30)", [Decimal("1e-30"), None]),
        ("'{1}'::int[]", "'{{2}}'", "string", ["{{2}}", "{1}"]),
        ("'{}'::int[]", "'{{2}}'", "array<array<int>>", [[[2]], []]),
        ("'{1}'::int[]", "'[0:0]={2}'", "string", ["[0:0]={2}", "{1}"]),
    ],
)
def test_late_value_widens_its_column(penstock, url, tmp_path, usual, last, mapped, expected):
    query = f"SELECT CASE WHEN g < 200000 THEN {usual} ELSE {last} END v FROM generate_series(1, 200000) g"
    done = penstock.ok("copy", url, "out", "--query", query)
    assert f"starting again, because column v needs {mapped}" in done.stderr
    assert duckdb_rows(tmp_path / "out", "v, count(*)", "GROUP BY 1 ORDER BY 2") == [
        (expected[0], 1),
        (expected[1], 199999),
    ]


def test_existing_table_does_not_widen(penstock, url, tmp_path):
    penstock.ok("copy", url, "out", "--query", "SELECT 1.25 v")
    before = snapshot(tmp_path)
    append = ["copy", url, "out", "--query", "SELECT 1.125 v", "--mode", "append"]
    error = penstock.fails(*append).stderr
    assert "1.125" in error and "--cast 'v=decimal(38,2)'" in error
    assert snapshot(tmp_path) == before
    assert penstock.json(*append, "--cast", "v=decimal(38,2)")["rounded"] == 1
    assert_rows(tmp_path / "out", [(Decimal("1.25"),), (Decimal("1.13"),)])
