"""Every kind of Parquet column reads exactly, or is refused."""

import json
import random
import struct
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import parquet_footer as footer
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_files import types_of, write_arrow, write_duckdb
from parquet_footer import OPTIONAL, REPEATED, REQUIRED, node, replace_column
from readers import assert_rows, assert_same_rows, duckdb_rows

NAN, INF = float("nan"), float("inf")
FIRST, LAST = datetime(1, 1, 1), datetime(9999, 12, 31, 23, 59, 59, 999999)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "in.parquet"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.parquet"


def assert_column(path, expected):
    assert_rows(path, [(value,) for value in expected], ordered=True)


def decimals(*texts):
    return [Decimal(text) for text in texts]


# The type in the file, its values, penstock's type, and the values as text.
SAME = [
    (pa.bool_(), [True, False], "boolean", ["true", "false"]),
    (pa.int8(), [-128, 127], "tinyint", None),
    (pa.int16(), [-32768, 32767], "smallint", None),
    (pa.int32(), [-(2**31), 2**31 - 1], "int", None),
    (pa.int64(), [-(2**63), 2**63 - 1], "bigint", None),
    (pa.uint8(), [0, 255], "smallint", None),
    (pa.uint16(), [0, 65535], "int", None),
    (pa.uint32(), [0, 2**32 - 1], "bigint", None),
    (pa.float16(), [65504.0, -0.0, NAN], "float", ["65504.0", "-0.0", "NaN"]),
    (pa.float32(), [0.5, -INF], "float", ["0.5", "-Infinity"]),
    (pa.float64(), [0.1, -0.0, NAN], "double", ["0.1", "-0.0", "NaN"]),
    (pa.decimal128(9, 2), decimals("-9999999.99", "0.01"), "decimal(9,2)", None),
    (pa.decimal128(18, 0), decimals("9" * 18, "-1"), "decimal(18,0)", None),
    (pa.decimal128(38, 4), decimals("-" + "9" * 34 + ".9999", "0.0001"), "decimal(38,4)", None),
    (pa.decimal256(60, 2), decimals("-12.50", "9" * 36 + ".99"), "decimal(38,2)", None),
    (pa.string(), ["", "žłó😀\0"], "string", None),
    (pa.large_string(), ["x" * 100_000], "string", None),
    (pa.dictionary(pa.int8(), pa.string()), ["a", "b", "a"], "string", None),
    (pa.binary(), [b"", b"a\0"], "binary", ["", "a\0"]),
    (pa.binary(3), [b"abc"], "binary", ["abc"]),
    (pa.date32(), [date(1, 1, 1), date(9999, 12, 31)], "date", None),
    (pa.timestamp("ms"), [FIRST, datetime(1969, 12, 31, 23, 59, 59, 999000)], "timestamp", None),
    (pa.timestamp("us"), [FIRST, LAST], "timestamp", None),
    (pa.timestamp("ns"), [datetime(1969, 12, 31, 23, 59, 59, 999999)], "timestamp", None),
    (pa.timestamp("ms", "UTC"), [datetime(2020, 1, 2, tzinfo=UTC)], "timestamptz", ["2020-01-02 00:00:00Z"]),
    (pa.null(), [None], "string", [None]),
    (pa.list_(pa.null()), [[], [None]], "array<string>", ["[]", "[null]"]),
    (pa.list_(pa.string()), [['a"\\\n', None], []], "array<string>", ['["a\\"\\\\\\n",null]', "[]"]),
    (pa.list_(pa.float64(), 2), [[1.5, NAN]], "array<double>", ['[1.5,"NaN"]']),
    (pa.list_(pa.list_(pa.uint8())), [[[1, None], None, []]], "array<array<smallint>>", ["[[1,null],null,[]]"]),
]


