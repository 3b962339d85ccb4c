"""bcp's native files and its format files, judged by Microsoft's samples, by bytes worked out here, and by freebcp."""

import gzip
import json
import random
import struct
import subprocess
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree as ET

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from readers import arrow_rows, assert_same_rows, data_files
from test_text_formats import random_table

from tools.services.tds.freebcp import freebcp_command

CASES = Path(__file__).parents[3] / "shared/cases/bcp"
needs_cases = pytest.mark.skipif(not CASES.exists(), reason="Microsoft's sample files are not beside the checkout")
NATIVE = ("--from-format", "bcp-native")


class Files:
    """Reads `t.dat` as a script or a format file describes it."""

    def __init__(self, penstock):
        self.penstock = penstock

    def command(self, data, schema, *options):
        (self.penstock.cwd / "t.dat").write_bytes(data)
        (self.penstock.cwd / "schema").write_bytes(schema if isinstance(schema, bytes) else schema.encode())
        return "copy", "t.dat", "t.parquet", "--mode", "replace", "--from-schema", "schema", *options

    def rows(self, *arguments):
        self.penstock.ok(*self.command(*arguments))
        return arrow_rows(self.penstock.cwd / "t.parquet")

    def fails(self, *arguments, code=1):
        return self.penstock.fails(*self.command(*arguments), code=code).stderr


@pytest.fixture
def read(penstock):
    return Files(penstock)


def lines(*fields):
    return f"14.0\r\n{len(fields)}\r\n" + "".join(f"{n} {field}\r\n" for n, field in enumerate(fields, 1))


def xml(fields, columns):
    return (
        '<?xml version="1.0"?>\n<BCPFORMAT xmlns="https://schemas.microsoft.com/sqlserver/2004/bulkload/format"'
        ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">\n<RECORD>\n'
        + "".join(f"<FIELD {field}/>\n" for field in fields)
        + "</RECORD>\n<ROW>\n"
        + "".join(f"<COLUMN {column}/>\n" for column in columns)
        + "</ROW></BCPFORMAT>"
    )


def script(columns):
    return f"CREATE TABLE [dbo].[t]({columns})"


def wide(text):
    return text.encode("utf-16-le")


def prefixed(width, payload):
    return b"\xff" * width if payload is None else len(payload).to_bytes(width, "little") + payload


def total(rows, column):
    return sum(row[column] or 0 for row in rows)


@needs_cases
@pytest.mark.parametrize("described", [("fmt",), ("sql", *NATIVE), ("sql", "--from-format", "bcp-native-wide")])
def test_the_file_that_bcp_wrote(penstock, tmp_path, described):
    source = CASES / "CatalogProduct.bcp"
    penstock.ok("copy", source, "t.parquet", "--from-schema", source.with_suffix(f".{described[0]}"), *described[1:])
    rows = arrow_rows(tmp_path / "t.parquet")
    assert rows[0] == ("Adjustable Race", "Magenta", 100, "62", 75, '{"Type":"Part","MadeIn":"China"}', None)
    assert (len(rows), total(rows, 2), total(rows, 4)) == (14, Decimal("2549.86"), 753)
    assert [sum(row[i] is None for row in rows) for i in (1, 3, 6)] == [2, 2, 5]
    penstock.ok("copy", "t.parquet", "back.bcp", "--format", "bcp-native")
    assert (tmp_path / "back.bcp").read_bytes() == source.read_bytes()


@needs_cases
def test_the_file_from_a_bacpac(penstock, tmp_path, out):
    source = CASES / "SalesOrderDetailLT.bcp"
    reading = ("--from-format", "bcp-native-wide", "--from-schema", source.with_suffix(".sql"))
    penstock.ok("copy", source, "t.parquet", *reading)
    rows = arrow_rows(tmp_path / "t.parquet")
    guid = "E3A1994C-7A68-4CE8-96A3-77FDD3BBD730"
    assert rows[0] == (71774, 110562, 1, 836, Decimal("356.898"), 0, guid, datetime(2008, 6, 1))
    sums = (len(rows), total(rows, 2), total(rows, 4), total(rows, 5))
    assert sums == (542, 2087, Decimal("207515.5827"), Decimal("8.4"))
    penstock.ok("copy", "t.parquet", out, "--format", "bcp-native-wide")
    assert [file.read_bytes() for file in data_files(out)] == [source.read_bytes()]


