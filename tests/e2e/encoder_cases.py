"""A table whose columns lead the Parquet page encoders down each of their paths."""

import itertools
import math
import random
import struct
from datetime import date, datetime, timedelta
from decimal import Decimal

from sqlite_files import make_database

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


def in_runs(rng, count, draw):
    """Runs of equal values, with lengths on both sides of those at which the encoders change their mind."""
    values = []
    while len(values) < count:
        values += [draw()] * rng.choice([1, 1, 1, 2, 7, 8, 9, 15, 16, 17, 47, 48, 49, 63, 64, 65, 300])
    return values[:count]


def with_nulls(rng, values):
    present = in_runs(rng, len(values), lambda: rng.random() < 0.7)
    return [value if keep else None for value, keep in zip(values, present, strict=True)]


def encoder_columns(seed, count):
    """Maps each column's name to its penstock type and its `count` values."""
    rng = random.Random(seed)

    def each(draw):
        return [draw() for _ in range(count)]

    def repeating_then_distinct(draw):
        few = [draw() for _ in range(5)]
        return [rng.choice(few) if i < count // 2 else draw() for i in range(count)]

    def of_every_width(bits):
        return [rng.getrandbits(1 + i // 64 % bits) - 2 ** (i // 64 % bits) for i in range(count)]

    def text():
        return "".join(rng.choices("ab\0\x7fé漢😀\U0010ffff", k=rng.randrange(12)))

    def real():
        value = struct.unpack("d", rng.randbytes(8))[0]
        return 0.0 if math.isnan(value) else value

    def decimal(digits, scale):
        return Decimal(f"{rng.choice([10**digits - 1, rng.randrange(10**digits)]) * rng.choice([-1, 1])}e-{scale}")

    columns = {
        "widths": ("bigint", of_every_width(54)),
        "too_wide": ("bigint", of_every_width(64)),
        "int_widths": ("int", of_every_width(29)),
        "int_too_wide": ("int", of_every_width(32)),
        "near_max": ("bigint", each(lambda: INT64_MAX - rng.getrandbits(20))),
        "near_min": ("bigint", [INT64_MIN + i for i in range(count)]),
        "extremes": ("bigint", each(lambda: rng.choice([INT64_MIN, -1, 0, INT64_MAX]))),
        "falling": ("bigint", list(itertools.accumulate(each(lambda: -rng.randrange(3))))),
        "constant": ("bigint", [7] * count),
        "runs": ("smallint", in_runs(rng, count, lambda: rng.randrange(-(2**15), 2**15))),
        "tiny": ("tinyint", each(lambda: rng.randrange(-128, 128))),
        "growing": ("bigint", [rng.randrange(1 + i // 20) * 1_000_003 for i in range(count)]),
        "fall_back": ("bigint", repeating_then_distinct(lambda: rng.getrandbits(40))),
        "late": ("bigint", [None if i < count // 2 else i % 5 for i in range(count)]),
        "gap": ("string", [None if count // 8 < i < count - 9 else str(i % 5) for i in range(count)]),
        "nothing": ("bigint", [None] * count),
        "flag": ("boolean", in_runs(rng, count, lambda: rng.random() < 0.5)),
        "reals": ("double", repeating_then_distinct(real)),
        "zeros": ("double", each(lambda: rng.choice([0.0, -0.0]))),
        "floats": ("float", each(lambda: rng.choice([math.inf, -math.inf, -0.0, rng.randrange(-999, 999) / 8]))),
        "words": ("string", repeating_then_distinct(text)),
        "blank": ("string", [""] * count),
        "long_text": ("string", [text() * 30_000 if i % 9973 == 5 else f"é{i}" for i in range(count)]),
        "cut_bounds": ("string", each(lambda: "a" * rng.randrange(4) + rng.choice("\x7f漢\ud7ff\U0010ffff") * 70)),
        "blobs": ("binary", repeating_then_distinct(lambda: rng.randbytes(rng.randrange(10)))),
        "high_blobs": ("binary", each(lambda: b"\xff" * rng.choice([1, 63, 64, 65, 300]))),
        "days": ("date", each(lambda: date.fromordinal(rng.randint(1, date.max.toordinal())))),
        "times": ("timestamp", each(lambda: datetime(1960, 1, 1) + timedelta(microseconds=rng.getrandbits(50)))),
        "decimal9": ("decimal(9,2)", each(lambda: decimal(9, 2))),
        "decimal18": ("decimal(18,4)", each(lambda: decimal(18, 4))),
        "decimal19": ("decimal(19,0)", each(lambda: decimal(19, 0))),
        "decimal38": ("decimal(38,10)", repeating_then_distinct(lambda: decimal(38, 10))),
    }
    for name in ["widths", "runs", "fall_back", "flag", "reals", "words", "times", "decimal38"]:
        columns[f"{name}_or_null"] = (columns[name][0], with_nulls(rng, columns[name][1]))
    return {"id": ("bigint", list(range(count)))} | columns


class EncoderTable:
    """Those columns in a SQLite database."""

    def __init__(self, path, seed, count):
        self.columns = encoder_columns(seed, count)
        stored = (
            [str(value) if isinstance(value, Decimal | date) else value for value in values]
            for _, values in self.columns.values()
        )
        names = ", ".join(f'"{name}"' for name in self.columns)
        self.source = make_database(path, f"CREATE TABLE t({names})", zip(*stored, strict=True))

    def command(self, to, *options):
        casts = ",".join(f"{name}={kind}" for name, (kind, _) in self.columns.items())
        return ("copy", self.source, to, "--table", "t", "--cast", casts, *options)

    def assert_values(self, columns, reader):
        """Compares a mapping from names to values with the first rows of the table."""
        for name, got in columns.items():
            kind, expected = self.columns[name]
            expected = expected[: len(got)]
            if kind in ("double", "float"):
                got, expected = list(map(repr, got)), list(map(repr, expected))
            if list(got) != expected:
                row = next(i for i, value in enumerate(got) if value != expected[i])
                raise AssertionError(f"{reader}: {name}, row {row}: {got[row]!r:.200}, not {expected[row]!r:.200}")
