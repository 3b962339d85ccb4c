"""Fixtures for the end-to-end tests: the real program, and real servers on loopback."""

import json
import os
import subprocess
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest
from sqlite_files import Copier
from store_targets import CLOUDS, TARGETS, Bucket, Disk, HdfsDirectory

from tools.services.clouds import azurite, fake_gcs, minio
from tools.services.hdfs import mini_hdfs
from tools.services.http_proxy import http_proxy
from tools.services.kerberos import kerberos_realm
from tools.services.metastore import hive_engine, metastore_2, metastore_4
from tools.services.metastore_mock import run_mock_metastore
from tools.services.mysql import run_mysql
from tools.services.odbc import mariadb_odbc, psqlodbc
from tools.services.pgbouncer import transaction_pooler
from tools.services.postgres import Gate, hot_standby, postgres
from tools.services.process import UnavailableError
from tools.services.proxy import tcp_proxy
from tools.services.spark import local_spark
from tools.services.tds.database import URL_VARIABLE, Database
from tools.services.tds.engine import run_engine
from tools.services.tds.server import tds_server

ROOT = Path(__file__).parents[2]

# Fixtures that need more than the test environment has. A test that uses one belongs to ./dev test --cluster.
CLUSTER_FIXTURES = {
    "azure",
    "gcs",
    "hdfs",
    "hive2_metastore",
    "hive4_metastore",
    "hive_spark",
    "maria_odbc_driver",
    "pgbouncer",
    "spark",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if CLUSTER_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.cluster)


def start_service(running, service):
    """Enters `service` on an ExitStack. One that is not installed skips the test, or fails it in CI."""
    try:
        return running.enter_context(service)
    except UnavailableError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(error))


class Penstock:
    """Runs the program with an empty home, no terminal, and none of the user's libpq settings.

    Arguments may be strings, paths or numbers. Every method takes `env`, variables to add to the environment, and
    passes other keywords to `subprocess.Popen`.
    """

    def __init__(self, binary, home, cwd):
        self.binary = binary
        self.home = home
        self.cwd = cwd
        theirs = ("PG", "MYSQL_", "XDG_", "AWS_", "AZURE_", "GOOGLE_", "CLOUDSDK_", "HADOOP_", "STORAGE_EMULATOR_")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        self.env = inherited | {"HOME": str(home), "PGSYSCONFDIR": str(home), "AWS_EC2_METADATA_DISABLED": "true"}
        self._started = []

    def start(self, *args, env=None, wrapper=(), **options):
        """Starts a run in the background, under the command `wrapper` if there is one, and returns its Popen."""
        defaults = {
            "cwd": self.cwd,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
            "errors": "backslashreplace",
            "start_new_session": True,
        }
        command = [str(word) for word in (*wrapper, self.binary, *args)]
        added = {name: str(value) for name, value in (env or {}).items()}
        process = subprocess.Popen(command, env=self.env | added, **(defaults | options))
        self._started.append(process)
        return process

    def finish(self, process, timeout=120):
        """Waits for a started run and returns its CompletedProcess."""
        stdout, stderr = process.communicate(timeout=timeout)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, *args, timeout=120, **options):
        """Runs to the end and returns the CompletedProcess, whatever its status."""
        return self.finish(self.start(*args, **options), timeout)

    def ok(self, *args, **options):
        """Runs, asserts success, and returns the CompletedProcess."""
        return self._expect(0, self.run(*args, **options))

    def json(self, *args, **options):
        """Runs with --json, asserts success, and returns the report."""
        return json.loads(self.ok(*args, "--json", **options).stdout)

    def report(self, process):
        """Waits for a run that was started with --json, asserts success, and returns the report."""
        return json.loads(self._expect(0, self.finish(process)).stdout)

    def fails(self, *args, code=1, **options):
        """Runs, asserts the exit status `code`, and returns the CompletedProcess."""
        return self._expect(code, self.run(*args, **options))

    def kill_leftovers(self):
        for process in self._started:
            with process:
                process.kill()

    @staticmethod
    def _expect(code, done):
        assert done.returncode == code, f"{done.args} exited with {done.returncode}, not {code}:\n{done.stderr}"
        return done


