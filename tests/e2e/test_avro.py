"""Avro container files, against fastavro."""

import json
import random
import re
import shutil
import struct
import subprocess
import uuid
import zlib
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import avro_files as avro
import cramjam
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from avro_files import MARKER, array, block, header, logical, long, record, sized
from nested_data import assert_same_table, random_table
from peak_memory import PRINT_PEAK_KIB
from readers import assert_same_rows, data_files
from sqlite_files import select

CODECS = {"none": "null", "snappy": "snappy", "deflate": "deflate", "zstd": "zstandard", "bzip2": "bzip2"}
JULIAN_YEAR_ONE = -719164


@pytest.fixture
def source(tmp_path):
    return tmp_path / "in.avro"


@pytest.fixture
def read(penstock, tmp_path):
    """Copies in.avro to Parquet, and returns pyarrow's table."""

    def copy(*options, place="in.avro"):
        penstock.ok("copy", place, "read.parquet", "--mode", "replace", *options)
        return pq.read_table(tmp_path / "read.parquet")

    return copy


@pytest.fixture
def refusal(penstock, out):
    """Copies in.avro, which must fail and leave nothing, and returns the message."""

    def copy(*options):
        message = penstock.fails("copy", "in.avro", out, *options).stderr
        assert not out.exists()
        return message

    return copy


def values(table):
    return table.column(0).to_pylist()


def tuples(rows):
    return [tuple(row.values()) for row in rows]


# Each type with a function that draws a value, from the whole of its range and of every length.
def integer(bits):
    return lambda rng: (
        rng.choice([-(1 << bits - 1), (1 << bits - 1) - 1, rng.getrandbits(rng.randrange(bits))]) ^ -rng.getrandbits(1)
    )


def decimal(precision, scale):
    def draw(rng):
        digits = rng.choice([10**precision - 1, rng.randrange(10 ** rng.randint(1, precision)), 127, 128, 129])
        return Decimal(f"{rng.choice('-+')}{digits or 1}e-{scale}")

    return pa.decimal128(precision, scale), draw


def timestamp(zone):
    return lambda rng: (
        datetime(1, 1, 1, tzinfo=zone) + timedelta(rng.randrange(3652059), 0, rng.randrange(86400 * 10**6))
    )


def text(rng):
    return "".join(rng.choices("a\0é雪🙂", k=rng.choice([0, 1, 5, 31, 70])))


def real(rng):
    return rng.choice([0.0, -0.0, float("nan"), float("-inf"), 1.5, 2.0**-140, float(rng.getrandbits(20))])


LEAVES = [
    (pa.bool_(), lambda rng: rng.random() < 0.5),
    *((kind, integer(kind.bit_width)) for kind in (pa.int8(), pa.int16(), pa.int32(), pa.int64())),
    *(decimal(*digits) for digits in ((5, 5), (9, 2), (18, 0), (20, 4), (38, 10))),
    (pa.string(), text),
    (pa.binary(), lambda rng: rng.randbytes(rng.choice([0, 3, 63, 64, 200]))),
    (pa.date32(), lambda rng: date(1, 1, 1) + timedelta(rng.randrange(3652059))),
    (pa.timestamp("us"), timestamp(None)),
    (pa.timestamp("us", "UTC"), timestamp(UTC)),
    (pa.float32(), real),
    (pa.float64(), real),
]


def flat_table(rng, rows):
    columns = (
        pa.array([None if rng.random() < 0.2 else draw(rng) for _ in range(rows)], kind) for kind, draw in LEAVES
    )
    return pa.table({"id": range(rows)} | {f"c{i}": column for i, column in enumerate(columns)})


def as_pyarrow(value, kind):
    """fastavro has a map as a dict or a list of records, and fields under their legal names."""
    if value is None or not pa.types.is_nested(kind):
        return value
    if pa.types.is_struct(kind):
        return {field.name: as_pyarrow(item, field.type) for field, item in zip(kind, value.values(), strict=True)}
    if pa.types.is_map(kind):
        pairs = value.items() if kind.key_type == pa.string() else tuples(value)
        return [(key, as_pyarrow(item, kind.item_type)) for key, item in pairs]
    return [as_pyarrow(item, kind.value_type) for item in value]


