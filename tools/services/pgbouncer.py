"""PgBouncer in transaction mode, in front of one database."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from tools.services.postgres import Database
from tools.services.process import HOST, Command, find_program, scratch_directory, serve, write_config

_CONFIGURATION = """\
[databases]
{database.name} = host={database.host} port={database.port}

[pgbouncer]
listen_addr = {host}
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {users}
pool_mode = transaction
default_pool_size = {pool_size}
"""


@contextmanager
def transaction_pooler(database: Database, *, pool_size: int) -> Iterator[Database]:
    """Yields `database` as reached through a pool of at most `pool_size` server connections."""
    program = find_program("pgbouncer", "install your system's pgbouncer package")
    with scratch_directory("pgbouncer") as scratch:
        users = write_config(scratch / "users.txt", f'"{database.user}" "{database.password}"\n')

        def command(port: int) -> Command:
            text = _CONFIGURATION.format(database=database, host=HOST, port=port, users=users, pool_size=pool_size)
            return [program, write_config(scratch / "pgbouncer.ini", text)]

        # PgBouncer has nothing to save, and what each gentler signal waits for depends on its version.
        with serve(command, log=scratch / "log", ready="process up", stop_signal=signal.SIGKILL) as listener:
            yield replace(database, port=listener.port)