@pytest.fixture
def penstock(tmp_path, tmp_path_factory):
    """The program that PENSTOCK_BIN names, run in `tmp_path`."""
    binary = Path(os.environ.get("PENSTOCK_BIN", ROOT / "build/bin/penstock")).absolute()
    assert binary.is_file(), f"{binary} does not exist; run ./dev build"
    program = Penstock(binary, home=tmp_path_factory.mktemp("home"), cwd=tmp_path)
    yield program
    program.kill_leftovers()


@pytest.fixture
def copy(penstock):
    """Copies small SQLite tables, by default to `out`."""
    return Copier(penstock)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="session")
def pg_server():
    """A PostgreSQL server without TLS, shared by the tests of one worker."""
    with ExitStack() as running:
        yield start_service(running, postgres())


@pytest.fixture
def pg(pg_server):
    """An empty database, reached as the ordinary login that owns it."""
    with pg_server.temporary_database() as database:
        yield database


@pytest.fixture(scope="session")
def tls_pg_server():
    """A PostgreSQL server that offers TLS, with a certificate signed by its `ca_file`."""
    with ExitStack() as running:
        yield start_service(running, postgres(tls=True))


@pytest.fixture
def tls_pg(tls_pg_server):
    """Like `pg`, on the server that offers TLS."""
    with tls_pg_server.temporary_database() as database:
        yield database


@pytest.fixture(scope="session")
def realm():
    """A Kerberos realm, in which a client holds a ticket for PostgreSQL."""
    with ExitStack() as running:
        yield start_service(running, kerberos_realm("postgres"))


@pytest.fixture(scope="session")
def gss_pg_server(realm):
    """A PostgreSQL server that offers GSSAPI encryption to clients with `realm.client_environment`."""
    with ExitStack() as running:
        yield start_service(running, postgres(settings={"krb_server_keyfile": str(realm.service_keytab)}))


@pytest.fixture
def gss_pg(gss_pg_server):
    """Like `pg`, on the server that offers GSSAPI encryption."""
    with gss_pg_server.temporary_database() as database:
        yield database


@pytest.fixture(scope="session")
def mysql_server():
    """A MySQL server, shared by the tests of one worker."""
    with ExitStack() as running:
        yield start_service(running, run_mysql("mysql"))


@pytest.fixture(scope="session")
def mariadb_server():
    """The same of MariaDB, for the cluster suite."""
    with ExitStack() as running:
        yield start_service(running, run_mysql("mariadb"))


@pytest.fixture(params=["mysql", pytest.param("mariadb", marks=pytest.mark.cluster)])
def my_server(request):
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture
def my(my_server):
    """An empty database on `my_server`, reached as a login with every privilege on it and none elsewhere."""
    with my_server.temporary_database() as database:
        yield database


@pytest.fixture(scope="session")
def tds_engine():
    """The databases of our SQL Server test server, shared by the tests of one worker."""
    if os.environ.get(URL_VARIABLE):
        pytest.skip(f"needs the test server's own controls, and {URL_VARIABLE} names another server")
    with ExitStack() as running:
        yield start_service(running, run_engine())


@pytest.fixture
def tds(tds_engine):
    """The test server behind `mssql`, with a `script` to set and a `record` to read."""
    with tds_server(tds_engine) as server:
        yield server


@pytest.fixture
def mssql_master(request):
    """A login that may create databases: on the server that PENSTOCK_TEST_SQLSERVER_URL names, or else on `tds`."""
    url = os.environ.get(URL_VARIABLE)
    return Database.at(url) if url else request.getfixturevalue("tds").master


@pytest.fixture
def mssql(mssql_master):
    """An empty SQL Server database."""
    with mssql_master.temporary_database() as database:
        yield database


@pytest.fixture(scope="session")
def odbc_driver():
    with ExitStack() as running:
        yield start_service(running, psqlodbc())


