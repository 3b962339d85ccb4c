"""Runs a server that listens on every interface where it has only one: `python -m ... PORT[,OUT...] COMMAND...`.

The server gets a network namespace of its own, and PORT on this machine's loopback leads to the same port there. Each
OUT leads the other way.
"""

import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

from tools.services.process import HOST, signal_when_orphaned
from tools.services.proxy import Proxy

_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def _leave_network() -> None:
    user, group = os.geteuid(), os.getegid()
    if user == 0:
        os.unshare(os.CLONE_NEWNET)
    else:
        os.unshare(os.CLONE_NEWNET | os.CLONE_NEWUSER)
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", _IFF_UP))


def _start_outsider(port: int) -> socket.socket:
    """Forwards the listener that is sent to it to that port, from this namespace."""
    ours, theirs = socket.socketpair()
    if os.fork() == 0:
        signal_when_orphaned(signal.SIGKILL)()
        Proxy(socket.socket(fileno=socket.recv_fds(theirs, 1, 1)[1][0]), port).accept_all()
        os._exit(0)
    return ours


def main() -> None:
    (port, *out), command = map(int, sys.argv[1].split(",")), sys.argv[2:]
    outsiders = {each: _start_outsider(each) for each in out}
    # A socket stays in the namespace that it was made in.
    listener = socket.create_server((HOST, port))
    _leave_network()
    for each, outsider in outsiders.items():
        with socket.create_server((HOST, each)) as inside:
            socket.send_fds(outsider, [b"."], [inside.fileno()])
    threading.Thread(target=Proxy(listener, port).accept_all, daemon=True).start()
    sys.exit(subprocess.call(command, preexec_fn=signal_when_orphaned(signal.SIGKILL)))


if __name__ == "__main__":
    main()
