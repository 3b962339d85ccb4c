"""Runs servers as child processes that never outlive this one."""

import ctypes
import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HOST = "127.0.0.1"

type Command = Sequence[str | Path]

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl
_START_SECONDS = 120
_STOP_SECONDS = 60
_PORT_ATTEMPTS = 5


class ServiceError(Exception):
    """A service is installed but did not work."""


class UnavailableError(ServiceError):
    """A service is not installed."""


@dataclass(frozen=True)
class Listener:
    """A running server."""

    pid: int
    port: int


def find_program(name: str, how_to_get: str) -> Path:
    # Debian installs servers in /usr/sbin, which is not on an ordinary user's PATH.
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if found is None:
        raise UnavailableError(f"{name} is not installed; {how_to_get}")
    return Path(found)


def _server_account() -> pwd.struct_passwd | None:
    """The account to switch to, since most servers refuse to run as root."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def hand_over(path: Path) -> Path:
    """Makes `path` private to the account that servers run as, and returns it."""
    path.chmod(0o700 if path.is_dir() else 0o600)
    if account := _server_account():
        os.chown(path, account.pw_uid, account.pw_gid)
    return path


def write_config(path: Path, text: str) -> Path:
    path.write_text(text)
    return hand_over(path)


@contextmanager
def scratch_directory(service: str) -> Iterator[Path]:
    # Not TMPDIR: a socket's path is limited to 107 bytes, and the servers' account must be able to reach it.
    with tempfile.TemporaryDirectory(prefix=f"penstock-{service}-", dir="/tmp") as name:
        yield hand_over(Path(name))


def signal_when_orphaned(number: signal.Signals) -> Callable[[], None]:
    """A `preexec_fn` by which the kernel signals the child once the thread that started it ends, even by SIGKILL."""

    def arm() -> None:
        _prctl(_PR_SET_PDEATHSIG, int(number), 0, 0, 0)

    return arm


def _spawn_options(as_this_user: bool = False) -> dict[str, Any]:
    # The C locale keeps log messages in English.
    options: dict[str, Any] = {
        "cwd": "/",
        "env": {"PATH": os.environ["PATH"], "LC_ALL": "C", "TZ": "UTC"},
        "stdin": subprocess.DEVNULL,
        "stderr": subprocess.STDOUT,
    }
    if not as_this_user and (account := _server_account()):
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return options


def run_setup(command: Command) -> None:
    """Runs a command to its end under the servers' account."""
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False, **_spawn_options())
    if done.returncode != 0:
        raise ServiceError(f"{command[0]} exited with status {done.returncode}:\n{done.stdout}")


def stop(process: subprocess.Popen[bytes], number: signal.Signals) -> None:
    """Signals a child and waits for it, killing it if it does not end in time."""
    process.send_signal(number)
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextmanager
def serve(
    command_for_port: Callable[[int], Command],
    *,
    log: Path,
    ready: str,
    stop_signal: signal.Signals,
    as_this_user: bool = False,
) -> Iterator[Listener]:
    """Runs a server on a free port, and yields once its output matches the pattern `ready`.

    Another process may take the port before the server binds it. Watching the output, unlike probing the port, cannot
    mistake that process for the server, which is then started again on another port.
    """
    for _ in range(_PORT_ATTEMPTS):
        port = _free_port()
        with log.open("wb") as output:
            # A session of its own keeps Ctrl-C from reaching the server before its clients have finished.
            process = subprocess.Popen(
                command_for_port(port),
                stdout=output,
                start_new_session=True,
                preexec_fn=signal_when_orphaned(stop_signal),
                **_spawn_options(as_this_user),
            )
        try:
            if _wait_for_output(process, log, ready):
                yield Listener(process.pid, port)
                return
        finally:
            stop(process, stop_signal)
        if "Address already in use" not in log.read_text(errors="replace"):
            break
    raise ServiceError(f"the server did not start:\n{log.read_text(errors='replace')}")


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def _wait_for_output(process: subprocess.Popen[bytes], log: Path, pattern: str) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if re.search(pattern, log.read_text(errors="replace")):
            return True
        time.sleep(0.02)
    return False


def wait_for_interrupt() -> None:
    """Returns on Ctrl-C, SIGTERM or SIGHUP."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        while True:
            time.sleep(3600)
    except KeyboardInterrupt:
        return