@needs_cases
def test_microsofts_format_files(penstock):
    hive = penstock.ok("schema", CASES / "orders.fmt", "--as", "hive").stdout
    assert "`orders` (\n  `OrderID` int,\n  `OrderDate` date,\n" in hive
    assert "[Data] nvarchar(max)" in penstock.ok("schema", CASES / "orders.fmt", "--as", "sqlserver").stdout

    def layout(text):
        return [line.split()[:7] for line in text.splitlines()[1:]]

    for place in ("CatalogProduct.sql", "orders.fmt"):
        printed = penstock.ok("schema", CASES / place, "--as", "bcp-native").stdout
        assert layout(printed) == layout((CASES / place).with_suffix(".fmt").read_text())


@needs_cases
@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        ("Product", "bcp", ()),
        ("ProductReview", "bcp", ()),
        ("ProductDescription", "bcp", ()),
        ("FactCallCenter", "bcp", ("--delimiter", "|")),
        ("Employee", "bcp-wide", ()),
        ("Document", "bcp-wide", ("--delimiter", "+|", "--terminator", "&|\\r\\n")),
    ],
)
def test_text_samples_are_read_by_their_printed_format_files(penstock, tmp_path, name, kind, settings):
    source = CASES / f"{name}.csv"
    printed = penstock.ok("schema", source.with_suffix(".sql"), "--as", f"{kind}-xml", *settings).stdout
    (tmp_path / "t.xml").write_text(printed)
    penstock.ok("copy", source, "back.dat", "--from-schema", "t.xml", "--format", kind, *settings)
    assert (tmp_path / "back.dat").read_bytes() == source.read_bytes()


DAY = date(2020, 2, 29)
DAY_BYTES = (DAY.toordinal() - 1).to_bytes(3, "little")
SINCE_1900 = (DAY - date(1900, 1, 1)).days
TICKS = (3723 * 10**7 + 1_230_000).to_bytes(5, "little")
# A type, the widths of its prefix under NOT NULL and under NULL, a payload, and its value.
TYPES = [
    ("bit", 0, 1, b"\1", True),
    ("tinyint", 0, 1, b"\xff", 255),
    ("smallint", 0, 1, struct.pack("<h", -32768), -32768),
    ("int", 0, 1, struct.pack("<i", -1), -1),
    ("bigint", 0, 1, struct.pack("<q", -(2**63)), -(2**63)),
    ("real", 0, 1, struct.pack("<f", 1.5), 1.5),
    ("float", 0, 1, struct.pack("<d", 0.1), 0.1),
    ("money", 0, 1, bytes.fromhex("0000000040420F00"), Decimal(100)),
    ("smallmoney", 0, 1, struct.pack("<i", -12345), Decimal("-1.2345")),
    ("decimal(8,2)", 1, 1, bytes.fromhex("080201E204") + bytes(14), Decimal("12.5")),
    ("numeric(38,0)", 1, 1, b"\x26\0\0" + (10**38 - 1).to_bytes(16, "little"), Decimal(1 - 10**38)),
    ("datetime", 0, 1, struct.pack("<iI", -53690, 2), datetime(1753, 1, 1, microsecond=7000)),
    ("smalldatetime", 0, 1, struct.pack("<HH", SINCE_1900, 1439), datetime(2020, 2, 29, 23, 59)),
    ("date", 1, 1, DAY_BYTES, DAY),
    ("time(7)", 1, 1, TICKS, "01:02:03.1230000"),
    ("datetime2(3)", 1, 1, TICKS + DAY_BYTES, datetime(2020, 2, 29, 1, 2, 3, 123000)),
    ("datetimeoffset(7)", 1, 1, TICKS + DAY_BYTES + struct.pack("<h", -480), "2020-02-28 17:02:03.1230000-08:00"),
    ("uniqueidentifier", 1, 1, bytes(range(16)), "03020100-0504-0706-0809-0A0B0C0D0E0F"),
    ("char(2)", 2, 2, "é", "é"),
    ("varchar(9)", 2, 2, "\0", "\0"),
    ("text", 4, 4, "", ""),
    ("varchar(max)", 8, 8, "a\tb", "a\tb"),
    ("nvarchar(9)", 2, 2, wide("漢😀"), "漢😀"),
    ("ntext", 4, 4, wide("x"), "x"),
    ("xml", 8, 8, wide("<a/>"), "<a/>"),
    ("varbinary(9)", 2, 2, b"", b""),
    ("image", 4, 4, b"\0\xff", b"\0\xff"),
    ("hierarchyid", 8, 8, b"\x58", b"\x58"),
]


