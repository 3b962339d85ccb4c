"""Thrift's binary and JSON protocols, for tests. A struct is a dict by field id, and any other dict is a Map."""

import socket
import struct
from collections.abc import Callable
from typing import Any

from tools.services.process import HOST, ServiceError

type Struct = dict[int, Any]

CALL, REPLY, EXCEPTION = 1, 2, 3

_BOOL, _I32, _STRING, _STRUCT, _MAP, _LIST = 2, 8, 11, 12, 13, 15
_NUMBERS = {2: "!?", 3: "!b", 4: "!d", 6: "!h", 8: "!i", 10: "!q"}
_TAGS = {_BOOL: "tf", _I32: "i32", _STRING: "str", _STRUCT: "rec", _MAP: "map", _LIST: "lst"}


class Map(dict[str, str]):
    """Of strings to strings."""


class I16(int):
    """Any other int has 32 bits."""


def _type_of(value: object) -> int:
    kinds = {bool: _BOOL, I16: 6, int: _I32, str: _STRING, Map: _MAP, dict: _STRUCT, list: _LIST}
    return kinds[type(value)]


def _item_type(items: list[Any]) -> int:
    return _type_of(items[0]) if items else _STRING


def _encode(value: Any) -> bytes:
    kind = _type_of(value)
    if kind in _NUMBERS:
        return struct.pack(_NUMBERS[kind], value)
    if kind == _STRING:
        return struct.pack("!i", len(value.encode())) + bytes(value.encode())
    if kind == _STRUCT:
        return b"".join(struct.pack("!bh", _type_of(v), field) + _encode(v) for field, v in value.items()) + b"\0"
    if kind == _MAP:
        entries = (_encode(key) + _encode(item) for key, item in value.items())
        return struct.pack("!bbi", _STRING, _STRING, len(value)) + b"".join(entries)
    return struct.pack("!bi", _item_type(value), len(value)) + b"".join(map(_encode, value))


def encode_message(kind: int, method: str, sequence: int, body: Struct) -> bytes:
    return struct.pack("!HH", 0x8001, kind) + _encode(method) + _encode(sequence) + _encode(body)


def decode_message(read: Callable[[int], bytes]) -> tuple[int, str, int, Struct]:
    """Its kind, method, sequence number and body. Raises struct.error if the bytes end, or are of no message."""

    def take(layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, read(struct.calcsize(layout)))

    def value(kind: int) -> Any:
        if kind in _NUMBERS:
            return take(_NUMBERS[kind])[0]
        if kind == _STRING:
            return read(*take("!i")).decode()
        if kind == _STRUCT:
            return {take("!h")[0]: value(field) for field in iter(lambda: take("!b")[0], 0)}
        if kind == _MAP:
            key, item, count = take("!bbi")
            return Map((value(key), value(item)) for _ in range(count))
        item, count = take("!bi")
        return [value(item) for _ in range(count)]

    version, kind = take("!HH")
    if version != 0x8001:
        raise struct.error("not the strict binary protocol")
    return kind, value(_STRING), value(_I32), value(_STRUCT)


def to_json(value: Any) -> Any:
    kind = _type_of(value)
    if kind == _STRUCT:
        return {str(field): {_TAGS[_type_of(item)]: to_json(item)} for field, item in value.items()}
    if kind == _LIST:
        return [_TAGS[_item_type(value)], len(value), *map(to_json, value)]
    return ["str", "str", len(value), value] if kind == _MAP else int(value) if kind == _BOOL else value


def from_json(value: Any, tag: str = "rec") -> Any:
    if tag == "rec":
        return {int(field): from_json(item, inner) for field, one in value.items() for inner, item in one.items()}
    if tag == "lst":
        return [from_json(item, value[0]) for item in value[2:]]
    return Map(value[3]) if tag == "map" else bool(value) if tag == "tf" else value


def call(port: int, method: str, *arguments: object) -> Any:
    """Makes one call, on a connection of its own, and returns its result. Any exception is a ServiceError."""
    with socket.create_connection((HOST, port)) as connection, connection.makefile("rb") as answers:
        connection.sendall(encode_message(CALL, method, 1, dict(enumerate(arguments, 1))))
        kind, _, _, body = decode_message(answers.read)
    if kind != REPLY or body.keys() - {0}:
        raise ServiceError(f"{method}: {body}")
    return body.get(0)