@pytest.mark.parametrize("seed", range(len(CODECS)))
@pytest.mark.parametrize("nested", [False, True], ids=["flat", "nested"])
def test_random_tables_go_both_ways(penstock, tmp_path, source, read, seed, nested):
    rng = random.Random(seed)
    option, codec = list(CODECS.items())[seed]
    table = random_table(rng, 150) if nested else flat_table(rng, 600)
    pq.write_table(table, tmp_path / "in.parquet")

    penstock.ok("copy", "in.parquet", source, "--compression", option)
    assert avro.metadata(source)["avro.codec"] == codec
    rows = avro.read(source)
    assert_same_table(
        pa.Table.from_pylist([as_pyarrow(row, pa.struct(table.schema)) for row in rows], table.schema), table
    )
    assert_same_table(read(), table)

    # Now fastavro's bytes, in small blocks, with none of our metadata.
    avro.write(source, json.loads(avro.metadata(source)["avro.schema"]), rows, codec=codec, sync_interval=5000)
    back = read()
    assert back.schema.types == table.schema.types
    assert_same_table(back, table)


def test_names_that_avro_forbids(penstock, tmp_path, source, read):
    names = ["a b", "a_b", "a-b", "1st", "prix €", "名前", 'q"\\', "_ok"]
    table = pa.table({name: [i] for i, name in enumerate(names)} | {"s": [{"x.y": 1, "X_Y": 2}]})
    pq.write_table(table, tmp_path / "in.parquet")
    penstock.ok("copy", "in.parquet", source)
    legal = ["a_b_2", "a_b", "a_b_3", "_1st", "prix__xe282ac", "_xe5908d_xe5898d", "q__", "_ok"]
    assert avro.read(source) == [{name: i for i, name in enumerate(legal)} | {"s": {"x_y_2": 1, "X_Y": 2}}]
    assert read().to_pylist() == table.to_pylist()


def test_fine_timestamps_keep_every_digit_and_year(penstock, copy, source):
    times = ["0001-01-01 00:00:00.000000001", "2020-01-02 03:04:05", "9999-12-31 23:59:59.999999999"]
    copy.ok("t TIMESTAMP", [(value,) for value in times], to=source)
    assert avro.read(source) == [{"t": value} for value in times]
    assert "timestamp(9)" in penstock.ok("schema", source).stdout
    assert penstock.ok("copy", source, "-").stdout.split("\n")[1:-1] == times


def test_numbers_with_no_declared_precision(penstock, pg, out):
    """Row 1 of the known traps."""
    numbers = ["7", "0.1234567890123456789012345", "1e40", "1e-60"]
    pg.execute(f"CREATE TABLE t(v numeric); INSERT INTO t VALUES ({'),('.join(numbers)})")
    penstock.ok("copy", pg.url, out, "--table", "t", "--format", "avro")
    assert [Decimal(row["v"]) for row in avro.read(out)] == [Decimal(number) for number in numbers]
    penstock.ok("copy", out, pg.url, "--to-table", "back")
    assert pg.query("SELECT v FROM back") == pg.query("SELECT v FROM t")


def test_the_way_back_to_a_database_is_exact(penstock, pg, source):
    pg.execute(
        """CREATE TABLE t("Order No" int PRIMARY KEY, u uuid NOT NULL, v varchar(5), a smallint[], i interval)"""
    )
    pg.execute("INSERT INTO t VALUES (1, gen_random_uuid(), 'x', '{1,NULL}', '1 day')")
    penstock.ok("copy", pg.url, source, "--table", "t")
    penstock.ok("copy", source, pg.url, "--to-table", "back")
    assert pg.query("TABLE back") == pg.query("TABLE t")
    columns = "SELECT attname, atttypid, atttypmod, attnotnull FROM pg_attribute WHERE attrelid = %s::regclass"
    assert pg.query(columns, ["back"]) == pg.query(columns, ["t"])
    assert "PRIMARY KEY" in penstock.ok("schema", source, "--as", "postgres").stdout

    # A tool that keeps the metadata may have changed the rows.
    kept = avro.metadata(source)
    avro.write(source, json.loads(kept["avro.schema"]), avro.read(source) * 2, metadata=kept)
    ddl = penstock.ok("schema", source, "--as", "postgres").stdout
    assert "uuid" in ddl
    assert "PRIMARY KEY" not in ddl
    assert "NOT NULL" not in ddl


