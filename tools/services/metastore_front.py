"""Lets Hive 2's engine use a metastore of 4.0.1, which has only the newer call for a table."""

import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import BinaryIO

from tools.services.metastore import Metastore
from tools.services.process import HOST
from tools.services.proxy import Proxy, tcp_proxy
from tools.services.thrift import decode_message, encode_message

_RESULT, _FIRST_FIELD = b"\x0c\x00\x00", b"\x0c\x00\x01"  # Each starts a struct.


def _receive(stream: BinaryIO) -> tuple[int, str, int, bytes]:
    """As decode_message, with the body as it came."""
    pieces: list[bytes] = []

    def read(count: int) -> bytes:
        pieces.append(stream.read(count))
        return pieces[-1]

    kind, method, sequence, _ = decode_message(read)
    return kind, method, sequence, b"".join(pieces)[len(encode_message(kind, method, sequence, {})) - 1 :]


class _Front(Proxy):
    def _forward(self, client: socket.socket, _first: bool) -> None:
        with suppress(OSError, struct.error), client, socket.create_connection((HOST, self._target_port)) as server:
            calls, replies = client.makefile("rb"), server.makefile("rb")
            while True:
                kind, method, sequence, body = _receive(calls)
                asked, body = (
                    ("get_table_req", _FIRST_FIELD + body + b"\0") if method == "get_table" else (method, body)
                )
                server.sendall(encode_message(kind, asked, sequence, {})[:-1] + body)
                kind, _, sequence, body = _receive(replies)
                if asked != method and body.startswith(_RESULT + _FIRST_FIELD):
                    body = _RESULT + body[6:-1]
                client.sendall(encode_message(kind, method, sequence, {})[:-1] + body)


@contextmanager
def answering_get_table(metastore: Metastore) -> Iterator[Metastore]:
    with tcp_proxy(metastore.port, _Front) as front:
        yield replace(metastore, port=front.port)
