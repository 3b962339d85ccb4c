"""An HTTP proxy on loopback that delays, refuses or cuts the requests that a test picks."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tools.services.process import HOST


class Cut(Enum):
    REQUEST = auto()  # The server gets half of the body, or nothing if there is none.
    ANSWER = auto()  # The request takes effect, and the client gets half of the answer's body, or no answer at all.


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]  # By lower-case name. A rule may change them.
    body: bytes


type Rule = Callable[[Request], Answer | Cut | None]


class HttpProxy(ThreadingHTTPServer):
    """Calls `rule` for each request, on that request's thread, so a rule may also wait. None lets it through."""

    request_queue_size = 256

    def __init__(self, target_port: int) -> None:
        super().__init__((HOST, 0), _Handler)
        self.port = self.server_address[1]
        self.target_port = target_port
        self.rule: Rule = lambda _: None
        self.seen: list[tuple[str, str]] = []  # The method and target of each request.
        self.fetched_bytes = 0


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: HttpProxy

    def handle(self) -> None:
        self._upstream = HTTPConnection(HOST, self.server.target_port)
        with suppress(OSError, HTTPException):
            super().handle()
        self._upstream.close()

    def _relay(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        request = Request(self.command, self.path, headers, self.rfile.read(length))
        if len(request.body) < length:
            raise ConnectionError
        self.server.seen.append((request.method, request.target))
        verdict = self.server.rule(request)
        answer = verdict if isinstance(verdict, Answer) else self._forward(request, verdict is Cut.REQUEST)
        if verdict is Cut.ANSWER and not answer.body:
            raise ConnectionError
        self.send_response_only(answer.status)
        for name, value in ({"content-length": str(len(answer.body))} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if request.method != "HEAD":
            self.wfile.write(answer.body[: len(answer.body) // 2] if verdict is Cut.ANSWER else answer.body)
        if verdict is Cut.ANSWER:
            raise ConnectionError

    def _forward(self, request: Request, cut: bool) -> Answer:
        if cut and not request.body:
            raise ConnectionError
        self._upstream.putrequest(request.method, request.target, skip_host=True, skip_accept_encoding=True)
        for name, value in request.headers.items():
            self._upstream.putheader(name, value)
        self._upstream.endheaders(request.body[: len(request.body) // 2] if cut else request.body)
        if cut:
            self._upstream.sock.shutdown(socket.SHUT_RDWR)
            raise ConnectionError
        response = self._upstream.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders()}
        headers.pop("transfer-encoding", None)
        answer = Answer(response.status, response.read(), headers)
        self.server.fetched_bytes += len(answer.body)
        return answer

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _relay  # noqa: N815

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def http_proxy(target_port: int) -> Iterator[HttpProxy]:
    with HttpProxy(target_port) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