def test_a_table_is_partitioned_appended_to_and_read_with_no_options(penstock, copy, out, tmp_path):
    copy.ok("id INT, p TEXT", [(1, "a"), (2, "b")], "--format", "avro", "--partition-by", "p")
    copy.ok("id INT, p TEXT", [(3, "a")], "--mode", "append", "--compression", "zstd")
    assert {file.suffix for file in data_files(out)} == {".avro"}
    assert avro.read(out / "p=a") == [{"id": 1}, {"id": 3}]
    penstock.ok("copy", out, "sqlite:back.db", "--to-table", "t")
    assert select(str(tmp_path / "back.db"), "SELECT * FROM t ORDER BY id") == [(1, "a"), (2, "b"), (3, "a")]


def test_files_roll_at_the_size_asked_for(copy, out):
    rng = random.Random(0)
    rows = [(rng.randbytes(1000),) for _ in range(3000)]
    copy.ok("b BLOB", rows, "--format", "avro", "--file-size", "1MiB")
    assert len(data_files(out)) >= 3
    assert all(file.stat().st_size <= 1 << 20 for file in data_files(out))
    assert_same_rows(tuples(avro.read(out)), rows)


def test_another_tools_directory_is_read_and_added_to(copy, read, out):
    avro.write(out / "000000_0", record(id="long", s="string"), [{"id": 1, "s": "a"}])
    avro.write(out / "000001_0", record(s=["string", "null"], id="int"), [{"id": 2, "s": None}])
    avro.write(out / "000002_0", record(id="string"), [])
    assert_same_rows(tuples(read(place=out).to_pylist()), [(1, "a"), (2, None)])
    copy.ok("id INT, s TEXT", [(3, "c")], "--format", "avro", "--mode", "append")
    assert_same_rows(tuples(read(place=out).to_pylist()), [(1, "a"), (2, None), (3, "c")])

    shutil.rmtree(out)
    avro.write(out / "a.avro", record(s={"type": "enum", "name": "e", "symbols": ["A"]}), [{"s": "A"}])
    assert "is enum" in copy.fails("s TEXT", [("B",)], "--format", "avro", "--mode", "append")


def test_pipes(penstock, copy, source):
    with source.open("wb") as file:
        penstock.ok(*copy.command("id INT", [(1,), (None,)], "--format", "avro", to="-"), stdout=file)
    assert avro.read(source) == [{"id": 1}, {"id": None}]
    with subprocess.Popen(["cat", source], stdout=subprocess.PIPE) as cat:
        assert penstock.ok("copy", "-", "-", "--format", "tsv", "--null", "-", stdin=cat.stdout).stdout == "id\n1\n-\n"


def test_an_empty_table(copy, read, out):
    copy.ok("id INT, d DATE", [], "--format", "avro")
    assert len(data_files(out)) == 1
    assert avro.read(out) == []
    table = read(place=out)
    assert (table.num_rows, table.schema.types) == (0, [pa.int64(), pa.date32()])


def test_wrong_options(copy):
    assert "delimiter" in copy.fails("i INT", [], "--format", "avro", "--delimiter", ";", code=2)
    assert "gzip" in copy.fails("i INT", [], "--format", "avro", "--compression", "gzip", code=2)


def test_compat_hive_has_milliseconds(copy, read, source):
    copy.ok("t TIMESTAMP", [("1969-12-31 23:59:59.999",)], "--compat", "hive", to=source)
    assert '"timestamp-millis"' in avro.metadata(source)["avro.schema"]
    assert avro.read(source) == [{"t": datetime(1969, 12, 31, 23, 59, 59, 999000, UTC)}]
    assert values(read()) == [datetime(1969, 12, 31, 23, 59, 59, 999000)]
    for finer in ("2020-01-02 03:04:05.0001", "2020-01-02 03:04:05.0000001"):
        message = copy.fails("t TIMESTAMP", [(finer,)], "--compat", "hive", "--format", "avro")
        assert finer in message
        assert "--cast t=string" in message


def fixed(size, name=None, **properties):
    return {"type": "fixed", "name": "f", "size": size, **properties} | ({"logicalType": name} if name else {})


