"""The databases and logins of a test server, and the PostgreSQL that keeps them."""

import itertools
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tools.services import postgres
from tools.services.process import hand_over, scratch_directory
from tools.services.tds.catalog import system_objects
from tools.services.tds.collations import SERVER_COLLATION, collation
from tools.services.tds.errors import SqlError
from tools.services.tds.pool import Pool
from tools.services.tds.sql_types import KINDS, sql_type
from tools.services.tds.storage import postgres_type

_PACKAGE = Path(__file__).parent
_TEMPLATE = "model"
# Rows come in the order that they were stored, as from a heap.
_SETTINGS = {"jit": "off", "max_parallel_workers_per_gather": "0", "synchronize_seqscans": "off", "autovacuum": "off"}


@dataclass
class Store:
    """A database."""

    name: str
    pool: Pool
    collation: str
    allows_snapshots: bool = True  # As on Azure.
    read_committed_snapshot: bool = False


class Engine:
    def __init__(self, admin: postgres.Database) -> None:
        self._admin = admin
        self._numbers = itertools.count(1)
        self._spare: list[Pool] = []
        self.stores: dict[str, Store] = {}  # By lower-case name.
        self.passwords = {"sa": secrets.token_hex(12)}
        self.session_ids = itertools.count(51)
        admin.execute(f"CREATE DATABASE {_TEMPLATE} STRATEGY FILE_COPY")
        replace(admin, name=_TEMPLATE).execute((_PACKAGE / "backend.sql").read_text() + _catalog_tables())
        self.create("master")

    def create(self, name: str, collation_name: str = "") -> None:
        if name.lower() in self.stores:
            raise SqlError(1801, f"Database '{name}' already exists. Choose a different database name.")
        chosen = collation(collation_name or SERVER_COLLATION).name
        self.stores[name.lower()] = Store(name, self._spare.pop() if self._spare else self._new_pool(), chosen)

    def _new_pool(self) -> Pool:
        place = replace(self._admin, name=f"database{next(self._numbers)}")
        self._admin.execute(f"CREATE DATABASE {place.name} TEMPLATE {_TEMPLATE} STRATEGY FILE_COPY")
        return Pool(place)

    def find(self, name: str) -> Store:
        if store := self.stores.get(name.lower()):
            return store
        raise SqlError(911, f"Database '{name}' does not exist. Make sure that the name is entered correctly.")

    def drop(self, name: str) -> None:
        pool = self.find(name).pool
        del self.stores[name.lower()]
        pool.empty()
        self._spare.append(pool)


def _catalog_tables() -> str:
    script = ""
    for table in system_objects().values():
        columns = ", ".join(
            f"{each.sql} {postgres_type(each.type)}{' COLLATE meta.ci_as' * (each.type.family == 'text')}"
            for each in table.columns
        )
        script += "" if table.module else f"CREATE TABLE {table.sql} ({columns});"
    types = [sql_type(name) for name, kind in KINDS.items() if kind.family not in ("null", "truth")]
    rows = ", ".join(f"('{each.name}', {each.system_type_id}, {KINDS[each.name].id})" for each in types)
    return f"""{script}
        INSERT INTO meta.types (name, system_type_id, user_type_id) VALUES {rows};
        INSERT INTO meta.schemas VALUES (1, 'dbo'), (2, 'guest'), (3, 'INFORMATION_SCHEMA'), (4, 'sys');
        CREATE UNIQUE INDEX ON meta.schemas (name);
        CREATE UNIQUE INDEX ON meta.objects (schema_id, name);"""


@contextmanager
def run_engine() -> Iterator[Engine]:
    with scratch_directory("tds") as scratch:
        # PostgreSQL's account may be unable to read the checkout.
        shutil.copytree(_PACKAGE, scratch / "tools/services/tds", ignore=shutil.ignore_patterns("__pycache__"))
        for path in scratch.rglob("*"):
            hand_over(path)
        with postgres.postgres(settings=_SETTINGS | {"meta.python_path": str(scratch)}) as server:
            yield Engine(server.admin)
