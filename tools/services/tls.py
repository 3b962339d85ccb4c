"""Throwaway certificates, signed by an authority that nothing else trusts."""

import secrets
from dataclasses import dataclass
from pathlib import Path

from tools.services.process import HOST, find_program, hand_over, run_setup


@dataclass(frozen=True)
class Certificates:
    authority: Path
    certificate: Path
    key: Path


def make_certificates(directory: Path, names: str = f"DNS:localhost,IP:{HOST}") -> Certificates:
    """Writes a new authority, and a server certificate for those names, into a scratch directory."""
    made = Certificates(directory / "ca.crt", directory / "server.crt", directory / "server.key")
    authority_key = directory / "ca.key"
    _issue("penstock test authority", made.authority, authority_key)
    _issue(
        "localhost",
        made.certificate,
        made.key,
        *("-CA", made.authority, "-CAkey", authority_key),
        *("-addext", "basicConstraints=critical,CA:FALSE"),
        *("-addext", f"subjectAltName={names}"),
    )
    return made


def _issue(name: str, certificate: Path, key: Path, *options: str | Path) -> None:
    openssl = find_program("openssl", "run this through ./dev")
    request = ("req", "-x509", "-days", "30", "-noenc", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")
    run_setup([openssl, *request, "-subj", f"/CN={name}", "-out", certificate, "-keyout", key, *options])
    hand_over(key)


def make_key_store(directory: Path) -> str:
    """Makes certificates, and the file `keys` that gives the server's to Java. Returns its password."""
    made, password = make_certificates(directory), secrets.token_hex(8)
    export = ("pkcs12", "-export", "-in", made.certificate, "-inkey", made.key, "-passout", f"pass:{password}")
    run_setup([find_program("openssl", "run this through ./dev"), *export, "-out", directory / "keys"])
    return password