def big_decimal(digits, scale):
    return sized(sized(digits.to_bytes(20, signed=True)) + long(scale))


ID = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
LATE = datetime(2020, 1, 2, 3, 4, 5, 678000)
LATE_MILLIS = 1577934245678
# A type, the bytes of a value, and what it is read as.
FOREIGN = {
    "enum": ({"type": "enum", "name": "e", "symbols": ["A", "B"]}, long(1), "B"),
    "fixed": (fixed(3), b"a\0\xff", b"a\0\xff"),
    "empty fixed": (fixed(0), b"", b""),
    "null": ("null", b"", None),
    "null last": (["long", "null"], long(0) + long(-(2**63)), -(2**63)),
    "one branch": (["double"], long(0) + struct.pack("<d", 0.1), 0.1),
    "int or long": (["int", "null", "long"], long(2) + long(2**40), 2**40),
    "float or double": (["float", "double"], long(0) + struct.pack("<f", 0.5), 0.5),
    "fixed decimal": (fixed(20, "decimal", precision=9, scale=2), (-150).to_bytes(20, signed=True), Decimal("-1.50")),
    "quoted precision": (logical("bytes", "decimal", precision="4", scale="1"), sized(b"\x0f"), Decimal("1.5")),
    "invalid decimal": (logical("bytes", "decimal", precision=1, scale=2), sized(b"\x0f"), b"\x0f"),
    "wide decimal": (logical("bytes", "decimal", precision=60, scale=2), sized(b"\x0f"), Decimal("0.15")),
    "wider decimal": (logical("bytes", "decimal", precision=60), sized((10**50).to_bytes(22)), str(10**50)),
    "big-decimal": (logical("bytes", "big-decimal"), big_decimal(-15, 3), Decimal("-0.015")),
    "big-decimal of thousands": (logical("bytes", "big-decimal"), big_decimal(15, -3), Decimal(15000)),
    "custom-decimal": (logical("long", "custom-decimal", precision=18, scale=2), long(-5), Decimal("-0.05")),
    "uuid text": (logical("string", "uuid"), sized(str(ID).encode()), str(ID)),
    "uuid bytes": (fixed(16, "uuid"), ID.bytes, str(ID)),
    "duration": (fixed(12, "duration"), struct.pack("<3I", 14, 3, 4500), "P14M3DT4.5S"),
    "time-millis": (logical("int", "time-millis"), long(11045678), "03:04:05.678"),
    "time-micros": (logical("long", "time-micros"), long(1), "00:00:00.000001"),
    "timestamp-millis": (logical("long", "timestamp-millis"), long(LATE_MILLIS), LATE.replace(tzinfo=UTC)),
    "timestamp-nanos": (logical("long", "timestamp-nanos"), long(LATE_MILLIS * 10**6), LATE.replace(tzinfo=UTC)),
    "finer instant": (logical("long", "timestamp-nanos"), long(-1), "1969-12-31 23:59:59.999999999Z"),
    "local-timestamp-millis": (logical("long", "local-timestamp-millis"), long(LATE_MILLIS), LATE),
    "local-timestamp-nanos": (logical("long", "local-timestamp-nanos"), long(LATE_MILLIS * 10**6), LATE),
    "varchar": (logical("string", "varchar", maxLength=5), sized(b"abc"), "abc"),
    "unknown logical type": (logical("long", "furlongs"), long(3), 3),
    "negative counts": (array("int"), long(-2) + sized(long(1) + long(300)) + long(1) + long(3) + long(0), [1, 300, 3]),
    "array of nothing": (array("null"), long(3) + long(0), [None] * 3),
}


def test_other_writers_types(source, read):
    # One file, since each run of the program costs more than each case.
    schema = record(**{f"c{i}": kind for i, (kind, _, _) in enumerate(FOREIGN.values())})
    source.write_bytes(header(schema) + block(2, b"".join(data for _, data, _ in FOREIGN.values()) * 2))
    expected = {name: value for name, (_, _, value) in FOREIGN.items()}
    assert [dict(zip(FOREIGN, row, strict=True)) for row in tuples(read().to_pylist())] == [expected] * 2


