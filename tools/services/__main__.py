"""Runs the servers that the tests use, until Ctrl-C. Their data is thrown away."""

import argparse
import shlex
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace

from tools.services.cloud_clients import CloudClient
from tools.services.clouds import azurite, fake_gcs, minio
from tools.services.hdfs import mini_hdfs
from tools.services.metastore import metastore_4
from tools.services.mysql import run_mysql
from tools.services.pgbouncer import transaction_pooler
from tools.services.postgres import hot_standby, postgres
from tools.services.process import HOST, ServiceError, scratch_directory, wait_for_interrupt
from tools.services.tds.engine import run_engine
from tools.services.tds.script import Script
from tools.services.tds.server import tds_server
from tools.services.tls import make_certificates

_CLOUDS: dict[str, Callable[[], AbstractContextManager[CloudClient]]] = {"S3": minio, "Azure": azurite, "GCS": fake_gcs}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev services", description=__doc__)
    parser.add_argument("--tls", action="store_true", help="offer TLS, with a certificate from a new authority")
    parser.add_argument("--standby", action="store_true", help="also run a hot standby")
    parser.add_argument("--pgbouncer", type=int, metavar="POOL_SIZE", help="also run PgBouncer in transaction mode")
    parser.add_argument("--mysql", action="store_true", help="also run MySQL")
    parser.add_argument("--mariadb", action="store_true", help="also run the system's MariaDB")
    parser.add_argument("--sqlserver", action="store_true", help="also run the stand-in for SQL Server")
    parser.add_argument("--s3", action="store_true", help="also run MinIO")
    parser.add_argument("--azure", action="store_true", help="also run Azurite")
    parser.add_argument("--gcs", action="store_true", help="also run fake-gcs-server")
    parser.add_argument("--hdfs", action="store_true", help="also run Hadoop's mini cluster")
    parser.add_argument("--hive", action="store_true", help="also run the metastore of Hive 4")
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
        settings: dict[str, str] = {}
        for label, wanted in {"S3": options.s3, "Azure": options.azure, "GCS": options.gcs}.items():
            if wanted:
                cloud = running.enter_context(_CLOUDS[label]())
                places[label] = cloud.make_bucket("lake")
                settings |= cloud.settings(cloud.port)
        if options.hdfs:
            cluster = running.enter_context(mini_hdfs())
            places["HDFS"] = f"{cluster.url}/data"
            settings |= cluster.client_environment
        if options.hive:
            places["Metastore"] = f"hive://{HOST}:{running.enter_context(metastore_4()).port}"

        for name, value in settings.items():
            print(f"export {name}={shlex.quote(value)}")
        for label, place in places.items():
            print(f"{label:12} {place}")
        print("Press Ctrl-C to stop.", flush=True)
        wait_for_interrupt()


if __name__ == "__main__":
    try:
        main()
    except ServiceError as error:
        sys.exit(f"dev: {error}")
