"""Random tables, copied with random options, come back unchanged. Each test's seed reproduces it."""

import struct
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import pytest
from readers import assert_rows


def integers(bits):
    return lambda rng: rng.randrange(-(1 << (size := rng.randrange(bits))), 1 << size)


def reals(code):
    return lambda rng: struct.unpack(code, rng.randbytes(struct.calcsize(code)))[0]


def decimals(precision, scale):
    return lambda rng: Decimal(f"{rng.choice('+-')}{rng.randrange(10 ** rng.randint(0, precision))}e{-scale}")


def text(rng):
    return "".join(rng.choices("ab ,{}\"'\\\n\tNULé漢😀", k=rng.choice([0, 1, 3, 15, 16, 17, 33, 200])))


def timestamp(rng):
    return datetime(1, 1, 2) + timedelta(microseconds=rng.randrange(9990 * 365 * 86_400_000_000))


def random_scalar(rng):
    precision = rng.choice([1, 9, 10, 18, 19, 38, rng.randint(1, 38)])
    scale = rng.randint(0, precision)
    return rng.choice(
        [
            ("boolean", lambda rng: rng.random() < 0.5),
            ("smallint", integers(16)),
            ("integer", integers(32)),
            ("bigint", integers(64)),
            ("real", reals("f")),
            ("float8", reals("d")),
            (f"numeric({precision},{scale})", decimals(precision, scale)),
            ("numeric", decimals(precision, scale)),
            ("text", text),
            ("bytea", lambda rng: rng.randbytes(rng.randrange(40))),
            ("date", lambda rng: date.fromordinal(rng.randint(1, date.max.toordinal()))),
            ("timestamp", timestamp),
            ("timestamptz", lambda rng: timestamp(rng).replace(tzinfo=UTC)),
        ]
    )


def random_column(rng, rows):
    """A type and its values, which repeat a lot or little, and are NULL never, sometimes or always."""
    declared, scalar = random_scalar(rng)
    nulls = rng.choice([0, 0, 0.01, 0.5, 0.99, 1])
    is_array = rng.random() < 0.25

    def value():
        if is_array:
            return [None if rng.random() < 0.2 else scalar(rng) for _ in range(rng.randrange(4))]
        return scalar(rng)

    pool = [value() for _ in range(rng.choice([1, 3, 300, rows]))]
    return declared + "[]" * is_array, [None if rng.random() < nulls else rng.choice(pool) for _ in range(rows)]


@pytest.mark.parametrize("seed", range(16))
def test_random_table(penstock, pg, tmp_path, seed):
    rng = Random(seed)
    count = rng.choice([1, 7, 129, 1025, 5000])
    columns = [random_column(rng, count) for _ in range(rng.randint(1, 14))]
    rows = list(zip(range(count), *(values for _, values in columns), strict=True))
    # Nearly empty pages let a few thousand rows fill enough of them to be read in parallel.
    declarations = ", ".join(f"c{i} {declared}" for i, (declared, _) in enumerate(columns))
    pg.execute(f"CREATE TABLE t(id int, {declarations}) WITH (fillfactor = 10)")
    with pg.connect() as connection, connection.cursor().copy("COPY t FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)

    options = ["-j", rng.randint(1, 4), "--compression", rng.choice(["snappy", "zstd", "gzip", "lz4", "none"])]
    options += ["--timezone", rng.choice(["UTC", "Europe/Amsterdam", "Pacific/Apia"])]
    if rng.random() < 0.5:
        options += [
            "--split-by",
            rng.choice([f"c{i}" for i in range(len(columns)) if "[" not in columns[i][0]] or ["id"]),
        ]
    if rng.random() < 0.3:
        options += ["--partition-by", "p='p' || id % 5"]
        rows = [(*row, f"p{row[0] % 5}") for row in rows]
    assert penstock.json("copy", pg.url, "out", "--table", "t", *options)["rows"] == count
    assert_rows(tmp_path / "out", rows)