@pytest.mark.parametrize(("kind", "values", "name", "texts"), SAME, ids=[str(case[0]) for case in SAME])
def test_values_are_kept_and_can_be_spelled(penstock, source, out, kind, values, name, texts):
    nulls = [] if pa.types.is_fixed_size_list(kind) else [None]
    write_arrow(source, {"v": pa.array(nulls + values + nulls, kind)})
    report = penstock.json("copy", source, out)
    assert (types_of(report), report["warnings"]) == ({"v": name}, [])
    assert_column(out, nulls + values + nulls)

    penstock.ok("copy", source, out, "--cast", "v=string", "--mode", "replace")
    plain = [str(value).replace(".999000", ".999") for value in values]
    assert_column(out, nulls + (texts or plain) + nulls)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([2**64 - 1, 2**63], pa.uint64()), [Decimal(2**64 - 1), Decimal(2**63)]),
        (pa.array([time(0), time(23, 59, 59, 120000)], pa.time32("ms")), ["00:00:00", "23:59:59.12"]),
        (pa.array([time(3, 4, 5, 6), None], pa.time64("us")), ["03:04:05.000006", None]),
        (pa.array([1], pa.time64("ns")), ["00:00:00.000000001"]),
        (pa.array([uuid.UUID(int=2**127 + 10).bytes], pa.uuid()), ["80000000-0000-0000-0000-00000000000a"]),
        (pa.array(['{"a": 1}'], pa.json_()), ['{"a": 1}']),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_types_that_become_others(penstock, source, out, column, expected):
    write_arrow(source, {"v": column})
    penstock.ok("copy", source, out)
    assert_column(out, expected)


def test_duckdb_types(penstock, source, out):
    values = {
        "18446744073709551615::UBIGINT": Decimal(2**64 - 1),
        "-1.5::DECIMAL(4,1)": Decimal("-1.5"),
        "-1.5::DECIMAL(12,1)": Decimal("-1.5"),
        "-1.5::DECIMAL(30,1)": Decimal("-1.5"),
        "'24:00:00'::TIME": "24:00:00",
        "'00112233-4455-6677-8899-aabbccddeeff'::UUID": "00112233-4455-6677-8899-aabbccddeeff",
        "INTERVAL '14 months 3 days 4.5 seconds'": "P14M3DT4.5S",
        "'b'::ENUM('a', 'b')": "b",
        "'2020-01-02 03:04:05'::TIMESTAMP_S": datetime(2020, 1, 2, 3, 4, 5),
        "[['a', NULL], []]": [["a", None], []],
        "NULL": None,
    }
    select = ", ".join(f"{sql} AS c{i}" for i, sql in enumerate(values))
    penstock.ok("copy", write_duckdb(source, f"SELECT {select} FROM range(3)"), out)
    assert_rows(out, [tuple(values.values())] * 3)


def test_duckdbs_newer_encodings(penstock, source, out):
    query = "SELECT i, sqrt(i) AS d, nullif(md5(i::TEXT), md5('7')) AS s FROM range(5000) t(i)"
    penstock.ok("copy", write_duckdb(source, query, "PARQUET_VERSION V2"), out)
    assert_rows(out, duckdb_rows(source), ordered=True)


def test_a_page_with_no_values_is_not_the_end(penstock, source, out):
    write_arrow(source, {"v": [[True]]}, data_page_size=1, data_page_version="2.0")
    assert footer.values_in_first_page(source) == 0
    penstock.ok("copy", source, out)
    assert_column(out, [[True]])


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
def test_duckdb_infinities_are_unfit(penstock, source, out, kind):
    write_duckdb(source, f"SELECT unnest(['2020-01-02', '-infinity', 'infinity'])::{kind} AS v")
    error = penstock.fails("copy", source, out).stderr
    assert "-infinity" in error
    assert f"row 2 of {source}" in error
    assert penstock.json("copy", source, out, "--unfit", "clamp")["clamped"] == 2
    assert duckdb_rows(out, "year(v)") == [(2020,), (1,), (9999,)]


