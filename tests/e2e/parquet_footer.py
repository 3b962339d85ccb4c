"""Edits the footer of a Parquet file, to make files that no writer at hand makes.

A Thrift struct is a dict from field number to (type, value), and a list is (type of the items, items).
"""

import io
from contextlib import contextmanager

TRUE, FALSE, BYTE, I32, I64, BINARY, LIST, STRUCT = 1, 2, 3, 5, 6, 8, 9, 12

# Fields of FileMetaData and RowGroup in parquet.thrift.
SCHEMA, NUM_ROWS, ROW_GROUPS, GROUP_ROWS = 2, 3, 4, 3
# Values of its enumerations.
INT32, INT96, BYTE_ARRAY = 1, 3, 6
REQUIRED, OPTIONAL, REPEATED = 0, 1, 2
AS_LIST, AS_DECIMAL = 3, 5


def _read_varint(data):
    byte = data.read(1)[0]
    return byte if byte < 0x80 else byte & 0x7F | _read_varint(data) << 7


def _varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _read(data, kind):
    if kind == STRUCT:
        fields, number = {}, 0
        while head := data.read(1)[0]:
            number = number + (head >> 4) if head >> 4 else _read_varint(data) >> 1
            fields[number] = (head & 15, _read(data, head & 15))
        return fields
    if kind == LIST:
        head = data.read(1)[0]
        count = _read_varint(data) if head >> 4 == 15 else head >> 4
        return (head & 15, [_read(data, head & 15) for _ in range(count)])
    if kind in (TRUE, FALSE):
        return None
    if kind in (BYTE, BINARY):
        return data.read(1 if kind == BYTE else _read_varint(data))
    zigzag = _read_varint(data)
    return zigzag >> 1 ^ -(zigzag & 1)


def _write(kind, value):
    if kind == STRUCT:
        fields = (bytes([field[0]]) + _varint(number * 2) + _write(*field) for number, field in value.items())
        return b"".join(fields) + b"\0"
    if kind == LIST:
        inner, items = value
        return bytes([0xF0 | inner]) + _varint(len(items)) + b"".join(_write(inner, item) for item in items)
    if kind in (TRUE, FALSE):
        return b""
    if kind in (BYTE, BINARY):
        return value if kind == BYTE else _varint(len(value)) + value
    return _varint(value << 1 ^ value >> 63)


@contextmanager
def editing_footer(path):
    """Gives the file's FileMetaData, and writes it back."""
    whole = path.read_bytes()
    start = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    metadata = _read(io.BytesIO(whole[start:]), STRUCT)
    yield metadata
    footer = _write(STRUCT, metadata)
    path.write_bytes(whole[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")


def values_in_first_page(path):
    """The count in the header of a file's first page, which is a data page of version 2."""
    return _read(io.BytesIO(path.read_bytes()[4:]), STRUCT)[8][1][1][1]


def node(name, repetition, *, physical=None, children=None, annotation=None, scale=None, precision=None):
    """A SchemaElement."""
    numbers = {1: physical, 3: repetition, 5: children, 6: annotation, 7: scale, 8: precision}
    return {4: (BINARY, name.encode())} | {key: (I32, value) for key, value in numbers.items() if value is not None}


def replace_column(path, *nodes):
    """Describes the one column of a file by other nodes, which must give the same levels."""
    with editing_footer(path) as metadata:
        metadata[SCHEMA][1][1][1:] = nodes
