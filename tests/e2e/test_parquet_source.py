"""Files, directories and globs as a source: which rows and columns they give, and what stops them."""

import fcntl
import json
import shutil
import signal
from datetime import UTC, date, datetime
from decimal import Decimal

import parquet_footer as footer
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_files import types_of, write_arrow, write_duckdb
from peak_memory import PRINT_PEAK_KIB
from readers import assert_rows, data_files, duckdb_rows
from waiting import wait_until

COLUMNS = "p TEXT NOT NULL, id INTEGER NOT NULL PRIMARY KEY, v VARCHAR(9) NOT NULL"
ROWS = [("a", 1, "x"), ("b", 2, "y")]


@pytest.fixture
def table(tmp_path):
    return tmp_path / "t"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.parquet"


@pytest.fixture
def refused(penstock, out):
    """Copies the source, asserts that this fails and writes nothing, and returns the message."""

    def run(source, *options, code=1):
        error = penstock.fails("copy", source, out, *options, code=code).stderr
        assert not out.exists()
        return error

    return run


def claims(schema):
    return schema["key"], [column["name"] for column in schema["columns"] if column["not_null"]]


@pytest.mark.parametrize("rows", [ROWS, []], ids=["rows", "empty"])
def test_a_table_comes_back_with_its_schema(penstock, copy, table, out, rows):
    copy.ok(COLUMNS, rows, "--partition-by", "p", to=table)
    penstock.ok("copy", table, out)
    assert_rows(out, rows, ordered=True)
    stored = json.loads(pq.read_metadata(out).metadata[b"penstock.schema"])
    assert stored == json.loads((table / "_penstock/table.json").read_text())["schema"]
    assert (stored["dialect"], claims(stored)) == ("sqlite", (["id"], ["p", "id", "v"]))


def test_partition_values_come_back(penstock, copy, table, out):
    values = ["in/out", "a=b", "9%2F", "x y:z", None, "007", "NULL", "é[*]"]
    copy.ok("id INTEGER, p TEXT", list(enumerate(values)), "--partition-by", "p", to=table)
    penstock.ok("copy", table, out)
    assert_rows(out, enumerate(values))


def test_partition_columns_keep_their_types(penstock, tmp_path, table, out):
    row = {"b": True, "i": -7, "f": 0.5, "d": float("nan"), "n": Decimal("1.50"), "s": "12", "day": date(1, 2, 3)}
    row |= {"z": datetime(2020, 1, 2, 3, 4, 5, 6, UTC), "v": 1}
    columns = {name: [value, None] for name, value in row.items()}
    columns |= {"i": pa.array(columns["i"], pa.int16()), "f": pa.array(columns["f"], pa.float32())}
    source = write_arrow(tmp_path / "in.parquet", columns)
    before = penstock.json("copy", source, table, "--partition-by", ",".join(list(row)[:-1]))
    assert types_of(penstock.json("copy", table, out)) == types_of(before)
    assert_rows(out, [tuple(row.values()), (None,) * len(row)])
    casts = "b=int,i=double,f=double,d=string,n=double,s=int,day=timestamp,z=string"
    penstock.ok("copy", table, out, "--mode", "replace", "--cast", casts)
    cast = (1, -7.0, 0.5, "NaN", 1.5, 12, datetime(1, 2, 3), "2020-01-02 03:04:05.000006Z", 1)
    assert_rows(out, [cast, (None,) * len(row)])


def test_a_directory_that_breaks_the_stored_type_is_named(copy, table, refused):
    copy.ok("p INTEGER, v INTEGER", [(1, 1)], "--partition-by", "p", to=table)
    write_arrow(table / "p=1.5/x.parquet", {"v": [2]})
    assert "p=1.5/x.parquet" in refused(table)


@pytest.mark.parametrize(
    ("names", "kind", "values"),
    [
        (["-3", "10", "__HIVE_DEFAULT_PARTITION__"], "bigint", [-3, 10, None]),
        (["2020-01-02"], "date", [date(2020, 1, 2)]),
        (["false", "true"], "boolean", [False, True]),
        (["2020-01-02 03%3A04%3A05"], "timestamp", [datetime(2020, 1, 2, 3, 4, 5)]),
        *(([odd, "7"], "string", [odd, "7"]) for odd in ["007", "+1", "-0", "1.0", "9" * 19, "", "true"]),
    ],
)
def test_an_inferred_partition_type_changes_no_value(penstock, table, out, names, kind, values):
    for number, name in enumerate(names):
        write_arrow(table / f"p={name}/x.parquet", {"id": [number]})
    assert types_of(penstock.json("copy", table, out))["p"] == kind
    assert_rows(out, enumerate(values))


