"""What a SQL Server reports."""


class SqlError(Exception):
    """An ERROR token. The numbers are those of Microsoft's server."""

    def __init__(self, number: int, message: str, severity: int = 16) -> None:
        super().__init__(f"error {number}: {message}")
        self.number = number
        self.message = message
        self.severity = severity


class ProtocolError(Exception):
    """The client broke [MS-TDS], which ends its connection."""


def unsupported(what: str) -> SqlError:
    return SqlError(40517, f"The test server does not know {what}.")
