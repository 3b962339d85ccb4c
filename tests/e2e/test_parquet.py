"""The files themselves: encodings, statistics, codecs, sizes and order."""

import random

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from encoder_cases import EncoderTable
from readers import arrow_table, assert_rows, data_files, duckdb_rows
from sqlite_files import make_database, numbers

ROWS = 40_000


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return EncoderTable(tmp_path_factory.mktemp("encoders") / "s.db", seed=1, count=ROWS)


def chunks_of(path):
    for file in data_files(path):
        metadata = pq.read_metadata(file)
        for group in range(metadata.num_row_groups):
            yield from map(metadata.row_group(group).column, range(metadata.num_columns))


def assert_statistics_hold(path):
    for file in map(pq.ParquetFile, data_files(path)):
        for group in range(file.num_row_groups):
            for index, values in enumerate(file.read_row_group(group).columns):
                chunk = file.metadata.row_group(group).column(index)
                name, statistics = chunk.path_in_schema, chunk.statistics
                if chunk.physical_type == "INT96":
                    assert statistics is None or not statistics.has_min_max
                    continue
                assert statistics.null_count == values.null_count, name
                if statistics.has_min_max:
                    bounds = pc.min_max(values).as_py()
                    assert statistics.min <= bounds["min"], name
                    assert statistics.max >= bounds["max"], name
                else:
                    # No short value is above a long one made of the highest byte or character.
                    assert values.null_count == len(values) or name in ("high_blobs", "cut_bounds")


def assert_faithful(table, path, count):
    arrow = arrow_table(path).sort_by("id")
    assert arrow.num_rows == count
    table.assert_values(arrow.to_pydict(), "pyarrow")
    rows = duckdb_rows(path, rest="ORDER BY id")
    assert len(rows) == count
    table.assert_values(dict(zip(arrow.column_names, zip(*rows, strict=True), strict=True)), "DuckDB")
    assert_statistics_hold(path)


def test_every_encoding_in_large_pages(penstock, table, tmp_path):
    penstock.ok(*table.command("out", "-j", 1))
    assert_faithful(table, tmp_path / "out", ROWS)
    used = {encoding for chunk in chunks_of(tmp_path / "out") for encoding in chunk.encodings}
    assert used >= {"PLAIN", "RLE_DICTIONARY", "DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY"}


def test_every_encoding_in_many_small_pages_and_row_groups(penstock, table, tmp_path):
    penstock.ok(*table.command("out", "-j", 2, "--memory", "64MiB"))
    assert_faithful(table, tmp_path / "out", ROWS)
    assert len(list(chunks_of(tmp_path / "out"))) > 2 * len(table.columns)


def test_a_dictionary_is_given_up_in_the_middle_of_a_chunk(penstock, tmp_path):
    query = f"""SELECT i, iif(i < 50000, i % 3 * 1000, i) AS n, iif(i < 50000, 'few' || (i % 3), 'many' || i) AS s
                FROM {numbers(200_000)}"""
    out = tmp_path / "out.parquet"
    penstock.ok("copy", make_database(tmp_path / "s.db", ""), out, "--query", query)
    _, integers, strings, *_ = chunks_of(out)
    assert {"RLE_DICTIONARY", "DELTA_BINARY_PACKED"} <= set(integers.encodings)
    assert {"RLE_DICTIONARY", "DELTA_LENGTH_BYTE_ARRAY"} <= set(strings.encodings)
    expected = [(i, i % 3 * 1000, f"few{i % 3}") if i < 50000 else (i, i, f"many{i}") for i in range(1, 200_001)]
    assert list(zip(*arrow_table(out).to_pydict().values(), strict=True)) == expected
    assert duckdb_rows(out) == expected
    assert_statistics_hold(out)


