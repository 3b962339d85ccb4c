"""Runs the servers that the tests use, until Ctrl-C. Their data is thrown away."""

import argparse
import sys
from contextlib import ExitStack
from dataclasses import replace

from tools.services.mysql import run_mysql
from tools.services.pgbouncer import transaction_pooler
from tools.services.postgres import hot_standby, postgres
from tools.services.process import ServiceError, scratch_directory, wait_for_interrupt
from tools.services.tds.engine import run_engine
from tools.services.tds.script import Script
from tools.services.tds.server import tds_server
from tools.services.tls import make_certificates


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev services", description=__doc__)
    parser.add_argument("--tls", action="store_true", help="offer TLS, with a certificate from a new authority")
    parser.add_argument("--standby", action="store_true", help="also run a hot standby")
    parser.add_argument("--pgbouncer", type=int, metavar="POOL_SIZE", help="also run PgBouncer in transaction mode")
    parser.add_argument("--mysql", action="store_true", help="also run MySQL")
    parser.add_argument("--mariadb", action="store_true", help="also run the system's MariaDB")
    parser.add_argument("--sqlserver", action="store_true", help="also run the stand-in for SQL Server")
    options = parser.parse_args()

    with ExitStack() as running:
        server = running.enter_context(postgres(tls=options.tls))
        database = server.ensure_database("penstock")
        places = {
            "PostgreSQL": database.url,
            "Unix socket": database.socket_url,
            "Superuser": database.admin.url,
            "Server log": str(server.log),
        }
        if options.tls:
            places["Authority"] = str(server.ca_file)
        if options.standby:
            places["Standby"] = running.enter_context(hot_standby(server)).view_of(database).url
        if options.pgbouncer:
            places["PgBouncer"] = running.enter_context(transaction_pooler(database, pool_size=options.pgbouncer)).url
        if options.mysql:
            places["MySQL"] = running.enter_context(run_mysql("mysql")).create_database("penstock").url
        if options.mariadb:
            places["MariaDB"] = running.enter_context(run_mysql("mariadb")).create_database("penstock").url
        if options.sqlserver:
            script = Script()
            if options.tls:
                certificates = make_certificates(running.enter_context(scratch_directory("tls")))
                script = Script("optional", certificates)
            engine = running.enter_context(run_engine())
            engine.create("penstock")
            master = running.enter_context(tds_server(engine, script)).master
            trust = f"encrypt=true&sslrootcert={script.certificates.authority}" if script.certificates else ""
            places["SQL Server"] = replace(master, name="penstock", parameters=trust).url

        for label, place in places.items():
            print(f"{label:12} {place}")
        print("Press Ctrl-C to stop.", flush=True)
        wait_for_interrupt()


if __name__ == "__main__":
    try:
        main()
    except ServiceError as error:
        sys.exit(f"dev: {error}")
