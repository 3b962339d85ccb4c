"""ORC, read and written. pyarrow is the other side; test_orc_spark.py has Java's."""

import csv
import io
import math
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import orc_files as of
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from peak_memory import PRINT_PEAK_KIB
from pyarrow import orc
from readers import data_files

CODECS = ["none", "zlib", "snappy", "zstd", "lz4"]
EPOCH_2015 = 1420070400


def integers(rng, bits, count):
    """Stretches of each shape that the run-length encodings tell apart."""
    values: list[int] = []
    top = 2 ** (bits - 1)
    while len(values) < count:
        size, spread = rng.choice([1, 2, 3, 11, 300, 1100]), 2 ** rng.randrange(bits)
        start, step = (
            rng.choice([-top, top - 1, 0, rng.randrange(-top, top) >> rng.randrange(bits)]),
            rng.randint(-3, 3),
        )
        near = [start + rng.randrange(spread) for _ in range(size)]
        outliers = [start + (spread if rng.random() < 0.02 else rng.randrange(8)) for _ in range(size)]
        steps = [start + step * i for i in range(size)]
        values += rng.choice([near, sorted(near), sorted(near, reverse=True), outliers, steps, [start] * size])
    return [max(-top, min(top - 1, value)) for value in values[:count]]


def random_table(seed, rows):
    rng = random.Random(seed)

    def holed(values):
        share = rng.choice([0, 0, 0.02, 0.6])
        return [None if rng.random() < share else value for value in values]

    def column(make, type_=None):
        return pa.array(holed([make() for _ in range(rows)]), type_)

    def word():
        return rng.choice(["", "a", "naïve", "日本語" * 30, "zebra\0"])

    def decimal(precision, scale):
        def make():
            return Decimal(f"{rng.choice('+-')}{rng.randrange(10 ** rng.randint(1, precision))}e-{scale}")

        return column(make, pa.decimal128(precision, scale))

    def micros():
        unit = 10 ** rng.randrange(7)
        return rng.randrange(-(10 ** rng.randrange(16)), 10 ** rng.randrange(16)) // unit * unit

    def some(make):
        return [None if rng.random() < 0.2 else make() for _ in range(rng.randrange(4))]

    def record():
        return {
            "on": rng.choice([True, False, None]),
            "tags": some(word),
            "at": rng.choice([None, {"x": rng.random()}]),
        }

    fields = [("on", pa.bool_()), ("tags", pa.list_(pa.string())), ("at", pa.struct([("x", pa.float64())]))]
    columns = {f"i{bits}": pa.array(holed(integers(rng, bits, rows)), f"int{bits}") for bits in (8, 16, 32, 64)}
    table = pa.table(
        columns
        | {
            "flag": column(lambda: rng.random() < 0.5),
            "real": column(lambda: rng.choice([rng.random(), -math.inf]), pa.float32()),
            "double": column(lambda: rng.gauss(0, 1e100)),
            "d9": decimal(9, 2),
            "d18": decimal(18, 0),
            "d38": decimal(38, 20),
            "word": column(word),
            "text": column(lambda: rng.randbytes(rng.randrange(50)).hex()),
            "bytes": column(lambda: rng.randbytes(rng.randrange(9))),
            "day": column(lambda: rng.randint(-719162, 2932896), pa.date32()),
            "local": column(micros, pa.timestamp("us")),
            "instant": column(micros, pa.timestamp("us", "UTC")),
            "lists": column(lambda: some(lambda: some(lambda: rng.randrange(99))), pa.list_(pa.list_(pa.int32()))),
            "map": column(lambda: list(zip("abc", some(word), strict=False)), pa.map_(pa.string(), pa.string())),
            "struct": column(record, pa.struct(fields)),
            "nothing": pa.nulls(rows, pa.string()),
        }
    )
    # pyarrow writes damaged ORC if a NULL struct has fields that are not NULL. Parquet makes them NULL.
    pq.write_table(table, stored := io.BytesIO())
    return pq.read_table(stored)