@pytest.mark.parametrize("kind", ["bcp-native", "bcp-native-wide"])
@pytest.mark.parametrize("nullable", [False, True])
def test_every_type_has_the_documented_bytes(read, penstock, tmp_path, kind, nullable):
    table = script(", ".join(f"c{i} {each[0]} {'NULL' if nullable else 'NOT NULL'}" for i, each in enumerate(TYPES)))
    data = b""
    for _, *widths, given, _ in TYPES:
        payload = given if isinstance(given, bytes) else (wide if "wide" in kind else str.encode)(given)
        data += prefixed(widths[nullable], payload) if widths[nullable] else payload
    rows = [tuple(each[-1] for each in TYPES)]
    if nullable:
        data += b"".join(prefixed(each[2], None) for each in TYPES)
        rows.append((None,) * len(TYPES))
    assert read.rows(data, table, "--from-format", kind) == rows
    penstock.ok("copy", "t.parquet", "back.bcp", "--format", kind)
    assert (tmp_path / "back.bcp").read_bytes() == data

    (tmp_path / "t.sql").write_text(table)
    for form in (kind, f"{kind}-xml"):
        assert read.rows(data, penstock.ok("schema", "t.sql", "--as", form).stdout) == rows
        penstock.ok("copy", "t.parquet", "back.bcp", "--format", kind, "--mode", "replace")
        assert (tmp_path / "back.bcp").read_bytes() == data


def test_freebcp_writes_the_same_bytes_and_loads_ours(penstock, mssql, tmp_path):
    # Only where FreeTDS has bcp's layout. It has its own for NULL, decimals and the newer times, and no 8-byte prefix.
    columns = [
        ("int NOT NULL", "SYBINT4 0", "value"),
        ("bigint", "SYBINT8 1", "CAST(value AS bigint) * -9999999999"),
        ("smallint", "SYBINT2 1", "value % 7 - 3"),
        ("tinyint NOT NULL", "SYBINT1 0", "value % 256"),
        ("bit", "SYBBIT 1", "value % 2"),
        ("real", "SYBREAL 1", "value / 8e0"),
        ("float", "SYBFLT8 1", "value / 7e0"),
        ("money", "SYBMONEY 1", "value * -98765.4321"),
        ("smallmoney", "SYBMONEY4 1", "value / 4.0"),
        ("datetime", "SYBDATETIME 1", "DATEADD(day, value * 99, '1800-01-01 01:02:03.997')"),
        ("smalldatetime", "SYBDATETIME4 1", "DATEADD(minute, value * 999, '2000-01-01')"),
        ("varchar(20)", "SYBCHAR 2", "CONCAT('row ', value)"),
        ("varbinary(9)", "SYBBINARY 2", "0x00FF01"),
    ]
    table = ", ".join(f"c{i} {each[0]}" for i, each in enumerate(columns))
    mssql.execute(
        f"CREATE TABLE t({table}); CREATE TABLE back({table});"
        f" INSERT INTO t SELECT {', '.join(each[2] for each in columns)} FROM GENERATE_SERIES(1, 300)"
    )
    fields = "".join(f'{n} {each[1]} -1 "" {n} c{n}\n' for n, each in enumerate(columns, 1))
    (tmp_path / "t.fmt").write_text(f"10.0\n{len(columns)}\n{fields}")

    def freebcp(name, direction, file):
        command = freebcp_command(mssql, name, direction, tmp_path / file, "-f", tmp_path / "t.fmt")
        done = subprocess.run(command, input=mssql.password, capture_output=True, text=True, timeout=60, check=False)
        assert "300 rows copied" in done.stdout, done.stdout + done.stderr

    freebcp("t", "out", "theirs.bcp")
    penstock.ok("copy", mssql.url, "ours.bcp", "--table", "t", "--format", "bcp-native", "-j", 1)
    assert (tmp_path / "ours.bcp").read_bytes() == (tmp_path / "theirs.bcp").read_bytes()
    freebcp("back", "in", "ours.bcp")
    (tmp_path / "t.xml").write_text(penstock.ok("schema", mssql.url, "--table", "t", "--as", "bcp-native-xml").stdout)
    penstock.ok("copy", "theirs.bcp", mssql.url, "--from-schema", "t.xml", "--to-table", "loaded")
    rows = [mssql.query(f"SELECT * FROM {name} ORDER BY c0") for name in ("t", "back", "loaded")]
    assert rows[0] == rows[1] == rows[2]


