"""SQLite's declared types, and values that pay them no heed."""

import math
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from readers import arrow_rows, arrow_table, assert_rows, assert_same_rows, duckdb_rows
from sqlite_files import make_database, numbers, select

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


def column(values):
    return [(value,) for value in values]


@pytest.mark.parametrize(
    ("declared", "arrow_type", "stored", "expected"),
    [
        ("INTEGER", "int64", [0, -1, INT64_MIN, INT64_MAX], None),
        ("TINYINT", "int64", [1, 70000], None),
        ("UNSIGNED BIG INT", "int64", [2**53 + 1], None),
        ("REAL", "double", [0.1, 5e-324, 1.7976931348623157e308, math.inf, -math.inf], None),
        ("FLOAT", "double", [0.1, 16777217.0], None),
        ("VARCHAR(2)", "string", ["", "longer than two", "žłó漢字😀", "a\0b", "\0", " x ", "\ufeff", "007"], None),
        ("BLOB", "binary", [b"", b"\0", bytes(range(256))], None),
        ("BOOLEAN", "bool", [0, 1], [False, True]),
        ("DATE", "date32[day]", ["0001-01-01", "1582-10-10", "9999-12-31"], [date.min, date(1582, 10, 10), date.max]),
        (
            "DATETIME",
            "timestamp[us]",
            ["2021-03-14 02:30:00", "1969-12-31T23:59:59.999999", "2024-02-29 10:15"],
            [datetime(2021, 3, 14, 2, 30), datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2024, 2, 29, 10, 15)],
        ),
        (
            "TIMESTAMPTZ",
            "timestamp[us, tz=UTC]",
            ["2021-11-07 01:30:00-04:00", "2021-11-07T06:30:00Z"],
            [datetime(2021, 11, 7, 5, 30, tzinfo=UTC), datetime(2021, 11, 7, 6, 30, tzinfo=UTC)],
        ),
        ("DECIMAL(5,2)", "decimal128(5, 2)", [0.07, -999.99, 3], [Decimal("0.07"), Decimal("-999.99"), Decimal(3)]),
        ("NUMERIC(18,0)", "decimal128(18, 0)", [10**18 - 1], [Decimal(10**18 - 1)]),
        ("DECIMAL(38,18)", "decimal128(38, 18)", [INT64_MIN, 0.1], [Decimal(INT64_MIN), Decimal("0.1")]),
    ],
)
def test_a_column_gets_its_declared_type(copy, out, declared, arrow_type, stored, expected):
    report = copy.ok(f"v {declared}", column([*stored, None]), env={"TZ": "America/Sao_Paulo", "LC_ALL": "C"})
    assert report["warnings"] == []
    assert str(arrow_table(out).schema.field("v").type) == arrow_type
    assert_rows(out, column([*(expected or stored), None]))


@pytest.mark.parametrize(
    ("declared", "stored", "expected"),
    [
        ("INTEGER", [5, "", "n/a", 2.5, None], ["5", "", "n/a", "2.5", None]),
        ("INTEGER", [1, 2.5, 2**53], [1.0, 2.5, 2.0**53]),
        ("INTEGER", [2**53 + 1, 2.5], ["9007199254740993", "2.5"]),
        ("INTEGER", [INT64_MAX, 0.1], [str(INT64_MAX), "0.1"]),
        ("REAL", [0.1 + 0.2, "n/a"], ["0.30000000000000004", "n/a"]),
        ("TEXT", ["é", b"\xff\0"], ["é".encode(), b"\xff\0"]),
        ("BOOLEAN", [0, 1, 2, -1], [0, 1, 2, -1]),
        ("DATE", ["2024-01-02", "2023-02-30", "0000-00-00"], ["2024-01-02", "2023-02-30", "0000-00-00"]),
        ("DATE", ["2024-01-02", "2024-01-02 10:00:00"], ["2024-01-02", "2024-01-02 10:00:00"]),
        ("DATETIME", [1700000000], [1700000000]),
        ("DATETIME", [2460000.5], [2460000.5]),
        ("DATETIME", ["2020-05-06 07:08:09.1234567891"], ["2020-05-06 07:08:09.1234567891"]),
        ("DATETIME", ["2020-05-06 07:08:09+02:00"], ["2020-05-06 07:08:09+02:00"]),
        ("DATETIME", ["2016-12-31 23:59:60"], ["2016-12-31 23:59:60"]),
        ("DECIMAL(5,2)", [1.25, 1.005], [1.25, 1.005]),
        ("DECIMAL(5,2)", [1, 1000], [1, 1000]),
        ("", [5, "5", "five"], ["5", "5", "five"]),
    ],
)
def test_a_column_widens_to_keep_every_value_and_says_so(copy, out, declared, stored, expected):
    report = copy.ok(f"odd {declared}", column(stored))
    assert_rows(out, column(expected))
    assert any("column odd" in warning for warning in report["warnings"])


