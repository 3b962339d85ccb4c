"""A proxy before a NameNode and its DataNode, through which a test breaks chosen requests."""

import http.client
import threading
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tools.services.process import HOST


@dataclass
class Fault:
    """Strikes `times` requests for `op` at the NameNode or the DataNode, after letting `skip` of them pass.

    `what` is an answer to give instead, as (status, body); or a function to call first; or "lose" the answer; or
    "cut" or "flip" the data at byte `at`.
    """

    op: str
    what: str | tuple[int, str] | Callable[[], object]
    data_node: bool = False
    at: int = 0
    skip: int = 0
    times: int = 1


@dataclass
class HdfsProxy:
    url: str
    faults: list[Fault] = field(default_factory=list)
    ops: list[str] = field(default_factory=list)  # Those that the NameNode was asked for.

    def spent(self):
        return all(fault.times == 0 for fault in self.faults)


def _damage(pieces, fault):
    start = 0
    for piece in pieces:
        at = fault.at - start if fault else -1
        start += len(piece)
        if not 0 <= at < len(piece):
            yield piece
        elif fault.what == "cut":
            yield piece[:at]
            raise ConnectionAbortedError
        else:
            yield piece[:at] + bytes([piece[at] ^ 1]) + piece[at + 1 :] if fault.what == "flip" else piece


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        query = parse_qs(urlsplit(self.path).query)
        data_node = "real-port" in query
        fault = self.server.fault_for(query["op"][0], data_node)
        if fault and callable(fault.what):
            fault.what()
        if fault and isinstance(fault.what, tuple):
            for _ in self.body():
                pass
            return self.answer(fault.what[0], {}, [fault.what[1].encode()], len(fault.what[1]))
        server = http.client.HTTPConnection(HOST, int(query["real-port"][0]) if data_node else self.server.target)
        try:
            headers = {name: self.headers[name] for name in ["Content-Length"] if name in self.headers}
            sends = self.command != "GET" and data_node
            server.request(self.command, self.path, _damage(self.body(), fault) if sends else None, headers)
            reply = server.getresponse()
            data = reply.read()
        finally:
            server.close()
        if fault and fault.what == "lose":
            raise ConnectionAbortedError
        headers = {"Date": reply.headers["Date"]} if "Date" in reply.headers else {}
        if reply.status == 307:
            url = urlsplit(reply.headers["Location"])
            headers["Location"] = f"http://{self.headers['Host']}{url.path}?{url.query}&real-port={url.port}"
        return self.answer(reply.status, headers, _damage([data], None if sends else fault), len(data))

    do_GET = do_PUT = do_POST = do_DELETE = relay  # noqa: N815

    def body(self):
        if "Transfer-Encoding" not in self.headers:
            yield self.rfile.read(int(self.headers.get("Content-Length", 0)))
            return
        while size := int(self.rfile.readline() or b"?", 16):
            yield self.rfile.read(size + 2)[:-2]
        self.rfile.readline()

    def answer(self, status, headers, pieces, size):
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": size}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece)

    def handle(self):
        with suppress(OSError, ValueError):
            super().handle()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, address, target):
        super().__init__(address, _Handler)
        self.target = target
        self.proxy = HdfsProxy(f"webhdfs://{address[0]}:{self.server_port}")
        self.lock = threading.Lock()

    def fault_for(self, op, data_node):
        with self.lock:
            self.proxy.ops += [] if data_node else [op]
            for fault in self.proxy.faults:
                if (fault.op, fault.data_node) == (op, data_node) and fault.times > 0:
                    fault.skip -= 1
                    if fault.skip < 0:
                        fault.times -= 1
                        return fault
        return None


@contextmanager
def hdfs_proxy(name_node_port, address=(HOST, 0)):
    with _Server(address, name_node_port) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.proxy
        finally:
            server.shutdown()
