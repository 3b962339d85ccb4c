"""A port on loopback at which an engine speaks TDS. One engine may have many, each with a script of its own."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address

from tools.services.process import HOST, ServiceError
from tools.services.tds.conversation import Conversation
from tools.services.tds.database import Database
from tools.services.tds.engine import Engine
from tools.services.tds.script import Record, Script


@dataclass(frozen=True)
class Server:
    engine: Engine
    host: str
    port: int
    script: Script
    record: Record

    @property
    def master(self) -> Database:
        return Database(self.host, self.port, "master", "sa", self.engine.passwords["sa"])


@contextmanager
def tds_server(engine: Engine, script: Script | None = None, *, host: str = HOST) -> Iterator[Server]:
    """Raises ServiceError on the way out if the server has complaints."""
    assert ip_address(host).is_loopback
    clients: set[socket.socket] = set()

    def converse(client: socket.socket) -> None:
        with client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            Conversation(client, engine, server.script, server.record).run()
        clients.discard(client)

    def accept_all() -> None:
        with suppress(OSError):
            while True:
                clients.add(client := listener.accept()[0])
                threading.Thread(target=converse, args=(client,), daemon=True).start()

    with socket.create_server((host, 0)) as listener:
        server = Server(engine, host, listener.getsockname()[1], script or Script(), Record())
        accepting = threading.Thread(target=accept_all, daemon=True)
        accepting.start()
        try:
            yield server
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            accepting.join()
            for client in list(clients):
                with suppress(OSError):
                    client.shutdown(socket.SHUT_RDWR)
    if server.record.complaints:
        raise ServiceError("the SQL Server test server complains:\n" + "\n".join(server.record.complaints))
