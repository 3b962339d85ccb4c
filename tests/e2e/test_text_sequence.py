"""Hive's SequenceFile of text rows."""

import random

import pytest
from readers import arrow_rows, assert_rows, data_files
from sequence_files import CODECS, IO, SYNC, read_sequence, write_sequence

PAIR = "id integer, s text"
ROWS = [(1, "a\nb\r\n"), (2, "back\\slash\\"), (3, ""), (4, None), (5, "\x1b\x1bn"), (6, "é" * 200), (7, "\n")]
RECORDS = [b"%d\x01" % i + (b"\\N" if s is None else s.encode()) for i, s in ROWS]
LAYOUTS = [(None, False), *((codec, by_block) for codec in CODECS for by_block in (False, True))]


@pytest.mark.parametrize(("codec", "by_block"), LAYOUTS)
def test_each_layout_is_written_and_read(copy, penstock, tmp_path, codec, by_block):
    options = ("--compression", codec, "--compression-type", "block" if by_block else "record") if codec else ()
    copy.ok(PAIR, ROWS, *options, to="t.seq")
    assert read_sequence((tmp_path / "t.seq").read_bytes()) == (codec, by_block, RECORDS)
    (tmp_path / "000000_0").write_bytes(write_sequence(RECORDS, codec, by_block))
    penstock.ok("copy", "000000_0", "t.parquet")
    assert arrow_rows(tmp_path / "t.parquet") == ROWS


def test_values_may_be_bytes_escaped_and_in_a_code_page(penstock, tmp_path):
    records = [b"1,a\\,b\\n", b"2,\\\n\\\\n", b"3,caf\xe9\\"]
    (tmp_path / "t.seq").write_bytes(write_sequence(records, values=IO + "BytesWritable"))
    penstock.ok("copy", "t.seq", "t.parquet", "--from-delimiter", ",", "--from-escape", "\\", "--from-encoding", "1252")
    assert arrow_rows(tmp_path / "t.parquet") == [(1, "a,b\n"), (2, "\n\\n"), (3, "café\\")]


def test_a_file_or_pipe_of_ours_tells_its_columns_and_dialect(copy, penstock, tmp_path):
    rows = [(1, "007"), (2, "a|b\x01")]
    writer = penstock.start(
        *copy.command(PAIR, rows, "--format", "sequence", "--delimiter", "|", "--escape", "^", to="-")
    )
    report = penstock.json("copy", "-", "t.parquet", stdin=writer.stdout)
    assert [column["name"] for column in report["columns"]] == ["id", "s"]
    assert_rows(tmp_path / "t.parquet", rows)
    assert "--escape" in copy.fails(PAIR, rows, to="t.seq")


def test_a_partitioned_table_is_added_to(copy, penstock, out, tmp_path):
    copy.ok(PAIR + ", p text", [(1, "\x01", "x")], "--format", "sequence", "--partition-by", "p")
    copy.ok(PAIR + ", p text", [(2, "\\N", "y")], "--mode", "append", "--compression", "snappy")
    assert [file.suffix for file in data_files(out)] == [".seq", ".seq"]
    penstock.ok("copy", out, "t.parquet")
    assert_rows(tmp_path / "t.parquet", [(1, "\x01", "x"), (2, "\\N", "y")])


@pytest.mark.parametrize(("codec", "by_block", "group"), [(None, False, 7), (None, False, 18_000), ("lz4", True, 50)])
def test_one_large_file_is_read_in_parallel(penstock, tmp_path, codec, by_block, group):
    chance = random.Random(group)
    rows = [(i, "x\n" + chance.randbytes(chance.randrange(1000)).hex()) for i in range(22_000)]
    records = [f"{i}\x01{s}".encode() for i, s in rows]
    (tmp_path / "t.seq").write_bytes(write_sequence([*records, b"short"], codec, by_block, group=group))
    assert "line 22,001: the row has 1 field" in penstock.fails("copy", "t.seq", "t.parquet").stderr
    report = penstock.json("copy", "t.seq", "t.parquet", "-j", 3, "--max-rejects", 1)
    assert report["splits"] >= 3
    assert arrow_rows(tmp_path / "t.parquet") == rows


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (write_sequence([], values="orders"), "Java class 'orders'"),
        (write_sequence([], keys="org.apache.hadoop.hive.ql.io.RCFile$KeyBuffer"), "is an RCFile"),
        (b"RCF\x01\x00\x00\x00\x00\x00", "is an RCFile"),
        (write_sequence([], "LzoCodec"), "LzoCodec"),
        (write_sequence(RECORDS).replace(SYNC, SYNC[:-1] + b"?"), "a sync marker is wrong"),
    ],
    ids=range(5),
)
def test_what_is_not_text_rows_is_refused_by_name(penstock, tmp_path, data, message):
    (tmp_path / "000000_0").write_bytes(data)
    assert message in penstock.fails("copy", "000000_0", "t.parquet").stderr


@pytest.mark.parametrize(("codec", "by_block"), [(None, False), ("gzip", False), ("snappy", True)])
def test_a_file_that_is_cut_short_is_an_error(penstock, tmp_path, codec, by_block):
    data = write_sequence(RECORDS[:2], codec, by_block)
    for size in (10, len(write_sequence([], codec, by_block)) + 2, len(data) - 9, len(data) - 1):
        (tmp_path / "t.seq").write_bytes(data[:size])
        assert "ends too soon" in penstock.fails("copy", "t.seq", "t.parquet").stderr