def test_local_nanoseconds_widen(penstock, source):
    source.write_bytes(header(record(t=logical("long", "local-timestamp-nanos"))) + block(2, long(0) + long(-1)))
    assert penstock.ok("copy", source, "-").stdout == "t\n1970-01-01 00:00:00\n1969-12-31 23:59:59.999999999\n"


def test_named_types_and_unions_of_several(source, read):
    point = record("point", x="int") | {"namespace": "geo"}
    schema = record(a=point, b=array("geo.point"), u=["string", "null", "geo.point", {"type": "map", "values": "long"}])
    choices = ["s", None, ("geo.point", {"x": 3}), ("map", {"k": 4})]
    avro.write(source, schema, [{"a": {"x": 1}, "b": [{"x": 2}], "u": choice} for choice in choices])
    none = {"member0": None, "member1": None, "member2": None}
    members = [none | {"member0": "s"}, None, none | {"member1": {"x": 3}}, none | {"member2": [("k", 4)]}]
    assert read().to_pylist() == [{"a": {"x": 1}, "b": [{"x": 2}], "u": member} for member in members]
    assert (
        values(read("--columns", "u", "--cast", "u=string"))[2] == '{"member0":null,"member1":{"x":3},"member2":null}'
    )


def test_a_value_that_is_no_record_is_one_column(source, read):
    avro.write(source, array("long"), [[1], []])
    assert read().to_pylist() == [{"value": [1]}, {"value": []}]


def test_a_recursive_column_is_refused_by_name_and_can_be_left_out(source, read, refusal):
    avro.write(source, record("node", next=["null", "node"], id="int"), [{"id": 1, "next": {"id": 2, "next": None}}])
    assert re.search(r"column next .* recursive record .*node.*--columns", refusal(), re.DOTALL)
    assert values(read("--columns", "id")) == [1]


def test_values_that_break_their_type_are_unfit(source, read, refusal):
    small = logical("bytes", "decimal", precision=2)
    rows = [
        {"v": [{"s": "kept", "d": Decimal(1)}, {"s": "too", "d": value}]} for value in (Decimal(2), b"\x7f", Decimal(3))
    ]
    avro.write(source, record(v=array(record("e", s="string", d=small))), rows)
    assert re.search(r"column v holds .*127.* row 2 of .*in.avro", refusal())
    rows[1]["v"][1]["d"] = None
    assert read("--unfit", "null").to_pylist() == rows

    source.write_bytes(header(record(s="string")) + block(1, sized(b"\xff")))
    assert "column s holds" in refusal()
    assert values(read("--cast", "s=binary")) == [b"\xff"]


@pytest.mark.parametrize(
    ("metadata", "hybrid"),
    [
        ({}, False),
        ({"org.apache.spark.version": "2.4.8"}, True),
        ({"org.apache.spark.version": "3.5.1"}, False),
        ({"org.apache.spark.version": "3.5.1", "org.apache.spark.legacyDateTime": ""}, True),
        ({"writer.proleptic": "false"}, True),
    ],
)
def test_the_old_calendar(source, read, metadata, hybrid):
    schema = record(d=array(logical("int", "date")), t=logical("long", "timestamp-micros"))
    day = JULIAN_YEAR_ONE + 10
    source.write_bytes(
        header(schema, metadata) + block(1, long(2) + long(0) + long(day) + long(0) + long(day * 86400 * 10**6))
    )
    meant = datetime(1, 1, 11 if hybrid else 9, tzinfo=UTC)
    assert read().to_pylist() == [{"d": [date(1970, 1, 1), meant.date()], "t": meant}]


def test_hives_timestamps_are_on_the_writers_clock(source, read, refusal):
    def write(millis, **metadata):
        schema = record(t=logical("long", "timestamp-millis"))
        source.write_bytes(header(schema, {"writer.time.zone": "America/New_York"} | metadata) + block(1, long(millis)))

    write(LATE_MILLIS)
    assert values(read()) == [LATE - timedelta(hours=5)]
    write(LATE_MILLIS, **{"writer.time.zone": "GMT+08:00"})
    assert values(read()) == [LATE.replace(tzinfo=UTC)]
    write(-(10**13), **{"writer.zone.conversion.legacy": "true"})
    assert "before 1900" in refusal()