def assert_same(got, expected):
    assert got.column_names == expected.column_names
    for name in got.column_names:
        assert got[name].cast(expected[name].type).equals(expected[name]), name


def texts(penstock, path, *options, **more):
    """The values of a file with one column, as CSV spells them."""
    done = penstock.ok("copy", path, "-", "--no-header", *options, **more)
    return [row[0] if row else None for row in csv.reader(io.StringIO(done.stdout))]


@pytest.mark.parametrize(("seed", "codec"), list(enumerate(CODECS)))
def test_every_type_both_ways(penstock, tmp_path, seed, codec):
    table = random_table(seed, 3000)
    table = pa.concat_tables([table] * 4)  # More than one group of the index.
    version = "0.11" if seed % 2 else "0.12"
    theirs = {"compression": "uncompressed" if codec == "none" else codec, "file_version": version}
    orc.write_table(table, tmp_path / "in.orc", dictionary_key_size_threshold=0.5, stripe_size=1 << 19, **theirs)
    penstock.ok("copy", "in.orc", "out.orc", "--compression", codec)
    written = orc.ORCFile(tmp_path / "out.orc")
    assert written.compression == theirs["compression"].upper()
    assert written.schema.types == orc.ORCFile(tmp_path / "in.orc").schema.types
    assert_same(written.read(), table)
    penstock.ok("copy", "out.orc", "out.parquet")
    assert_same(pq.read_table(tmp_path / "out.parquet"), table)


@pytest.mark.parametrize("seed", range(3))
def test_integer_runs(penstock, tmp_path, seed):
    rng = random.Random(seed)
    table = pa.table({f"i{bits}": pa.array(integers(rng, bits, 60_000), f"int{bits}") for bits in (16, 32, 64)})
    orc.write_table(table, tmp_path / "in.orc", compression_strategy="compression")
    penstock.ok("copy", "in.orc", "out.orc")
    assert_same(orc.read_table(tmp_path / "out.orc"), table)
    penstock.ok("copy", "out.orc", "out.parquet")
    assert_same(pq.read_table(tmp_path / "out.parquet"), table)


TIMES = [
    "0001-01-01 00:00:00.000001",
    "1582-10-10 12:00:00.5",
    "1969-12-31 23:59:58.000999",
    "1969-12-31 23:59:58.001",
    "1969-12-31 23:59:59",
    "1969-12-31 23:59:59.000999",
    "1969-12-31 23:59:59.001",
    "1969-12-31 23:59:59.999999",
    "1970-01-01 00:00:00.5",
    "2014-12-31 23:59:59.25",
    "2021-03-14 02:30:00",
    "9999-12-31 23:59:59.999999",
]


@pytest.mark.parametrize(("type_", "suffix"), [("timestamp", ""), ("timestamptz", "Z"), ("timestamp(9)", "")])
def test_timestamps_of_all_years(penstock, tmp_path, type_, suffix):
    finer = ["0001-01-01 00:00:00.000000001", "1969-12-31 23:59:59.999999999", "9999-12-31 23:59:59.9999999"]
    times = [time + suffix for time in TIMES + (finer if type_ == "timestamp(9)" else [])]
    pq.write_table(pa.table({"v": times}), tmp_path / "in.parquet")
    for name, zone in ("a.orc", "UTC"), ("b.orc", "America/New_York"):
        penstock.ok("copy", "in.parquet", name, "--cast", f"v={type_}", env={"TZ": zone, "TZDIR": "absent"})
    assert (tmp_path / "a.orc").read_bytes() == (tmp_path / "b.orc").read_bytes()
    penstock.ok("copy", "in.parquet", "direct.parquet", "--cast", f"v={type_}")
    assert texts(penstock, "a.orc", env={"TZ": "Asia/Tokyo"}) == texts(penstock, "direct.parquet")
    assert type_ in penstock.ok("schema", "a.orc").stdout


