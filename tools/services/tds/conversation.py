"""One client's connection, from its first packet to its last."""

import select
import socket
import ssl
import struct
import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import psycopg

from tools.services.tds import tokens
from tools.services.tds.backend import CancelledError
from tools.services.tds.client import APPLICATION
from tools.services.tds.collations import from_utf16
from tools.services.tds.engine import Engine
from tools.services.tds.errors import ProtocolError, SqlError, unsupported
from tools.services.tds.interpreter import Interpreter
from tools.services.tds.login import UTF8_FEATURE, Login, negotiate
from tools.services.tds.packets import AbandonedError, Channel, Packet
from tools.services.tds.reply import Reply
from tools.services.tds.script import Fault, Record, Script
from tools.services.tds.session import Session
from tools.services.tds.tokens import Change

_TRANSACTION_HEADER = 2
_REPEAT_CANCEL_SECONDS = 0.05


class Conversation:
    def __init__(self, connection: socket.socket, engine: Engine, script: Script, record: Record) -> None:
        self._engine = engine
        self._script = script
        self._record = record
        self._channel = Channel(connection, next(engine.session_ids) % 32768)
        self._reply = Reply(self._channel)

    def run(self) -> None:
        try:
            login = negotiate(self._channel, self._script.encryption, self._tls_context)
            if session := self._log_in(login):
                self._serve(session)
        except (OSError, AbandonedError, psycopg.OperationalError):  # The last, if its database was dropped.
            pass
        except Exception:
            self._record.complaints.append(traceback.format_exc())

    def _tls_context(self) -> ssl.SSLContext:
        assert self._script.certificates, "encryption needs certificates"
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._script.certificates.certificate, self._script.certificates.key)
        context.sni_callback = lambda _socket, name, _context: self._record.tls_names.append(name)
        return context

    def _refusals(self, login: Login) -> list[SqlError]:
        failed = SqlError(18456, f"Login failed for user '{login.user}'.", 14)
        if login.application != APPLICATION and self._script.login_errors:
            return [self._script.login_errors.pop(0)]
        if self._engine.passwords.get(login.user.lower()) != login.password:
            return [failed]
        if (login.database or "master").lower() not in self._engine.stores:
            return [SqlError(4060, f'Cannot open database "{login.database}" requested by the login.', 11), failed]
        return []

    def _log_in(self, login: Login) -> Session | None:
        reply, session = self._reply, None
        if login.application != APPLICATION:
            self._record.logins.append(login)
        if refusals := self._refusals(login):
            reply.write(b"".join(map(tokens.message, refusals)))
            reply.done(failed=True)
            reply.end()
            return None
        redirect = self._script.redirect if login.application != APPLICATION else None
        if not redirect:
            session = Session(self._engine, login, self._channel.session_id, reply)
        packet_size = min(max(login.packet_size or 4096, 512), 16383 if self._channel.tls else 32767)
        reply.write(tokens.change(Change.LANGUAGE, "us_english") + tokens.login_accepted(login.version))
        reply.write(tokens.change(Change.PACKET_SIZE, str(packet_size)))
        if UTF8_FEATURE in login.features:
            reply.write(tokens.features({UTF8_FEATURE: b"\1"}))
        if redirect:
            reply.write(tokens.routing(*redirect))
        reply.end()
        self._channel.packet_size = packet_size
        return session

    def _serve(self, session: Session) -> None:
        interpreter = Interpreter(session, self._record.errors.append)
        try:
            while True:
                first = self._channel.read_packet()
                session.backend.cancelled.clear()
                self._answer(first, session, interpreter)
        finally:
            interpreter.end_session()

    def _answer(self, first: tuple[int, int, bytes], session: Session, interpreter: Interpreter) -> None:
        packets, kind = self._channel.message_from(first), first[0]
        bulk, interpreter.bulk = interpreter.bulk, None
        try:
            if kind == Packet.ATTENTION:
                return self._attend(session)
            if bulk and kind == Packet.BULK:
                interpreter.run_bulk(bulk, packets)
            elif kind in (Packet.BATCH, Packet.RPC):
                text = _after_headers(b"".join(packets), session.transaction)
                if bulk:
                    raise SqlError(4022, "Bulk load data was expected but not sent. The batch will be terminated.")
                if kind == Packet.RPC:
                    raise unsupported("remote procedure calls")
                self._run_batch(from_utf16(text), session, interpreter)
            else:
                raise ProtocolError(f"a packet of type {kind} where a request was due")
        except SqlError as error:
            interpreter.report(error)
        except AbandonedError as abandoned:
            if abandoned.args == (Packet.ATTENTION,):
                return self._attend(session)
            self._reply.done(failed=True)
        except CancelledError:
            self._channel.read_message(Packet.ATTENTION)
            return self._attend(session)
        return self._reply.end()

    def _attend(self, session: Session) -> None:
        self._record.attentions += 1
        if "XACT_ABORT" in session.options and session.backend.depth:
            session.transact("ROLLBACK")
        self._reply.acknowledge_attention()

    def _run_batch(self, text: str, session: Session, interpreter: Interpreter) -> None:
        fault = None
        if session.login.application != APPLICATION:
            self._record.batches.append(text)
            fault = self._script.fault_for(text)
        interpreter.watch = partial(self._until, fault) if fault and isinstance(fault.when, int) else iter
        with self._listening(session):
            if fault and fault.when == "before":
                self._strike(fault)
            interpreter.run_batch(text)
            if fault and fault.when == "after":
                self._strike(fault)

    def _until(self, fault: Fault, rows: Iterable[Any]) -> Iterator[Any]:
        for count, row in enumerate(rows):
            if count == fault.when:
                self._strike(fault)
            yield row

    def _strike(self, fault: Fault) -> None:
        fault.struck.set()
        if isinstance(fault.effect, SqlError):
            raise fault.effect
        if fault.effect == "drop":
            raise ConnectionError("dropped by the script")
        select.select([self._channel.socket], [], [])
        raise CancelledError

    @contextmanager
    def _listening(self, session: Session) -> Iterator[None]:
        """Cancels the batch if the client speaks or leaves before it has ended."""
        ours, theirs = socket.socketpair()

        def listen() -> None:
            if theirs not in select.select([self._channel.socket, theirs], [], [])[0]:
                while True:
                    session.backend.cancel()
                    if select.select([theirs], [], [], _REPEAT_CANCEL_SECONDS)[0]:
                        return

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        try:
            yield
        finally:
            ours.close()
            listener.join()
            theirs.close()


def _after_headers(data: bytes, transaction: bytes) -> bytes:
    """Checks ALL_HEADERS ([MS-TDS] 2.2.5.3)."""
    total, place, descriptor = int.from_bytes(data[:4], "little"), 4, None
    while place + 6 <= total <= len(data):
        length, kind = struct.unpack_from("<IH", data, place)
        descriptor = data[place + 6 : place + 14] if kind == _TRANSACTION_HEADER else descriptor
        place += max(length, 6)
    if place != total or descriptor is None or (len(data) - total) % 2:
        raise ProtocolError("a request's headers are malformed")
    if descriptor != transaction:
        raise SqlError(3989, "New request is not allowed to start: it should come with a valid transaction descriptor.")
    return data[total:]