def test_sqoops_files(source, read, refusal):
    columns = {"Order Date": ("long", 91), "at": ("long", 92), "ts": ("long", 93), "price": ("string", 2)}
    fields = [
        {
            "name": name.replace(" ", ""),
            "type": ["null", kind],
            "default": None,
            "columnName": name,
            "sqlType": str(code),
        }
        for name, (kind, code) in columns.items()
    ]

    def write(*rows):
        avro.write(
            source,
            record() | {"fields": fields},
            [dict(zip((f["name"] for f in fields), row, strict=True)) for row in rows],
        )

    write((JULIAN_YEAR_ONE * 86400_000, 1000, LATE_MILLIS, "12.50"), (None, None, None, "7"))
    assert read().to_pylist() == [
        {"Order Date": date(1, 1, 1), "at": "00:00:01", "ts": LATE.replace(tzinfo=UTC), "price": Decimal("12.50")},
        {"Order Date": None, "at": None, "ts": None, "price": Decimal(7)},
    ]
    write((-9 * 3600_000, 0, LATE_MILLIS, None))
    assert "--timezone" in refusal()
    assert tuples(read("--timezone", "Asia/Tokyo", "--cast", "ts=timestamp").to_pylist()) == [
        (date(1970, 1, 1), "09:00:00", LATE + timedelta(hours=9), None)
    ]


def large_file(source, blocks, rows_each, filler=b"x" * 1000):
    """Rows of an id and `filler`, uncompressed. Returns the number of rows."""
    with source.open("wb") as file:
        file.write(header(record(id="long", s="string")))
        for first in range(0, blocks * rows_each, rows_each):
            file.write(block(rows_each, b"".join(long(i) + sized(filler) for i in range(first, first + rows_each))))
    return blocks * rows_each