@pytest.mark.parametrize(
    "options", [("bcp-native",), ("bcp-native-wide", "--compression", "zstd"), ("bcp-native", "--partition-by", "c5")]
)
def test_a_directory_gives_back_every_value_with_no_options(penstock, tmp_path, options):
    table = random_table(random.Random(len(options[0] + options[-1])), 3000, 'aNé😀 0\0\t\n"\\')
    table = table.append_column("odd", pa.array([float("nan"), float("-inf"), None] * 1000))
    pq.write_table(table, tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", "native", "--format", *options)
    penstock.ok("copy", "native", "back.parquet")
    assert pq.read_schema(tmp_path / "back.parquet").types == pq.read_schema(tmp_path / "t.parquet").types
    assert_same_rows(arrow_rows(tmp_path / "back.parquet"), arrow_rows(tmp_path / "t.parquet"))


def test_a_table_keeps_its_first_layout(read, copy, penstock, tmp_path, out):
    read.rows(struct.pack("<i", 1) + prefixed(2, b"a"), script("id int NOT NULL, s varchar(9)"), *NATIVE)
    penstock.ok("copy", "t.parquet", out, "--format", "bcp-native")
    copy.ok("id integer, s text", [(2, "b")], "--mode", "append")
    assert data_files(out)[1].read_bytes() == struct.pack("<i", 2) + prefixed(2, b"b")
    assert "--mode replace" in copy.fails("id integer, s text", [(None, "c")], "--mode", "append")
    assert "--cast s=string" in copy.fails("id integer, s text", [(3, "x" * 70_000)], "--mode", "append")
    assert penstock.ok("copy", out, "-").stdout == "id,s\n1,a\n2,b\n"

    penstock.ok("copy", "t.parquet", "cast", "--format", "bcp-native", "--cast", "s=string", "--partition-by", "id")
    assert data_files(tmp_path / "cast")[0].read_bytes() == prefixed(8, wide("a"))
    assert penstock.ok("copy", "cast", "-").stdout == "id,s\n1,a\n"
    printed = penstock.json("schema", "cast", "--as", "bcp-native")["format_file"]
    assert printed.split() == ["10.0", "1", "1", "SQLNCHAR", "8", "0", '""', "1", "s", '""']


@pytest.mark.parametrize(
    ("kind", "value", "options", "way"),
    [
        ("datetime", "2020-01-01 00:00:00.001", (), ("--cast", "c=timestamp")),
        ("tinyint", "300", (), ("--cast", "c=smallint")),
        ("date", "12020-01-01", (), ("--cast", "c=string")),
        ("datetime2", "2020-01-01 00:00:00.123456789", (), ("--cast", "c=string")),
        ("varchar(9)", "é漢", ("--encoding", "1252"), ("--encoding", "utf-8")),
    ],
)
def test_a_refusal_names_the_option_that_holds_the_value(penstock, tmp_path, out, kind, value, options, way):
    (tmp_path / "t.sql").write_text(script(f"c {kind}"))
    (tmp_path / "t.csv").write_text(f"c\n{value}\n")
    command = ("copy", "t.csv", out, "--from-schema", "t.sql", "--format", "bcp-native")
    error = penstock.fails(*command, *options).stderr
    assert f"column c holds '{value}'" in error
    assert " ".join(way) in error.replace("'", "")
    assert not out.exists()
    penstock.ok(*command, *way)
    assert penstock.ok("copy", out, "-").stdout == f"c\n{value}\n"


def test_code_pages(read, penstock, tmp_path):
    table, data = script("s varchar(9)"), prefixed(2, "é░".encode("cp850"))
    assert "--from-encoding" in read.fails(data, table, *NATIVE)
    assert read.rows(data, table, *NATIVE, "--unfit", "null") == [(None,)]
    assert read.rows(data, table, *NATIVE, "--from-encoding", "850") == [("é░",)]
    penstock.ok("copy", "t.parquet", "oem", "--format", "bcp-native", "--encoding", "850")
    assert data_files(tmp_path / "oem")[0].read_bytes() == data
    assert penstock.ok("copy", "oem", "-").stdout == "s\né░\n"
    assert "not a code page" in read.fails(data, table, *NATIVE, "--from-encoding", "utf-16", code=2)


def test_a_format_file_decides_the_whole_layout(read):
    layout = lines(
        r'SQLCHAR 0 0 "\"" 0 opening ""',
        r'SQLCHAR 0 2 "\",\"" 4 "the city" Cyrillic_General_CI_AS',
        r'SQLCHAR 0 0 "\"" 3 name Japanese_CI_AS',
        'SQLCHAR 0 4 "" 2 code SQL_Latin1_General_CP850_CI_AS',
        'SQLCHAR 0 0 "" 0 absent ""',
        'SQLVARIANT 8 0 "" 0 skipped ""',
        r'SQLINT 1 4 "\t" 1 id ""',
        r'SQLNCHAR 0 0 "\t\0" 6 thai ""',
        r'SQLCHAR 0 0 "\r\n" 9 rest ""',
    )

    def row(city, number, thai, rest):
        head = b'"' + city.encode("cp1251") + b'","' + "漢ｱ".encode("cp932") + b'"' + "é   ".encode("cp850")
        return head + prefixed(8, b"??") + prefixed(1, number) + b"\t" + wide(thai + "\t") + rest + b"\r\n"

    data = row("Тверь,", struct.pack("<i", 9), "अĀ", b"a\nb\xe9") + row("", None, "\0", b"")
    expected = [(9, "é   ", "漢ｱ", "Тверь,", "अĀ", "a\nbé"), (None, "é   ", "漢ｱ", None, "", None)]
    for schema in (layout, layout.encode("utf-16")):
        assert read.rows(data, schema, "--from-encoding", "1252") == expected
    assert pq.read_schema(read.penstock.cwd / "t.parquet").names == ["id", "code", "name", "the city", "thai", "rest"]
    assert read.rows(data, layout, "--from-encoding", "1252", "--from-header") == expected[1:]
    assert "no place" in read.fails(data, layout, "--from-delimiter", ",", code=2)
    assert "not csv" in read.fails(data, layout, "--from-format", "csv", code=2)


def test_the_xml_form_gives_types_to_characters(read):
    layout = xml(
        [
            'ID="a" xsi:type="CharFixed" LENGTH="6"',
            'ID="b" xsi:type="CharFixed" LENGTH="6"',
            'ID="c" xsi:type="NCharPrefix" PREFIX_LENGTH="1"',
            'ID="d" xsi:type="CharTerm" TERMINATOR="&amp;"',
            r'ID="e" xsi:type="CharTerm" TERMINATOR="\n" MAX_LENGTH="2"',
        ],
        [
            'SOURCE="e" NAME="price" xsi:type="SQLDECIMAL" PRECISION="5" SCALE="2"',
            'SOURCE="a" NAME="id" xsi:type="SQLINT" NULLABLE="NO"',
            'SOURCE="b" NAME="raw" xsi:type="SQLVARYBIN"',
            'SOURCE="c" NAME="day" xsi:type="SQLDATE"',
        ],
    )
    second = b"     8      \xff&\n"
    data = b"\xef\xbb\xbf007   0AFF  " + prefixed(1, wide("2020-02-29")) + b"x&-.50\n" + second
    assert read.rows(data, layout) == [(Decimal("-0.5"), 7, b"\n\xff", DAY), (None, 8, None, None)]
    assert "row 2 (at offset 15): column id is NULL" in read.fails(second + second.replace(b"8", b" "), layout)
    error = read.fails(second + second.replace(b"8", b"x"), layout)
    assert "column id holds '     x'" in error or "column id holds 'x'" in error
    assert "row 2 (at offset 15) of" in error


def test_values_in_chunks_and_decimals_that_say_their_own_scale(read):
    def decimal(precision, scale, number):
        return prefixed(1, bytes([precision, scale, 1]) + number.to_bytes(16, "little"))

    long = wide("<a>" + "é" * 200_000 + "</a>")
    chunks = b"\xfe" + b"\xff" * 7 + prefixed(4, long[:1021]) + prefixed(4, long[1021:]) + bytes(4)
    layout = lines('SQLNCHAR 8 0 "" 1 x ""', 'SQLNUMERIC 1 19 "" 2 n ""')
    data = chunks + b"\xff" + chunks + decimal(5, 1, 15)
    assert read.rows(data, layout) == [(long.decode("utf-16-le"), n) for n in (None, Decimal("1.5"))]
    assert pq.read_schema(read.penstock.cwd / "t.parquet").field("n").type == pa.decimal128(5, 1)
    assert read.rows(data + prefixed(8, None) + decimal(9, 3, 1), layout)[2] == (None, Decimal("0.001"))


def test_a_file_that_is_cut_anywhere_is_an_error(read):
    layout = lines('SQLINT 0 4 "" 1 id ""', 'SQLNCHAR 2 8 "" 2 s ""', r'SQLCHAR 0 0 "\r\n" 3 t ""')
    row = struct.pack("<i", 1) + prefixed(2, wide("a")) + b"b\r\n"
    for size in range(1, len(row)):
        error = read.fails(row + row[:size], layout)
        assert "t.dat: row 2 (at offset 11): column" in error
        assert "before the file ends" in error
    assert read.rows(b"", layout) == []


@pytest.mark.parametrize(
    ("kind", "field", "message"),
    [
        ("int", b"\2ab", "has the length 2 where 4 is due, at offset 1"),
        ("nvarchar(max)", struct.pack("<q", 2**60), f"needs {2**60} more bytes"),
        ("nvarchar(9)", prefixed(2, b"\x00\xd8"), "holds 0x00d8, which is not UTF-16"),
        ("nvarchar(9)", prefixed(2, b"abc"), "holds 0x616263, which is not UTF-16"),
        ("bit", b"\1\2", "holds 0x02, which is not a bit"),
        ("date", b"\3\xff\xff\xff", "holds 0xffffff, which is not a date"),
        ("time(2)", b"\5" + TICKS, "which is not a time(2)"),
        ("datetime", b"\x08" + struct.pack("<iI", 0, 86400 * 300), "which is not a datetime"),
        ("decimal(2,0)", b"\x13\2\0\1\x64" + bytes(15), "which is not a decimal(2,0)"),
    ],
)
def test_bytes_that_are_no_value(read, kind, field, message):
    null = prefixed({"nvarchar(max)": 8, "nvarchar(9)": 2}.get(kind, 1), None)
    error = read.fails(null + field, script(f"c {kind}"), *NATIVE)
    assert f"t.dat: row 2 (at offset {len(null)}): column c" in error
    assert message in error


def test_bad_rows_are_set_aside(read, tmp_path):
    data = b"\1a\2b\0c\3d"
    layout = lines('SQLBIT 0 1 "" 1 flag ""', 'SQLCHAR 0 1 "" 2 s ""')
    assert read.rows(data, layout, "--max-rejects", 2, "--rejects", "bad.jsonl") == [(True, "a"), (False, "c")]
    rejects = [json.loads(line) for line in (tmp_path / "bad.jsonl").read_text().splitlines()]
    assert [(each["line"], each["row"]) for each in rejects] == [(2, "\2b"), (4, "\3d")]
    assert "past --max-rejects 1" in read.fails(data, layout, "--max-rejects", 1)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (lines('SQLINTT 0 4 "" 1 a ""'), "line 3: bcp has no type 'SQLINTT'"),
        (lines('SQLINT 3 4 "" 1 a ""'), "line 3: a prefix has 1, 2, 4 or 8 bytes"),
        (lines('SQLINT 0 8 "" 1 a ""'), "takes 4 bytes, not 8"),
        (lines('SQLINT 0 4 "" 1 a ""', 'SQLINT 0 4 "" 1 b ""'), "line 4: two fields go into column 1"),
        (lines('SQLCHAR 0 0 "" 1 a ""'), "none of its fields has a prefix"),
        (lines('SQLCHAR 0 0 "," 1 a Klingon_CI_AS'), "--from-encoding"),
        (lines('SQLVARIANT 8 0 "" 1 a ""'), "sql_variant"),
        (lines('SQLCHAR 0 0 ", 1 a'), "a quote is not closed"),
        ('14.0\n2\n1 SQLINT 0 4 "" 1 a ""\n', "it ends after 1 field"),
        (xml(['ID="1" xsi:type="CharTerm"'], []), "line 4: the FIELD needs a TERMINATOR"),
        (xml(['ID="1" xsi:type="NativeFixed" LENGTH="4"'], ['SOURCE="1" NAME="a"']), "needs a type"),
        (xml(['ID="1" xsi:type="CharFixed" LENGTH="4"'], ['SOURCE="2"']), "no field has the ID '2'"),
        (xml(['ID="1" xsi:type="CharFixed" LENGTH="4"'], ['SOURCE="1" SCAL="2"']), "did you mean SCALE"),
        (xml([], [])[:-4], "it is not XML"),
        (script("a int, b AS (a + 1)"), "does not give the type of column b"),
        (script("a sql_variant"), "is a sql_variant"),
    ],
    ids=lambda value: value[:30] if "\n" not in value else "",
)
def test_a_layout_that_makes_no_sense(read, schema, message):
    assert message in read.fails(b"abcd", schema, *NATIVE)


