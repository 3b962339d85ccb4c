"""The developer tooling: how ./dev gets its environments, and the servers that the other tests rely on."""

import functools
import hashlib
import http.server
import platform
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from decimal import Decimal
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tools.services.process import ServiceError

ROOT = Path(__file__).parents[2]
ASSET = "2.9.0-0/micromamba-linux-" + {"x86_64": "64"}.get(platform.machine(), platform.machine())
SYSTEM_PROGRAMS = "bash cat chmod curl dirname flock grep head mkdir mktemp mv rm sed sha256sum stat touch uname wget"

# Stands in for micromamba: records its arguments, and makes an environment whose python prints its own.
INSTALLER = b"""#!/bin/sh
echo "$*" >>"$HOME/installs"
[ ! -e "$HOME/offline" ] || exit 1
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"
printf '#!/bin/sh\\necho "python $*"\\n' >"$2/bin/python"
chmod +x "$2/bin/python"
"""


class NewMachine:
    """A home, a checkout with spaces in its path, a PATH with no installer, and a release page on loopback."""

    def __init__(self, directory, releases_url):
        self.releases = directory / "releases"
        self.home = directory / "my home"
        self.bin = directory / "bin"
        self.cache = directory / "cache"
        for path in ((self.releases / ASSET).parent, self.home, self.bin):
            path.mkdir(parents=True)
        for program in filter(None, map(shutil.which, SYSTEM_PROGRAMS.split())):
            (self.bin / Path(program).name).symlink_to(program)
        self.checkout = self.clone("my checkout")
        self.env = {
            "PATH": str(self.bin),
            "HOME": str(self.home),
            "PENSTOCK_CACHE": str(self.cache),
            "PENSTOCK_MICROMAMBA_RELEASES": releases_url,
        }

    def clone(self, name):
        shutil.copytree(ROOT / "tools", self.home / name / "tools")
        shutil.copy(ROOT / "dev", self.home / name)
        return self.home / name

    def publish(self, *, hash_of):
        (self.releases / ASSET).write_bytes(INSTALLER)
        if hash_of is not None:
            (self.releases / f"{ASSET}.sha256").write_text(hashlib.sha256(hash_of).hexdigest() + "\n")

    def dev(self, *args, checkout=None):
        command = [(checkout or self.checkout) / "dev", *args]
        return subprocess.run(command, env=self.env, cwd="/", capture_output=True, text=True, timeout=60, check=False)

    def installs(self):
        record = self.home / "installs"
        return record.read_text().splitlines() if record.exists() else []


