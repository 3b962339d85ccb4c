"""The answer to one request."""

from tools.services.tds import tokens
from tools.services.tds.packets import Channel
from tools.services.tds.tokens import Status

SELECT, INSERT, DELETE, UPDATE, BULK_INSERT, EXECUTE = 0xC1, 0xC3, 0xC4, 0xC5, 0xF0, 0xE0


class Reply:
    """Holds each DONE back until it is known whether more follows."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._held: tuple[Status, int, int, int] | None = None
        self.in_procedure = False

    def write(self, token: bytes) -> None:
        if self._held:
            self._release(Status.MORE)
        self._channel.write(token)

    def done(
        self, count: int | None = None, *, command: int = 0, failed: bool = False, code: int = tokens.DONE
    ) -> None:
        self._release(Status.MORE)
        status = Status(Status.COUNT * (count is not None) | Status.ERROR * failed)
        self._held = (status, count or 0, command, tokens.DONE_IN_PROCEDURE if self.in_procedure else code)

    def end(self) -> None:
        if not self._held:
            self.done()
        self._release(Status.FINAL)
        self._channel.end_reply()

    def acknowledge_attention(self) -> None:
        self.write(tokens.done(Status.ATTENTION))
        self._channel.end_reply()

    def _release(self, more: Status) -> None:
        if self._held:
            (status, count, command, code), self._held = self._held, None
            self._channel.write(tokens.done(status | more, count, command=command, code=code))
