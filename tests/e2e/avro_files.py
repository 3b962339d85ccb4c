"""Makes and reads Avro files: with fastavro, and byte by byte for what it will not write."""

import io
import json

import cramjam
import fastavro
from readers import data_files

MARKER = bytes(range(100, 116))


def record(name="r", /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def array(items):
    return {"type": "array", "items": items}


def logical(kind, name, **properties):
    return {"type": kind, "logicalType": name, **properties}


def long(value):
    code, out = (value << 1) ^ (value >> 63), bytearray()
    while code > 0x7F:
        out.append(code & 0x7F | 0x80)
        code >>= 7
    return bytes([*out, code])


def sized(data):
    return long(len(data)) + data


def header(schema, metadata=None):
    entries = {"avro.schema": schema if isinstance(schema, str) else json.dumps(schema), **(metadata or {})}
    pairs = b"".join(sized(key.encode()) + sized(value.encode()) for key, value in entries.items())
    return b"Obj\x01" + long(len(entries)) + pairs + long(0) + MARKER


def block(rows, data):
    return long(rows) + sized(data) + MARKER


# fastavro would need one more package for this codec.
fastavro.read.BLOCK_READERS["zstandard"] = lambda file: io.BytesIO(
    cramjam.zstd.decompress(fastavro.schemaless_reader(file, "bytes"))
)
fastavro._write.BLOCK_WRITERS["zstandard"] = lambda file, data, _: file.write(sized(bytes(cramjam.zstd.compress(data))))


def write(path, schema, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        fastavro.writer(file, schema, rows, **options)


def read(path):
    """The rows of a file or a table directory, as dicts."""
    rows = []
    for name in data_files(path):
        with name.open("rb") as file:
            rows += fastavro.reader(file)
    return rows


def metadata(path):
    with data_files(path)[0].open("rb") as file:
        return fastavro.reader(file).metadata
