"""FreeTDS's bulk copy program."""

from collections.abc import Sequence
from pathlib import Path

from tools.services.process import Command, find_program
from tools.services.tds.client import OPTIONS
from tools.services.tds.database import Database


def freebcp_command(database: Database, *arguments: str | Path, options: str = OPTIONS) -> Command:
    """It reads the password from its standard input."""
    login = ["-S", f"{database.host}:{database.port}", "-U", database.user, "-D", database.name, "-P", "-"]
    return [find_program("freebcp", "run this through ./dev"), *arguments, *login, "-O", options]


def write_native_format(path: Path, types: Sequence[str]) -> Path:
    """A format file to use in place of -n, which in 1.5 forgets the columns before it asks for their types."""
    fields = (f'{n}\t{name}\t{1 + (name == "SYBCHAR")}\t-1\t""\t{n}\tc{n}\n' for n, name in enumerate(types, 1))
    path.write_text(f"10.0\n{len(types)}\n{''.join(fields)}")
    return path