def test_times_around_1970_agree_with_pyarrow(penstock, tmp_path):
    nanos = [second * 10**9 + part for second in range(-3, 2) for part in (0, 1, 999_999, 10**6, 5 * 10**8, 10**9 - 1)]
    table = pa.table({"v": pa.array(nanos, pa.timestamp("ns"))})
    orc.write_table(table, tmp_path / "in.orc")
    penstock.ok("copy", "in.orc", "out.orc")
    assert_same(orc.read_table(tmp_path / "out.orc"), table)
    assert texts(penstock, "in.orc")[:2] == ["1969-12-31 23:59:57", "1969-12-31 23:59:57.000000001"]
    refusal = penstock.fails("copy", "in.orc", "hive.orc", "--compat", "hive").stderr
    assert "Hive cannot read 1969-12-31 23:59:59.001" in refusal
    assert "column" in refusal


def test_a_late_nanosecond_in_a_nested_value_widens_it(penstock, tmp_path):
    type_ = pa.map_(pa.string(), pa.struct([("at", pa.list_(pa.timestamp("ns"))), ("n", pa.int8())]))
    rows = [[("k", {"at": [1000, None], "n": 1}), ("none", None)], None, []] * 4000 + [[("k", {"at": [1], "n": None})]]
    table = pa.table({"v": pa.array(rows, type_)})
    orc.write_table(table, tmp_path / "in.orc")
    penstock.ok("copy", "in.orc", "out.orc")
    assert orc.read_table(tmp_path / "out.orc").equals(table)


@pytest.mark.parametrize(
    ("zone", "expected"),
    [
        (None, ["2015-07-01 00:00:00", "1800-01-01 00:00:00"]),
        ("GMT+05:30", ["2015-07-01 00:00:00", "1800-01-01 00:00:00"]),
        ("America/Los_Angeles", ["2015-07-01 01:00:00", "1800-01-01 00:00:00"]),
        ("PST", ["2015-07-01 01:00:00", "1800-01-01 00:00:00"]),
        ("Australia/Sydney", ["2015-06-30 23:00:00", "1799-12-31 23:00:00"]),
    ],
)
def test_timestamps_show_the_writers_clock(penstock, tmp_path, zone, expected):
    seconds = [int(datetime(*day, tzinfo=UTC).timestamp()) - EPOCH_2015 for day in ((2015, 7, 1), (1800, 1, 1))]
    streams = {of.DATA: of.signed(*seconds), of.SECONDARY: of.unsigned(0, 0)}
    (tmp_path / "in.orc").write_bytes(of.one_column(of.TIMESTAMP, 2, streams, zone=zone))
    assert texts(penstock, "in.orc", env={"TZ": "Asia/Tokyo", "TZDIR": "absent"}) == expected


@pytest.mark.parametrize(
    ("footer", "first"),
    [([], "0001-01-03"), ([(11, 1)], "0001-01-03"), ([(11, 2)], "0001-01-01"), ([(9, 1)], "0001-01-01")],
    ids=["old Java", "hybrid", "Gregorian", "C++"],
)
def test_calendars(penstock, tmp_path, footer, first):
    (tmp_path / "in.orc").write_bytes(of.one_column(of.DATE, 2, {of.DATA: of.signed(-719162, -141427)}, footer=footer))
    assert texts(penstock, "in.orc") == [first, "1582-10-15"]


def test_decimals_of_hive_0_11(penstock, tmp_path):
    def write(*pairs):
        digits = b"".join(of.varint(of.zigzag(value)) for value, _ in pairs)
        streams = {of.DATA: digits, of.SECONDARY: of.signed(*(scale for _, scale in pairs))}
        (tmp_path / "in.orc").write_bytes(of.one_column(of.DECIMAL, len(pairs), streams))
        assert [Decimal(text) for text in texts(penstock, "in.orc")] == [Decimal(f"{v}e{-s}") for v, s in pairs]

    write((-15, 1), (7, 0), (1, -3))
    write((-15, 1), (1, 25))
    write((10**37, 0), (1, 40))


