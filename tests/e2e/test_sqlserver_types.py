"""Each of SQL Server's types: what it is read as, and that it goes back as it was."""

import random
from datetime import date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest
from readers import arrow_rows, arrow_table, assert_rows, duckdb_rows

GUID = "00112233-4455-6677-8899-AABBCCDDEEFF"
NINES = "9" * 28 + "." + "9" * 10

# Each declaration, the type that it is read as, and literals with their values.
TYPES = {
    "bit": (pa.bool_(), {"0": False, "1": True}),
    "tinyint": (pa.int16(), {"0": 0, "255": 255}),
    "smallint": (pa.int16(), {"-32768": -32768, "32767": 32767}),
    "int": (pa.int32(), {"-2147483648": -(2**31), "2147483647": 2**31 - 1}),
    "bigint": (pa.int64(), {"-9223372036854775808": -(2**63), "9223372036854775807": 2**63 - 1}),
    "real": (pa.float32(), {"-1.5e0": -1.5, "16777216": 16777216.0}),
    "float": (pa.float64(), {"0.1e0": 0.1, "-1.7976931348623157e308": -1.7976931348623157e308}),
    "decimal(5,2)": (pa.decimal128(5, 2), {"-999.99": Decimal("-999.99"), "0.01": Decimal("0.01")}),
    "numeric(18,0)": (pa.decimal128(18, 0), {"9" * 18: Decimal("9" * 18), "0": Decimal(0)}),
    "decimal(38,10)": (pa.decimal128(38, 10), {NINES: Decimal(NINES), f"-{NINES}": Decimal(f"-{NINES}")}),
    "money": (
        pa.decimal128(19, 4),
        {text: Decimal(text) for text in ("-922337203685477.5808", "922337203685477.5807", "429496.7297")},
    ),
    "smallmoney": (pa.decimal128(10, 4), {text: Decimal(text) for text in ("-214748.3648", "214748.3647")}),
    "date": (pa.date32(), {"'0001-01-01'": date.min, "'9999-12-31'": date.max, "'1582-10-10'": date(1582, 10, 10)}),
    "datetime": (
        pa.timestamp("us"),
        {
            "'1753-01-01T00:00:00.003'": datetime(1753, 1, 1, 0, 0, 0, 3000),
            "'1969-12-31T23:59:59.007'": datetime(1969, 12, 31, 23, 59, 59, 7000),
            "'9999-12-31T23:59:59.997'": datetime(9999, 12, 31, 23, 59, 59, 997000),
        },
    ),
    "smalldatetime": (
        pa.timestamp("us"),
        {"'1900-01-01T00:00:00'": datetime(1900, 1, 1), "'2079-06-06T23:59:00'": datetime(2079, 6, 6, 23, 59)},
    ),
    "datetime2(0)": (pa.timestamp("us"), {"'2020-01-02 03:04:05'": datetime(2020, 1, 2, 3, 4, 5)}),
    "datetime2(6)": (pa.timestamp("us"), {"'0001-01-01'": datetime.min, "'9999-12-31 23:59:59.999999'": datetime.max}),
    "datetime2(7)": (pa.timestamp("us"), {"'1969-01-02 03:04:05.123456'": datetime(1969, 1, 2, 3, 4, 5, 123456)}),
    "time(0)": (pa.string(), {"'00:00'": "00:00:00"}),
    "time(3)": (pa.string(), {"'23:59:59.99'": "23:59:59.990"}),
    "time(7)": (pa.string(), {"'23:59:59.9999999'": "23:59:59.9999999"}),
    "datetimeoffset(2)": (
        pa.string(),
        {
            "'2020-01-01 00:30:00.25 +05:45'": "2020-01-01 00:30:00.25+05:45",
            "'1969-12-31 23:45:00 -00:30'": "1969-12-31 23:45:00.00-00:30",
        },
    ),
    "datetimeoffset(7)": (pa.string(), {"'9999-12-31 23:59:59.9999999 +14:00'": "9999-12-31 23:59:59.9999999+14:00"}),
    "uniqueidentifier": (pa.string(), {f"'{GUID.lower()}'": GUID}),
    "char(3)": (pa.string(), {"''": "   ", "'é'": "é  "}),
    "varchar(3)": (pa.string(), {"''": "", "' '": " ", "'€ '": "€ ", "'ééé'": "ééé"}),
    "nchar(2)": (pa.string(), {"N'漢'": "漢 "}),
    "nvarchar(5)": (pa.string(), {"N'žłó漢字'": "žłó漢字", "N'😀\"é'": '😀"é', "N''": ""}),
    "varchar(max)": (pa.string(), {"''": "", "'a  '": "a  "}),
    "nvarchar(max)": (pa.string(), {"N''": "", "N'😀'": "😀"}),
    "text": (pa.string(), {"''": "", "'é '": "é "}),
    "ntext": (pa.string(), {"N''": "", "N'漢 '": "漢 "}),
    "xml": (pa.string(), {"N'<a b=\"é\">漢</a>'": '<a b="é">漢</a>'}),
    "binary(3)": (pa.binary(), {"0x01": b"\1\0\0"}),
    "varbinary(3)": (pa.binary(), {"0x": b"", "0x00": b"\0", "0xFF2000": b"\xff \0"}),
    "varbinary(max)": (pa.binary(), {"0x": b"", "0x0020": b"\0 "}),
    "image": (pa.binary(), {"0x": b"", "0x00FF": b"\0\xff"}),
}