def test_a_partition_column_that_the_files_hold_comes_once(penstock, table, out):
    write_duckdb(table, "SELECT '07' AS p, 1 AS v", "PARTITION_BY p, WRITE_PARTITION_COLUMNS")
    penstock.ok("copy", table, out)
    assert_rows(out, [("07", 1)])


def test_another_tools_file_ends_the_claims(penstock, copy, table, out):
    copy.ok(COLUMNS, ROWS, "--partition-by", "p", to=table)
    write_arrow(table / "p=c/x.parquet", {"id": [1], "v": pa.array([None], pa.string())})
    schema = penstock.json("schema", table)
    assert claims(schema) == ([], [])
    assert schema["columns"][2]["source_type"] == "VARCHAR(9)"
    penstock.ok("copy", table, out)
    assert_rows(out, [*ROWS, ("c", 1, None)])


def test_a_file_that_another_tool_rewrote_claims_nothing(penstock, copy, tmp_path, out):
    copy.ok(COLUMNS, ROWS, to=out)
    twice = write_arrow(tmp_path / "twice.parquet", pa.concat_tables([pq.read_table(out)] * 2))
    assert b"penstock.schema" in pq.read_metadata(twice).metadata
    assert claims(penstock.json("schema", twice)) == ([], [])


def test_int96_takes_the_tables_zone(penstock, tmp_path, table, out):
    moment = datetime(2020, 1, 2, tzinfo=UTC)
    source = write_arrow(tmp_path / "in.parquet", {"z": [moment], "zs": [[moment]]})
    penstock.ok("copy", source, table, "--compat", "hive")
    write_arrow(table / "a.parquet", pq.read_table(source), use_deprecated_int96_timestamps=True)
    assert types_of(penstock.json("copy", table, out)) == {"z": "timestamptz", "zs": "array<timestamptz>"}
    assert_rows(out, [(moment, [moment])] * 2)


@pytest.mark.parametrize("committed", [False, True], ids=["before the commit", "after it"])
@pytest.mark.parametrize("path", ["t", "t/p=a", "t/*/*.parquet"])
def test_an_unfinished_commit_is_seen_whole_or_not_at_all(penstock, copy, table, out, committed, path):
    copy.ok(COLUMNS, [("a", 1, "old")], "--partition-by", "p", to=table)
    (old,) = data_files(table)
    write_arrow(table / "p=a/new.parquet", {"id": [1], "v": ["new"]})
    intent = {"format_version": 1, "sequence": 1 if committed else 2}
    intent |= {"added": ["p=a/new.parquet"], "removed": [f"p=a/{old.name}"]}
    (table / "_penstock/intent-000002.json").write_text(json.dumps(intent))
    penstock.ok("copy", path, out)
    assert_rows(out, [("a", 1, "new" if committed else "old")])


def test_files_may_differ_in_order_case_and_columns(penstock, table, out):
    write_arrow(table / "1.parquet", {"id": [1], "Name": ["a"], "late": [None]})
    write_arrow(table / "2.parquet", {"NAME": ["b"], "added": [0.5], "ID": [2]})
    write_arrow(table / "3.parquet", {"late": [[3]], "id": [3]})
    write_arrow(table / "4.parquet", {"id": pa.array([], pa.string())})
    assert list(types_of(penstock.json("copy", table, out))) == ["id", "Name", "late", "added"]
    assert_rows(out, [(1, "a", None, None), (2, "b", None, 0.5), (3, None, [3], None)], ordered=True)


def test_columns_that_differ_only_in_case_stay_apart(penstock, table, out):
    write_arrow(table / "1.parquet", {"a": [1]})
    write_arrow(table / "2.parquet", {"A": [2], "a": [3]})
    penstock.ok("copy", table, out, "--rename", "A=b")
    assert_rows(out, [(1, None), (3, 2)])


