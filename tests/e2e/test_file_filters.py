"""--where and partition expressions on files."""

from datetime import UTC, date, datetime
from decimal import Decimal
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from nested_data import assert_same_table, random_table
from readers import arrow_rows, arrow_table, assert_rows, assert_same_rows, duckdb_rows


@pytest.fixture
def table(tmp_path):
    """Partitioned by day and region. The rows of 2020-01-03 are not Parquet."""
    for number, (day, region) in enumerate(
        [(1, "eu"), (1, "us"), (2, "eu"), (2, "__HIVE_DEFAULT_PARTITION__"), (3, "eu")]
    ):
        directory = tmp_path / f"t/day=2020-01-0{day}/region={region}"
        directory.mkdir(parents=True)
        pq.write_table(pa.table({"id": [number * 2, number * 2 + 1], "end": ["a", "b"]}), directory / "0.parquet")
    (directory / "0.parquet").write_bytes(b"PAR1 broken")
    return "t"


def ids(penstock, source, *options):
    return sorted(
        int(line)
        for line in penstock.ok("copy", source, "-", "--no-header", "--columns", "id", *options).stdout.split()
    )


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("day = '2020-01-02'", [4, 5, 6, 7]),
        ("DAY < '2020-01-03' AND region IS NULL -- a comment", [6, 7]),
        ("day BETWEEN '2020-01-01' AND '2020-01-02' AND id % 2 = 1 AND region <> 'us'", [1, 5]),
        ("day < '2020-01-03' AND (region = 'us' OR \"end\" = 'a')", [0, 2, 3, 4, 6]),
        ("day < '2020-01-03' AND CASE WHEN region = 'eu' AND id > 0 THEN true END", [1, 4, 5]),
        ("day > '2021-01-01'", []),
    ],
)
def test_partitions_are_left_out_unopened(penstock, table, where, expected):
    assert ids(penstock, table, "--where", where) == expected


def test_or_is_not_taken_for_and(penstock, table, tmp_path):
    (tmp_path / "t/day=2020-01-03/region=eu/0.parquet").unlink()
    assert ids(penstock, table, "--where", "day = '2020-01-02' AND id = 4 OR id = 0") == [0, 4]


@pytest.mark.parametrize(
    "where", ["nope = 1", "id =", "row_number() OVER () = 1", "true); SELECT (1", "id IN (FROM 'in.parquet')"]
)
def test_wrong_sql_is_a_usage_error(penstock, tmp_path, out, where):
    pq.write_table(pa.table({"id": [1]}), tmp_path / "in.parquet")
    assert "DuckDB" in penstock.fails("copy", "in.parquet", out, "--where", where, code=2).stderr
    assert not out.exists()


@pytest.mark.parametrize("seed", range(3))
def test_every_type_is_seen_as_duckdb_reads_it(penstock, tmp_path, out, seed):
    rows = random_table(Random(seed), 3000, columns=12, depth=seed)
    source = tmp_path / "in.parquet"
    pq.write_table(rows, source)
    where = " + ".join(f"hash({name}::VARCHAR) % 5" for name in rows.column_names) + " < 26"
    expected = [row for (row,) in duckdb_rows(source, "id", f"WHERE {where} ORDER BY id")]
    assert 0 < len(expected) < 3000
    penstock.ok("copy", source, out, "--where", where)
    assert_same_table(arrow_table(out), rows.take(expected))


def test_the_condition_comes_before_casts_and_the_limit(penstock, tmp_path, out):
    pq.write_table(pa.table({"id": range(300_000)}), tmp_path / "in.parquet", row_group_size=50_000)
    assert ids(penstock, "in.parquet", "--where", "id < 100", "--cast", "id=tinyint") == list(range(100))
    assert ids(penstock, "in.parquet", "--where", "id % 70000 = 1", "--limit", 3) == [1, 70_001, 140_001]
    assert len(ids(penstock, "in.parquet", "--where", "id % 2 = 1", "-j", 2)) == 150_000


def test_text_is_compared_as_the_type_that_holds_it_all(penstock, tmp_path, out):
    (tmp_path / "in.csv").write_text("id,price,zip\n" + "1,2,10001\n" * 200_000 + "2,2.5,00501\n")
    assert ids(penstock, "in.csv", "--where", "price > 2.25 AND zip LIKE '005%'") == [2]
    penstock.ok("copy", "in.csv", out, "--where", "id LIKE '2'", "--cast", "id=string")
    assert_rows(out, [("2", Decimal("2.5"), "00501")])


def test_partition_expressions(penstock, tmp_path, out):
    times = [datetime(2020, 12, 31, 23, tzinfo=UTC), datetime(2021, 6, 1, tzinfo=UTC)]
    pq.write_table(pa.table({"id": [1, 2], "at": times, "n": [Decimal("1.5"), None]}), tmp_path / "in.parquet")
    options = ["--columns", "id", "--partition-by", 'day="at"::DATE,n2=n * 2,t="at"::TIMESTAMP::TIME']
    penstock.ok("copy", "in.parquet", out, *options, env={"TZ": "Asia/Tokyo"})
    schema = pa.schema({"day": pa.date32(), "n2": pa.string(), "t": pa.string()})
    assert_same_rows(
        arrow_rows(out, schema), [(1, date(2020, 12, 31), "3.0", "23:00:00"), (2, date(2021, 6, 1), None, "00:00:00")]
    )
    assert ids(penstock, "in.parquet", "--where", 'year("at") = 2021', "--timezone", "Asia/Tokyo") == [1, 2]
    (tmp_path / "in.csv").write_text("id,day\n1,2020-01-02\n")
    penstock.ok("copy", "in.csv", "text", "--partition-by", "year=year(day)")
    assert (tmp_path / "text/year=2020").is_dir()


def test_a_files_own_values_win_over_its_directory(penstock, tmp_path):
    (tmp_path / "t/y=1").mkdir(parents=True)
    pq.write_table(pa.table({"id": [7], "y": [5]}), tmp_path / "t/y=1/0.parquet")
    assert ids(penstock, "t", "--where", "y = 5") == [7]
    assert ids(penstock, "t", "--where", "y = 1") == []


def test_casts_of_text_are_counted_and_spare_the_rows_left_out(penstock, tmp_path, out):
    (tmp_path / "in.csv").write_text("id,a,b\n1,1.25,5\n2,2.00,n/a\n")
    casts = ("--cast", "a=int,b=int")
    assert "1 value" in " ".join(penstock.json("copy", "in.csv", out, *casts, "--where", "id = 1")["warnings"])
    penstock.ok("copy", "in.csv", out, *casts, "--where", "id = 2", "--unfit", "null", "--mode", "append")
    assert_rows(out, [(1, 1, 5), (2, 2, None)])


def test_fields_that_differ_only_in_case_are_refused(penstock, tmp_path):
    pq.write_table(pa.table({"s": [{"a": 1, "A": 2}]}), tmp_path / "in.parquet")
    assert "only in case" in penstock.fails("copy", "in.parquet", "-", "--where", 's."A" = 2', code=2).stderr
