"""The SQL Server Browser, which tells the port of a named instance: [MC-SQLR]."""

import socket
import struct
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ipaddress import ip_address

_PORT = 1434
_ASK_FOR_INSTANCE, _ANSWER = b"\4", 5


@contextmanager
def browser(host: str, ports: Mapping[str, int]) -> Iterator[None]:
    """Its own port is fixed, so tests that run side by side each need another loopback address."""

    assert ip_address(host).is_loopback

    def answer_all() -> None:
        while (request := service.recvfrom(64))[0]:
            name = request[0][1:].rstrip(b"\0").decode(errors="replace").upper()
            if request[0].startswith(_ASK_FOR_INSTANCE) and name in ports:
                text = (
                    f"ServerName;TESTSERVER;InstanceName;{name};IsClustered;No;Version;16.0.1000.6;tcp;{ports[name]};;"
                )
                service.sendto(struct.pack("<BH", _ANSWER, len(text)) + text.encode(), request[1])

    with socket.socket(type=socket.SOCK_DGRAM) as service:
        service.bind((host, _PORT))
        answering = threading.Thread(target=answer_all, daemon=True)
        answering.start()
        try:
            yield
        finally:
            service.sendto(b"", (host, _PORT))
            answering.join()
