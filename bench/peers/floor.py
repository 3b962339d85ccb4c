"""Not a tool but a limit: how long PostgreSQL takes to send the table by binary COPY, when the client does nothing.

libpq only logs in. The reply is then read from its socket in large pieces and dropped, unparsed but for the row count
at its end.
"""

import os
import re
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import psycopg

from bench.peers import Prepared, Task

_TAIL_BYTES = 512


def _message(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!i", 4 + len(body)) + body


def _drain(url: str, query: str) -> int:
    buffer = memoryview(bytearray(1 << 20))
    tail = b""
    connection = psycopg.connect(url, sslmode="disable", gssencmode="disable")
    with socket.socket(fileno=os.dup(connection.fileno())) as wire:
        wire.setblocking(True)
        wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 1 << 18)
        # Terminate follows Query, so the server hangs up when it has answered.
        wire.sendall(_message(b"Q", f"COPY ({query}) TO STDOUT (FORMAT binary)\0".encode()) + _message(b"X", b""))
        while size := wire.recv_into(buffer):
            tail = (tail + buffer[max(0, size - _TAIL_BYTES) : size])[-_TAIL_BYTES:]
    connection.close()

    completed = re.search(rb"COPY (\d+)\0" + re.escape(_message(b"Z", b"I")) + rb"\Z", tail)
    if completed is None:
        raise RuntimeError(f"COPY did not complete: {tail!r}")
    return int(completed[1])


def prepare(task: Task) -> Prepared:
    def run() -> int:
        with ThreadPoolExecutor(len(task.splits)) as pool:
            return sum(pool.map(lambda query: _drain(task.url, query), task.queries))

    return Prepared(f"binary COPY drained over {len(task.splits)} connections", run)
