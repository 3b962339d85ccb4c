"""A throwaway Kerberos realm, in which the user `client` has logged in."""

import secrets
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.services.process import (
    HOST,
    Command,
    UnavailableError,
    find_program,
    run_setup,
    scratch_directory,
    serve,
    write_config,
)

# Nothing is looked up in DNS, and the KDC listens on loopback only.
_CONFIGURATION = """\
[libdefaults]
default_realm = PENSTOCK.INVALID
dns_lookup_kdc = false
dns_lookup_realm = false
dns_uri_lookup = false
dns_canonicalize_hostname = false
rdns = false

[realms]
PENSTOCK.INVALID = {{
  kdc = {host}:{port}
  kdc_listen = {host}:{port}
  kdc_tcp_listen = {host}:{port}
  database_name = {scratch}/principals
  key_stash_file = {scratch}/stash
}}

[logging]
kdc = STDERR
"""


@dataclass(frozen=True)
class Realm:
    service_keytab: Path
    client_environment: dict[str, str]


@contextmanager
def kerberos_realm(*services: str) -> Iterator[Realm]:
    """Yields the keys of the services on loopback, and the variables by which a client finds its ticket."""
    with scratch_directory("kerberos") as scratch:
        configuration = scratch / "krb5.conf"
        realm = Realm(scratch / "service.keytab", {"KRB5_CONFIG": str(configuration), "KRB5CCNAME": f"{scratch}/cache"})
        variables = realm.client_environment | {"KRB5_KDC_PROFILE": str(configuration)}

        def command(name: str, *arguments: str | Path) -> Command:
            return ["env", *(f"{key}={value}" for key, value in variables.items()), _program(name), *arguments]

        def configure(port: int) -> None:
            write_config(configuration, _CONFIGURATION.format(host=HOST, port=port, scratch=scratch))

        def kdc(port: int) -> Command:
            configure(port)
            return command("krb5kdc", "-n")

        configure(port=1)
        run_setup(command("kdb5_util", "create", "-s", "-P", secrets.token_hex(12)))
        client_keytab = scratch / "client.keytab"
        keytabs = {f"{service}/{HOST}": realm.service_keytab for service in services} | {"client": client_keytab}
        for name, keytab in keytabs.items():
            run_setup(command("kadmin.local", "addprinc", "-randkey", name))
            run_setup(command("kadmin.local", "ktadd", "-k", keytab, name))
        with serve(kdc, log=scratch / "log", ready="commencing operation", stop_signal=signal.SIGKILL):
            run_setup(command("kinit", "-k", "-t", client_keytab, "client"))
            yield realm


def _program(name: str) -> Path:
    """Conda puts the administrator's programs in an sbin that is not on PATH."""
    prefix = find_program("kinit", "run this through ./dev").parents[1]
    for directory in ("bin", "sbin"):
        if (prefix / directory / name).exists():
            return prefix / directory / name
    raise UnavailableError(f"{name} is not installed; run this through ./dev")
