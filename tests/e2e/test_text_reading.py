"""Delimited text that others wrote: as people save it, with types inferred, and when it is bad."""

import json
import re
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from readers import arrow_rows, assert_rows, assert_same_rows
from sqlite_files import make_database, select

BCP_CASES = Path(__file__).parents[3] / "shared/cases/bcp"
CLEAN = "id,name,price,day\n1,Zoë,1.50,2020-01-31\n2,Al,1200.25,2020-02-01\n"
CLEAN_ROWS = [(1, "Zoë", Decimal("1.50"), date(2020, 1, 31)), (2, "Al", Decimal("1200.25"), date(2020, 2, 1))]


@pytest.fixture
def read(penstock, tmp_path):
    class Read:
        def command(self, text, *options, name="t.csv"):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
            return ("copy", name, "t.parquet", "--mode", "replace", *options)

        def rows(self, *args, **options):
            self.report = penstock.json(*self.command(*args, **options))
            return arrow_rows(tmp_path / "t.parquet")

        def fails(self, *args, **options):
            return penstock.fails(*self.command(*args, **options)).stderr

    return Read()


def with_dates(first, second):
    return CLEAN.replace("2020-01-31", first).replace("2020-02-01", second)


SAVED = {
    "mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "blanks after commas": CLEAN.replace(",", ", "),
    "blanks after some commas": CLEAN.replace(",", ", ", 5).replace("Al", ' "Al"'),
    "a comma at each end": CLEAN.replace("\n", ",\n"),
    "groups above the header": "Who,,What,\n" + CLEAN,
    "unbreakable blanks": CLEAN.replace("1200", "1\u202f200"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "title": "Sales, by day\n\n" + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + " \n",
    "all quoted": re.sub(r"[^,\n]+", lambda field: f'"{field[0]}"', CLEAN),
    "padded names": CLEAN.replace("name", " name "),
    "day first": with_dates("31/01/2020", "1/2/2020"),
    "month first": with_dates("1/31/2020", "2/1/2020"),
    "dots": with_dates("31.01.2020", "01.02.2020"),
    "month names": with_dates("31-JAN-2020", '"February 1, 2020"'),
    "slashes": with_dates("2020/1/31", "2020/02/01"),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(read, form):
    assert_same_rows(read.rows(SAVED[form]), CLEAN_ROWS)
    assert [column["name"] for column in read.report["columns"]] == ["id", "name", "price", "day"]


@pytest.mark.parametrize(
    ("text", "options", "value"),
    [
        ("v\n03/04/2020\n", ("--from-date-order", "dmy"), date(2020, 4, 3)),
        ("v\n03/04/2020 1:05 PM\n", ("--from-date-order", "mdy"), datetime(2020, 3, 4, 13, 5)),
        ("v;w\n1,234;x\n", ("--from-decimal", ","), Decimal("1.234")),
        ("v;w\n1,234;x\n", ("--from-decimal", "."), 1234),
        ("lat;ids\n48.137;1,2\n", ("--from-decimal", "."), Decimal("48.137")),
        ("name,a|b\nx,c|d\ny,e|f\nq,r,s|t\n", ("--from-delimiter", "|"), "x,c"),
        ("1,alice,NA\n2,bob,3\n", ("--no-from-header",), 1),
        ("country,2019\nDE,5\n", ("--from-header",), "DE"),
        ("1,5;2,5\n", ("--from-delimiter", ";"), Decimal("1.5")),
        (b"v\ncaf\xe9\n", ("--from-encoding", "latin1"), "café"),
        ('v,w\n"a" b,c\n', ("--from-quote", "none"), '"a" b'),
    ],
)
def test_what_is_ambiguous_names_its_option(read, text, options, value):
    assert options[0] in read.fails(text)
    assert read.rows(text, *options)[0][0] == value


@pytest.mark.parametrize("before", [1, 60_000], ids=["early", "late"])
@pytest.mark.parametrize(
    ("usual", "odd", "expected"),
    [
        ("7", "007", ["7", "007"]),
        ("7", "+7", ["7", "+7"]),
        ("7", "1E5", ["7", "1E5"]),
        ("7", "9" * 30, [Decimal(7), Decimal("9" * 30)]),
        ("7", "9" * 40, ["7", "9" * 40]),
        ("3.9", "3.10", ["3.9", "3.10"]),
        ("3.10", "3.9", ["3.10", "3.9"]),
        ("3.9", "3.25", [Decimal("3.90"), Decimal("3.25")]),
        ("3.90", "4", [Decimal("3.90"), Decimal("4.00")]),
        ("3.0", "3.25", [Decimal("3.00"), Decimal("3.25")]),
        ("7", "2.5", [Decimal("7.0"), Decimal("2.5")]),
        ("1.5", "1.5e-7", [1.5, 1.5e-7]),
        ("0.30000000000000004", "9007199254740993", [Decimal("0.30000000000000004"), Decimal(9007199254740993)]),
        ("TRUE", "maybe", ["TRUE", "maybe"]),
        ("2020-01-02", "2020-02-30", ["2020-01-02", "2020-02-30"]),
        ("2020-01-02 03:04:05Z", "2020-01-02T04:04:05+01:00", [datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)] * 2),
        ("31.01.2020", "soon", ["31.01.2020", "soon"]),
        ("", "007", [None, "007"]),
    ],
)
def test_inferring_never_changes_a_value(read, before, usual, odd, expected):
    rows = read.rows("v,w\n" + f"{usual},x\n" * before + f"{odd},x\n", "--from-header")
    values = [rows[0][0], rows[-1][0]]
    assert len(rows) == before + 1
    assert values == expected or values == [usual, odd]
    assert before > 1 or values == expected


def test_versions_stay_text_wherever_they_stand(read, tmp_path):
    usual = f"3.11,{'x' * 400}\n" * 16_000
    rows = read.rows(f"v,w\n{usual}3.10,x\n{usual}3.9,x\n")
    assert read.report["splits"] > 1
    assert {v for v, _ in rows} == {"3.9", "3.10", "3.11"}
    assert read.rows("v;w\n3,9;x\n3,10;x\n", "--cast", "v=decimal(5,2)")[1][0] == Decimal("3.10")
    (tmp_path / "t.sql").write_text("CREATE TABLE t(v numeric)")
    options = ("--from-schema", "t.sql", "--from-dialect", "postgres")
    assert read.rows("v\n3.9\n3.10\n", *options) == [(Decimal("3.90"),), (Decimal("3.10"),)]


@pytest.mark.parametrize("repeats", [1, 3000], ids=["short", "long"])
@pytest.mark.parametrize(
    ("below_header", "at_end", "cause"),
    [
        (",,EUR,\n", "", "line 2 looks like units"),
        ("no,text,[EUR],date\n", "", "line 2 looks like units"),
        ("", "Total,,1201.75,\n\n", "looks like a total"),
        ("", ",Sum:,1201.75,\n,,,\n", "looks like a total"),
        ("", ",,,\n,,,\n", "ends in 2 rows of only delimiters"),
    ],
)
def test_rows_that_may_not_be_data_need_a_word(read, repeats, below_header, at_end, cause):
    header, rows = CLEAN.split("\n", 1)
    text = f"{header}\n{below_header}{rows * repeats}{at_end}"
    error = read.fails(text)
    assert cause in error
    assert "--from-extra-rows" in error
    assert read.rows(text, "--from-extra-rows", "skip") == CLEAN_ROWS * repeats
    assert len(read.rows(text, "--from-extra-rows", "keep")) == len(text.split()) - 1


@pytest.mark.parametrize(
    "text",
    [
        "name,score\nal,absent\nbo,3\ncy,4\n",
        "x,y\nNA,NA\n1,2\n3,4\n",
        "firm,sales\nShell,3\nBP,4\nTotal,5\n",
        "sex,land,n\nF,DE,1\nTotal,DE,1\n",
        "id,s\n1,a\n,\n",
        "id,s,\n1,a,x\n2,b,\n",
    ],
)
def test_rows_that_only_resemble_those_are_data(read, text):
    rows = read.rows(text)
    assert (len(rows), len(rows[0])) == (text.count("\n") - 1, text.split()[0].count(",") + 1)


def test_blanks_are_data_unless_the_header_has_them(read):
    assert read.rows("id,s\n1, a\n2, b\n") == [(1, " a"), (2, " b")]
    assert read.rows("id, s\n1, a\n", "--from-delimiter", ",") == [(1, " a")]


def test_two_quotes_where_every_field_is_quoted(read):
    head = '"n","s"\n"1",""\n'
    assert read.rows(head + '"","x"\n') == [(1, None), (None, "x")]
    assert read.rows(head + ',"x"\n') == [(1, ""), (None, "x")]
    assert read.report["warnings"] == []
    assert read.rows(head) == [(1, "")]
    assert "--from-null" in read.report["warnings"][0]
    assert read.rows(head, "--from-null", '""') == [(1, None)]


def test_a_delimiter_at_each_end_hides_no_value(read, tmp_path):
    assert "line 2,002: the row has 'x' past" in read.fails("a,b,\n" + "1,2,\n" * 2000 + "1,2,x\n")
    (tmp_path / "t.sql").write_text("CREATE TABLE t(a int, b int)")
    assert read.rows("1|2|\n3||\n", "--from-schema", "t.sql") == [(1, 2), (3, None)]


def test_a_script_for_bcp_is_sql_servers_if_it_can_be(read, tmp_path):
    (tmp_path / "t.sql").write_text("CREATE TABLE t(id int, version timestamp)")
    options = ("--from-schema", "t.sql", "--from-format", "bcp")
    assert read.rows("1\t00000000000007D1\n", *options, name="t.dat") == [(1, (2001).to_bytes(8))]


def test_no_row_is_taken_for_a_title_or_header_in_silence(read, tmp_path):
    assert read.rows(",total\nn/a,unknown\nb,2\n") == [("n/a", "unknown"), ("b", "2")]
    (tmp_path / "t.sql").write_text("CREATE TABLE t(id int, name varchar(9), b boolean)")
    options = ("--from-schema", "t.sql", "--from-dialect", "postgres")
    assert read.rows("+7,alice,yes\n2,bob,true\n", *options) == [(7, "alice", True), (2, "bob", True)]


def test_dotted_dates_have_the_day_first_beside_others(read):
    assert read.rows("a,b\n01/13/2020,01.02.2020\n") == [(date(2020, 1, 13), date(2020, 2, 1))]


def test_no_header_goes_by_position_and_the_table_gives_the_types(penstock, tmp_path):
    target = make_database(tmp_path / "x.db", "CREATE TABLE mon2(id int, name varchar(43), age text, sex varchar(334))")
    (tmp_path / "abc.csv").write_text("001,Anu,23,f\n002,Raj,31,m\n")
    done = penstock.ok("copy", "abc.csv", target, "--to-table", "mon2", "--mode", "append")
    assert "with no header" in done.stderr
    assert select(target, "SELECT * FROM mon2") == [(1, "Anu", "23", "f"), (2, "Raj", "31", "m")]

    (tmp_path / "abc.csv").write_text("3,Eve,40\n")
    assert "by position" in penstock.fails("copy", "abc.csv", target, "--to-table", "mon2", "--mode", "append").stderr
    (tmp_path / "abc.csv").write_text("3,Eve,40,f\n\nx,Bob,41,m\n")
    error = penstock.fails("copy", "abc.csv", target, "--to-table", "mon2", "--mode", "append").stderr
    assert "holds 'x'" in error
    assert "line 3 of" in error


def test_files_may_differ_in_order_types_and_added_columns(penstock, tmp_path):
    (tmp_path / "t/p=1").mkdir(parents=True)
    (tmp_path / "t/p=1/a.csv").write_text("id,v\n1,7\n")
    (tmp_path / "t/p=1/b.csv").write_text("V;more;id\nx;true;2\n")
    (tmp_path / "t/p=1/c.csv").write_text("")
    penstock.ok("copy", "t", "t.parquet")
    assert_rows(tmp_path / "t.parquet", [(1, "7", None, 1), (2, "x", True, 1)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3\n4,5\n", "line 3: the row has 1 field and not 2"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: the row has 3 fields and not 2"),
        ('a,b\n1,"x\ny"\n2,"cut', "line 4: a quote is opened and never closed"),
        ("id,name,age\nA1,bob,unknown,\nA2,al,3,\nA3,cy,4,\n", "line 2: the row has 4 fields"),
        ("a,b,c\n1,2,3\nx,y,z,w\n1,2,3,4\n1,2,3,4\n1,2,3,4\n", "line 3: the row has 4 fields"),
        ("name\nSmith, John\nDoe, Jane\nRoe, Jim\n", "line 2: the row has 2 fields"),
        ("a,a\n1,2\n", "two columns named"),
        ("", "is empty"),
    ],
)
def test_bad_input_is_an_error_with_its_place(read, tmp_path, text, message):
    error = read.fails(text)
    assert message in error
    assert "t.csv" in error
    assert not (tmp_path / "t.parquet").exists()


