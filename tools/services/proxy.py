"""A TCP proxy on loopback, for tests that need a connection to come late or to break."""

import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from select import select

from tools.services.process import HOST


class Proxy:
    """Forwards connections to one port of this machine. Set the attributes before the client connects."""

    def __init__(self, listener: socket.socket, target_port: int) -> None:
        self.port: int = listener.getsockname()[1]
        # A connection ends once the server has sent it this many bytes: cleanly, or by a reset.
        self.cut_after: int | None = None
        self.reset = False
        # While this is clear, connections after the first are accepted and hear nothing.
        self.admit_others = threading.Event()
        self.admit_others.set()
        self._listener = listener
        self._target_port = target_port

    def accept_all(self) -> None:
        first = True
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._forward, args=(client, first), daemon=True).start()
                first = False

    def _forward(self, client: socket.socket, first: bool) -> None:
        if not first:
            self.admit_others.wait()
        with suppress(OSError), client, socket.create_connection((HOST, self._target_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            left = self.cut_after or 1 << 62
            while left > 0:
                sender = select([client, server], [], [])[0][0]
                data = sender.recv(1 << 16)
                if not data:
                    return
                if sender is client:
                    server.sendall(data)
                else:
                    client.sendall(data[:left])
                    left -= len(data)
            if self.reset:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


@contextmanager
def tcp_proxy(target_port: int, kind: type[Proxy] = Proxy) -> Iterator[Proxy]:
    with socket.create_server((HOST, 0)) as listener:
        proxy = kind(listener, target_port)
        accepting = threading.Thread(target=proxy.accept_all, daemon=True)
        accepting.start()
        try:
            yield proxy
        finally:
            proxy.admit_others.set()
            listener.shutdown(socket.SHUT_RDWR)
            accepting.join()
