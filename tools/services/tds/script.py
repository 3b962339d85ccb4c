"""How a test makes the server behave, and what the server saw."""

import re
import threading
from dataclasses import dataclass, field
from typing import Literal

from tools.services.tds.errors import SqlError
from tools.services.tds.login import Encryption, Login
from tools.services.tls import Certificates


@dataclass
class Fault:
    """Strikes the first batches that match `pattern`. Those of the tests' own client are spared."""

    pattern: str
    effect: SqlError | Literal["drop", "hang"]  # A hang lasts until the client cancels or leaves.
    # Before the batch; after it, in place of the reply; or after so many rows of its result or its bulk load.
    when: Literal["before", "after"] | int = "before"
    times: int = 1
    struck: threading.Event = field(default_factory=threading.Event)


@dataclass
class Script:
    """Set it before the client connects."""

    encryption: Encryption = "none"
    certificates: Certificates | None = None
    redirect: tuple[str, int] | None = None
    login_errors: list[SqlError] = field(default_factory=list)  # Each refuses one login.
    faults: list[Fault] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def fault_for(self, batch: str) -> Fault | None:
        with self._lock:
            for fault in self.faults:
                if fault.times > 0 and re.search(fault.pattern, batch):
                    fault.times -= 1
                    return fault
        return None


@dataclass
class Record:
    """It leaves out the logins and batches of the tests' own client."""

    logins: list[Login] = field(default_factory=list)
    tls_names: list[str | None] = field(default_factory=list)  # The SNI of each handshake.
    batches: list[str] = field(default_factory=list)
    errors: list[SqlError] = field(default_factory=list)
    attentions: int = 0

    # Breaches of the protocol, and the server's own failures. No test should leave any.
    complaints: list[str] = field(default_factory=list)
