"""Every MySQL type arrives with its value, or is refused."""

import random
import struct
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from readers import arrow_rows, arrow_table, assert_rows, assert_same_rows, duckdb_rows


def single(value):
    return struct.unpack("f", struct.pack("f", value))[0]


POINT = struct.pack("<IBIdd", 0, 1, 1, 1.5, -2)
WIDEST = "9" * 35 + "." + "9" * 30

# The declaration, the type in Parquet, and literals with the values that they become.
CASES = [
    ("TINYINT", "int8", {"-128": -128, "127": 127}),
    ("TINYINT(1)", "int8", {"7": 7, "0": 0}),
    ("TINYINT UNSIGNED", "int16", {"200": 200, "255": 255}),
    ("SMALLINT", "int16", {"-32768": -32768}),
    ("SMALLINT UNSIGNED", "int32", {"65535": 65535}),
    ("MEDIUMINT", "int32", {"-8388608": -8388608}),
    ("MEDIUMINT UNSIGNED", "int32", {"16777215": 16777215}),
    ("INT", "int32", {"-2147483648": -(2**31)}),
    ("INT(10) ZEROFILL", "int64", {"4294967295": 2**32 - 1, "7": 7}),
    ("BIGINT", "int64", {str(-(2**63)): -(2**63)}),
    ("BIGINT UNSIGNED", "decimal128(20, 0)", {str(2**64 - 1): Decimal(2**64 - 1), "0": Decimal(0)}),
    ("BIT(1)", "bool", {"1": True, "0": False}),
    ("BIT(12)", "int32", {"b'100000000101'": 2053}),
    ("BIT(32)", "int64", {"0xFFFFFFFF": 2**32 - 1}),
    ("BIT(64)", "decimal128(20, 0)", {"0xFFFFFFFFFFFFFFFF": Decimal(2**64 - 1), "1": Decimal(1)}),
    ("YEAR", "int16", {"1901": 1901, "2155": 2155, "0": 0}),
    ("FLOAT", "float", {"16777215": 16777215.0, "1.2345678": single(1.2345678), "1e-45": single(1e-45)}),
    ("DOUBLE", "double", {"0.30000000000000004e0": 0.1 + 0.2, "1.7976931348623157e308": 1.7976931348623157e308}),
    ("DECIMAL(5,5)", "decimal128(5, 5)", {"-0.99999": Decimal("-0.99999")}),
    ("DECIMAL(9,2) ZEROFILL", "decimal128(9, 2)", {"12.5": Decimal("12.50"), "9999999.99": Decimal("9999999.99")}),
    ("DECIMAL(38,0)", "decimal128(38, 0)", {"-" + "9" * 38: Decimal(1 - 10**38)}),
    ("DECIMAL(65,2)", "decimal128(38, 2)", {"1.25": Decimal("1.25")}),
    ("DECIMAL(65,30)", "string", {"1": "1." + "0" * 30, WIDEST: WIDEST}),
    ("DATE", "date32[day]", {"'0001-01-01'": date.min, "'9999-12-31'": date.max, "'2000-02-29'": date(2000, 2, 29)}),
    (
        "DATETIME(6)",
        "timestamp[us]",
        {"'9999-12-31 23:59:59.999999'": datetime.max, "'1500-03-01'": datetime(1500, 3, 1)},
    ),
    ("TIME", "string", {f"'{text}'": text for text in ("100:15:00", "-00:30:00", "00:00:00", "-838:59:59")}),
    ("TIME(3)", "string", {"'-00:00:00.01'": "-00:00:00.010", "'24:00:00'": "24:00:00.000"}),
    ("ENUM('b','a','')", "string", {"'a'": "a", "''": ""}),
    ("SET('x','y','z')", "string", {"'z,x'": "x,z", "''": ""}),
    ("JSON", "string", {"""'{"a": [1, "😀"]}'""": '{"a": [1, "😀"]}', "'null'": "null"}),
    ("POINT", "binary", {"POINT(1.5, -2)": POINT}),
    ("CHAR(5)", "string", {"'a'": "a", "''": ""}),
    ("VARCHAR(9) COLLATE utf8mb4_bin", "string", {"'😀\\0é '": "😀\0é "}),
    ("VARCHAR(9) CHARACTER SET latin1", "string", {"'é€'": "é€", "X'81'": "\x81"}),
    ("TEXT CHARACTER SET utf16", "string", {"'😀漢'": "😀漢"}),
    ("VARCHAR(9) CHARACTER SET sjis", "string", {"'漢字?'": "漢字?"}),
    ("VARCHAR(9) CHARACTER SET cp1250", "string", {"'žłó'": "žłó", "''": ""}),
    ("BINARY(3)", "binary", {"X'FF'": b"\xff\0\0"}),
    ("LONGBLOB", "binary", {"X'00FBFE'": b"\0\xfb\xfe", "''": b"", "REPEAT('a', 251)": b"a" * 251}),
]