@pytest.fixture
def machine(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "releases")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield NewMachine(tmp_path, f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


def test_micromamba_is_fetched_when_there_is_no_installer(machine):
    machine.publish(hash_of=INSTALLER)
    done = machine.dev("services", "--tls")
    assert (done.returncode, done.stdout) == (0, "python -m tools.services --tls\n"), done.stderr
    [install] = machine.installs()
    assert "--override-channels --channel conda-forge python=" in install
    assert " postgresql=18 " in install


@pytest.mark.parametrize(("hash_of", "complaint"), [(b"another file", "has SHA-256"), (None, "cannot be checked")])
def test_an_unverified_micromamba_is_neither_run_nor_kept(machine, hash_of, complaint):
    machine.publish(hash_of=hash_of)
    done = machine.dev("services")
    assert done.returncode == 1
    assert complaint in done.stderr
    assert machine.installs() == []
    assert [path.name for path in machine.cache.rglob("*") if path.is_file()] == [".lock"]


@pytest.mark.parametrize("installer", ["micromamba", "mamba", "conda"])
def test_an_installer_on_path_needs_no_download(machine, installer):
    (machine.bin / installer).write_bytes(INSTALLER)
    (machine.bin / installer).chmod(0o755)
    assert machine.dev("services").returncode == 0
    assert len(machine.installs()) == 1


def test_clones_share_an_environment_until_its_packages_change(machine):
    machine.publish(hash_of=INSTALLER)
    other = machine.clone("another checkout")
    assert machine.dev("services").returncode == 0
    assert machine.dev("services", checkout=other).returncode == 0
    assert len(machine.installs()) == 1

    with (other / "tools/env/test.yml").open("a") as file:
        file.write("  - jq>=1.7  # A comment.\n")
    assert machine.dev("services", checkout=other).returncode == 0
    assert machine.installs()[1].endswith(" jq>=1.7")


def test_a_failed_install_is_tried_again(machine):
    machine.publish(hash_of=INSTALLER)
    (machine.home / "offline").touch()
    assert "could not install the test environment" in machine.dev("services").stderr
    (machine.home / "offline").unlink()
    assert machine.dev("services").returncode == 0
    assert len(machine.installs()) == 2


def test_a_cache_with_spaces_is_refused(machine):
    machine.env["PENSTOCK_CACHE"] = str(machine.home / "cache")
    done = machine.dev("services")
    assert done.returncode == 1
    assert "without spaces" in done.stderr


def test_an_unknown_command_is_a_usage_error(machine):
    done = machine.dev("biuld")
    assert done.returncode == 2
    assert "no command 'biuld'" in done.stderr


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_servers_end_with_the_process_that_started_them(ending):
    command = [sys.executable, "-m", "tools.services"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as services:
        try:
            lines = [services.stdout.readline() for _ in range(5)]
            assert "Ctrl-C" in lines[-1]
            with psycopg.connect(lines[0].split()[-1]) as connection:
                port = connection.info.port
        finally:
            services.send_signal(ending)

    scratch = Path(lines[3].split()[-1]).parent
    deadline = time.monotonic() + 30
    while (scratch / "data/postmaster.pid").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_listening(port)
    if ending == signal.SIGKILL:
        shutil.rmtree(scratch)
    else:
        assert services.returncode == 0
        assert not scratch.exists()


def test_the_test_login_is_ordinary_and_needs_its_password(pg):
    assert pg.query("SELECT current_setting('is_superuser'), system_user") == [("off", f"scram-sha-256:{pg.user}")]
    assert pg.admin.query("SELECT current_setting('is_superuser'), current_database()") == [("on", pg.name)]
    with psycopg.connect(pg.socket_url) as connection:
        assert connection.execute("SELECT inet_client_addr()").fetchall() == [(None,)]
    for url in (pg.url, pg.socket_url):
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            psycopg.connect(url, password="wrong")


def test_the_tls_server_is_verified_by_its_authority(tls_pg):
    with psycopg.connect(tls_pg.url, sslmode="verify-full", sslrootcert=str(tls_pg.server.ca_file)) as connection:
        assert connection.pgconn.ssl_in_use


def test_the_standby_follows_its_primary(pg, standby):
    pg.execute("CREATE TABLE numbers AS SELECT generate_series(1, 1000)")
    standby.server.catch_up()
    assert standby.query("SELECT pg_is_in_recovery(), count(*) FROM numbers") == [(True, 1000)]


def test_pgbouncer_shares_server_connections_between_transactions(pgbouncer):
    pooled = pgbouncer(pool_size=1)
    with pooled.connect() as first, pooled.connect() as second:
        assert len({client.execute("SELECT pg_backend_pid()").fetchone() for client in (first, second)}) == 1


def test_spark_reads_a_partitioned_table(spark, tmp_path):
    pq.write_to_dataset(pa.table({"price": [Decimal("1.50")], "shop": [7]}), tmp_path, partition_cols=["shop"])
    with pytest.raises(ServiceError, match="missing"):
        spark.read(tmp_path / "missing")
    assert spark.schema(tmp_path) == {"price": "decimal(3,2)", "shop": "int"}
    assert spark.read(tmp_path) == [{"price": Decimal("1.50"), "shop": 7}]
    assert spark.query(f"SELECT count(*) FROM parquet.`{tmp_path}`") == [(1,)]
