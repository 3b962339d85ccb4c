"""Delimited text: what is written opens in other readers, and comes back as it was."""

import csv
import random
import subprocess
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from readers import arrow_rows, assert_rows, assert_same_rows, data_files, snapshot
from sequence_files import CODECS

AWKWARD = [(1, "a\nb"), (2, "c\x01d,e"), (3, ""), (4, None), (5, "\\N"), (6, "null"), (7, 'q"\r\n\t\\'), (8, " 007 ")]
PAIR = "id integer, s text"


def random_table(chance, rows, letters):
    def text():
        return "".join(chance.choices(letters, k=chance.randrange(12)))

    def decimal(precision, scale):
        return lambda: Decimal(
            f"{chance.randrange(10 ** chance.randint(0, precision)) * chance.choice([-1, 1])}e-{scale}"
        )

    def moment():
        return datetime.min + timedelta(microseconds=chance.randrange(315 * 10**15) // 10 ** chance.randrange(8))

    makers = {
        pa.int8(): lambda: chance.randint(-128, 127),
        pa.int32(): lambda: chance.randint(-(2**31), 2**31 - 1) >> chance.randrange(32),
        pa.int64(): lambda: chance.randint(-(2**63), 2**63 - 1) >> chance.randrange(64),
        pa.float32(): lambda: chance.uniform(-1, 1) * 10.0 ** chance.randint(-44, 38),
        pa.float64(): lambda: chance.choice(
            [chance.uniform(-1, 1) * 10.0 ** chance.randint(-320, 308), -0.0, 1e15, 0.1]
        ),
        pa.bool_(): lambda: chance.random() < 0.5,
        pa.string(): text,
        pa.binary(): lambda: chance.randbytes(chance.randrange(9)),
        pa.date32(): lambda: date.fromordinal(chance.randint(1, 3_652_059)),
        pa.timestamp("us"): moment,
        pa.timestamp("us", "UTC"): lambda: moment().replace(tzinfo=UTC),
        pa.list_(pa.string()): lambda: [chance.choice([None, text()]) for _ in range(chance.choice([0, 2, 3]))],
        pa.list_(pa.list_(pa.float64())): lambda: [[chance.random(), None] for _ in range(chance.randrange(3))],
    }
    for precision in (9, 18, 38):
        scale = chance.randint(0, precision)
        makers[pa.decimal128(precision, scale)] = decimal(precision, scale)
    columns = [
        pa.array([None if chance.random() < 0.1 else make() for _ in range(rows)], kind)
        for kind, make in makers.items()
    ]
    return pa.table({f"c{i}": column for i, column in enumerate(columns)})


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "options",
    [
        ("csv",),
        ("tsv", "--compression", "zstd"),
        ("csv", "--delimiter", "||", "--terminator", "~\\r\\n", "--null", "0", "--no-header"),
        ("csv", "--delimiter", ".", "--quote", "'", "--escape", "\\", "--encoding", "utf-16"),
        ("hive",),
        ("hive", "--delimiter", "-", "--compression", "snappy"),
        ("sequence",),
        ("sequence", "--compression", "lz4", "--null", "NULL"),
        ("bcp",),
        ("bcp-wide", "--delimiter", "+|", "--terminator", "&|\\r\\n"),
    ],
    ids=" ".join,
)
def test_a_directory_gives_back_every_value_with_no_options(penstock, tmp_path, options, seed):
    letters = "aNé😀 0.,-\\\"'|~{" + ("" if options == ("bcp",) else "\t\n\r\x01\x02")
    table = random_table(random.Random(seed), 2000, letters)
    pq.write_table(table, tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", "text", "--format", *options)
    penstock.ok("copy", "text", "back.parquet")
    assert pq.read_schema(tmp_path / "back.parquet").types == pq.read_schema(tmp_path / "t.parquet").types
    assert_same_rows(arrow_rows(tmp_path / "back.parquet"), arrow_rows(tmp_path / "t.parquet"), ordered=True)


@pytest.mark.parametrize(("name", "delimiter"), [("t.csv", ","), ("t.tsv", "\t")])
def test_other_readers_tell_null_from_empty(copy, tmp_path, name, delimiter):
    copy.ok(PAIR, AWKWARD, to=name)
    table = pyarrow.csv.read_csv(
        tmp_path / name,
        parse_options=pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(
            null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False
        ),
    )
    assert list(zip(*table.to_pydict().values(), strict=True)) == AWKWARD
    query = "FROM read_csv($1, delim = $2, quote = '\"', escape = '\"', allow_quoted_nulls = false, new_line = '\\n')"
    assert duckdb.execute(query, [str(tmp_path / name), delimiter]).fetchall() == AWKWARD


def test_hive_text_is_escaped_in_a_directory_and_refused_in_a_file(copy, out):
    copy.ok(PAIR, AWKWARD[:6], "--format", "hive")
    (file,) = data_files(out)
    assert file.read_bytes() == b"1\x01a\\nb\n2\x01c\\\x01d,e\n3\x01\n4\x01\\N\n5\x01\\\\N\n6\x01null\n"
    for row in (AWKWARD[0], AWKWARD[1], AWKWARD[4]):
        error = copy.fails(PAIR, [row], "--format", "hive", to="t.txt")
        assert "column s holds" in error
        assert "--escape" in error
    assert not out.with_name("t.txt").exists()


@pytest.mark.parametrize("value", ["a\tb", "a\nb", "a\r", "\0"])
def test_bcp_refuses_what_it_cannot_hold(copy, out, value):
    assert "--delimiter" in copy.fails(PAIR, [(1, value)], "--format", "bcp")
    assert not out.exists()


def test_a_code_page_takes_its_own_letters_only(copy, penstock, tmp_path):
    copy.ok(PAIR, [(1, "é€")], "--encoding", "1252", to="t.csv")
    assert (tmp_path / "t.csv").read_bytes() == b"id,s\n1,\xe9\x80\n"
    assert "--from-encoding" in penstock.fails("copy", "t.csv", "a.parquet").stderr
    penstock.ok("copy", "t.csv", "a.parquet", "--from-encoding", "windows-1252")
    assert_rows(tmp_path / "a.parquet", [(1, "é€")])
    assert "has no character '漢'" in copy.fails(PAIR, [(1, "漢")], "--encoding", "1252", to="u.csv")


@pytest.mark.parametrize(
    ("suffix", "codec"), list(zip(("deflate", "gz", "bz2", "snappy", "lz4", "zst"), CODECS, strict=True))
)
def test_compression_goes_by_the_suffix(penstock, tmp_path, suffix, codec):
    chance = random.Random(1)
    text = "n,s\n" + "".join(f"{i},x{chance.getrandbits(128):x}\n" for i in range(70_000))
    (tmp_path / "t.csv").write_text(text)
    packed = tmp_path / f"t.csv.{suffix}"
    penstock.ok("copy", "t.csv", packed)
    assert CODECS[codec][2](packed.read_bytes()).decode() == text
    assert penstock.ok("copy", packed, "-").stdout == text
    packed.write_bytes(packed.read_bytes()[:-3])
    assert "damaged" in penstock.fails("copy", packed, "cut").stderr


def test_pipes(penstock, copy, tmp_path):
    writer = penstock.start(*copy.command(PAIR, AWKWARD, to="-"))
    penstock.ok("copy", "-", "t.parquet", stdin=writer.stdout)
    assert_rows(tmp_path / "t.parquet", AWKWARD)
    with subprocess.Popen(["cat", tmp_path / "t.parquet"], stdout=subprocess.PIPE) as cat:
        assert "--to-table" in penstock.fails("copy", "-", "sqlite:x.db", stdin=cat.stdout, code=2).stderr
    assert "--json" in penstock.fails("copy", "t.parquet", "-", "--json", code=2).stderr


def test_a_column_that_widens_sends_no_row_down_the_pipe_twice(penstock, tmp_path):
    text = "n\n" + "".join(f"{i}\n" for i in range(400_000)) + "n/a\n"
    (tmp_path / "t.csv").write_text(text)
    assert penstock.ok("copy", "t.csv", "-").stdout == text


def test_a_table_keeps_its_dialect_until_it_is_replaced(copy, penstock, out, tmp_path):
    copy.ok(PAIR, [(1, "a")], "--format", "csv", "--delimiter", ";", "--partition-by", "s")
    copy.ok(PAIR, [(2, "b")], "--mode", "append")
    assert [file.read_text() for file in data_files(out)] == ["id\n1\n", "id\n2\n"]
    assert "--delimiter ';'" in copy.fails(PAIR, [(3, "c")], "--mode", "append", "--delimiter", ",")
    penstock.ok("copy", out, "back.parquet")
    assert_rows(tmp_path / "back.parquet", [(1, "a"), (2, "b")])
    copy.ok(PAIR, [(3, "c")], "--mode", "replace")
    assert_rows(out, [(3, "c")])


@pytest.mark.parametrize("name", ["csv", "hive", "sequence", "bcp"])
@pytest.mark.parametrize("values", [[], [None, "", " ", "a;b", None]], ids=["empty", "blank"])
def test_one_column(copy, penstock, tmp_path, name, values):
    copy.ok("s text", [(value,) for value in values], "--format", name)
    penstock.ok("copy", "out", "back.parquet")
    assert_rows(tmp_path / "back.parquet", [(value,) for value in values])


@pytest.mark.parametrize("seed", range(2))
def test_one_large_file_is_read_in_parallel_whatever_its_quotes_hold(penstock, tmp_path, seed):
    chance = random.Random(seed)
    pieces = ["7,x\n", '"', '","', "\n", "plain", "\r\n", "9,y\n" * 3000]
    rows = [(i, "v" + "".join(chance.choices(pieces, [50] * 6 + [1], k=5))) for i in range(130_000)]
    with (tmp_path / "t.csv").open("w", newline="") as file:
        file.write('id,s\r\n-1,5" disk\r\n')
        csv.writer(file).writerows(rows)
    report = penstock.json("copy", "t.csv", "t.parquet", "-j", 3)
    assert report["splits"] >= 3
    assert arrow_rows(tmp_path / "t.parquet") == [(-1, '5" disk'), *rows]

    with (tmp_path / "t.csv").open("a") as file:
        file.write("short\n")
    lines = (tmp_path / "t.csv").read_bytes().count(b"\n")
    assert f"line {lines:,}: the row has 1 field" in penstock.fails("copy", "t.csv", "u.parquet").stderr
    assert penstock.json("copy", "t.csv", "v.parquet", "--limit", 100_000)["rows"] == 100_000


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [("hive", "diary.txt", "dear\x01diary\n"), ("csv", "pay.csv", "id,s,salary\n1,a,2\n"), ("csv", "a.csv", "1,a\n")],
)
def test_others_text_is_not_deleted(copy, out, name, file, text):
    out.mkdir()
    (out / file).write_text(text)
    copy.fails(PAIR, [(3, "c")], "--format", name, "--mode", "replace")
    assert snapshot(out) == {file: text.encode()}