def make_table_of_every_type(my):
    """Makes t, and returns the rows that it should be read as."""
    padded = [[*values.items(), *[("NULL", None)] * (5 - len(values))] for _, _, values in CASES]
    rows = list(zip(*padded, strict=True))
    my.execute(f"CREATE TABLE t({', '.join(f'c{i} {case[0]}' for i, case in enumerate(CASES))})")
    my.execute("INSERT INTO t VALUES " + ", ".join(f"({', '.join(sql for sql, _ in row)})" for row in rows))
    return [tuple(value for _, value in row) for row in rows]


@pytest.mark.parametrize("selection", [("--table", "t"), ("--query", "SELECT * FROM t")])
def test_every_type_keeps_its_values(penstock, my, tmp_path, selection):
    rows = make_table_of_every_type(my)
    penstock.ok("copy", my.url, "out", *selection)
    assert [str(field.type) for field in arrow_table(tmp_path / "out").schema] == [case[1] for case in CASES]
    assert_rows(tmp_path / "out", rows)


def test_bits_from_expressions_are_numbers_too(penstock, my, tmp_path):
    my.execute("CREATE TABLE t(b BIT(12)); INSERT INTO t VALUES (2053)")
    penstock.ok("copy", my.url, "out", "--query", "SELECT MAX(b) AS most, COALESCE(MIN(b), MAX(b)) AS least FROM t")
    assert arrow_rows(tmp_path / "out") == [(2053, 2053)]


@pytest.mark.parametrize(("declared", "time"), [("DATE", ""), ("DATETIME", " 00:00:00")])
def test_zero_and_impossible_dates_are_unfit(penstock, my, tmp_path, declared, time):
    dates = ["0000-00-00", "1987-00-14", "1987-02-30", "1987-06-14"]
    my.execute(
        f"SET sql_mode = ALLOW_INVALID_DATES; CREATE TABLE t(d {declared} NOT NULL);"
        "INSERT INTO t VALUES (%s), (%s), (%s), (%s)",
        dates,
    )
    refusal = penstock.fails("copy", my.url, "out", "--table", "t").stderr
    assert all(part in refusal for part in ("column d", "0000-00-00", f"{my.name}.t", "--unfit null"))
    assert not (tmp_path / "out").exists()

    report = penstock.json("copy", my.url, "out", "--table", "t", "--unfit", "null")
    assert any("3 values" in warning for warning in report["warnings"])
    assert_rows(tmp_path / "out", [(None,)] * 3 + [(datetime(1987, 6, 14) if time else date(1987, 6, 14),)])

    penstock.ok("copy", my.url, "text", "--table", "t", "--cast", "d=string", "--split-by", "d", "-j", 4)
    assert_rows(tmp_path / "text", [(text + time,) for text in dates])


def test_timestamps_are_utc_whatever_the_zones(penstock, my, tmp_path):
    my.execute(
        "CREATE TABLE t(z TIMESTAMP(6) NULL, w DATETIME);"
        "INSERT INTO t VALUES ('2021-11-07 05:30:00.000001', '2021-03-14 02:30'), (0, NULL)"
    )
    with my.server.setting("time_zone", "-03:30"):
        options = ("--timezone", "Asia/Tokyo", "--unfit", "null")
        penstock.ok("copy", my.url, "out", "--table", "t", *options, env={"TZ": "America/New_York"})
    expected = [(datetime(2021, 11, 7, 5, 30, 0, 1, UTC), datetime(2021, 3, 14, 2, 30)), (None, None)]
    assert_rows(tmp_path / "out", expected)


def test_a_character_with_no_unicode_form_is_not_replaced(penstock, my, tmp_path):
    my.execute("CREATE TABLE t(s VARCHAR(9) CHARACTER SET cp1250); INSERT INTO t VALUES (X'613F81')")
    assert "--cast s=binary" in penstock.fails("copy", my.url, "out", "--table", "t").stderr
    penstock.ok("copy", my.url, "out", "--table", "t", "--cast", "s=binary")
    assert_rows(tmp_path / "out", [(b"a?\x81",)])