@pytest.mark.parametrize("count", [1, 2, 7, 8, 9, 65, 66, 256, 257, 258, 4097])
def test_pages_that_end_at_or_near_the_end_of_a_block(penstock, tmp_path, count):
    table = EncoderTable(tmp_path / "s.db", seed=count, count=count)
    penstock.ok(*table.command("out.parquet"))
    assert_faithful(table, tmp_path / "out.parquet", count)


@pytest.mark.parametrize(
    ("option", "codec"),
    [("snappy", "SNAPPY"), ("zstd", "ZSTD"), ("gzip", "GZIP"), ("lz4", "LZ4_RAW"), ("none", "UNCOMPRESSED")],
)
def test_each_codec(penstock, table, tmp_path, option, codec):
    penstock.ok(*table.command("out.parquet", "--compression", option, "--limit", 1000))
    assert_faithful(table, tmp_path / "out.parquet", 1000)
    # pyarrow reports LZ4_RAW under the name of the deprecated LZ4 codec, so DuckDB is asked.
    found = duckdb_rows(tmp_path / "out.parquet", "DISTINCT m.compression", ", parquet_metadata($1) AS m WHERE id = 0")
    assert found == [(codec,)]


def test_compat_hive_uses_only_what_old_readers_know(penstock, table, tmp_path):
    out = tmp_path / "out"
    penstock.ok(*table.command(out, "--compat", "hive", "--limit", 22_000, "--memory", "64MiB"))
    assert_faithful(table, out, 22_000)
    assert {encoding for chunk in chunks_of(out) for encoding in chunk.encodings} == {
        "PLAIN",
        "PLAIN_DICTIONARY",
        "RLE",
    }
    physical = {chunk.path_in_schema: chunk.physical_type for chunk in chunks_of(out)}
    assert physical["times"] == "INT96"
    assert {physical[name] for name in physical if name.startswith("decimal")} == {"FIXED_LEN_BYTE_ARRAY"}


def test_one_value_larger_than_any_page_or_file(penstock, tmp_path):
    rows = [(1, "x"), (2, random.Random(1).randbytes(2_500_000).hex()), (3, None)]
    source = make_database(tmp_path / "s.db", "CREATE TABLE t(id INTEGER, v TEXT)", rows)
    penstock.ok("copy", source, "out", "--table", "t", "--file-size", "64KiB", "--memory", "64MiB")
    assert_rows(tmp_path / "out", rows)


@pytest.mark.parametrize("options", [(), ("--partition-by", "p")])
@pytest.mark.parametrize("size", [64 << 10, 1 << 20])
def test_files_come_near_file_size_without_passing_it(penstock, tmp_path, size, options):
    rng = random.Random(1)
    rows = [(i, rng.randbytes(200), "ab"[i % 2]) for i in range(30_000)]
    source = make_database(tmp_path / "s.db", "CREATE TABLE t(id INTEGER, v BLOB, p TEXT)", rows)
    report = penstock.json("copy", source, "out", "--table", "t", "--file-size", size, "-j", 2, *options)
    sizes = [file.stat().st_size for file in data_files(tmp_path / "out")]
    assert (report["files"], report["bytes"]) == (len(sizes), sum(sizes))
    assert max(sizes) <= size
    assert sum(sizes) / len(sizes) > size / 3
    assert_rows(tmp_path / "out", rows)


def test_one_file_keeps_the_order_of_the_source(penstock, tmp_path):
    count = 200_000
    script = f"CREATE TABLE t AS SELECT i * 7919 % {count} AS n, printf('%20d', i) AS s FROM {numbers(count)}"
    source, out = make_database(tmp_path / "s.db", script), tmp_path / "out.parquet"
    report = penstock.json("copy", source, out, "--table", "t", "-j", 8, "--file-size", "64KiB")
    assert (report["connections"], report["files"]) == (8, 1)
    expected = [i * 7919 % count for i in range(1, count + 1)]
    assert arrow_table(out)["n"].to_pylist() == expected
    assert duckdb_rows(out, "n") == [(n,) for n in expected]
