"""Java, and jars from Maven Central, which Maven fetches into the cache by the user's own Maven settings."""

import fcntl
import hashlib
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tools.services.process import UnavailableError

_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_SYSTEM_TRUST_STORE = Path("/etc/ssl/certs/java/cacerts")


def _prefix() -> Path:
    prefix = os.environ.get("PENSTOCK_JAVA_ENV")
    if not prefix:
        raise UnavailableError("Java is not installed; ./dev test --cluster installs it")
    return Path(prefix)


def java_program(name: str = "java") -> Path:
    """A program of the JDK, such as javac or keytool."""
    return _prefix() / "lib/jvm/bin" / name


def trust_options() -> list[str]:
    """Conda's JDK brings its own roots, which lack any that the system's administrator added, such as a proxy's."""
    return [f"-Djavax.net.ssl.trustStore={_SYSTEM_TRUST_STORE}"] if _SYSTEM_TRUST_STORE.exists() else []


def class_path(artifacts: Sequence[str], exclude: Sequence[str] = ()) -> str:
    """A class path of the artifacts, each GROUP:ARTIFACT:VERSION[:CLASSIFIER], with what they need at run time.

    `exclude` names dependencies to leave out, each GROUP:ARTIFACT, where either may be *. The jars are fetched once
    for each such list, and the servers' account can read them.
    """
    project = _project(artifacts, exclude)
    _prefix()
    cache = Path(os.environ["PENSTOCK_CACHE"], "maven")
    jars = cache / f"{artifacts[0].split(':')[1]}-{hashlib.sha256(project.encode()).hexdigest()[:12]}"
    if not jars.exists():
        cache.mkdir(exist_ok=True)
        cache.chmod(0o755)
        with (cache / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not jars.exists():
                _fetch(project, jars)
    return f"{jars}/*"


def _project(artifacts: Sequence[str], exclude: Sequence[str]) -> str:
    def fields(coordinates: str) -> str:
        named = zip(("groupId", "artifactId", "version", "classifier"), coordinates.split(":"), strict=False)
        return "".join(f"<{name}>{value}</{name}>" for name, value in named)

    exclusions = "".join(f"<exclusion>{fields(each)}</exclusion>" for each in exclude)
    dependencies = "".join(
        f"<dependency>{fields(each)}<exclusions>{exclusions}</exclusions></dependency>" for each in artifacts
    )
    head = f"<modelVersion>4.0.0</modelVersion>{fields('penstock:jars:0')}"
    return f"<project>{head}<dependencies>{dependencies}</dependencies></project>"


def _fetch(project: str, jars: Path) -> None:
    with tempfile.TemporaryDirectory(dir=jars.parent) as scratch:
        Path(scratch, "pom.xml").write_text(project)
        command = [str(_prefix() / "bin/mvn"), "--batch-mode", "--quiet", "--strict-checksums", _COPY]
        # Some libraries name other repositories. Only the project's own, which is Central or its mirror, is asked.
        command += ["--ignore-transitive-repositories", f"-Dmaven.repo.local={jars.parent / 'repository'}"]
        command += [f"-DoutputDirectory={scratch}/jars", "-DincludeScope=runtime", "-Dmdep.prependGroupId=true"]
        options = " ".join([*trust_options(), os.environ.get("MAVEN_OPTS", "")])
        environment = os.environ | {"JAVA_HOME": str(_prefix() / "lib/jvm"), "MAVEN_OPTS": options}
        done = subprocess.run(command, cwd=scratch, env=environment, umask=0o022, capture_output=True, check=False)
        if done.returncode != 0:
            output = (done.stdout + done.stderr).decode(errors="replace")
            raise UnavailableError(f"Maven could not fetch {jars.name}:\n{output}")
        Path(scratch, "jars").rename(jars)