def test_memory_follows_the_data_and_not_the_declared_length(penstock, my, tmp_path):
    # The last two rows fill one packet of the protocol exactly, and spill into a second.
    lengths = [1, 5_000_000, 2**24 - 7, 2**24 + 5]
    my.execute("CREATE TABLE t(j JSON, s LONGTEXT); INSERT INTO t VALUES (JSON_QUOTE(REPEAT('y', 5000000)), NULL)")
    my.execute("INSERT INTO t(s) VALUES " + ", ".join(f"(REPEAT('y', {length}))" for length in lengths))
    # A sanitizer reserves terabytes of addresses.
    limit = () if "ASAN_OPTIONS" in penstock.env else ("prlimit", f"--data={1 << 30}")
    penstock.ok("copy", my.url, "out", "--table", "t", "-j", 1, wrapper=limit)
    expected = [(5_000_002, None), *((None, length) for length in lengths)]
    assert_same_rows(duckdb_rows(tmp_path / "out", "length(j), length(s)"), expected)


def test_a_value_that_the_server_cuts_short_stops_the_run(penstock, my):
    my.execute("CREATE TABLE t(s TEXT); INSERT INTO t VALUES (REPEAT('a', 40)), (REPEAT('b', 40))")
    with my.server.setting("group_concat_max_len", 50):
        failure = penstock.fails("copy", my.url, "out", "--query", "SELECT GROUP_CONCAT(s) AS s FROM t")
    assert "group_concat_max_len" in failure.stderr


def test_casts_go_by_the_value(penstock, my, tmp_path):
    my.execute(
        "CREATE TABLE t(f FLOAT, u BIGINT UNSIGNED, flag TINYINT(1), d DECIMAL(6,3), w DATETIME(2));"
        f"INSERT INTO t VALUES (0.1, {2**64 - 1}, 1, 1.255, '2020-01-02 03:04:05.6')"
    )
    casts = ("f=decimal(5,3)", "u=string", "type:tinyint(1)=boolean", "d=decimal(4,2)", "w=string")
    penstock.ok("copy", my.url, "out", "--table", "t", *(f"--cast={cast}" for cast in casts))
    assert_rows(tmp_path / "out", [(Decimal("0.100"), str(2**64 - 1), True, Decimal("1.26"), "2020-01-02 03:04:05.60")])
    assert "column u" in penstock.fails("copy", my.url, "narrow", "--table", "t", "--cast", "u=bigint").stderr


def random_time(rng):
    return datetime.min + timedelta(days=rng.randrange(3_652_059), microseconds=rng.randrange(86_400_000_000))


GENERATORS = {
    "TINYINT": lambda rng: rng.randrange(-128, 128),
    "MEDIUMINT": lambda rng: rng.randrange(-(2**23), 2**23),
    "INT UNSIGNED": lambda rng: rng.randrange(2**32),
    "BIGINT UNSIGNED": lambda rng: Decimal(rng.getrandbits(rng.randint(1, 64))),
    "FLOAT": lambda rng: single(rng.uniform(-1, 1) * 10.0 ** rng.randint(-30, 30)),
    "DOUBLE": lambda rng: rng.uniform(-1, 1) * 10.0 ** rng.randint(-300, 300),
    "DECIMAL(9,4)": lambda rng: Decimal(f"{rng.randrange(1 - 10**9, 10**9)}e-4"),
    "DECIMAL(30,7)": lambda rng: Decimal(f"{rng.randrange(-(10 ** rng.randint(1, 29)), 10**9)}e-7"),
    "DATE": lambda rng: random_time(rng).date(),
    "DATETIME(6)": random_time,
    "TEXT": lambda rng: "".join(rng.choices("a'\\\0\n é漢😀", k=rng.choice([0, 1, 7, 40, 300]))),
    "BLOB": lambda rng: rng.randbytes(rng.choice([0, 3, 250, 251, 252])),
}


@pytest.mark.parametrize("seed", range(4))
def test_random_tables_arrive_whole(penstock, my, tmp_path, seed):
    rng = random.Random(seed)
    # The bitmap of NULLs gains a byte at the seventh column, and at every eighth after it.
    types = rng.choices(list(GENERATORS), k=[6, 7, 14, 15][seed])
    rows = [tuple(None if rng.random() < 0.2 else GENERATORS[name](rng) for name in types) for _ in range(1500)]
    my.execute(f"CREATE TABLE t({', '.join(f'c{i} {name}' for i, name in enumerate(types))})")
    with my.connect() as connection:
        connection.cursor().executemany(f"INSERT INTO t VALUES ({', '.join(['%s'] * len(types))})", rows)
    for column in rng.sample(range(len(types)), 3):
        report = penstock.json("copy", my.url, f"by{column}", "--table", "t", "--split-by", f"c{column}", "-j", 3)
        assert report["splits"] > 1
        assert_rows(tmp_path / f"by{column}", rows)
