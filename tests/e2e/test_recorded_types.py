"""A value that penstock stored means the same in every format, whatever column it goes into."""

import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc
from readers import arrow_table

FORMATS = ["orc", "avro", "jsonl", "csv", "hive", "sequence", "bcp"]


@pytest.fixture
def store(penstock, tmp_path):
    def store(path, kind, *options, **columns):
        pq.write_table(pa.table(columns), tmp_path / "in.parquet")
        penstock.ok("copy", "in.parquet", path, "--format", kind, *options)
        return path

    return store


@pytest.mark.parametrize("kind", FORMATS)
def test_into_columns_of_other_types(penstock, store, out, kind):
    store(out, "parquet", s=[{"a": 1, "b": 2}], l=["x"], b=[b"x"], t=["x"], f=[0.5], n=[1])
    values = {
        "s": [{"b": 3, "a": 4}],
        "l": [[1, 2]],
        "b": ["616263"],
        "t": [b"abc"],
        "f": pa.array([0.1], pa.float32()),
    }
    assert "007" in penstock.fails("copy", store("bad", kind, **values, n=["007"]), out, "--mode", "append").stderr
    penstock.ok("copy", store("good", kind, **values, n=["7"]), out, "--mode", "append")
    expected = {"s": {"a": 4, "b": 3}, "l": "[1,2]", "b": b"616263", "t": "abc", "f": values["f"][0].as_py(), "n": 7}
    assert arrow_table(out).sort_by("n").to_pylist()[1] == expected


@pytest.mark.parametrize("kind", FORMATS)
def test_an_instant_is_cast_in_the_zone(penstock, store, out, kind):
    store("in", kind, t=[datetime(1970, 1, 1, tzinfo=UTC)])
    penstock.ok("copy", "in", out, "--cast", "t=timestamp", "--timezone", "Asia/Tokyo")
    assert arrow_table(out)["t"].to_pylist() == [datetime(1970, 1, 1, 9)]


@pytest.mark.parametrize("kind", [*FORMATS, "bcp-native"])
def test_each_of_several_directories_has_its_own_columns(penstock, store, out, kind):
    store("in/1", kind, a=[1.5], b=[2])
    store("in/2", kind, b=[3], a=pa.array([4], pa.int32()))
    penstock.ok("copy", "in/*", out)
    assert arrow_table(out).sort_by("b").to_pylist() == [{"a": 1.5, "b": 2}, {"a": 4.0, "b": 3}]


def test_anothers_json_keeps_its_strings_and_numbers(penstock, tmp_path, out):
    out.mkdir()
    (out / "1.jsonl").write_text('{"s":"a1","n":1}\n')
    pq.write_table(pa.table({"s": [7], "n": ["8"]}), tmp_path / "in.parquet")
    penstock.ok("copy", "in.parquet", out, "--mode", "append")
    assert [json.loads(path.read_text()) for path in sorted(out.glob("*.jsonl"))] == [
        {"s": "a1", "n": 1},
        {"s": "7", "n": 8},
    ]


def test_hives_file_names_do_not_hide_the_format(penstock, tmp_path, out):
    out.mkdir()
    orc.write_table(pa.table({"a": [1]}), out / "000000_0")
    pq.write_table(pa.table({"a": [2]}), tmp_path / "in.parquet")
    penstock.ok("copy", "in.parquet", out, "--mode", "append")
    assert [orc.read_table(path).to_pylist() for path in out.glob("*.orc")] == [[{"a": 2}]]