def test_rejects_are_set_aside_whole(read, tmp_path):
    text = b'n,s\n1,a\nx,"two\nlines"\n3\n4,\xff\n5,e\n'
    options = ("--cast", "n=int", "--rejects", "bad.jsonl", "--max-rejects")
    assert "past --max-rejects 2" in read.fails(text, *options, 2)
    assert not (tmp_path / "bad.jsonl").exists()
    assert read.rows(text, *options, 3) == [(1, "a"), (5, "e")]
    assert read.report["rejected"] == 3
    rejects = [json.loads(line) for line in (tmp_path / "bad.jsonl").read_text().splitlines()]
    assert [(r["line"], r.get("row") or bytes.fromhex(r["row_hex"])) for r in rejects] == [
        (3, 'x,"two\nlines"\n'),
        (5, "3\n"),
        (6, b"4,\xff\n"),
    ]
    assert "does not fit int" in rejects[0]["reason"]


def test_a_script_gives_names_types_and_not_null(read, tmp_path):
    (tmp_path / "t.sql").write_text(
        "CREATE TABLE [dbo].[t]([id] [int] NOT NULL, [cost] [money] NULL, [s] [nvarchar](9))"
    )
    options = ("--from-schema", "t.sql", "--from-format", "bcp")
    assert read.rows("07\t.5000\t\0\r\n", *options, name="t.dat") == [(7, Decimal("0.5"), "")]
    assert "line 2: column id is NULL" in read.fails("1\t\t\n\t\t\n", *options, name="t.dat")
    assert "--from-format" in read.fails("1\t2\n", name="u.dat")


