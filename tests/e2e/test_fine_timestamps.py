"""Timestamps finer than a microsecond keep every digit and every year, or are refused."""

import random
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from load_targets import TARGETS
from parquet_files import types_of, write_arrow
from readers import assert_rows, data_files, duckdb_rows
from sqlite_files import select

FIRST, FINE, LAST = "0001-01-01 00:00:00", "2020-05-06 07:08:09.1234567", "9999-12-31 23:59:59.9999999"
EDGES = [FIRST, "1969-12-31 23:59:59.999999999", FINE, LAST]
EPOCH = datetime(1970, 1, 1)


def spell(nanos):
    seconds, fraction = divmod(nanos, 10**9)
    return (EPOCH + timedelta(seconds=seconds)).isoformat(" ") + f".{fraction:09}".rstrip("0").rstrip(".")


def read_int96(path):
    """Column v as text. pyarrow's nanoseconds wrap round 64 bits, so its milliseconds say how many times they did."""
    values = []
    for file in data_files(path):
        coarse, fine = (pq.ParquetFile(file, coerce_int96_timestamp_unit=unit) for unit in ("ms", "ns"))
        assert {column.physical_type for column in fine.schema if column.name == "v"} == {"INT96"}
        for millis, wrapped in zip(*(f.read()["v"].cast(pa.int64()).to_pylist() for f in (coarse, fine)), strict=True):
            values.append(None if millis is None else spell(millis * 10**6 + (wrapped - millis * 10**6) % 2**64))
    return values


def column(values):
    return [(value,) for value in values]


@pytest.mark.parametrize("compat", [(), ("--compat", "hive")])
def test_every_digit_and_year_is_kept(copy, penstock, tmp_path, out, compat):
    report = copy.ok("v datetime", column([*EDGES, None]), *compat)
    assert (types_of(report), report["warnings"]) == ({"v": "timestamp(9)"}, [])
    assert read_int96(out) == [*EDGES, None]
    assert duckdb_rows(out, "min(v), max(v)") == [(datetime.min, datetime.max)]

    assert types_of(penstock.json("copy", out, "again")) == {"v": "timestamp(9)"}
    assert read_int96(tmp_path / "again") == [*EDGES, None]


def test_microseconds_serve_while_no_value_is_finer(copy, out):
    assert types_of(copy.ok("v datetime", column([FIRST, "9999-12-31 23:59:59.9999990"]))) == {"v": "timestamp"}
    assert_rows(out, column([datetime.min, datetime.max]))


def test_random_values_survive_files_and_sqlite(copy, penstock, tmp_path, out):
    rng = random.Random(7)
    span = [(time - EPOCH) // timedelta(microseconds=1) * 1000 for time in (datetime.min, datetime.max)]
    values = [spell(rng.randint(*span) // 1000 * 1000) for _ in range(20_000)]  # These choose microseconds.
    values += [spell(rng.randint(*span)) if rng.random() < 0.9 else None for _ in range(5000)]
    assert copy.ok("v datetime", column(values))["warnings"] == []
    assert read_int96(out) == values
    penstock.ok("copy", out, "sqlite:back.db", "--to-table", "t")
    assert select(str(tmp_path / "back.db"), "SELECT v FROM t") == column(values)


def test_files_may_mix_the_two(copy, penstock, tmp_path, out):
    write_arrow(tmp_path / "in/1.parquet", {"v": [datetime.max, None]})
    write_arrow(tmp_path / "in/2.parquet", {"v": pa.array([-1], pa.timestamp("ms"))})
    write_arrow(tmp_path / "in/3.parquet", {"v": pa.array([-1], pa.timestamp("ns"))})
    write_arrow(tmp_path / "in/4.parquet", {"v": [datetime.min]}, use_deprecated_int96_timestamps=True)
    copy.ok("v datetime", column([LAST]), to="in/5.parquet")
    assert penstock.json("copy", "in", out, "-j", 1)["warnings"] == []
    assert read_int96(out) == [LAST[:-1], None, spell(-(10**6)), spell(-1), FIRST, LAST]


def test_a_table_of_microseconds_refuses_finer_values_until_it_is_widened(copy, penstock, out):
    copy.ok("v datetime", column([FIRST]))
    error = copy.fails("v datetime", column([FINE]), "--mode", "append")
    assert FINE in error
    assert "--cast 'v=timestamp(9)'" in error
    penstock.ok("copy", out, out, "--mode", "replace", "--cast", "v=timestamp(9)")
    copy.ok("v datetime", column([FINE]), "--mode", "append")
    assert read_int96(out) == [FIRST, FINE]


def test_casts_count_the_digits_that_go(copy, penstock, tmp_path, out):
    assert copy.ok("v text", column([FIRST, LAST + "999"]), "--cast", "v=timestamp(7)")["rounded"] == 1
    assert read_int96(out) == [FIRST, LAST + "99"]
    assert penstock.json("copy", out, "cut", "--cast", "v=timestamp")["rounded"] == 1
    assert_rows(tmp_path / "cut", column([datetime.min, datetime.max]))
    penstock.ok("copy", out, "text", "--cast", "v=string")
    assert_rows(tmp_path / "text", column([FIRST, LAST + "99"]))


def test_in_arrays(penstock, tmp_path, out):
    lists = pa.array([[1, None], [], [1000]], pa.list_(pa.timestamp("ns")))
    penstock.ok("copy", write_arrow(tmp_path / "in.parquet", {"v": lists}), "once")
    assert types_of(penstock.json("copy", "once", out)) == {"v": "array<timestamp(9)>"}
    assert pq.read_table(out)["v"].combine_chunks() == lists


@pytest.mark.parametrize("source", ["out", "out/*/*.parquet"])
def test_as_a_partition_value(copy, penstock, tmp_path, out, source):
    copy.ok("n integer, v datetime", enumerate(EDGES), "--partition-by", "v")
    assert (out / ("v=" + LAST.replace(":", "%3A"))).is_dir()
    penstock.ok("copy", source, "flat")
    assert sorted(read_int96(tmp_path / "flat")) == EDGES


@pytest.fixture(params=["postgres", "mysql", "sqlite"])
def target(request):
    return TARGETS[request.param](request)


def test_a_new_database_table_holds_them_even_as_its_key(copy, penstock, out, target):
    copy.ok("v datetime PRIMARY KEY, n integer", [(value, 0) for value in EDGES])
    warnings = penstock.json("copy", out, target.url, "--to-table", "t")["warnings"]
    assert any("made as text" in warning for warning in warnings) != target.url.startswith("sqlite")
    copy.ok("v datetime PRIMARY KEY, n integer", [(FINE, 1), (FINE + "1", 2)], to="more")
    penstock.ok("copy", "more", target.url, "--to-table", "t", "--mode", "upsert")
    expected = dict.fromkeys(EDGES, 0) | {FINE: 1, FINE + "1": 2}
    assert sorted(target.query("SELECT v, n FROM t")) == sorted(expected.items())


def test_an_existing_column_never_rounds_them(copy, penstock, out, target):
    target.execute(f"CREATE TABLE t(v {'datetime(6)' if target.url.startswith('mysql') else 'timestamp'})")
    copy.ok("v datetime", column([LAST]))
    load = ("copy", out, target.url, "--to-table", "t", "--mode", "append")
    if target.url.startswith("sqlite"):
        penstock.ok(*load)
        assert target.query("SELECT v FROM t") == [(LAST,)]
        return
    assert LAST in penstock.fails(*load).stderr
    assert penstock.json(*load, "--cast", "v=timestamp")["rounded"] == 1
    assert target.query("SELECT v FROM t") == [(datetime.max,)]
