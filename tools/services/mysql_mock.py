"""A stand-in for a MySQL server that does what no real one can be made to: ask for a file, or for the bare password."""

import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from tools.services.process import HOST

LOCAL_FILES = 0x80
# The 4.1 protocol with its passwords and plugins, a database at login, and local files. No TLS.
_CAPABILITIES = 0x1 | 0x8 | LOCAL_FILES | 0x200 | 0x8000 | 0x80000
_GREETING = (
    b"\x0a9.0.0\0\1\0\0\0" + b"12345678\0"
    + struct.pack("<HBHHB", _CAPABILITIES & 0xFFFF, 45, 2, _CAPABILITIES >> 16, 21)
    + bytes(10) + b"123456789012\0mysql_native_password\0"
)  # fmt: skip
OK = b"\0\0\0\2\0\0\0"


@dataclass
class Conversation:
    port: int
    heard: list[bytes]  # The client's packets. Complete once the context has ended.


@contextmanager
def scripted_mysql(*answers: bytes) -> Iterator[Conversation]:
    """Greets one client, gives each of its packets the next answer, and hangs up after one packet more."""

    def talk() -> None:
        with suppress(OSError), listener.accept()[0] as client, client.makefile("rb") as incoming:
            sequence = 0
            for answer in (_GREETING, *answers):
                client.sendall(struct.pack("<I", len(answer) | sequence << 24) + answer)
                if len(header := incoming.read(4)) < 4:
                    return
                conversation.heard.append(incoming.read(int.from_bytes(header[:3], "little")))
                sequence = header[3] + 1

    with socket.create_server((HOST, 0)) as listener:
        conversation = Conversation(listener.getsockname()[1], [])
        talking = threading.Thread(target=talk, daemon=True)
        talking.start()
        try:
            yield conversation
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            talking.join()
