"""Takes ORC files apart and puts them together by the specification, for what no library here will write or show."""

import struct
from collections import defaultdict

LONG, STRING, TIMESTAMP, LIST, MAP, STRUCT, UNION, DECIMAL, DATE, VARCHAR, CHAR = (
    4,
    7,
    9,
    10,
    11,
    12,
    13,
    14,
    15,
    16,
    17,
)
PRESENT, DATA, LENGTH, SECONDARY, ROW_INDEX = 0, 1, 2, 5, 6


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def zigzag(value):
    return value * 2 if value >= 0 else -value * 2 - 1


def unzigzag(value):
    return value >> 1 ^ -(value & 1)


def message(*fields):
    """Protocol Buffers, from pairs of a field's number and an integer or bytes."""
    return b"".join(
        varint(field << 3) + varint(value)
        if isinstance(value, int)
        else varint(field << 3 | 2) + varint(len(value)) + value
        for field, value in fields
    )


def parse(data):
    """The values of each field of a message."""
    fields, at = defaultdict(list), 0

    def number():
        nonlocal at
        at += 1
        byte = data[at - 1]
        return byte if byte < 128 else byte & 127 | number() << 7

    while at < len(data):
        key = number()
        if key & 7 == 0:
            fields[key >> 3].append(number())
            continue
        size = 8 if key & 7 == 1 else number()
        value, at = data[at : at + size], at + size
        fields[key >> 3].append(struct.unpack("<d", value)[0] if key & 7 == 1 else value)
    return fields


def unsigned(*values):
    """Integers in the run-length encoding of Hive 0.11."""
    return bytes([256 - len(values)]) + b"".join(map(varint, values))


def signed(*values):
    return unsigned(*map(zigzag, values))


def kind(number, children=(), names=(), more=()):
    return message((1, number), *((2, child) for child in children), *((3, name.encode()) for name in names), *more)


def make_file(types, rows, streams, zone=None, footer=(), script=()):
    """An uncompressed file of one stripe, as Java wrote them. `streams` has bytes by column and kind."""
    data = b"".join(streams.values())
    listed = [(1, message((1, use), (2, column), (3, len(body)))) for (column, use), body in streams.items()]
    ending = message(*listed, *[(2, message((1, 0)))] * len(types), *([(3, zone.encode())] if zone else []))
    stripe = message((1, 3), (2, 0), (3, len(data)), (4, len(ending)), (5, rows))
    tail = message((3, stripe), *((4, each) for each in types), (6, rows), *footer)
    last = message((1, len(tail)), (2, 0), *script, (8000, b"ORC"))
    return b"ORC" + data + ending + tail + last + bytes([len(last)])


def one_column(number, rows, streams, more=(), **options):
    """A file with the column `v`. `streams` has bytes by kind."""
    types = [kind(STRUCT, [1], ["v"]), kind(number, more=more)]
    return make_file(types, rows, {(1, use): body for use, body in streams.items()}, **options)


def statistics(path):
    """Of an uncompressed file: (first row, rows, each column's statistics) for it, its stripes and their groups."""
    data = path.read_bytes()
    end = len(data) - 1 - data[-1]
    script = parse(data[end:-1])
    start = end - script[1][0]
    footer, metadata = parse(data[start:end]), parse(data[start - script[5][0] : start])
    yield 0, footer[6][0], [parse(column) for column in footer[7]]
    first, stride = 0, footer[8][0]
    for entry, of_stripe in zip(footer[3], metadata[1], strict=True):
        at, index_bytes, data_bytes, footer_bytes, rows = (parse(entry)[field][0] for field in range(1, 6))
        yield first, rows, [parse(column) for column in parse(of_stripe)[1]]
        indexes = []
        for stream in map(parse, parse(data[at + index_bytes + data_bytes :][:footer_bytes])[1]):
            if stream[1] == [ROW_INDEX]:
                indexes.append(parse(data[at : at + stream[3][0]])[1])
            at += stream[3][0]
        for skipped, *entries in zip(range(0, rows, stride), *indexes, strict=True):
            yield first + skipped, min(stride, rows - skipped), [parse(parse(each)[2][0]) for each in entries]
        first += rows
