"""Servers that stand in for the clouds: MinIO for S3, Azurite for Azure, and fake-gcs-server for Google."""

import base64
import fcntl
import os
import secrets
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.services.cloud_clients import AzureClient, GcsClient, S3Client
from tools.services.process import HOST, Command, UnavailableError, find_program, hand_over, scratch_directory, serve
from tools.services.tls import Certificates

_AZURITE = "azurite@3.35.0"  # The last for Node.js 20.
_FAKE_GCS = "github.com/fsouza/fake-gcs-server@v1.56.1"


@contextmanager
def minio(certificates: Certificates | None = None, region: str = "us-east-1") -> Iterator[S3Client]:
    prefix = os.environ.get("PENSTOCK_S3_ENV")
    if not prefix:
        raise UnavailableError("MinIO is not installed; ./dev test installs it")
    key_id, secret = "penstock", secrets.token_hex(16)
    with scratch_directory("minio") as directory:
        if certificates:
            hand_over(shutil.copyfile(certificates.certificate, directory / "public.crt"))
            hand_over(shutil.copyfile(certificates.key, directory / "private.key"))
        settings = [f"HOME={directory}", f"MINIO_ROOT_USER={key_id}", f"MINIO_ROOT_PASSWORD={secret}"]
        settings += [f"MINIO_SITE_REGION={region}", "MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off"]
        settings += ["MINIO_BROWSER=off", "MINIO_DRIVE_SYNC=off", "MINIO_CI_CD=on"]

        def command(port: int) -> Command:
            options = ("--address", f"{HOST}:{port}", "--certs-dir", directory)
            return ["env", *settings, Path(prefix, "bin/minio"), "server", *options, directory / "data"]

        with serve(command, log=directory / "log", ready="API: http", stop_signal=signal.SIGKILL) as server:
            yield S3Client(server.port, key_id, secret, region)


@contextmanager
def azurite() -> Iterator[AzureClient]:
    node = find_program("node", "install Node.js")
    npm = find_program("npm", "install Node.js")
    home = _installed(_AZURITE, lambda into: [npm, "install", "--prefix", into, *_NPM_QUIET, _AZURITE])
    account, key = "penstock", base64.b64encode(secrets.token_bytes(32)).decode()
    with scratch_directory("azurite") as directory:

        def command(port: int) -> Command:
            program = ("env", f"AZURITE_ACCOUNTS={account}:{key}", node, home / "node_modules/.bin/azurite-blob")
            options = ("--disableTelemetry", "--silent", "--location", directory)
            return [*program, "--blobHost", HOST, "--blobPort", str(port), *options]

        with serve(command, log=directory / "log", ready="listens on", stop_signal=signal.SIGKILL) as server:
            yield AzureClient(server.port, account, key)


_NPM_QUIET = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier")


@contextmanager
def fake_gcs() -> Iterator[GcsClient]:
    go = find_program("go", "install Go")
    home = _installed(_FAKE_GCS, lambda into: ["env", f"GOBIN={into}", "CGO_ENABLED=0", go, "install", _FAKE_GCS])
    with scratch_directory("gcs") as directory:

        def command(port: int) -> Command:
            return [home / "fake-gcs-server", "-backend=memory", "-scheme=http", f"-host={HOST}", f"-port={port}"]

        with serve(command, log=directory / "log", ready="server started", stop_signal=signal.SIGKILL) as server:
            yield GcsClient(server.port)


def _installed(package: str, command_for_directory: Callable[[Path], Command]) -> Path:
    """The package's directory in the cache, which the command fills on first use."""
    if "PENSTOCK_CACHE" not in os.environ:
        raise UnavailableError(f"{package} is not installed; ./dev test --cluster installs it")
    directory = Path(os.environ["PENSTOCK_CACHE"], package.rpartition("/")[2])
    directory.mkdir(exist_ok=True)
    directory.chmod(0o755)
    with (directory / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / ".complete").exists():
            command = command_for_directory(directory)
            done = subprocess.run(command, cwd=directory, umask=0o022, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise UnavailableError(f"{package} could not be installed:\n{done.stdout}{done.stderr}")
            (directory / ".complete").touch()
    return directory