@pytest.mark.parametrize("declared", ["", "NUMERIC"])
@pytest.mark.parametrize(
    ("stored", "expected"),
    [([1, INT64_MAX], None), ([1, 2.5], [1.0, 2.5]), (["a"], None), ([b"a"], None), ([None, None], None)],
)
def test_a_column_with_no_useful_declaration_follows_its_values(copy, out, declared, stored, expected):
    copy.ok(f"v {declared}", column(stored))
    assert_rows(out, column(expected or stored))


def test_a_column_of_nulls_keeps_its_declared_type(copy, out):
    copy.ok("a INTEGER, b DATE", [(None, None)])
    assert [str(field.type) for field in arrow_table(out).schema] == ["int64", "date32[day]"]
    assert_rows(out, [(None, None)])


@pytest.mark.parametrize("values", [[b"ok", b"caf\xe9"], [b"\xc3", b"\xa9"], [b"\xed\xa0\x80"], [b"\xc0\x80"]])
def test_text_that_is_not_utf8_keeps_its_bytes(penstock, tmp_path, out, values):
    rows = ", ".join(f"(CAST(x'{value.hex()}' AS TEXT))" for value in values)
    source = make_database(tmp_path / "s.db", f"CREATE TABLE t(v TEXT); INSERT INTO t VALUES {rows}")
    penstock.ok("copy", source, out, "--table", "t")
    assert_rows(out, column(values))
    refusal = penstock.fails("copy", source, "text", "--table", "t", "--cast", "v=string").stderr
    assert "column v" in refusal
    assert "UTF-8" in refusal


@pytest.mark.parametrize("encoding", ["UTF-16le", "UTF-16be"])
def test_a_utf16_database_gives_utf8(penstock, tmp_path, out, encoding):
    rows = [(f"{text}{i}", b"\xff\xfe\0", "2024-01-02") for i in range(20) for text in ["", "ž", "\uffee", "😀", "a\0"]]
    script = f"PRAGMA encoding = '{encoding}'; CREATE TABLE t(名前 TEXT, b BLOB, d DATE)"
    source = make_database(tmp_path / "s.db", script, rows)
    penstock.ok("copy", source, out, "--table", "t", "--split-by", "名前", "-j", 8)
    assert arrow_table(out).column_names == ["名前", "b", "d"]
    assert_rows(out, [(text, blob, date(2024, 1, 2)) for text, blob, _ in rows])


def test_odd_values_after_a_million_clean_rows(penstock, tmp_path):
    source = make_database(
        tmp_path / "s.db",
        f"""CREATE TABLE t(id INTEGER PRIMARY KEY, n INTEGER, late);
            INSERT INTO t SELECT i, i, NULL FROM {numbers(1_000_000)};
            INSERT INTO t(n, late) VALUES (5, 7), ('', NULL), ('n/a', NULL), (2.5, NULL), (NULL, NULL)""",
    )
    for jobs in (1, 4):
        out = tmp_path / f"out{jobs}"
        report = penstock.json("copy", source, out, "--table", "t", "-j", jobs)
        assert report["rows"] == 1_000_005
        clean = duckdb_rows(out, "count(*), count(DISTINCT id)", "WHERE n = id::VARCHAR AND late IS NULL")
        assert clean == [(1_000_000, 1_000_000)]
        odd = [("5", 7), ("", None), ("n/a", None), ("2.5", None), (None, None)]
        assert_same_rows(duckdb_rows(out, "n, late", "WHERE id > 1000000"), odd)
        last = arrow_table(out).sort_by("id").slice(1_000_000)
        assert_same_rows([(row["n"], row["late"]) for row in last.to_pylist()], odd)