@pytest.mark.parametrize(
    ("first", "second", "kind", "values"),
    [
        (pa.array([1], pa.int8()), [2**40], "bigint", [1, 2**40]),
        (pa.array([2**64 - 1], pa.uint64()), [-1], "decimal(20,0)", [Decimal(2**64 - 1), Decimal(-1)]),
        ([Decimal("100.5")], [Decimal("0.25")], "decimal(5,2)", [Decimal("100.5"), Decimal("0.25")]),
        (pa.array([0.1], pa.float32()), [0.1], "double", [0.10000000149011612, 0.1]),
        (["é"], [b"\xff"], "binary", ["é".encode(), b"\xff"]),
        (pa.array([[1]], pa.list_(pa.int32())), [[2**40]], "array<bigint>", [[1], [2**40]]),
        (
            pa.array([0], pa.timestamp("us", "UTC")),
            pa.array([1], pa.timestamp("ns", "UTC")),
            "string",
            ["1970-01-01 00:00:00Z", "1970-01-01 00:00:00.000000001Z"],
        ),
    ],
)
def test_differing_types_get_one_that_holds_both(penstock, table, out, first, second, kind, values):
    write_arrow(table / "1.parquet", {"v": first})
    write_arrow(table / "2.parquet", {"v": second})
    assert types_of(penstock.json("copy", table, out)) == {"v": kind}
    assert_rows(out, [(value,) for value in values], ordered=True)


@pytest.mark.parametrize(
    ("first", "second"), [(1, "1"), (1, 0.5), (1, [1]), (datetime(2020, 1, 2), datetime(2020, 1, 2, tzinfo=UTC))]
)
def test_conflicting_types_name_both_files(penstock, table, out, refused, first, second):
    write_arrow(table / "1.parquet", {"id": [1], "v": [first]})
    write_arrow(table / "2.parquet", {"id": [2], "v": [second]})
    error = refused(table)
    assert all(word in error for word in ("column v", "1.parquet", "2.parquet"))
    penstock.ok("copy", table, out, "--columns", "id")
    assert_rows(out, [(1,), (2,)])


@pytest.fixture
def years(table):
    """A table of another tool's, with the rows (1, 2023), (2, 2024) and (3, 2025)."""
    for number in (1, 2, 3):
        write_arrow(table / f"year={2022 + number}/{number}.parquet", {"id": [number]})
    return table


@pytest.mark.parametrize(
    ("path", "ids"),
    [
        ("t/", [1, 2, 3]),
        ("t/year=2024", [2]),
        ("t/year=2024/2.parquet", [2]),
        ("t/year=202[35]", [1, 3]),
        ("t/*/?.parquet", [1, 2, 3]),
        ("t/**", [1, 2, 3]),
        ("**/[12].parquet", [1, 2]),
    ],
)
def test_paths_and_globs(penstock, years, out, path, ids):
    write_arrow(years / "_skipped/1.parquet", {"id": [9]})
    penstock.ok("copy", path, out)
    assert_rows(out, [(number, 2022 + number) for number in ids], ordered=True)


def test_a_name_with_wildcard_characters_is_itself(penstock, tmp_path, out):
    write_arrow(tmp_path / "a[1].parquet", {"v": [1]})
    write_arrow(tmp_path / "a1.parquet", {"v": [2]})
    penstock.ok("copy", "a[1].parquet", out)
    assert_rows(out, [(1,)])


def test_nothing_to_read_is_an_error(years, refused):
    assert "no file matches" in refused("t/*.parquet")
    assert "did you mean" in refused("t/year=2026")
    (years / "year=2026").mkdir()
    assert "holds no table" in refused("t/year=2026")