def test_milliseconds_beyond_microseconds_do_not_wrap(penstock, source, out):
    write_arrow(source, {"v": pa.array([10**16], pa.timestamp("ms"))})
    assert "318857-05-20" in penstock.fails("copy", source, out).stderr


@pytest.mark.parametrize("int96", [False, True], ids=["nanos", "int96"])
def test_a_time_finer_than_a_microsecond_is_not_cut(penstock, tmp_path, source, out, int96):
    count = 30_000  # The fine value comes after the rows that choose the type.
    column = pa.array([1000] * count + [-1], pa.timestamp("ns"))
    write_arrow(source, {"v": column}, use_deprecated_int96_timestamps=int96)
    assert penstock.json("copy", source, out)["warnings"] == []
    assert pq.read_table(out)["v"].combine_chunks() == column

    assert penstock.json("copy", source, "cut", "--cast", "v=timestamp")["rounded"] == 1
    assert duckdb_rows(tmp_path / "cut", "min(v)") == [(datetime(1969, 12, 31, 23, 59, 59, 999999),)]
    error = penstock.fails("copy", source, "cut", "--mode", "append").stderr
    assert "23:59:59.999999999" in error
    assert f"row 30,001 of {source}" in error


@pytest.mark.parametrize(
    ("version", "flags", "hybrid"),
    [
        ("2.4.8", [], "dz"),
        ("3.0.1", [], "z"),
        ("4.1.0", ["legacyDateTime"], "d"),
        ("4.1.0", ["legacyINT96"], "z"),
        ("10.0.0", [], ""),
    ],
)
def test_sparks_old_calendar(penstock, source, out, version, flags, hybrid):
    stored = [datetime(1000, 3, 7, 12), datetime(1582, 10, 14), datetime(1582, 10, 15)]
    julian = [datetime(1000, 3, 1, 12), datetime(1582, 10, 4), stored[2]]
    metadata = {"org.apache.spark.version": version} | {f"org.apache.spark.{flag}": "" for flag in flags}
    table = pa.table({"d": [value.date() for value in stored], "z": stored}, metadata=metadata)
    penstock.ok("copy", write_arrow(source, table, use_deprecated_int96_timestamps=True), out)
    days, times = (julian if name in hybrid else stored for name in "dz")
    assert_rows(out, zip(map(datetime.date, days), times, strict=True), ordered=True)


def test_a_day_that_only_the_julian_calendar_has_is_unfit(penstock, source, out):
    write_arrow(source, pa.table({"d": [date(1500, 3, 10)]}, metadata={"org.apache.spark.version": "2.4.8"}))
    assert "1500-02-29" in penstock.fails("copy", source, out).stderr


def test_an_int96_that_overflowed_in_spark(penstock, source, out):
    micros = 9_089_380_393_200_000_000  # In the year 290000.
    day, rest = divmod(micros + 2_440_588 * 86_400_000_000 - 2**64, 86_400_000_000)
    raw = struct.pack("<qi", rest * 1000, day)
    write_arrow(source, {"v": pa.array([raw], pa.binary(12))}, store_schema=False, use_dictionary=False)
    replace_column(source, node("v", OPTIONAL, physical=footer.INT96))
    penstock.ok("copy", source, out)
    assert duckdb_rows(out, "epoch_us(v)") == [(micros,)]


def test_int96_has_every_year(penstock, source, out):
    write_arrow(source, {"v": [FIRST, None, LAST]}, use_deprecated_int96_timestamps=True)
    penstock.ok("copy", source, out)
    assert_column(out, [FIRST, None, LAST])


@pytest.mark.parametrize(
    "texts", [["1.50", "-" + "9" * 50 + ".01", f"{2**127 // 100 + 1}.00"], ["-0." + "0" * 44 + "1"]]
)
def test_a_decimal_past_38_digits_becomes_text(penstock, source, out, texts):
    scale = len(texts[0].partition(".")[2])
    write_arrow(source, {"v": pa.array(decimals(*texts), pa.decimal256(60, scale))})
    assert f"decimal(60,{scale})" in penstock.json("copy", source, out)["warnings"][0]
    assert_column(out, texts)


