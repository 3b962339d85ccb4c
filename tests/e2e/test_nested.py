"""Arrays, maps and structs pass through every format that can hold them, and are JSON in databases."""

import json
from datetime import datetime
from decimal import Decimal
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from load_targets import TARGETS, every_target
from nested_data import assert_same_table, random_table
from readers import arrow_table, duckdb_rows

FORMATS = {
    "parquet": [],
    "hive-parquet": ["--compat", "hive"],
    "orc": ["--format", "orc"],
    "avro": ["--format", "avro"],
    "jsonl": ["--format", "jsonl"],
    "sequence": ["--format", "sequence"],
    "csv": ["--format", "csv"],
    "tsv": ["--format", "tsv"],
    "hive": ["--format", "hive", "--escape", "\\"],
}
POINT = pa.struct([("x", pa.int32()), ("Label", pa.string())])
SAMPLE = pa.table(
    {
        "id": [1, 2, 3],
        "s": pa.array([{"x": 1, "Label": 'a"\n'}, {"x": None, "Label": None}, None], POINT),
        "m": pa.array([[(1, Decimal("12345678901234567890.12"))], [], None], pa.map_(pa.int32(), pa.decimal128(22, 2))),
        "l": pa.array([[[1], [], [2, None]], [], None], pa.list_(pa.list_(pa.int64()))),
    }
)
SAMPLE_AS_JSON = [
    ({"x": 1, "Label": 'a"\n'}, {"1": Decimal("12345678901234567890.12")}, [[1], [], [2, None]]),
    ({"x": None, "Label": None}, {}, []),
    (None, None, None),
]


@pytest.fixture
def write(tmp_path):
    def write(table, name="in.parquet", **options):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pq.write_table(table if isinstance(table, pa.Table) else pa.table(table), tmp_path / name, **options)
        return name

    return write


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", FORMATS)
def test_random_types_come_back(penstock, write, out, name, seed):
    table = random_table(Random(seed), 300)
    penstock.ok("copy", write(table, data_page_size=256, write_batch_size=7), "between", *FORMATS[name])
    penstock.ok("copy", "between", out)
    assert_same_table(arrow_table(out), table)


def test_many_rows_in_pieces_and_partitions(penstock, write, out):
    part = random_table(Random(7), 1000, columns=4, depth=2).drop_columns("id")
    table = pa.concat_tables([part] * 220).append_column("id", pa.array(range(220_000)))
    source = write(table.append_column("p", pa.array([0, 1, 2, 3] * 55_000)))
    penstock.ok("copy", source, out, "--partition-by", "p", "-j", 2)
    got = arrow_table(out).sort_by("id")
    assert got.num_rows == 220_000
    for start in (0, 109_500, 219_000):
        assert_same_table(got.slice(start, 1000), table.slice(start, 1000))


def test_duckdb_reads_them(penstock, write, out):
    penstock.ok("copy", write(SAMPLE), out)
    assert duckdb_rows(out, "s.Label, m[1], l[3][1]", "WHERE id = 1") == [
        ('a"\n', Decimal("12345678901234567890.12"), 2)
    ]


def test_spark_reads_them(penstock, write, out, spark):
    penstock.ok("copy", write(SAMPLE), out, "--compat", "hive")
    assert spark.query(f"SELECT s.Label, m[1], l[2][0] FROM parquet.`{out}` WHERE id = 1") == [
        ('a"\n', Decimal("12345678901234567890.12"), 2)
    ]


def test_hive_text_has_hives_separators(penstock, write):
    kind = pa.list_(pa.struct([("a", pa.int32()), ("m", pa.map_(pa.string(), pa.int32()))]))
    source = write({"v": pa.array([[{"a": 1, "m": [("k", 2), ("l", None)]}, {"a": None, "m": []}]], kind)})
    assert penstock.ok("copy", source, "-", "--format", "hive").stdout == "1\3k\0052\4l\5\\N\2\\N\3\n"


def test_a_hive_script_gives_the_types(penstock, tmp_path, out):
    (tmp_path / "t.sql").write_text(
        "CREATE TABLE `t`(`s` struct<`A b`:varchar(3) COMMENT 'x>y',n:decimal(5,2)>, `m` map<string, array<int>>)"
        " STORED AS TEXTFILE"
    )
    (tmp_path / "t.txt").write_text("x\0021.50\1k\0031\0042\2lone\nshort\1\n")
    penstock.ok("copy", "t.txt", out, "--from-format", "hive", "--from-schema", "t.sql")
    assert arrow_table(out).to_pylist() == [
        {"s": {"A b": "x", "n": Decimal("1.50")}, "m": [("k", [1, 2]), ("lone", None)]},
        {"s": {"A b": "short", "n": None}, "m": []},
    ]
    assert "`s` struct<`A b`:string,n:decimal(5,2)>" in penstock.ok("schema", out, "--as", "hive").stdout
    (tmp_path / "t.txt").write_text("x\0021\2surplus\1\n")
    assert "surplus" in penstock.fails("copy", "t.txt", "-", "--from-format", "hive", "--from-schema", "t.sql").stderr