def test_what_is_plainly_no_data_is_passed_over(penstock, tmp_path, years, out):
    for name in ("README.md", "_SUCCESS", ".1.parquet.crc"):
        (years / name).write_text("text")
    (years / "year=2023_$folder$").touch()
    (years / "nothing").mkdir()
    write_arrow(years / "_temporary/0/9.parquet", {"id": [9]})
    write_arrow(years / "year=2023/000000_0", {"id": [4]})
    (years / "year=2023/link.parquet").symlink_to(write_arrow(tmp_path / "elsewhere.parquet", {"id": [5]}))
    (warning,) = penstock.json("copy", years, out)["warnings"]
    assert "_temporary" in warning
    assert_rows(out, [(1, 2023), (2, 2024), (3, 2025), (4, 2023), (5, 2023)])


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("year=2023/more.parq", "more.parq"),
        ("old/1.parquet", "old"),
        ("year=2023/_p=1/1.parquet", "_p=1"),
        ("outside.parquet", "outside.parquet"),
        ("year=2023/year=1/1.parquet", "year=2023/year=1"),
    ],
)
def test_what_may_be_data_is_never_passed_over(years, refused, path, named):
    write_arrow(years / path, {"id": [9]})
    assert named in refused(years)


@pytest.mark.parametrize(
    ("marker", "data", "name"),
    [
        ("_delta_log/0.json", "p=1", "Delta"),
        ("metadata/v1.metadata.json", "data/p=1", "Iceberg"),
        (".hoodie/x", "p=1", "Hudi"),
        ("base_0000001/x", "delta_0000002_0000002", "transactional"),
    ],
)
def test_tables_with_a_log_are_refused(penstock, table, out, refused, marker, data, name):
    file = write_arrow(table / data / "1.parquet", {"id": [1]})
    (table / marker).parent.mkdir()
    (table / marker).touch()
    for path in (table, table / data, table / "**/*.parquet"):
        assert name in refused(path)
    assert penstock.json("copy", file, out)["rows"] == 1


@pytest.mark.parametrize("keep", [0, 4, 100, -1])
def test_a_truncated_file_is_named(years, refused, keep):
    file = years / "year=2024/2.parquet"
    file.write_bytes(file.read_bytes()[:keep])
    assert f"{file}: it is not a whole Parquet file" in refused(years)


@pytest.mark.parametrize("at", [4, 5000], ids=["page header", "values"])
def test_a_damaged_page_is_named(table, refused, at):
    file = write_arrow(table / "1.parquet", {"v": range(5000)}, write_page_checksum=True, compression="none")
    whole = file.read_bytes()
    file.write_bytes(whole[:at] + b"\xff" * 8 + whole[at + 8 :])
    assert f"{file}: its Parquet data is damaged" in refused(table)


@pytest.mark.parametrize("values", [[1, 2, 3], [[1], [], [2, 3]]], ids=["flat", "list"])
@pytest.mark.parametrize(
    ("in_file", "in_group", "problem"), [(2, 2, "more rows"), (4, 4, "fewer rows"), (4, 3, "counts 4")]
)
def test_a_wrong_row_count_is_an_error(table, refused, values, in_file, in_group, problem):
    file = write_arrow(table / "1.parquet", {"v": values})
    with footer.editing_footer(file) as metadata:
        metadata[footer.NUM_ROWS] = (footer.I64, in_file)
        metadata[footer.ROW_GROUPS][1][1][0][footer.GROUP_ROWS] = (footer.I64, in_group)
    error = refused(table)
    assert str(file) in error
    assert problem in error


