"""Every PostgreSQL type arrives with its exact values, whatever the session's defaults and the database's encoding."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from readers import arrow_rows, arrow_table, assert_rows, assert_same_rows, duckdb_rows

USER_TYPES = """
CREATE TYPE mood AS ENUM ('sad', 'so so', 'NULL', '');
CREATE TYPE pair AS (n int, s text);
CREATE DOMAIN price AS numeric(6,2);
CREATE DOMAIN discount AS price CHECK (VALUE >= 0);
CREATE DOMAIN ints AS int[];
CREATE DOMAIN cash AS money;
"""
FLOAT_MAX = 3.4028234663852886e38
SPECIAL_REALS = {"-0": -0.0, "NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
AWKWARD_TEXT = ["", " ", "NULL", "\\N", "a\tb\r\nc", "\\", "'\"", "{,}", "žłó漢字😀", "\x01\x7f", "\ufeff\U0010ffff"]


def each(convert, *texts):
    return {text: convert(text) for text in texts}


def same(*texts):
    return each(str, *texts)


# The declared type, the type that it gets, and what each input must be read back as.
CASES = [
    ("boolean", "boolean", {"t": True, "f": False}),
    ("smallint", "smallint", each(int, "-32768", "32767", "0", "-1")),
    ("integer", "int", each(int, "-2147483648", "2147483647", "0")),
    ("bigint", "bigint", each(int, "-9223372036854775808", "9223372036854775807", "0")),
    ("oid", "bigint", each(int, "0", "2147483648", "4294967295")),
    ("real", "float", {"3.4028235e38": FLOAT_MAX, "1e-45": 2.0**-149, "0.1": 0.10000000149011612} | SPECIAL_REALS),
    ("float8", "double", each(float, "1.7976931348623157e308", "5e-324", "0.30000000000000004") | SPECIAL_REALS),
    ("numeric(9,2)", "decimal(9,2)", each(Decimal, "9999999.99", "-9999999.99", "0", "-0.01")),
    ("numeric(10)", "decimal(10,0)", each(Decimal, "9999999999", "-9999999999")),
    ("numeric(18,18)", "decimal(18,18)", each(Decimal, "0." + "9" * 18, "-1e-18")),
    ("numeric(19)", "decimal(19,0)", each(Decimal, "9" * 19, "-" + "9" * 19, "9223372036854775808", "1")),
    ("numeric(38)", "decimal(38,0)", each(Decimal, "9" * 38, "-" + "9" * 38, "-1")),
    ("numeric(38,38)", "decimal(38,38)", each(Decimal, "0." + "9" * 38, "-1e-38", "0")),
    ("numeric(3,-5)", "decimal(8,0)", each(Decimal, "99900000", "-100000", "0")),
    ("numeric(2,7)", "decimal(7,7)", each(Decimal, "0.0000099", "-0.0000001")),
    ("numeric(60,4)", "decimal(38,4)", each(Decimal, "1.5", "-" + "9" * 34)),
    ("numeric(60,2)", "string", same("1.50", "9" * 58 + ".99")),
    ("numeric(1000,500)", "string", same("0." + "3" * 500)),
    ("numeric(2,-50)", "string", same("12" + "0" * 50, "0")),
    ("numeric", "decimal(38,3)", each(Decimal, "1", "-2.125", "9" * 35)),
    ("numeric", "string", same("1.5", "NaN", "Infinity", "-Infinity")),
    ("numeric", "string", same("9" * 131072, "0." + "0" * 16382 + "1")),
    ("money", "decimal(38,2)", each(Decimal, "-92233720368547758.08", "92233720368547758.07", "0")),
    ("text", "string", same(*AWKWARD_TEXT, "y" * 5_000_000)),
    ("varchar(2)", "string", same("😀😀", "a ")),
    ("char(3)", "string", {"a": "a  ", "": "   "}),
    ('"char"', "string", same("a", "", "\\377")),
    ("name", "string", same("Some Name")),
    ("bytea", "binary", {"\\x": b"", "\\x5c78": b"\\x", "\\x" + bytes(range(256)).hex(): bytes(range(256))}),
    ("date", "date", each(date.fromisoformat, "0001-01-01", "1582-10-10", "1969-12-31", "2000-01-01", "9999-12-31")),
    (
        "timestamp",
        "timestamp",
        each(datetime.fromisoformat, "0001-01-01", "1969-12-31 23:59:59.999999", "9999-12-31 23:59:59.999999"),
    ),
    ("timestamptz", "timestamptz", each(datetime.fromisoformat, "1800-01-01 00:00+05:45", "2024-02-29 23:59:59.5-08")),
    ("time", "string", same("00:00:00", "24:00:00", "23:59:59.999999")),
    ("timetz", "string", same("00:00:00+15:59", "24:00:00-15:59:59", "12:00:00.5+00")),
    (
        "interval",
        "string",
        {"0": "PT0S", "1 mon -1 day 0.000001 s": "P1M-1DT0.000001S", "25 h": "PT25H", "-178000000 y": "P-178000000Y"}
        | same("infinity"),
    ),
    ("uuid", "string", same("00000000-0000-0000-0000-000000000000", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")),
    ("json", "string", same('{"a": 1,  "a": 1e400}', "null", '"\\u0000"')),
    ("jsonb", "string", {'{"b":1.10,"a":"\\u00e9"}': '{"a": "é", "b": 1.10}', "null": "null"}),
    ("jsonpath", "string", same('$."a"[*]')),
    ("xml", "string", same("<a b='1'>é &amp;</a>")),
    ("bit(5)", "string", same("00101")),
    ("varbit", "string", same("", "0", "000000001")),
    ("inet", "string", same("192.0.2.1", "192.0.2.1/24", "2001:db8::1")),
    ("cidr", "string", same("192.0.2.0/24")),
    ("macaddr", "string", same("08:00:2b:01:02:03")),
    ("int4range", "string", same("empty", "(,)", "[1,5)")),
    ("daterange", "string", same("[2020-01-02,infinity)")),
    ("tstzrange", "string", same('["2020-01-02 03:04:05+00",)')),
    ("nummultirange", "string", same("{}", "{[1.10,2),(3,)}")),
    ("point", "string", same("(0.30000000000000004,-1e+300)")),
    ("polygon", "string", same("((0,0),(1,1),(2,0))")),
    ("circle", "string", same("<(1,2),3>")),
    ("tsvector", "string", same("'a':1A 'it''s':2")),
    ("pg_lsn", "string", same("FFFFFFFF/FFFFFFFF")),
    ("xid8", "string", same("18446744073709551615")),
    ("tid", "string", same("(4294967295,65535)")),
    ("regclass", "string", same("pg_class")),
    ("int2vector", "string", same("1 2 3")),
    ("mood", "string", same("sad", "so so", "NULL", "")),
    ("pair", "string", same("(,)", '(1,"a,""b")', '(,"")')),
    ("discount", "decimal(6,2)", each(Decimal, "9999.99", "0")),
    ("cash", "decimal(38,2)", each(Decimal, "-1234.56")),
    ("ints", "array<int>", {"{1,NULL}": [1, None]}),
    ("boolean[]", "array<boolean>", {"{t,NULL,f}": [True, None, False], "{}": []}),
    ("smallint[]", "array<smallint>", {"{NULL}": [None], "{}": []}),
    ("bigint[]", "array<bigint>", {"{-9223372036854775808,9223372036854775807}": [-(2**63), 2**63 - 1]}),
    ("oid[]", "array<bigint>", {"{4294967295}": [4294967295]}),
    ("real[]", "array<float>", {"{3.4028235e38,1e-45,-0,NaN}": [FLOAT_MAX, 2.0**-149, -0.0, math.nan]}),
    ("float8[]", "array<double>", {"{5e-324,0.30000000000000004,-inf}": [5e-324, 0.30000000000000004, -math.inf]}),
    ("numeric[]", "array<decimal(38,3)>", {"{1,NULL,-0.125}": [Decimal(1), None, Decimal("-0.125")]}),
    ("numeric(4,1)[]", "array<string>", {"{1.5,NaN,NULL}": ["1.5", "NaN", None]}),
    ("money[]", "array<decimal(38,2)>", {"{1234.5}": [Decimal("1234.5")]}),
    (
        "text[]",
        "array<string>",
        {r'{"NULL",NULL,"null",""," a","\"\\","{,}",é}': ["NULL", None, "null", "", " a", '"\\', "{,}", "é"]},
    ),
    ("bytea[]", "array<binary>", {r'{"\\x00ff","\\x",NULL}': [b"\0\xff", b"", None]}),
    ("date[]", "array<date>", {"{0001-01-01,2020-03-04}": [date(1, 1, 1), date(2020, 3, 4)]}),
    ("date[]", "array<string>", {"{2020-03-04,infinity}": ["2020-03-04", "infinity"]}),
    ("timestamp[]", "array<timestamp>", {"{1969-12-31 23:59:59.01}": [datetime(1969, 12, 31, 23, 59, 59, 10_000)]}),
    ("timestamptz[]", "array<timestamptz>", {"{1800-01-01 03:00+03}": [datetime(1800, 1, 1, tzinfo=UTC)]}),
    ("jsonb[]", "array<string>", {r'{"{\"a\": [1]}","null",NULL}': ['{"a": [1]}', "null", None]}),
    ("mood[]", "array<string>", {'{"so so","NULL",NULL,""}': ["so so", "NULL", None, ""]}),
    ("pair[]", "array<string>", {'{"(1,a)","(,)",NULL}': ["(1,a)", "(,)", None]}),
    ("discount[]", "array<decimal(6,2)>", {"{1.5,NULL}": [Decimal("1.5"), None]}),
    ("ints[]", "array<string>", {'{"{1,2}","{}",NULL}': ["{1,2}", "{}", None]}),
    ("box[]", "string", same("{(1,1),(0,0);(3,3),(2,2)}")),
    ("int[]", "array<array<int>>", {"{{1,2},{NULL,4}}": [[1, 2], [None, 4]], "{}": [], "{{NULL}}": [[None]]}),
    ("text[]", "array<" * 6 + "string" + ">" * 6, {"{{{{{{a,NULL}}}}}}": [[[[[["a", None]]]]]]}),
    ("int[]", "string", same("{1}", "{{1},{2}}", "{}")),
    ("int[]", "string", same("{1}", "{{NULL}}")),
    ("int[]", "string", same("{1,2}", "[0:1]={1,2}", "[-3:-3][2:3]={{1,2}}")),
    ("text[]", "string", same("[0:0]={a}")),
]
HOSTILE_DEFAULTS = {
    "DateStyle": "'SQL, DMY'",
    "IntervalStyle": "sql_standard",
    "TimeZone": "'Asia/Kathmandu'",
    "bytea_output": "escape",
    "extra_float_digits": "-15",
    "standard_conforming_strings": "off",
    "backslash_quote": "off",
    "array_nulls": "off",
    "client_encoding": "LATIN1",
    "client_min_messages": "debug1",
    "default_transaction_isolation": "serializable",
    "transform_null_equals": "on",
}


def load_cases(database):
    """Makes a table `t` with a column for each case, and returns the rows that it must give. The last is all NULL."""
    height = 1 + max(len(values) for _, _, values in CASES)

    def rows(side):
        return list(zip(*([*side(values), *[None] * (height - len(values))] for _, _, values in CASES), strict=True))

    columns = ", ".join(f"c{i} {declared}" for i, (declared, _, _) in enumerate(CASES))
    database.execute(f"{USER_TYPES} CREATE TABLE t({columns})")
    with database.connect() as connection, connection.cursor().copy("COPY t FROM STDIN") as copy:
        for row in rows(dict.keys):
            copy.write_row(row)
    return rows(dict.values)


def assert_cases(path, expected):
    """Compares column by column, so that a failure names the type."""
    for reader, rows in (("pyarrow", arrow_rows(path)), ("DuckDB", duckdb_rows(path))):
        for i, (declared, _, _) in enumerate(CASES):
            got, wanted = [row[i] for row in rows], [row[i] for row in expected]
            assert_same_rows(got, wanted, ordered=True, reader=f"{reader}, for c{i} {declared},")


def test_every_type(penstock, pg, tmp_path):
    expected = load_cases(pg)
    report = penstock.json("copy", pg.url, "out", "--table", "t")
    mappings = [(case[0], column["type"]) for case, column in zip(CASES, report["columns"], strict=True)]
    assert mappings == [(declared, mapped) for declared, mapped, _ in CASES]
    assert (report["rounded"], report["nulled"], report["clamped"]) == (0, 0, 0)
    assert_cases(tmp_path / "out", expected)


def test_session_defaults_change_nothing(penstock, pg, tmp_path):
    expected = load_cases(pg)
    pg.execute("".join(f"ALTER ROLE CURRENT_USER SET {name} = {value};" for name, value in HOSTILE_DEFAULTS.items()))
    client = {"LC_ALL": "C", "PGCLIENTENCODING": "SJIS", "PGDATESTYLE": "German", "PGTZ": "America/St_Johns"}
    penstock.ok("copy", pg.url, "out", "--table", "t", env=client)
    assert_cases(tmp_path / "out", expected)


def test_all_types_under_gssapi_encryption(penstock, gss_pg, realm, tmp_path):
    expected = load_cases(gss_pg)
    penstock.ok("copy", f"{gss_pg.url}?gssencmode=require", "out", "--table", "t", env=realm.client_environment)
    assert_cases(tmp_path / "out", expected)


def test_all_types_can_be_appended_to_their_own_copy(penstock, pg, tmp_path):
    expected = load_cases(pg)
    penstock.ok("copy", pg.url, "out", "--table", "t")
    penstock.ok("copy", pg.url, "out", "--table", "t", "--mode", "append")
    assert_rows(tmp_path / "out", expected * 2)


def test_empty_table_keeps_its_schema(penstock, pg, tmp_path):
    pg.execute("CREATE TABLE t(a int, b numeric(5,1), c text[], d timestamptz, e numeric)")
    assert penstock.json("copy", pg.url, "out", "--table", "t")["files"] == 1
    types = [str(field.type) for field in arrow_table(tmp_path / "out").schema]
    assert types[:4] == ["int32", "decimal128(5, 1)", "list<element: string>", "timestamp[us, tz=UTC]"]
    assert types[4].startswith("decimal128(38")
    assert_rows(tmp_path / "out", [])


def test_numeric_without_precision_never_passes_through_a_double(penstock, pg, tmp_path):
    pg.execute("CREATE TABLE t(v numeric); INSERT INTO t VALUES (7), (0.1234567890123456789012345), (1e40), (1e-60)")
    [warning] = penstock.json("copy", pg.url, "out", "--table", "t")["warnings"]
    assert "column v" in warning and "string" in warning
    texts = ["7", "0.1234567890123456789012345", "1" + "0" * 40, "0." + "0" * 59 + "1"]
    assert_rows(tmp_path / "out", [(text,) for text in texts])


@pytest.mark.parametrize("zone", ["UTC", "America/Sao_Paulo"])
@pytest.mark.parametrize("in_array", [False, True])
def test_dates_that_python_cannot_hold(penstock, pg, tmp_path, in_array, zone):
    pg.execute("""
        CREATE TABLE t(d date, w timestamp, z timestamptz);
        INSERT INTO t VALUES ('4714-11-24 BC', '4714-11-24 00:00 BC', '4714-11-25 00:00+00 BC'),
                             ('0001-02-29 BC', '0001-12-31 23:59:59.999999 BC', '0044-03-15 12:00+01 BC'),
                             ('10000-01-01', '10000-01-01', '9999-12-31 23:00-05'),
                             ('5874897-12-31', '294246-12-31 23:59:59.999999', '200000-06-01 00:00+00')""")
    query = "SELECT ARRAY[d] d, ARRAY[w] w, ARRAY[z] z FROM t" if in_array else "TABLE t"
    penstock.ok("copy", pg.url, "out", "--query", query, "--timezone", zone)

    micros = "(extract(epoch FROM {0} - '1970-01-01 00:00+00') * 1000000)::int8".format
    expected = pg.query(f"SELECT d - '1970-01-01', {micros('w')}, {micros('z')} FROM t")
    columns = [c.combine_chunks().flatten() if in_array else c for c in arrow_table(tmp_path / "out").columns]
    counts = [column.cast(f"int{column.type.bit_width}").to_pylist() for column in columns]
    assert list(zip(*counts, strict=True)) == expected
    item = "[1]" if in_array else ""
    assert (
        duckdb_rows(tmp_path / "out", f"d{item} - DATE '1970-01-01', epoch_us(w{item}), epoch_us(z{item})") == expected
    )


@pytest.mark.parametrize("zone", ["UTC", "America/Sao_Paulo", "America/New_York"])
def test_client_time_zone_moves_nothing(penstock, pg, tmp_path, zone):
    pg.execute("""
        CREATE TABLE t(d date, w timestamp, z timestamptz);
        INSERT INTO t VALUES ('2018-11-04', '2018-11-04 00:30', '2021-11-07 01:30-04'),
                             ('1500-03-01', '2021-03-14 02:30', '2021-11-07 01:30-05')""")
    penstock.ok("copy", pg.url, "out", "--table", "t", env={"TZ": zone, "PGTZ": zone})
    expected = [
        (date(2018, 11, 4), datetime(2018, 11, 4, 0, 30), datetime(2021, 11, 7, 5, 30, tzinfo=UTC)),
        (date(1500, 3, 1), datetime(2021, 3, 14, 2, 30), datetime(2021, 11, 7, 6, 30, tzinfo=UTC)),
    ]
    assert_rows(tmp_path / "out", expected)


def test_nulls_under_a_constraint_that_is_not_yet_valid(penstock, pg, tmp_path):
    pg.execute("CREATE TABLE t(v int); INSERT INTO t VALUES (1), (NULL); ALTER TABLE t ADD NOT NULL v NOT VALID")
    report = penstock.json("copy", pg.url, "out", "--table", "t")
    assert_rows(tmp_path / "out", [(1,), (None,)])
    assert not report["columns"][0]["not_null"]


def test_as_many_columns_as_a_table_may_have(penstock, pg, tmp_path):
    pg.execute(
        f"CREATE TABLE t AS SELECT {', '.join(f'g + {i} c{i}' for i in range(1600))} FROM generate_series(0, 99) g"
    )
    penstock.ok("copy", pg.url, "out", "--table", "t")
    assert_rows(tmp_path / "out", [tuple(range(g, g + 1600)) for g in range(100)])


def test_latin1_database(penstock, pg_server, tmp_path):
    with pg_server.temporary_database("LATIN1") as pg:
        pg.execute(
            """CREATE TABLE "tâble"("é" text, a text[]); INSERT INTO "tâble" VALUES ('ÿß', '{ñ}'), ('x', '{}')"""
        )
        penstock.ok("copy", pg.url, "out", "--table", "tâble", "--where", "é = 'ÿß'")
    assert arrow_table(tmp_path / "out").column_names == ["é", "a"]
    assert_rows(tmp_path / "out", [("ÿß", ["ñ"])])


@pytest.fixture
def ascii_pg(pg_server):
    """Rows 2 and 3 hold the two halves of one character, so that only together would they be UTF-8."""
    with pg_server.temporary_database("SQL_ASCII") as pg:
        pg.execute(r"""CREATE TABLE t(id int PRIMARY KEY, s text);
                       INSERT INTO t VALUES (1, 'é'), (2, E'a\xc3'), (3, E'\xa9b')""")
        yield pg


def test_sql_ascii_text_that_is_not_utf8_is_refused(penstock, ascii_pg, tmp_path):
    error = penstock.fails("copy", ascii_pg.url, "out", "--table", "t").stderr
    assert "column s" in error and "id = 2" in error and "--cast s=binary" in error
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--where", "id = 1"], [(1, "é")]),
        (["--cast", "s=binary"], [(1, "é".encode()), (2, b"a\xc3"), (3, b"\xa9b")]),
        (["--unfit", "null"], [(1, "é"), (2, None), (3, None)]),
    ],
)
def test_sql_ascii_ways_out(penstock, ascii_pg, tmp_path, options, expected):
    penstock.ok("copy", ascii_pg.url, "out", "--table", "t", *options)
    assert_rows(tmp_path / "out", expected)