def test_char_and_varchar_are_strings(penstock, tmp_path):
    for number, name in (of.CHAR, "char(3)"), (of.VARCHAR, "varchar(3)"):
        streams = {of.DATA: b"a  abc", of.LENGTH: of.unsigned(3, 3)}
        (tmp_path / "in.orc").write_bytes(of.one_column(number, 2, streams, more=[(4, 3)]))
        assert texts(penstock, "in.orc") == ["a  ", "abc"]
        assert name in penstock.ok("schema", "in.orc").stdout


def test_a_union_is_refused_by_column(penstock, tmp_path):
    types = [of.kind(of.STRUCT, [1, 3], ["either", "n"]), of.kind(of.UNION, [2]), of.kind(of.LONG), of.kind(of.LONG)]
    streams = {(1, of.DATA): b"\xff\0", (2, of.DATA): of.signed(1), (3, of.DATA): of.signed(7)}
    (tmp_path / "in.orc").write_bytes(of.make_file(types, 1, streams))
    assert "column either of" in penstock.fails("copy", "in.orc", "-").stderr
    assert texts(penstock, "in.orc", "--columns", "n") == ["7"]


ONE = {of.DATA: of.signed(1)}
NULL_KEY = {(1, of.LENGTH): of.unsigned(1), (2, of.PRESENT): b"\xff\0", (3, of.DATA): of.signed(1)}
ROOT = of.kind(of.STRUCT, [1], ["v"])
REFUSED = {
    "encrypted": of.one_column(of.LONG, 1, ONE, footer=[(10, b"")]),
    "LZO": of.one_column(of.LONG, 1, ONE, script=[(2, 3)]),
    "later version": of.one_column(of.LONG, 1, ONE, script=[(4, 1), (4, 9999)]),
    "ends too soon": of.one_column(of.LONG, 2, ONE),
    "more values than": of.one_column(of.LONG, 1, {of.DATA: of.signed(1, 2)}),
    "too large for its type": of.one_column(2, 1, {of.DATA: of.signed(40000)}),
    "length is damaged": of.one_column(of.STRING, 1, {of.LENGTH: of.unsigned(2**60)}),
    "more than 1": of.make_file([ROOT, of.kind(of.LIST, [2]), of.kind(4)], 1, {(1, of.LENGTH): of.unsigned(2**29)}),
    "make a tree": of.make_file([ROOT, of.kind(of.LIST, [1])], 0, {}),
    "Mars/Olympus": of.one_column(of.TIMESTAMP, 1, ONE | {of.SECONDARY: of.unsigned(0)}, zone="Mars/Olympus"),
    "1500-02-29": of.one_column(of.DATE, 1, {of.DATA: of.signed(-171596)}),
    "12345": of.one_column(of.DECIMAL, 1, {of.DATA: of.varint(24690), of.SECONDARY: of.signed(0)}, more=[(5, 3)]),
    "\\xff": of.one_column(of.STRING, 1, {of.DATA: b"\xff", of.LENGTH: of.unsigned(1)}),
    "column v": of.make_file([ROOT, of.kind(of.MAP, [2, 3]), of.kind(of.LONG), of.kind(of.LONG)], 1, NULL_KEY),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_refusals(penstock, tmp_path, reason):
    (tmp_path / "in.orc").write_bytes(REFUSED[reason])
    assert reason.lower() in penstock.fails("copy", "in.orc", "out.orc").stderr.lower()
    assert not (tmp_path / "out.orc").exists()


def test_a_transactional_file_is_refused(penstock, tmp_path):
    names = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction"]
    orc.write_table(pa.table({name: [0] for name in names} | {"row": [{"a": 1}]}), tmp_path / "bucket_00000")
    assert "transactional (ACID) Hive table" in penstock.fails("copy", "bucket_00000", "-").stderr


def test_damage_gives_rows_or_an_error(penstock, tmp_path):
    orc.write_table(random_table(9, 40), tmp_path / "in.orc", dictionary_key_size_threshold=1)
    whole = (tmp_path / "in.orc").read_bytes()
    rng = random.Random(1)
    for size in 2, 3, 4, len(whole) // 2, len(whole) - 30, len(whole) - 1:
        (tmp_path / "cut.orc").write_bytes(whole[:size])
        assert "cut.orc" in penstock.fails("copy", "cut.orc", "-").stderr
    for _ in range(30):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[rng.randrange(len(whole))] = rng.randrange(256)
        (tmp_path / "bad.orc").write_bytes(damaged)
        assert penstock.run("copy", "bad.orc", "-").returncode in (0, 1)


def test_a_table_as_hive_and_spark_leave_it(penstock, pg, tmp_path):
    (tmp_path / "t").mkdir()
    (tmp_path / "t/000000_0").touch()
    for number, name in enumerate(["000001_0", "000001_0_copy_1", "part-00000-1f-c000"]):
        orc.write_table(pa.table({"_col0": [number], "_col1": ["x"]}), tmp_path / "t" / name)
    assert penstock.json("copy", "t", "first.orc")["rows"] == 3
    orc.write_table(pa.table({"_col0": [3], "_col1": ["y"]}), tmp_path / "t/part-00001-1f-c000.snappy.orc")
    pg.execute("CREATE TABLE t (id int, name text)")
    penstock.ok("copy", "t", pg.url, "--mode", "append")
    assert pg.query("SELECT * FROM t ORDER BY 1") == [(0, "x"), (1, "x"), (2, "x"), (3, "y")]
    penstock.ok("copy", "first.orc", "t", "--format", "orc", "--mode", "append")
    assert penstock.json("copy", "t", "all.orc")["rows"] == 7


def test_numbers_with_no_declared_precision(penstock, pg, tmp_path):
    """Row 1 of the known traps."""
    values = ["7", "0.1234567890123456789012345", "1e40", "1e-60"]
    pg.execute(f"CREATE TABLE t (v numeric); INSERT INTO t VALUES ({'), ('.join(values)})")
    penstock.ok("copy", pg.url, "t.orc", "--table", "t")
    assert [Decimal(v) for v in orc.read_table(tmp_path / "t.orc")["v"].to_pylist()] == list(map(Decimal, values))
    penstock.ok("copy", "t.orc", pg.url, "--to-table", "back")
    assert pg.query("SELECT v FROM back") == pg.query("SELECT v FROM t")


def test_an_empty_table_keeps_its_columns(penstock, tmp_path):
    table = random_table(0, 5).slice(0, 0)
    orc.write_table(table, tmp_path / "in.orc")
    penstock.ok("copy", "in.orc", "out", "--format", "orc")
    (file,) = data_files(tmp_path / "out")
    assert orc.read_table(file).schema.types == orc.read_table(tmp_path / "in.orc").schema.types
    assert penstock.json("copy", "out", "back.orc")["rows"] == 0


def test_pipes(penstock, tmp_path):
    table = pa.table({"ORCID": [1, 2]})
    piped = penstock.start("copy", "-", "-", "--format", "orc", stdin=-1, encoding=None, errors=None)
    data, _ = piped.communicate(b"ORCID\n1\n2\n")
    assert orc.read_table(io.BytesIO(data)).equals(table)
    back = penstock.start("copy", "-", "-", stdin=-1, encoding=None, errors=None)
    assert back.communicate(data)[0].split() == [b"ORCID", b"1", b"2"]


def test_compat_hive_has_no_instants(penstock, tmp_path):
    table = pa.table({"v": pa.array([[1_500_000]], pa.list_(pa.timestamp("us", "UTC")))})
    pq.write_table(table, tmp_path / "in.parquet")
    penstock.ok("copy", "in.parquet", "out.orc", "--compat", "hive")
    assert orc.read_table(tmp_path / "out.orc")["v"].type == pa.list_(pa.timestamp("ns"))
    penstock.ok("copy", "out.orc", "back.parquet")
    assert pq.read_table(tmp_path / "back.parquet").equals(table)
    assert "zstd" in penstock.fails("copy", "in.parquet", "z.orc", "--compat=hive", "--compression=zstd", code=2).stderr


def test_threads_share_a_file_whose_statistics_are_true(penstock, tmp_path):
    rows = 230_000
    table = pa.table(
        {
            "n": [None if i % 70_000 == 5 else i - 1000 for i in range(rows)],
            "few": [f"{i // 9000:03}" for i in range(rows)],
            "many": [f"{i // 2:07}" + "é" * (40 if i % 10_000 == 9999 else 0) for i in range(rows)],
            "real": [math.nan if i == 15_000 else i / 4 for i in range(rows)],
            "time": pa.array(range(-7001 * 5000, 7001 * (rows - 5000), 7001), pa.timestamp("us")),
        }
    )
    orc.write_table(table, tmp_path / "in.orc", compression="lz4")
    penstock.ok("copy", "in.orc", "out.orc", "-j", 2, "--compression", "none")
    assert orc.ORCFile(tmp_path / "out.orc").nstripes > 1
    got = orc.read_table(tmp_path / "out.orc")
    assert_same(got.drop("real"), table.drop("real"))
    columns = table.set_column(4, "time", table["time"].cast("int64")).to_pydict()
    for first, count, (root, n, few, many, real, time) in of.statistics(tmp_path / "out.orc"):
        part = {name: [v for v in values[first : first + count] if v is not None] for name, values in columns.items()}
        assert (root[1], n[1], n[10]) == ([count], [len(part["n"])], [len(part["n"]) < count])
        assert [of.unzigzag(v) for (v,) in of.parse(n[2][0]).values()] == [f(part["n"]) for f in (min, max, sum)]
        for name, found in ("few", of.parse(few[4][0])), ("many", of.parse(many[4][0])):
            assert found[1][0].decode() == min(part[name]) or len(min(part[name])) > 32
            assert found[1][0].decode() <= min(part[name]) <= max(part[name]) <= found[2][0].decode()
        (low,), (high,), _ = of.parse(real[3][0]).values()
        assert low == part["real"][0]
        assert math.isnan(high) if first <= 15_000 < first + count else high == part["real"][-1]
        low, high = (of.unzigzag(of.parse(time[9][0])[field][0]) for field in (3, 4))
        assert (low, high) == (part["time"][0] // 1000, -(-part["time"][-1] // 1000))


def test_memory_with_many_partitions_and_long_values(penstock, tmp_path):
    rows = 60_000
    days = [date(2020, 1, 1) + timedelta(i % 300) for i in range(rows)]
    long = pa.DictionaryArray.from_arrays([i % 2 for i in range(rows)], ["a" * 3000, "b" * 3000])
    table = pa.table({"n": range(rows), "long": long, "day": days})
    pq.write_table(table, tmp_path / "in.parquet", store_schema=False)
    for source, options in ("in.parquet", ("one.orc",)), ("one.orc", ("out", "--format=orc", "--partition-by=day")):
        peak = penstock.ok("copy", source, *options, "--memory", "128MiB", wrapper=PRINT_PEAK_KIB).stdout
        assert int(peak) < 128 << 10
    assert len(data_files(tmp_path / "out")) == 300
    found = ds.dataset(tmp_path / "out", format="orc", partitioning="hive").to_table(["n", "day"]).sort_by("n")
    assert_same(found, table.drop("long"))


def test_a_dictionary_that_fills_late_ends_its_stripe(penstock, tmp_path):
    values = ["x" * 2000] * 10_000 + [f"{i:0200}" for i in range(30_000)]
    table = pa.table({"v": values})
    pq.write_table(table, tmp_path / "in.parquet")
    penstock.ok("copy", "in.parquet", "out.orc", "--memory", "128MiB")
    assert orc.ORCFile(tmp_path / "out.orc").nstripes == 2
    assert orc.read_table(tmp_path / "out.orc").equals(table)