def make(mssql, declaration, literals):
    inserts = (f"INSERT INTO t VALUES ({number}, {literal})" for number, literal in enumerate(literals))
    mssql.execute(f"CREATE TABLE t(id int PRIMARY KEY, v {declaration})", *inserts)


def declarations(mssql, table):
    return mssql.query(
        "SELECT name, TYPE_NAME(system_type_id), max_length, precision, scale, collation_name, is_nullable "
        f"FROM sys.columns WHERE object_id = OBJECT_ID('{table}') ORDER BY column_id"
    )


def assert_goes_back(penstock, mssql):
    """Loads `out`, which came from t, into a new table."""
    penstock.ok("copy", "out", mssql.url, "--to-table", "back", env={"LC_ALL": "C"})
    assert declarations(mssql, "back") == declarations(mssql, "t")
    assert mssql.query("SELECT * FROM back ORDER BY id") == mssql.query("SELECT * FROM t ORDER BY id")


@pytest.mark.parametrize("declaration", TYPES)
def test_type_is_read_exactly_and_goes_back(penstock, mssql, out, declaration):
    kind, values = TYPES[declaration]
    make(mssql, declaration, [*values, "NULL"])
    penstock.ok("copy", mssql.url, "out", "--table", "t", env={"LC_ALL": "C", "TZ": "America/Sao_Paulo"})
    assert arrow_table(out).schema.field("v").type == kind
    assert_rows(out, enumerate([*values.values(), None]))
    assert_goes_back(penstock, mssql)


def test_seventh_digit_is_kept_from_the_year_1_to_9999(penstock, mssql, out):
    texts = ["0001-01-01 00:00:00", "9999-12-31 23:59:59.9999999", "2020-05-06 07:08:09.1234567"]
    make(mssql, "datetime2", [f"'{text}'" for text in texts])
    penstock.ok("copy", mssql.url, "out", "--table", "t")
    assert duckdb_rows(out, "year(v)", "ORDER BY id") == [(1,), (9999,), (2020,)]
    penstock.ok("copy", "out", "text.parquet", "--cast", "v=string")
    assert_rows(out.with_name("text.parquet"), enumerate(texts))
    assert_goes_back(penstock, mssql)

    penstock.ok("copy", mssql.url, mssql.url, "--table", "t", "--to-table", "back", "--mode", "replace")
    assert mssql.query("SELECT * FROM back ORDER BY id") == mssql.query("SELECT * FROM t ORDER BY id")


def test_large_values_are_not_cut(penstock, mssql, out):
    mssql.execute(
        "CREATE TABLE t(id int PRIMARY KEY, v varchar(max), n nvarchar(max), b varbinary(max))",
        "INSERT INTO t VALUES (1, 'x', N'x', 0x78)",
        "INSERT INTO t VALUES (2, REPLICATE(CAST('y' AS varchar(max)), 5000000), "
        "REPLICATE(CAST(N'a😀' AS nvarchar(max)), 100000), "
        "CAST(REPLICATE(CAST('z' AS varchar(max)), 100000) AS varbinary(max)))",
    )
    penstock.ok("copy", mssql.url, "out", "--table", "t")
    assert_rows(out, [(1, "x", "x", b"x"), (2, "y" * 5_000_000, "a😀" * 100_000, b"z" * 100_000)])
    assert_goes_back(penstock, mssql)


def test_alias_is_read_as_its_base_type(penstock, mssql, out):
    mssql.execute("CREATE TYPE dbo.Price FROM decimal(7,3)")
    mssql.execute("CREATE TABLE t(id int PRIMARY KEY, p dbo.Price, s sysname); INSERT INTO t VALUES (1, 1.5, N'é')")
    columns = penstock.json("copy", mssql.url, "out", "--table", "t")["columns"]
    assert [column["source_type"] for column in columns] == ["int", "decimal(7,3)", "nvarchar(128)"]
    assert_rows(out, [(1, Decimal("1.500"), "é")])


@pytest.mark.parametrize(
    ("collation", "text"),
    [
        ("Cyrillic_General_CI_AS", "щука"),
        ("Japanese_CI_AS", "漢字ｱ"),
        ("Vietnamese_CI_AS", "a\u0301"),  # A letter and its mark, which must not become one character.
        ("Latin1_General_100_CI_AS_SC_UTF8", "é😀"),
    ],
)
def test_code_page_goes_with_its_column(penstock, mssql, out, collation, text):
    make(mssql, f"varchar(6) COLLATE {collation}", [f"N'{text}'"])
    penstock.ok("copy", mssql.url, "out", "--table", "t")
    assert_rows(out, [(0, text)])
    assert_goes_back(penstock, mssql)