def test_decimals_in_byte_arrays(penstock, source, out):
    def write(*values):
        write_arrow(source, {"v": values}, store_schema=False)
        decimal = {"annotation": footer.AS_DECIMAL, "precision": 5, "scale": 2}
        replace_column(source, node("v", OPTIONAL, physical=footer.BYTE_ARRAY, **decimal))

    write(b"\x80", b"\x00\x80", None, b"\xff" * 20)
    penstock.ok("copy", source, out)
    assert_column(out, [Decimal("-1.28"), Decimal("1.28"), None, Decimal("-0.01")])
    write(b"\x01\x00\x00\x00\x01")
    assert "42949672.97" in penstock.fails("copy", source, "more").stderr


INNER = pa.list_(pa.field("element", pa.int32(), nullable=False))
NESTED = pa.list_(pa.field("element", INNER, nullable=False))
ITEM = node("array", REPEATED, physical=footer.INT32)


def list_node(name, repetition):
    return node(name, repetition, children=1, annotation=footer.AS_LIST)


@pytest.mark.parametrize(
    ("field", "values", "nodes"),
    [
        (pa.field("v", INNER, nullable=False), [[1, 2], [], [3]], [node("v", REPEATED, physical=footer.INT32)]),
        (pa.field("v", INNER), [[1, 2], None, [], [3]], [list_node("v", OPTIONAL), ITEM]),
        (
            pa.field("v", NESTED),
            [[[1], [], [2, 3]], None, []],
            [list_node("v", OPTIONAL), list_node("array", REPEATED), ITEM],
        ),
        (
            pa.field("v", pa.list_(pa.int32())),
            [[1, None], None, []],
            [
                list_node("v", OPTIONAL),
                node("bag", REPEATED, children=1),
                node("array_element", OPTIONAL, physical=footer.INT32),
            ],
        ),
    ],
    ids=["repeated", "two levels", "nested two levels", "hive"],
)
def test_older_lists(penstock, source, out, field, values, nodes):
    write_arrow(source, pa.table({"v": values}, pa.schema([field])), store_schema=False)
    replace_column(source, *nodes)
    assert pq.read_table(source)["v"].to_pylist() == values
    penstock.ok("copy", source, out)
    assert_column(out, values)


def test_an_older_list_of_structs_is_not_taken_for_one_of_values(penstock, source, out):
    write_arrow(source, {"v": pa.array([[1]], INNER)}, store_schema=False)
    field = node("n", REQUIRED, physical=footer.INT32)
    replace_column(source, list_node("v", OPTIONAL), node("v_tuple", REPEATED, children=1), field)
    penstock.ok("copy", source, out)
    assert pq.read_table(out)["v"].to_pylist() == [[{"n": 1}]]


@pytest.mark.parametrize("nested", [False, True], ids=["flat", "list"])
def test_text_that_is_not_utf8_is_refused(penstock, source, out, nested):
    column = pa.array([b"ok", b"\xff", b"ok"]).view(pa.string())
    write_arrow(source, {"v": pa.ListArray.from_arrays([0, 1, 2, 3], column) if nested else column})
    assert f"row 2 of {source}" in penstock.fails("copy", source, out).stderr
    penstock.ok("copy", source, out, "--cast", "v=array<binary>" if nested else "v=binary")
    assert_column(out, [[value] if nested else value for value in (b"ok", b"\xff", b"ok")])


def test_a_column_of_nulls_goes_into_any_type(penstock, tmp_path, source):
    penstock.ok("copy", write_arrow(source, {"v": [[date(2020, 1, 2)]]}), "out")
    penstock.ok("copy", write_arrow(source, {"v": [None]}), "out", "--mode", "append")
    assert_rows(tmp_path / "out", [([date(2020, 1, 2)],), (None,)])