def test_files_may_differ_in_their_fields(penstock, write, out):
    write({"id": [1], "s": [{"a": 1}]}, "in/1.parquet")
    write(
        {"id": [2], "s": pa.array([{"b": "x", "a": 2}], pa.struct([("b", pa.string()), ("a", pa.int8())]))},
        "in/2.parquet",
    )
    penstock.ok("copy", "in", out)
    assert arrow_table(out).sort_by("id")["s"].to_pylist() == [{"a": 1, "b": None}, {"a": 2, "b": "x"}]


def test_a_field_that_the_table_lacks_is_not_dropped(penstock, write, out):
    penstock.ok("copy", write({"s": [{"a": 1}]}), out)
    error = penstock.fails("copy", write({"s": [{"a": 2, "b": 3}]}), out, "--mode", "append").stderr
    assert '{"a":2,"b":3}' in error
    assert arrow_table(out).num_rows == 1


@pytest.mark.parametrize("int96", [False, True])
def test_a_late_nanosecond_in_a_struct_is_kept(penstock, write, int96):
    times = pa.array([1000] * 20_000 + [1001], pa.timestamp("ns"))
    source = write({"s": pa.StructArray.from_arrays([times, times], "ab")}, use_deprecated_int96_timestamps=int96)
    penstock.ok("copy", source, "between")
    last = penstock.ok("copy", "between", "-", "--format", "tsv").stdout.splitlines()[-1]
    assert last.count("1970-01-01 00:00:00.000001001") == 2


def test_casts_to_and_from_json(penstock, write, out):
    penstock.ok("copy", write(SAMPLE), "text", "--cast", "s=string,m=string,l=string")
    casts = "s=struct<x:int,Label:string>,m=map<int,decimal(22,2)>,l=array<array<bigint>>"
    penstock.ok("copy", "text", out, "--cast", casts)
    assert_same_table(arrow_table(out), SAMPLE)
    assert "12345678901234567890.12" in penstock.fails("copy", "text", "-", "--cast", "m=map<int,int>").stderr


def test_an_unfit_key_is_never_made_null(penstock, write):
    source = write({"m": pa.array([[("x", 1)]], pa.map_(pa.string(), pa.int32()))})
    assert '{"x":1}' in penstock.fails("copy", source, "out", "--cast", "m=map<int,int>", "--unfit", "null").stderr


@pytest.fixture(params=every_target())
def target(request):
    return TARGETS[request.param](request)


def test_json_in_a_database_and_back(penstock, write, out, target):
    source = write(SAMPLE)
    penstock.ok("copy", source, target.url, "--to-table", "t")
    penstock.ok("copy", source, target.url, "--to-table", "t", "--mode", "replace")

    def parsed(value):
        return json.loads(value, parse_float=Decimal) if isinstance(value, str) else value

    columns = "s::text, m::text, l::text" if type(target) is TARGETS["postgres"] else "s, m, l"
    rows = target.query(f"SELECT {columns} FROM t ORDER BY id")
    assert [tuple(map(parsed, row)) for row in rows] == SAMPLE_AS_JSON
    penstock.ok("copy", write(SAMPLE.slice(2)), out)
    penstock.ok("copy", target.url, out, "--table", "t", "--where", "id < 3", "--mode", "append")
    assert_same_table(arrow_table(out), SAMPLE)


def test_postgres_arrays_are_json_elsewhere(penstock, pg, request):
    pg.execute("CREATE TABLE t AS SELECT ARRAY['a b', NULL] AS a, ARRAY[timestamp '2020-01-02 03:04:05'] AS b")
    target = TARGETS["sqlite"](request)
    penstock.ok("copy", pg.url, target.url, "--table", "t")
    assert target.query("SELECT * FROM t") == [('["a b",null]', f'["{datetime(2020, 1, 2, 3, 4, 5)}"]')]


def test_nesting_has_a_limit(penstock, write):
    kind = pa.int32()
    for _ in range(32):
        kind = pa.struct([("a", kind)])
    penstock.ok("copy", write({"v": pa.array([None], kind)}), "out")
    penstock.ok("copy", "out", "again")
    error = penstock.fails("copy", write({"id": [1], "v": pa.array([None], pa.list_(kind))}), "more").stderr
    assert "nested over 32 deep" in error
    penstock.ok("copy", "in.parquet", "more", "--columns", "id")
