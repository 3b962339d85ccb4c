"""Hadoop's SequenceFile, written and read from its description, apart from the program's own code."""

import bz2
import gzip
import io
import struct
import zlib

import pyarrow as pa

IO = "org.apache.hadoop.io."
SYNC = b"\xff\xff\xff\xff" + bytes(range(100, 116))


def frame(codec):
    def write(data):
        packed = pa.compress(data, codec).to_pybytes()
        return struct.pack(">ii", len(data), len(packed)) + packed

    return write


def unframe(codec):
    def read(data):
        text = b""
        while data:
            size, packed = int.from_bytes(data[:4]), int.from_bytes(data[4:8])
            text += pa.decompress(data[8 : 8 + packed], size, codec).to_pybytes()
            data = data[8 + packed :]
        return text

    return read


# Hadoop's class, how it compresses, and how it expands.
CODECS = {
    "deflate": ("DefaultCodec", zlib.compress, zlib.decompress),
    "gzip": ("GzipCodec", gzip.compress, gzip.decompress),
    "bzip2": ("BZip2Codec", bz2.compress, bz2.decompress),
    "snappy": ("SnappyCodec", frame("snappy"), unframe("snappy")),
    "lz4": ("Lz4Codec", frame("lz4_raw"), unframe("lz4_raw")),
    "zstd": (
        "ZStandardCodec",
        lambda data: pa.compress(data, "zstd").to_pybytes(),
        lambda data: pa.input_stream(pa.py_buffer(data), compression="zstd").read(),
    ),
}


def vint(number):
    size = (number.bit_length() + 7) // 8
    return bytes([number]) if number < 128 else bytes([0x90 - size]) + number.to_bytes(size)


def text(data):
    return vint(len(data)) + data


def take_vint(stream):
    first = stream.read(1)[0]
    return first if first < 128 else int.from_bytes(stream.read(0x90 - first))


def take_text(stream):
    return stream.read(take_vint(stream))


def write_sequence(rows, codec=None, by_block=False, values=IO + "Text", keys=IO + "LongWritable", group=3):
    """A marker comes after every `group` rows."""
    name, compress, _ = CODECS.get(codec, (codec, bytes, None))
    parts = [b"SEQ\6", text(keys.encode()), text(values.encode()), bytes([bool(codec), by_block])]
    parts += [text(f"{IO}compress.{name}".encode())] if codec else []
    parts += [struct.pack(">i", 1), text(b"made"), text(b"here"), SYNC[4:]]
    stored = [text(row) if values.endswith("Text") else struct.pack(">i", len(row)) + row for row in rows]
    for start in range(0, len(rows), group):
        some = stored[start : start + group]
        if by_block:
            buffers = [b"\x08" * len(some), bytes(8 * len(some)), b"".join(vint(len(v)) for v in some), b"".join(some)]
            parts += [SYNC, vint(len(some)), *(text(compress(buffer)) for buffer in buffers)]
        else:
            parts += [SYNC] if start else []
            parts += [struct.pack(">iiq", 8 + len(value), 8, start) + value for value in map(compress, some)]
    return b"".join(parts)


def read_sequence(data):
    """The codec's name, whether it is compressed by block, and the values."""
    stream = io.BytesIO(data)
    assert stream.read(4) == b"SEQ\6"
    assert [take_text(stream), take_text(stream)] == [f"{IO}BytesWritable".encode(), f"{IO}Text".encode()]
    compressed, by_block = stream.read(2)
    codec, expand = None, bytes
    if compressed:
        name = take_text(stream).decode()
        ((codec, expand),) = [(key, c[2]) for key, c in CODECS.items() if name == f"{IO}compress.{c[0]}"]
    for _ in range(2 * int.from_bytes(stream.read(4))):
        take_text(stream)
    sync, stored = stream.read(16), []
    while length := stream.read(4):
        if length != SYNC[:4]:
            assert stream.read(8) == struct.pack(">ii", 4, 0)
            stored.append(expand(stream.read(int.from_bytes(length) - 4)))
            continue
        assert stream.read(16) == sync
        if by_block:
            count = take_vint(stream)
            key_lengths, keys, lengths, values = (io.BytesIO(expand(take_text(stream))) for _ in range(4))
            assert (key_lengths.read(), keys.read()) == (b"\4" * count, bytes(4 * count))
            stored += [values.read(take_vint(lengths)) for _ in range(count)]
    return codec, bool(by_block), [take_text(io.BytesIO(value)) for value in stored]