def random_leaf(rng):
    """A type, and a function that draws one of its values."""
    digits, bits = rng.randint(1, 38), rng.choice([8, 16, 32, 64])
    scale = rng.randint(0, digits)
    return rng.choice(
        [
            (pa.bool_(), lambda: rng.random() < 0.5),
            (getattr(pa, f"int{bits}")(), lambda: rng.getrandbits(bits) - 2 ** (bits - 1)),
            (pa.uint32(), lambda: rng.getrandbits(32)),
            (pa.float64(), lambda: rng.choice([rng.gauss(), NAN, -0.0, INF])),
            (pa.decimal128(digits, scale), lambda: Decimal(f"{rng.randint(1 - 10**digits, 10**digits - 1)}e-{scale}")),
            (pa.string(), lambda: "é😀"[rng.getrandbits(1)] * rng.randrange(40) + str(rng.getrandbits(bits))),
            (pa.binary(), lambda: rng.randbytes(rng.randrange(9))),
            (pa.date32(), lambda: date.fromordinal(rng.randint(1, 3_652_059))),
            (pa.timestamp("us"), lambda: FIRST + (LAST - FIRST) * (rng.random() * 0.999)),
        ]
    )


def random_field(rng, name, lists):
    """A field with that many lists around a random type, and a function that draws one of its values."""
    if lists == 0:
        kind, draw = random_leaf(rng)
    else:
        item, draw_item = random_field(rng, "element", lists - 1)
        kind = pa.list_(item)

        def draw():
            return [draw_item() for _ in range(rng.choice([0, 1, 2, 3]))]

    nulls = rng.choice([None, 0, 0.01, 0.3, 0.9])
    return pa.field(name, kind, nulls is not None), lambda: None if rng.random() < (nulls or 0) else draw()


@pytest.mark.parametrize("seed", range(12))
def test_random_tables_survive_two_copies(penstock, tmp_path, out, seed):
    rng = random.Random(seed)
    fields, draws = zip(*(random_field(rng, f"c{i}", lists) for i, lists in enumerate([0, 0, 0, 0, 1, 3])), strict=True)
    rows = []
    for part in range(2):
        more = [tuple(draw() for draw in draws) for _ in range(rng.choice([1, 700, 4200]))]
        write_arrow(
            tmp_path / f"in/{part}.parquet",
            pa.table([list(column) for column in zip(*more, strict=True)], schema=pa.schema(fields)),
            row_group_size=rng.choice([100, 3000, 10_000]),
            data_page_size=rng.choice([64, 2000, 1 << 20]),
            write_batch_size=rng.choice([7, 1024]),
            data_page_version=rng.choice(["1.0", "2.0"]),
            use_dictionary=rng.random() < 0.5,
            dictionary_pagesize_limit=rng.choice([500, 1 << 20]),
            compression=rng.choice(["none", "snappy", "gzip", "zstd", "lz4", "brotli"]),
            store_decimal_as_integer=rng.random() < 0.5,
            use_deprecated_int96_timestamps=rng.random() < 0.5,
        )
        rows += more
    penstock.ok("copy", "in", "middle.parquet", "-j", rng.randint(1, 3), *rng.choice([(), ("--compat", "hive")]))
    penstock.ok("copy", "middle.parquet", out)
    assert_rows(out, rows, ordered=True)


def test_a_list_longer_than_many_pages(penstock, source, out):
    values = [["a"], [str(i) for i in range(30_000)], None, ["b", "c"]]
    write_arrow(source, {"v": values}, data_page_size=1000, use_dictionary=False, max_rows_per_page=2)
    penstock.ok("copy", source, out)
    assert_column(out, values)
    penstock.ok("copy", source, out, "--cast", "v=string", "--mode", "replace")
    assert_same_rows([text and json.loads(text) for (text,) in duckdb_rows(out)], values, ordered=True)
