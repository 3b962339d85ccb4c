"""The system procedures. Each takes its arguments as constants, under their own names."""

import time
from collections.abc import Callable

from tools.services.tds import syntax as s
from tools.services.tds import temporal, tokens
from tools.services.tds.backend import CancelledError
from tools.services.tds.errors import SqlError, unsupported
from tools.services.tds.functions import lock_key
from tools.services.tds.lexer import split_name
from tools.services.tds.parse_batch import parse_batch
from tools.services.tds.scope import Relation, Scope
from tools.services.tds.session import Session
from tools.services.tds.sql_types import BIT, INT, NAME, NULL, sql_type

_POLL_SECONDS = 0.01
_DESCRIPTION = {"is_hidden": BIT, "column_ordinal": INT, "name": NAME, "is_nullable": BIT, "system_type_id": INT}
_DESCRIPTION |= {"system_type_name": NAME, "max_length": INT, "precision": INT, "scale": INT, "collation_name": NAME}


def _pause(session: Session, seconds: float) -> None:
    if session.backend.cancelled.wait(seconds):
        raise CancelledError


def _getapplock(
    session: Session, resource: str, lockmode: str, lockowner: str = "Transaction", locktimeout: int | None = None
) -> int:
    if lockmode.lower() not in ("shared", "exclusive") or lockowner.lower() != "session":
        raise unsupported(f"{lockmode} locks of a {lockowner}")
    attempt = f"SELECT pg_try_advisory_lock{'_shared' * (lockmode.lower() == 'shared')}({lock_key('%s')})"
    milliseconds = session.backend.lock_timeout if locktimeout is None else locktimeout
    deadline, waited = time.monotonic() + milliseconds / 1000, 0
    while not session.backend.query(attempt, resource)[0][0]:
        if milliseconds >= 0 and time.monotonic() >= deadline:
            return -1
        _pause(session, _POLL_SECONDS)
        waited = 1
    return waited


def _releaseapplock(session: Session, resource: str, lockowner: str = "Transaction") -> int:
    for variant in ("", "_shared") if lockowner.lower() == "session" else ():
        if session.backend.query(f"SELECT pg_advisory_unlock{variant}({lock_key('%s')})", resource)[0][0]:
            return 0
    raise SqlError(1223, f"Cannot release the application lock '{resource}' because it is not currently held.")


def _rename(session: Session, objname: str, newname: str, objtype: str = "OBJECT") -> int:
    if objtype.upper() != "OBJECT":
        raise unsupported(f"how to rename a {objtype}")
    parts = split_name(objname)
    if not parts or not (table := session.catalog.find(parts)):
        raise SqlError(15248, "Either the parameter @objname is ambiguous or the claimed @objtype is wrong.", 11)
    if session.catalog.find((*parts[:-1], newname)):
        raise SqlError(15335, f"Error: The new name '{newname}' is already in use as a object name.", 11)
    with session.access():
        session.backend.execute(f"LOCK {table.sql}")
        session.backend.execute("UPDATE meta.objects SET name = %s WHERE object_id = %s", newname, table.id)
    caution = "Caution: Changing any part of an object name could break scripts and stored procedures."
    session.reply.write(tokens.message(SqlError(15477, caution, 10)))
    return 0


def _describe(session: Session, tsql: str) -> Relation:
    queries = [each for each in parse_batch(tsql).statements if isinstance(each, s.Query)]
    rows = []
    for place, column in enumerate(session.translator().query(queries[0], Scope()).columns if queries else (), 1):
        kind = INT if column.type == NULL else column.type
        described = (kind.system_type_id, str(kind), kind.size, kind.precision, kind.scale, kind.collation_name or None)
        rows.append((0, place, column.name or None, int(column.nullable), *described))
    return Relation.of_constants(_DESCRIPTION, rows)


def _throw(_session: Session, number: int, message: str, _state: int) -> int:
    raise SqlError(number, message)


def _raiserror(session: Session, message: str, severity: int, _state: int) -> int:
    if severity > 10:
        raise SqlError(50000, message, severity)
    return _print(session, message)


def _print(session: Session, message: object) -> int:
    session.reply.write(tokens.message(SqlError(0, str(message), 0)))
    return 0


def _waitfor(session: Session, delay: str) -> int:
    _pause(session, temporal.parse(delay, sql_type("time")) / temporal.SECOND)
    return 0


# Each gives its return status, or its result. Those in capitals are statements.
PROCEDURES: dict[str, Callable[..., int | Relation]] = {
    "sp_getapplock": _getapplock,
    "sp_releaseapplock": _releaseapplock,
    "sp_rename": _rename,
    "sp_describe_first_result_set": _describe,
    "THROW": _throw,
    "RAISERROR": _raiserror,
    "PRINT": _print,
    "WAITFOR": _waitfor,
}
