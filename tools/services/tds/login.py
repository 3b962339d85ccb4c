"""The client's first two messages: PRELOGIN ([MS-TDS] 2.2.6.5) and LOGIN7 (2.2.6.4)."""

import socket
import ssl
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from tools.services.tds.collations import from_utf16
from tools.services.tds.errors import ProtocolError
from tools.services.tds.packets import Channel, Packet
from tools.services.tds.tokens import VERSION

# "none" has no certificate. "downgrade" answers "only the login" whatever was asked, as a man in the middle could.
type Encryption = Literal["none", "optional", "required", "strict", "downgrade"]
type Protection = Literal["nothing", "login", "everything", "strict"]

UTF8_FEATURE = 0x0A
_OFF, _ON, _NOT_SUPPORTED, _REQUIRED = range(4)
_TDS_74, _TDS_80 = 0x74000004, 0x08000000
_TLS_HANDSHAKE = b"\x16"
_FIXED_SIZE = 94


@dataclass(frozen=True)
class Login:
    user: str
    password: str = field(repr=False)
    application: str
    server_name: str
    language: str
    database: str
    version: int
    packet_size: int
    odbc: bool  # Asks for the ANSI options, and no limit on TEXTSIZE.
    read_only: bool
    features: frozenset[int]
    encrypted: Protection


def negotiate(channel: Channel, encryption: Encryption, make_context: Callable[[], ssl.SSLContext]) -> Login:
    """Takes a new connection as far as its LOGIN7, which is left unanswered."""
    if channel.socket.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE:
        if encryption in ("none", "downgrade"):
            raise ConnectionError("this server does not speak TDS 8")
        context = make_context()
        context.set_alpn_protocols(["tds/8.0"])
        channel.start_tls(context, in_packets=False)
        if channel.tls is None or channel.tls.selected_alpn_protocol() != "tds/8.0":
            raise ProtocolError("TLS first, but without the ALPN name tds/8.0")
        _read_prelogin(channel)
        _answer_prelogin(channel, _NOT_SUPPORTED)
        return _read_login(channel, "strict")

    wish = _read_prelogin(channel)
    if encryption == "strict":
        raise ConnectionError("this server speaks only TDS 8")
    if encryption == "none" or (wish == _NOT_SUPPORTED and encryption != "required"):
        _answer_prelogin(channel, _NOT_SUPPORTED)
        return _read_login(channel, "nothing")
    everything = encryption == "required" or (wish != _OFF and encryption != "downgrade")
    _answer_prelogin(channel, _OFF if not everything else _ON if wish in (_ON, _REQUIRED) else _REQUIRED)
    if wish == _NOT_SUPPORTED:
        raise ConnectionError("this server requires encryption")
    context = make_context()
    context.maximum_version = ssl.TLSVersion.TLSv1_2  # TLS 1.3 came with TDS 8.
    channel.start_tls(context, in_packets=True)
    login = _read_login(channel, "everything" if everything else "login")
    if not everything:
        channel.tls = None
    return login


def _read_prelogin(channel: Channel) -> int:
    """Returns the encryption that the client wishes for."""
    data = channel.read_message(Packet.PRELOGIN)
    options = {}
    for place in range(0, len(data) - 4, 5):
        key, start, length = struct.unpack_from(">BHH", data, place)
        if key == 0xFF:
            break
        if start + length > len(data):
            raise ProtocolError("a pre-login option lies outside its message")
        options[key] = data[start : start + length]
    if data[:1] != b"\0" or len(options.get(1, b"")) != 1:
        raise ProtocolError("the pre-login must begin with a version, and name an encryption")
    return options[1][0]


def _answer_prelogin(channel: Channel, encryption: int) -> None:
    # The version, the encryption, "the instance is right", no thread ID, and no MARS.
    options = [VERSION + bytes(2), bytes([encryption]), b"\0", b"", b"\0"]
    start = 5 * len(options) + 1
    for key, data in enumerate(options):
        channel.write(struct.pack(">BHH", key, start, len(data)))
        start += len(data)
    channel.write(b"\xff" + b"".join(options))
    channel.end_reply()


def _read_login(channel: Channel, encrypted: Protection) -> Login:
    data = channel.read_message(Packet.LOGIN)
    if len(data) < _FIXED_SIZE or int.from_bytes(data[:4], "little") != len(data):
        raise ProtocolError("LOGIN7 is not as long as it says")
    version, packet_size = struct.unpack_from("<II", data, 4)
    if version not in (_TDS_74, _TDS_80):
        raise ProtocolError(f"TDS version {version:#x}, not 7.4 or 8.0")

    def part(place: int, unit: int = 2) -> bytes:
        start, length = struct.unpack_from("<HH", data, place)
        if length > 128 or start + length * unit > len(data):
            raise ProtocolError(f"the field at {place} of LOGIN7 is too long")
        return data[start : start + length * unit]

    features = set()
    place = int.from_bytes(part(56, 1), "little") if data[27] & 0x10 else 0
    while place and data[place] != 0xFF:
        features.add(data[place])
        place += 5 + int.from_bytes(data[place + 1 : place + 5], "little")
    password = bytes((byte ^ 0xA5) >> 4 | (byte ^ 0xA5) << 4 & 0xF0 for byte in part(44))
    return Login(
        user=from_utf16(part(40)),
        password=from_utf16(password),
        application=from_utf16(part(48)),
        server_name=from_utf16(part(52)),
        language=from_utf16(part(64)),
        database=from_utf16(part(68)),
        version=version,
        packet_size=packet_size,
        odbc=bool(data[25] & 0x02),
        read_only=bool(data[26] & 0x20),
        features=frozenset(features),
        encrypted=encrypted,
    )
