"""TDS packets over a socket, with or without TLS: [MS-TDS] 2.2.3."""

import socket
import ssl
import struct
from collections.abc import Iterator
from enum import IntEnum

from tools.services.tds.errors import ProtocolError

_HEADER = struct.Struct(">BBHHBB")
_LAST, _IGNORE = 0x1, 0x2


class Packet(IntEnum):
    BATCH = 1
    RPC = 3
    REPLY = 4
    ATTENTION = 6
    BULK = 7
    LOGIN = 16
    PRELOGIN = 18


class AbandonedError(Exception):
    """The client gave up in the middle of a message."""


class Channel:
    """Raises ConnectionError once the client has gone."""

    def __init__(self, connection: socket.socket, session_id: int) -> None:
        self.socket = connection
        self.session_id = session_id
        self.packet_size = 4096
        self.tls: ssl.SSLObject | None = None
        self._from_client, self._to_client = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._reply = bytearray()
        self._number = 0

    def start_tls(self, context: ssl.SSLContext, *, in_packets: bool) -> None:
        """Before TDS 8, the handshake travels in pre-login packets."""
        tls = context.wrap_bio(self._from_client, self._to_client, server_side=True)
        done = False
        while not done:
            self._from_client.write(self.read_message(Packet.PRELOGIN) if in_packets else self._read_record())
            try:
                tls.do_handshake()
                done = True
            except ssl.SSLWantReadError:
                pass
            if in_packets and self._to_client.pending:
                self._send_packet(Packet.PRELOGIN, _LAST, self._to_client.read())
            self.socket.sendall(self._to_client.read())
        self.tls = tls

    def read_packet(self) -> tuple[int, int, bytes]:
        """Its type, status and contents."""
        kind, status, length, *_ = _HEADER.unpack(self._read(_HEADER.size))
        if not _HEADER.size <= length <= self.packet_size:
            raise ProtocolError(f"a packet of {length} bytes, where {self.packet_size} were agreed")
        return kind, status, self._read(length - _HEADER.size)

    def message_from(self, first: tuple[int, int, bytes]) -> Iterator[bytes]:
        """The contents of this packet and of the rest of its message."""
        kind, status, data = first
        while kind == first[0] and not status & _IGNORE:
            yield data
            if status & _LAST:
                return
            kind, status, data = self.read_packet()
        if kind not in (first[0], Packet.ATTENTION):
            raise ProtocolError(f"a packet of type {kind} within a message of type {first[0]}")
        raise AbandonedError(kind)

    def read_message(self, expected: Packet) -> bytes:
        first = self.read_packet()
        if first[0] != expected:
            raise ProtocolError(f"a packet of type {first[0]}, not {expected.name}")
        return b"".join(self.message_from(first))

    def write(self, data: bytes) -> None:
        self._reply += data
        room = self.packet_size - _HEADER.size
        if len(self._reply) > room:
            whole = (len(self._reply) - 1) // room * room
            for start in range(0, whole, room):
                self._send_packet(Packet.REPLY, 0, bytes(self._reply[start : start + room]))
            del self._reply[:whole]

    def end_reply(self) -> None:
        self._send_packet(Packet.REPLY, _LAST, bytes(self._reply))
        self._reply.clear()

    def _send_packet(self, kind: Packet, status: int, data: bytes) -> None:
        number = (self._number + 1) % 256
        self._number = 0 if status & _LAST else number
        data = _HEADER.pack(kind, status, _HEADER.size + len(data), self.session_id, number, 0) + data
        if self.tls:
            self.tls.write(data)
            data = self._to_client.read()
        self.socket.sendall(data)

    # Nothing is read ahead, so that the socket is readable whenever the client has said more.
    def _read(self, size: int) -> bytes:
        if not self.tls:
            return self._read_plain(size)
        data = b""
        while len(data) < size:
            try:
                data += self.tls.read(size - len(data)) or self._gone()
            except ssl.SSLWantReadError:
                self._from_client.write(self._read_record())
        return data

    def _read_record(self) -> bytes:
        header = self._read_plain(5)
        if not 20 <= header[0] <= 23:
            raise ProtocolError("clear text where TLS was due")
        return header + self._read_plain(int.from_bytes(header[3:]))

    def _read_plain(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            data += self.socket.recv(size - len(data)) or self._gone()
        return data

    @staticmethod
    def _gone() -> bytes:
        raise ConnectionError("the client has gone")