def test_a_cast_refuses_what_does_not_fit_and_names_the_row(copy, out):
    message = copy.fails("id INTEGER PRIMARY KEY, n INTEGER", [(1, 5), (42, "n/a")], "--cast", "n=int")
    for part in ["copying t", "column n", "n/a", "id = 42", "--unfit null"]:
        assert part in message
    assert not out.exists()


def test_changes_that_were_asked_for_are_counted(copy, tmp_path):
    rows = column([1, 2.25, 300, -300])
    report = copy.ok("n", rows, "--cast", "n=tinyint", "--unfit", "clamp", to="clamped")
    assert (report["rounded"], report["clamped"], report["nulled"]) == (1, 2, 0)
    assert_rows(tmp_path / "clamped", column([1, 2, 127, -128]))
    report = copy.ok("n", rows, "--cast", "n=tinyint", "--unfit", "null", to="nulled")
    assert (report["rounded"], report["clamped"], report["nulled"]) == (1, 0, 2)
    assert_rows(tmp_path / "nulled", column([1, 2, None, None]))


def test_timezone_places_timestamps_that_state_none(copy, out):
    copy.ok("v DATETIME", [("2024-07-01 12:00",)], "--cast", "type:datetime=timestamptz", "--timezone", "Europe/Berlin")
    assert_rows(out, [(datetime(2024, 7, 1, 10, tzinfo=UTC),)])


def stands_for(got, stored):
    """Whether a value that was read back is the stored one, perhaps in a wider type."""
    if got is None or stored is None:
        return got is stored
    if isinstance(got, date):
        return got == type(got).fromisoformat(stored)
    if isinstance(stored, str | bytes):
        return got == (stored.encode() if isinstance(got, bytes) and isinstance(stored, str) else stored)
    if isinstance(got, str | bytes):
        return type(stored)(got) == stored
    return got == (Decimal(repr(stored)) if isinstance(got, Decimal) else stored)


@pytest.mark.parametrize("seed", range(4))
def test_no_mixture_of_values_is_changed(penstock, tmp_path, out, seed):
    rng = random.Random(seed)
    kinds = [
        lambda: None,
        lambda: rng.randrange(2),
        lambda: rng.randrange(-999, 1000),
        lambda: rng.choice([-1, 1]) * (2 ** rng.randrange(63) + rng.randrange(-1, 2)),
        lambda: rng.randrange(-99999, 100000) / 100,
        lambda: rng.uniform(-1, 1) * 10.0 ** rng.randrange(-30, 30),
        lambda: rng.choice([math.inf, -math.inf, 2.0**63, 5e-324]),
        lambda: rng.choice(["", " ", "007", "1e3", "true", "NULL", "nan", "infinity", "é\0", "0x10"]),
        lambda: date.fromordinal(rng.randrange(1, 3_650_000)).isoformat(),
        lambda: f"2024-02-29 23:59:{rng.randrange(60):02}.{rng.randrange(10**6):06}",
        lambda: rng.randbytes(rng.randrange(4)),
    ]
    types = ["", "INTEGER", "REAL", "TEXT", "BLOB", "BOOLEAN", "DATE", "DATETIME", "DECIMAL(5,2)", "DECIMAL(38,10)"]
    count = 1500
    declarations, columns = ["id INTEGER PRIMARY KEY"], [list(range(count))]
    for declared in types:
        for usual in kinds:
            values = [usual() for _ in range(count)]
            for _ in range(rng.randrange(3)):
                values[rng.randrange(count)] = rng.choice(kinds)()
            declarations.append(f"c{len(columns)} {declared}")
            columns.append(values)
    source = make_database(tmp_path / "s.db", f"CREATE TABLE t({', '.join(declarations)})", zip(*columns, strict=True))
    penstock.ok("copy", source, out, "--table", "t", "--split-by", "id", "-j", 1 + seed)
    rows = sorted(arrow_rows(out))
    assert_same_rows(duckdb_rows(out, rest="ORDER BY id"), rows)
    for got, stored in zip(rows, select(source, "SELECT * FROM t ORDER BY id"), strict=True):
        assert [item for item in zip(declarations, got, stored, strict=True) if not stands_for(*item[1:])] == []
