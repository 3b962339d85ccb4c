"""Seeded tables of arrays, maps and structs, for any format's round trip."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa

TEXTS = ["", "a", "é☃", 'q"uote', "tab\there", "line\nbreak", "\x01\x02\x03", "back\\slash", "null", "{}", "1"]
LEAVES = {
    pa.bool_(): lambda random: random.random() < 0.5,
    pa.int8(): lambda random: random.randint(-128, 127),
    pa.int32(): lambda random: random.randint(-(2**31), 2**31 - 1),
    pa.int64(): lambda random: random.choice([-(2**63), 2**63 - 1, random.randint(-9, 9)]),
    pa.float32(): lambda random: random.choice([0.5, -0.0, 2.0**100, float("inf")]),
    pa.float64(): lambda random: random.choice([random.random(), 1e300, 5e-324, -0.0, float("nan")]),
    pa.decimal128(38, 10): lambda random: Decimal(f"{random.randint(1 - 10**38, 10**38 - 1)}e-10"),
    pa.decimal128(5, 2): lambda random: Decimal(f"{random.randint(-99999, 99999)}e-2"),
    pa.string(): lambda random: random.choice(TEXTS[1:]),
    pa.binary(): lambda random: random.randbytes(random.randint(1, 5)),
    pa.date32(): lambda random: date.min + timedelta(random.randrange(3_652_059)),
    pa.timestamp("us"): lambda random: datetime.min + timedelta(microseconds=random.randrange(315 * 10**15)),
    pa.timestamp("us", "UTC"): lambda random: (
        datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=random.randrange(-(10**15), 10**15))
    ),
}
NAMES = ["a", "B", "two words", "x:y,z", "tick`", "é", "key"]


def random_type(random, depth):
    kind = random.choice(["leaf", "array", "map", "struct"]) if depth > 0 else "leaf"
    if kind == "array":
        return pa.list_(random_type(random, depth - 1))
    if kind == "map":
        return pa.map_(random_type(random, 0), random_type(random, depth - 1))
    if kind == "struct":
        return pa.struct(
            [(name, random_type(random, depth - 1)) for name in random.sample(NAMES, random.randint(2, 3))]
        )
    return random.choice(list(LEAVES))


def random_value(random, kind, nulls):
    """A list has no single item, since Hive's text cannot tell one that holds only NULL from NULL."""
    if random.random() < nulls:
        return None
    count = random.choice([0, 2, 3])
    if pa.types.is_map(kind):
        keys = {repr(key): key for key in (random_value(random, kind.key_type, 0) for _ in range(count))}
        return [(key, random_value(random, kind.item_type, nulls)) for key in keys.values()]
    if pa.types.is_list(kind):
        return [random_value(random, kind.value_type, nulls) for _ in range(count)]
    if pa.types.is_struct(kind):
        return {field.name: random_value(random, field.type, nulls) for field in kind}
    return LEAVES[kind](random)


def random_table(random, rows, columns=8, depth=3):
    table = {"id": pa.array(range(rows))}
    for column in range(columns):
        kind = random_type(random, depth)
        table[f"c{column}"] = pa.array([random_value(random, kind, 0.15) for _ in range(rows)], kind)
    return pa.table(table)


def assert_same_table(got, expected):
    """Compares by `id`. By their spelling, NaN equals itself and -0.0 differs from 0.0."""
    got = got.sort_by("id")
    for name in expected.column_names:
        for row, (found, wanted) in enumerate(zip(got[name].to_pylist(), expected[name].to_pylist(), strict=True)):
            assert repr(found) == repr(wanted), f"row {row} of {name} is {found!r}, not {wanted!r}"