@pytest.mark.parametrize("change", ["gone", "changed"])
def test_a_file_that_changes_after_planning_is_an_error(penstock, table, out, change):
    first, last = (write_arrow(table / f"{number}.parquet", {"id": [number]}) for number in (1, 2))
    # A lease holds up whoever opens the last file. By then the first has been inspected, and no row has been read.
    with last.open() as held:
        fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGURG)  # Unlike SIGIO, it is ignored.
        fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        run = penstock.start("copy", table, out)
        wait_until(lambda: fcntl.fcntl(held, fcntl.F_GETLEASE) != fcntl.F_WRLCK, run)
        first.unlink()
        if change == "changed":
            write_arrow(first, {"id": [3]})
    done = penstock.finish(run)
    assert done.returncode == 1
    assert f"{first}: it has {change}" in done.stderr
    assert not out.exists()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Two files, which count from 0 to 499,999 in small row groups."""
    path = tmp_path_factory.mktemp("large")
    for part in (0, 1):
        write_arrow(
            path / f"{part}.parquet", {"id": range(part * 250_000, (part + 1) * 250_000)}, row_group_size=10_000
        )
    return path


@pytest.mark.parametrize("limit", [None, 0, 1, 100_000, 250_001, 10**9])
def test_parallel_reading_keeps_the_order_and_the_limit(penstock, large, out, limit):
    report = penstock.json("copy", large, out, "-j", 3, *(() if limit is None else ("--limit", limit)))
    count = 500_000 if limit is None else min(limit, 500_000)
    assert pq.read_table(out)["id"].combine_chunks() == pa.array(range(count), pa.int64())
    assert report["splits"] == {0: 1, 1: 1, 100_000: 1, 250_001: 4, 500_000: 6}[count]


@pytest.mark.parametrize(
    "options",
    [{}, {"data_page_size": 1000, "data_page_version": "2.0", "use_dictionary": False}, {"max_rows_per_page": 100_001}],
    ids=["usual pages", "small pages", "a page to a piece"],
)
def test_a_large_row_group_is_shared_out(penstock, table, out, options):
    ids = range(300_003)
    rows = pa.table(
        {
            "id": ids,
            "text": [None if i % 7 < 3 else str(i % 1001) for i in ids],
            "items": [None if i % 11 == 0 else [i, None, -i][: i % 4] for i in ids],
        }
    )
    rows = rows.cast(rows.schema.set(0, pa.field("id", pa.int64(), nullable=False)))
    table.mkdir()
    with pq.ParquetWriter(table / "1.parquet", rows.schema, **options) as writer:
        for group in (rows[:5], rows[5:]) if "data_page_size" in options else (rows,):
            writer.write_table(group)
    assert penstock.json("copy", table, out, "-j", 3)["splits"] == 3
    assert [column.combine_chunks() for column in pq.read_table(out)] == [column.combine_chunks() for column in rows]
    assert penstock.json("copy", table, "alone", "-j", 1)["splits"] == 1


def test_an_error_names_the_row_within_its_file(large, refused):
    error = refused(large / "0.parquet", "--cast", "id=decimal(5,0)", "-j", 1)
    assert f"row 1 of {large}/0.parquet after its row 100,000" in error


def test_columns_renames_casts_and_partitions(penstock, tmp_path, copy, table):
    copy.ok(COLUMNS, ROWS, "--partition-by", "p", to=table)
    options = ("--columns", "V,id,p", "--rename", "p=q", "--cast", "id=string", "--partition-by", "v")
    penstock.ok("copy", table, "out", *options)
    assert_rows(tmp_path / "out", [("1", "a", "x"), ("2", "b", "y")])
    assert penstock.json("schema", "out")["key"] == ["id"]
    assert penstock.json("schema", table, "--columns", "v")["key"] == []
    assert penstock.json("copy", table, "only_directories", "--columns", "p")["rows"] == 2


def test_a_query_is_refused(penstock, years):
    assert "--query is for databases" in penstock.fails("copy", years, "out", "--query", "SELECT 1", code=2).stderr


def test_a_table_can_be_copied_onto_itself(penstock, large, table, out):
    def assert_whole(path):
        assert duckdb_rows(path, "count(*), count(DISTINCT id)") == [(500_000, 500_000)]

    shutil.copytree(large, table)
    for source in (table, table, table / "*.parquet"):
        penstock.ok("copy", source, table, "--mode", "replace")
        assert_whole(table)
    penstock.ok("copy", table, out)
    penstock.ok("copy", out, out, "--mode", "replace")
    assert_whole(out)
    assert penstock.json("copy", table, table, "--mode", "append")["rows"] == 500_000


@pytest.mark.parametrize(
    ("count", "length", "options"),
    [
        (400_000, 500, {"use_dictionary": False, "compression": "none"}),
        (1000, 200_000, {}),
        (1000, 200_000, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    ],
    ids=["plain", "dictionary", "prefixes"],
)
def test_memory_does_not_follow_the_row_group(penstock, table, out, count, length, options):
    write_arrow(table / "1.parquet", {"v": pa.repeat("x" * length, count)}, row_group_size=count, **options)
    done = penstock.ok("copy", table, out, "--memory", "64MiB", wrapper=PRINT_PEAK_KIB)
    assert duckdb_rows(out, "count(*), min(strlen(v))") == [(count, length)]
    if "ASAN_OPTIONS" not in penstock.env:
        assert int(done.stdout) <= 64 << 10