# The options, the number of rows, a column and its sum (or its NULLs), all as the samples' README has them.
WIDE = ("bcp-wide",)
BCP_FILES = {
    "Employee": (WIDE, 290, "VacationHours", 14678),
    "Product": (("bcp",), 504, "ListPrice", Decimal("221087.79")),
    "Document": ((*WIDE, "delimiter=+|", "terminator=&|\\r\\n"), 3, "Owner", 653),
    "ProductReview": (("bcp",), 4, "Rating", 16),
    "ProductDescription": (("bcp",), 762, "ProductDescriptionID", 1175448),
    "Shift": (("bcp",), 3, "ShiftID", 6),
    "FactCallCenter": (("bcp", "delimiter=|"), 120, "Calls", 43349),
    "DimReseller2008": (("bcp", "encoding=850"), 701, "AnnualSales", Decimal(1110900000)),
    "DimReseller": ((*WIDE, "delimiter=|"), 471, "MinPaymentAmount", Decimal(77000)),
}


@pytest.mark.skipif(not BCP_CASES.exists(), reason="Microsoft's sample files are not beside the checkout")
@pytest.mark.parametrize("name", BCP_FILES)
def test_microsofts_samples_are_read_and_written_back(penstock, tmp_path, name):
    (kind, *settings), rows, column, total = BCP_FILES[name]
    source = BCP_CASES / f"{name}.csv"
    reading = ("--from-format", kind, "--from-schema", source.with_suffix(".sql"), *(f"--from-{s}" for s in settings))
    penstock.ok("copy", source, "t.parquet", *reading)
    table = pq.read_table(tmp_path / "t.parquet")
    assert (table.num_rows, sum(filter(None, table[column].to_pylist()))) == (rows, total)
    if name != "DimReseller":  # Another exporter wrote it.
        penstock.ok("copy", "t.parquet", "back.dat", "--format", kind, *(f"--{s}" for s in settings))
        assert (tmp_path / "back.dat").read_bytes() == source.read_bytes()