def test_half_a_surrogate_pair_is_refused_by_row_and_column(penstock, mssql, out):
    make(mssql, "nvarchar(5)", ["N'fine'", "CAST(0x61003DD86200 AS nvarchar(5))"])
    error = penstock.fails("copy", mssql.url, "out", "--table", "t").stderr
    assert "row 2" in error
    assert "column v" in error
    assert not out.exists()
    penstock.ok("copy", mssql.url, "out", "--query", "SELECT CAST(v AS varbinary(max)) AS v FROM t WHERE id = 1")
    assert_rows(out, [(bytes.fromhex("61003DD86200"),)])


def test_rowversion_comes_back_as_its_bytes(penstock, mssql, out):
    mssql.execute("CREATE TABLE t(id int PRIMARY KEY, v rowversion); INSERT INTO t(id) VALUES (1), (2)")
    penstock.ok("copy", mssql.url, "out", "--table", "t")
    assert_rows(out, mssql.query("SELECT * FROM t"))
    penstock.ok("copy", "out", mssql.url, "--to-table", "back")
    assert mssql.query("SELECT * FROM back ORDER BY id") == mssql.query("SELECT * FROM t ORDER BY id")


def test_hierarchyid_travels_as_its_internal_bytes(penstock, mssql, out):
    make(mssql, "hierarchyid", ["0x58", "0x", "NULL"])
    penstock.ok("copy", mssql.url, "out", "--table", "t")
    assert_rows(out, [(0, b"\x58"), (1, b""), (2, None)])
    assert_goes_back(penstock, mssql)


def test_variant_is_read_as_text_with_all_its_digits(penstock, mssql, out):
    values = {
        "CAST(7 AS int)": "7",
        "N'é '": "é ",
        "CAST(1.2345 AS money)": "1.2345",
        "CAST('2020-01-02T03:04:05.007' AS datetime)": "2020-01-02 03:04:05.007",
        "CAST(0x00FF AS varbinary(2))": "0x00FF",
        "NULL": None,
    }
    make(mssql, "sql_variant", [*values, "CAST(0.12345678901234566e0 AS float)"])
    [warning] = penstock.json("copy", mssql.url, "out", "--table", "t")["warnings"]
    assert "sql_variant" in warning
    *rest, (_, real) = sorted(arrow_rows(out))
    assert rest == list(enumerate(values.values()))
    assert float(real) == 0.12345678901234566


@pytest.mark.parametrize("seed", range(2))
def test_random_values_are_read_exactly_and_go_back(penstock, mssql, out, seed):
    chance = random.Random(seed)

    def decimal(precision, scale):
        number = chance.randrange(10 ** chance.randint(0, precision)) * chance.choice([-1, 1])
        value = Decimal(f"{number}e-{scale}")
        return f"{value:f}", value

    def legacy_time():
        millis = (chance.randrange(86_400 * 300) * 10 + 1) // 3
        value = datetime(1753, 1, 1) + timedelta(days=chance.randrange(3_000_000), milliseconds=millis)
        return f"'{value.isoformat(timespec='milliseconds')}'", value

    def offset_time():
        local = datetime(2, 1, 1) + timedelta(microseconds=chance.randrange(315 * 10**15))
        offset = f"{chance.choice('+-')}{chance.randrange(1, 14):02}:{chance.randrange(60):02}"
        text = local.isoformat(" ", "microseconds") + offset
        return f"'{text}'", text

    def guid():
        text = str(UUID(int=chance.getrandbits(128))).upper()
        return f"'{text}'", text

    def words():
        text = "".join(chance.choices("ab '\té漢😀", k=chance.randrange(10)))
        return "N'{}'".format(text.replace("'", "''")), text

    makers = {"datetime": legacy_time, "datetimeoffset(6)": offset_time, "uniqueidentifier": guid}
    makers |= {"nvarchar(20)": words, "money": lambda: decimal(18, 4)}
    for precision in range(1 + seed, 39, 2):
        scale = chance.randint(0, precision)
        makers[f"decimal({precision},{scale})"] = lambda p=precision, s=scale: decimal(p, s)
    rows = [[("NULL", None) if chance.random() < 0.1 else make() for make in makers.values()] for _ in range(60)]
    mssql.execute(
        f"CREATE TABLE t(id int PRIMARY KEY, {', '.join(f'c{i} {kind}' for i, kind in enumerate(makers))})",
        *(f"INSERT INTO t VALUES ({i}, {', '.join(literal for literal, _ in row)})" for i, row in enumerate(rows)),
    )
    penstock.ok("copy", mssql.url, "out", "--table", "t")
    assert_rows(out, [(i, *(value for _, value in row)) for i, row in enumerate(rows)])
    assert_goes_back(penstock, mssql)