def test_a_large_file_is_read_in_pieces(penstock, source, read, refusal):
    count = large_file(source, 400, 70)
    assert "in 4 pieces" in penstock.ok("copy", source, "x", "--dry-run").stdout
    assert values(read("-j", 3, "--columns", "id")) == list(range(count))
    assert values(read("--limit", 20000, "--columns", "id")) == list(range(20000))

    whole = source.read_bytes()
    at = whole.index(MARKER, 20_000_000) + 16
    spoilt = whole.index(b"x" * 1000, at + 1100)
    source.write_bytes(whole[:spoilt] + b"\xff" + whole[spoilt + 1 :])
    assert f"row 3 of the block at byte {at}" in refusal("-j", 3)

    # A piece would start after this marker, and its block would be lost.
    at = whole.index(MARKER, len(header(record(id="long", s="string"))) + len(whole) // 4)
    source.write_bytes(whole[:at] + b"?" + whole[at + 1 :])
    assert f"byte {at} does not start the marker" in refusal("-j", 3)


def test_data_that_looks_like_a_marker_is_never_taken_for_rows(source, refusal, read):
    decoy = MARKER + block(1, long(7) + sized(b""))
    large_file(source, 2, 10, decoy)
    assert values(read()) == list(range(20))
    large_file(source, 9, 1000, decoy * 30)
    assert "marker" in refusal("-j", 1)


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy"])
def test_a_block_larger_than_memory(penstock, source, out, codec):
    rng = random.Random(0)
    data = b"".join(sized(rng.randbytes(10).hex().encode() * 50) for _ in range(1000)) * 150
    if codec == "deflate":
        data = zlib.compress(data, 1, -15)
    elif codec == "snappy":
        data = bytes(cramjam.snappy.compress_raw(data)) + zlib.crc32(data).to_bytes(4)
    source.write_bytes(header(record(s="string"), {"avro.codec": codec}) + block(150_000, data))
    peak = penstock.ok("copy", source, out, "--format", "avro", "--memory", "96MiB", "--json", wrapper=PRINT_PEAK_KIB)
    *report, kib = peak.stdout.splitlines()
    assert json.loads("".join(report))["rows"] == 150_000
    assert int(kib) < 128 << 10 or "ASAN_OPTIONS" in penstock.env


@pytest.mark.parametrize("codec", ["null", "snappy", "zstandard"])
def test_a_row_larger_than_the_buffers(source, read, codec):
    rows = [{"b": random.Random(size).randbytes(size)} for size in (1, 3_000_000, 2)]
    avro.write(source, record(b="bytes"), rows, codec=codec)
    assert read().to_pylist() == rows


def test_a_snappy_literal_larger_than_the_buffers(source, read):
    value = random.Random(0).randbytes(3_000_000)
    data = sized(value)
    literal = long(len(data) // 2) + b"\xfc" + struct.pack("<I", len(data) - 1) + data
    checksum = zlib.crc32(data).to_bytes(4)
    source.write_bytes(header(record(b="bytes"), {"avro.codec": "snappy"}) + block(1, literal + checksum))
    assert values(read()) == [value]


def test_a_truncated_file(source, refusal):
    head = header(record(s="string"))
    whole = head + block(2, sized(b"a" * 100) * 2)
    for size in (5, 30, len(head) - 1, len(head) + 1, len(head) + 2, len(head) + 50, len(whole) - 16, len(whole) - 1):
        source.write_bytes(whole[:size])
        assert f"ends too soon, at byte {size}" in refusal()
    source.write_bytes(b"")
    assert "does not start as an Avro" in refusal()


DAMAGED = {
    "a boolean is 2": ("boolean", 1, b"\2"),
    "an int is 2147483648": ("int", 1, long(2**31)),
    "more than 64 bits": ("long", 1, b"\xff" * 10 + b"\0"),
    "a length is -1": ("string", 1, long(-1)),
    "ends before its rows": ("string", 1, long(2**62) + b"abc"),
    "ends before its rows do": ("long", 2**62, long(1)),
    "goes on after its last row": ("long", 1, long(1) + long(2)),
    "branch of a union is 2": (["null", "long"], 1, long(2)),
    "enum's number is 1": ({"type": "enum", "name": "e", "symbols": ["A"]}, 1, long(1)),
    "size of an array's items is 5": (array("int"), 1, long(-1) + long(5) + long(1) + long(0)),
    "a row claims more than": (array("int"), 1, long(-(2**63)) + long(1) + long(0)),
    "values that take no bytes": (array(record("e", n="null")), 1, long(2**40) + long(0)),
    "10,000,000 values": ("null", 2**60, b""),
    "is no big-decimal": (logical("bytes", "big-decimal"), 1, sized(long(40) + b"\1")),
    "a decimal has 2000 bytes": (logical("bytes", "decimal", precision=9), 1, sized(b"\1" * 2000)),
}


@pytest.mark.parametrize("message", DAMAGED)
def test_a_damaged_block(source, refusal, message):
    kind, rows, data = DAMAGED[message]
    head = header(record(v=kind)) + block(0, b"")
    source.write_bytes(head + block(rows, data))
    assert re.search(f"in.avro: the block at byte {len(head)}: .*{message}", refusal())


@pytest.mark.parametrize("codec", list(CODECS.values())[1:])
def test_damaged_compression(source, refusal, codec):
    avro.write(source, record(s="string"), [{"s": str(i)} for i in range(9)], codec=codec, sync_marker=MARKER)
    head, data, _ = source.read_bytes().split(MARKER)
    cut = data[2:-1] if codec == "snappy" else data[2:-6]
    source.write_bytes(head + MARKER + block(9, cut + b"?" * (codec == "snappy")))
    assert re.search(f"block at byte {len(head) + 16}: its compressed data is damaged", refusal())


def doubling(levels):
    return (
        "int"
        if levels == 0
        else record(f"r{levels}", a=doubling(levels - 1), b=f"r{levels - 1}" if levels > 1 else "int")
    )


BAD_HEADERS = {
    "stops being JSON": header('{"type": '),
    "does not define the type": header(record(v="absent")),
    "nests more than 200 deep": header("[" * 100_000 + "]" * 100_000),
    "more than 100,000 types": header(doubling(20)),
    "record with no fields": header(record(v=record("e"))),
    "compressed with .xz.": header(record(v="int"), {"avro.codec": "xz"}),
    "header claims more than": b"Obj\x01" + long(1) + long(2**40),
    "starts a block of -1 rows": header(record(v="int")) + block(-1, b""),
}


@pytest.mark.parametrize("message", BAD_HEADERS)
def test_a_bad_header(source, refusal, message):
    source.write_bytes(BAD_HEADERS[message])
    assert re.search(message, refusal())