@pytest.mark.parametrize(
    ("file", "text", "options", "added"),
    [
        ("a.csv", "s;id\nx\\n;007\n", (), "s;id\nc,\\;3\n"),
        ("a.csv", "007,x\\n\n", (), '3,"c,\\"\n'),
        ("000000_0", "007|x\\n\n", ("--format", "hive", "--delimiter", "|"), "3|c,\\\n"),
    ],
)
def test_others_text_is_added_to_in_its_own_dialect(copy, penstock, out, tmp_path, file, text, options, added):
    out.mkdir()
    (out / file).write_text(text)
    copy.ok(PAIR, [(3, "c,\\")], "--mode", "append", *options)
    copy.ok(PAIR, [(3, "c,\\")], "--mode", "append")
    assert [path.read_text() for path in out.glob("part-*")] == [added, added]
    penstock.ok("copy", out, "back.parquet")
    assert sorted(map(sorted, arrow_rows(tmp_path / "back.parquet"))) == [["007", "x\\n"], *[["3", "c,\\"]] * 2]


def test_a_partition_of_others_text_is_replaced(copy, penstock, out, tmp_path):
    for p in "xy":
        (out / f"p={p}").mkdir(parents=True)
        (out / f"p={p}/000000_0").write_text("1\x01a\n")
    copy.ok("p text, " + PAIR, [("y", 2, "b")], "--format", "hive", "--mode", "replace-partitions")
    penstock.ok("copy", out, "back.parquet")
    assert_rows(tmp_path / "back.parquet", [(1, "a", "x"), (2, "b", "y")])


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["id,s\n1,a\n", "id;s\n2;b\n"], "differ in their delimiter"),
        (["id;s\n1,5;a\n"], "decimal comma"),
        (["id,s\n1,31/01/2020\n"], "column s has its own spelling"),
        (['id,s\n1,"a\\"b"\n'], "--escape"),
        (["id,s,salary\n1,a,2\n"], "the source lacks salary"),
        (["1,2,3\n"], "by position"),
    ],
)
def test_others_text_that_ours_would_not_match_is_left_alone(copy, out, texts, message):
    out.mkdir()
    for i, text in enumerate(texts):
        (out / f"{i}.csv").write_text(text)
    before = snapshot(out)
    assert message in copy.fails(PAIR, [(3, "c")], "--mode", "append")
    assert snapshot(out) == before


def test_replace_takes_hives_own_files(copy, out):
    out.mkdir()
    (out / "000000_0").write_text("1\x01a\n")
    copy.ok(PAIR, [(3, "c")], "--format", "hive", "--mode", "replace")
    assert [file.read_text() for file in data_files(out)] == ["3\x01c\n"]


def test_blanks_around_names_and_values_stay(copy, penstock, out, tmp_path):
    for to in ("out", "t.csv"):
        copy.ok('"a " text, " b" text', [("x", " y")], "--format", "csv", to=to)
        penstock.ok("copy", to, "back.parquet", "--mode", "replace")
        assert_rows(tmp_path / "back.parquet", [("x", " y")])
    (out / "theirs.csv").write_text("5,five\n")
    assert "could be a header or a row" in penstock.fails("copy", out, "again.parquet").stderr