def test_scripts(read, penstock, tmp_path):
    # It would suit any dialect, but only SQL Server's types have these prefixes.
    assert read.rows(b"\1\0\0\0\1\0a", "CREATE TABLE t(id int NOT NULL, s varchar(9))", *NATIVE) == [(1, "a")]
    assert "--from-schema" in penstock.fails("copy", "t.dat", "u.parquet", *NATIVE, code=2).stderr
    command = read.command(b"1\t2\n", "CREATE TABLE t(a INTEGER, b INTEGER)", "--from-format", "tsv")
    assert "32 bits" in " ".join(penstock.json(*command)["warnings"])
    assert "warning: " in penstock.ok("schema", "t.dat", "--from-schema", "schema", "--from-format", "tsv").stderr


@pytest.mark.parametrize("kind", ["bcp", "bcp-wide"])
def test_format_files_for_text(read, copy, penstock, out, kind):
    copy.ok('id integer, "a ""b" text', [(1, "x\ty"), (None, "")], "--format", kind, "--delimiter", '"\\\\')
    data = data_files(out)[0].read_bytes()
    printed = penstock.ok("schema", out, "--as", f"{kind}-xml").stdout
    fields, columns = ET.fromstring(printed)
    assert fields[0].get("TERMINATOR") == (r'"\\' if kind == "bcp" else r'"\0\\\0')
    assert [column.get("NAME") for column in columns] == ["id", 'a "b']
    assert read.rows(data, printed) == [(1, "x\ty"), (None, "")]
    assert read.rows(data, penstock.ok("schema", out, "--as", kind).stdout) == [("1", "x\ty"), (None, "")]