@pytest.fixture(scope="session")
def maria_odbc_driver():
    with ExitStack() as running:
        yield start_service(running, mariadb_odbc())


@pytest.fixture
def odbc(odbc_driver, pg):
    """`pg` as an ODBC place."""
    return odbc_driver.place(pg)


@pytest.fixture
def gate():
    """A function of a database that returns a closed `Gate` in it."""
    with ExitStack() as gates:

        def close_gate(database):
            made = Gate(database)
            gates.callback(made.open)
            return made

        yield close_gate


@pytest.fixture
def proxy():
    """A function of a database that returns a `Proxy` in front of it, and the database's URL by that way."""
    with ExitStack() as running:

        def put_before(database):
            made = running.enter_context(tcp_proxy(database.port))
            return made, replace(database, port=made.port).url

        yield put_before


@pytest.fixture
def standby(pg):
    """`pg` on a hot standby of the test's own. `standby.server.catch_up()` waits for what `pg` has committed."""
    with hot_standby(pg.server) as server:
        yield server.view_of(pg)


@pytest.fixture
def pgbouncer(pg):
    """A function of the pool's size that returns `pg` as reached through PgBouncer in transaction mode."""
    with ExitStack() as running:
        yield lambda pool_size: start_service(running, transaction_pooler(pg, pool_size=pool_size))


@pytest.fixture
def mock_metastore(tmp_path):
    with run_mock_metastore(tmp_path / "warehouse") as mock:
        yield mock


@pytest.fixture(scope="session")
def hive2_metastore():
    with ExitStack() as running:
        yield start_service(running, metastore_2())


@pytest.fixture(scope="session")
def hive(hive2_metastore):
    """Runs HiveQL on that metastore."""
    with ExitStack() as running:
        yield start_service(running, hive_engine(hive2_metastore))


@pytest.fixture(scope="session")
def hive4_metastore():
    with ExitStack() as running:
        yield start_service(running, metastore_4())


@pytest.fixture(scope="session")
def hdfs_server():
    """Hadoop's mini cluster, which lists three entries at a time."""
    with ExitStack() as running:
        yield start_service(running, mini_hdfs(settings={"dfs.ls.limit": "3"}))


@pytest.fixture(scope="session")
def spark():
    """A local Spark session, as an independent reader."""
    with ExitStack() as running:
        yield start_service(running, local_spark())


@pytest.fixture(scope="module")
def hive_spark():
    """A Spark session whose tables are in a Hive metastore."""
    with ExitStack() as running:
        yield start_service(running, local_spark("hive"))


@pytest.fixture(scope="session")
def s3_server():
    with ExitStack() as running:
        yield start_service(running, minio())


@pytest.fixture(scope="session")
def azure_server():
    with ExitStack() as running:
        yield start_service(running, azurite())


@pytest.fixture(scope="session")
def gcs_server():
    with ExitStack() as running:
        yield start_service(running, fake_gcs())


@pytest.fixture
def s3(s3_server):
    """An empty `Bucket`, like the next two."""
    with http_proxy(s3_server.port) as front:
        yield Bucket(s3_server, front)


@pytest.fixture
def azure(azure_server):
    with http_proxy(azure_server.port) as front:
        yield Bucket(azure_server, front)


@pytest.fixture
def gcs(gcs_server):
    with http_proxy(gcs_server.port) as front:
        yield Bucket(gcs_server, front)


@pytest.fixture
def hdfs(hdfs_server, penstock):
    penstock.env |= hdfs_server.client_environment
    return HdfsDirectory(hdfs_server)


@pytest.fixture
def disk(tmp_path):
    (tmp_path / "disk").mkdir()
    return Disk(tmp_path / "disk")


@pytest.fixture(params=TARGETS)
def store(request, penstock):
    """Each of the targets of store_targets.py, with `penstock` set up to reach it."""
    target = request.getfixturevalue(request.param)
    penstock.env |= target.env
    return target


@pytest.fixture(params=CLOUDS)
def cloud(request, penstock):
    """The same, of the object stores."""
    target = request.getfixturevalue(request.param)
    penstock.env |= target.env
    return target