def test_one_large_file_is_read_in_parallel(read, penstock, tmp_path):
    chance = random.Random(1)
    rows = [(i, chance.randbytes(chance.choice([0, 50, 900]))) for i in range(80_000)]
    rows[30_000] = (-1, bytes(9 << 20))
    data = b"".join(struct.pack("<i", number) + prefixed(8, payload) for number, payload in rows)
    table = script("id int NOT NULL, b varbinary(max)")
    assert penstock.json(*read.command(data, table, *NATIVE, "-j", 3))["splits"] >= 4
    assert arrow_rows(tmp_path / "t.parquet") == rows
    penstock.ok("copy", "t.dat", "back.bcp", "--from-schema", "schema", *NATIVE, "--format", "bcp-native", "-j", 3)
    assert (tmp_path / "back.bcp").read_bytes() == data
    assert f"row 80,001 (at offset {len(data):,})" in read.fails(data + b"\0", table, *NATIVE, "-j", 3)


def test_pipes_and_compressed_files(read, penstock, tmp_path):
    # It starts as gzip's files do.
    data, table = b"\x1f\x8b\x08\0" * 3, script("n int NOT NULL")
    reading = ("--from-schema", "schema", *NATIVE)
    read.rows(data, table, *NATIVE)
    writer = penstock.start("copy", "t.parquet", "-", "--format", "bcp-native")
    penstock.ok("copy", "-", "t.bcp.gz", *reading, "--format", "bcp-native", stdin=writer.stdout)
    assert gzip.decompress((tmp_path / "t.bcp.gz").read_bytes()) == data
    assert penstock.ok("copy", "t.bcp.gz", "-", *reading).stdout == "n\n" + "559903\n" * 3
