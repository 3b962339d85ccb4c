"""Times `penstock sync` beside rclone and Hadoop's tools, on one large file and on many small ones.

The servers are MinIO and Hadoop's mini cluster, on loopback. Each tool is timed from start to exit, and penstock's
first copy of each case is read back by another tool. The exit status is 1 if penstock fails or changes a byte.
"""

import argparse
import hashlib
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench import meter
from bench.contenders import penstock_binary
from bench.report import describe_machine
from bench.workspace import BenchError, directory, progress
from tools.services.clouds import minio
from tools.services.hdfs import CLIENT_SETTINGS, HADOOP_VERSION, USER, Hdfs, mini_hdfs, site_xml
from tools.services.maven import class_path, java_program
from tools.services.process import HOST, Command, ServiceError

_ROUTES = ["disk-disk", "disk-s3", "s3-disk", "disk-hdfs", "hdfs-hdfs", "hdfs-disk"]
_MIB = 1 << 20


@dataclass(frozen=True)
class Place:
    """One directory, as penstock and as its peers name it."""

    ours: str
    theirs: str
    remove: Callable[[], object]
    fetch: Callable[[Path], object]


class Stage:
    """Starts each server when it is first needed. The tools see none of the user's settings or keys."""

    def __init__(self, running: ExitStack, user: str = USER) -> None:
        self._running = running
        self.scratch = Path(running.enter_context(tempfile.TemporaryDirectory(dir=directory("output"))))
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(self.scratch), "LC_ALL": "C.UTF-8"}
        self._environment |= {"AWS_EC2_METADATA_DISABLED": "true", "HADOOP_USER_NAME": user}

    @cached_property
    def hdfs(self) -> Hdfs:
        return self._running.enter_context(mini_hdfs(brief=False))

    @cached_property
    def _bucket(self) -> str:
        server = self._running.enter_context(minio())
        self._environment |= server.settings(server.port)
        remote = {
            "TYPE": "s3",
            "PROVIDER": "Minio",
            "ENDPOINT": f"http://{HOST}:{server.port}",
            "REGION": server.region,
        }
        remote |= {"ACCESS_KEY_ID": server.key_id, "SECRET_ACCESS_KEY": server.secret}
        self._environment |= {f"RCLONE_CONFIG_MINIO_{name}": value for name, value in remote.items()}
        return server.make_bucket("bench")

    def place(self, store: str, name: str) -> Place:
        if store == "s3":
            remote = f"minio:bench/{name}"
            return Place(
                f"{self._bucket}/{name}",
                remote,
                lambda: self.run([*_rclone(), "delete", "--checkers=16", remote]),
                lambda into: self.run([*_rclone(), "copy", remote, into]),
            )
        if store == "hdfs":
            cluster, path = self.hdfs, f"/data/{name}"
            address = f"hdfs://{HOST}:{cluster.ports[0][0]}{path}"
            return Place(
                cluster.url + path,
                address,
                lambda: cluster.fs("-rm", "-r", "-f", path),
                lambda into: self.run([*self.hadoop("fs.FsShell"), "-get", "-t", "4", address, into]),
            )
        local = self.scratch / name
        return Place(str(local), str(local), lambda: shutil.rmtree(local), local.rename)

    def hadoop(self, tool: str) -> Command:
        jars = class_path([f"org.apache.hadoop:hadoop-{name}:{HADOOP_VERSION}" for name in ("distcp", "client")])
        for name in ("core-site.xml", "hdfs-site.xml"):
            (self.scratch / name).write_text(site_xml(CLIENT_SETTINGS))
        jars = f"{self.scratch}:{jars}"
        java: Command = [java_program(), "-XX:-UsePerfData", "-cp", jars, f"org.apache.hadoop.{tool}"]
        settings = {
            "dfs.replication": 1,
            "hadoop.tmp.dir": self.scratch,
            "mapreduce.client.completion.pollinterval": 100,
        }
        settings |= {
            "mapreduce.jobtracker.staging.root.dir": self.scratch,
            "yarn.app.mapreduce.am.staging-dir": self.scratch,
        }
        return [*java, *(f"-D{name}={value}" for name, value in settings.items())]

    def run(self, command: Command) -> tuple[float, ...]:
        """Returns the elapsed and the CPU time in seconds, and the peak memory in bytes."""
        metered = [sys.executable, "-I", "-S", meter.__file__, self.scratch / "usage", *command]
        done = subprocess.run(metered, env=self._environment, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BenchError(f"{' '.join(map(str, command))} failed: {done.stderr}")
        return tuple(map(float, (self.scratch / "usage").read_text().split()))


def _rclone() -> Command:
    return [Path(os.environ["PENSTOCK_RCLONE_ENV"], "bin/rclone"), "--config=/dev/null"]


def _penstock(source: Place, target: Place) -> Command:
    return [penstock_binary(), "sync", source.ours, target.ours]


def _tools(stage: Stage, route: str, source: Place, target: Place) -> Iterator[tuple[str, Command]]:
    yield "penstock", _penstock(source, target)
    if "hdfs" not in route:
        copy = [*_rclone(), "copy", "--checksum", source.theirs, target.theirs]
        yield "rclone", copy
        yield "rclone, 32 transfers", [*copy, "--transfers=32", "--checkers=32"]
        return
    places = [name if name.startswith("hdfs:") else f"file://{name}" for name in (source.theirs, target.theirs)]
    yield "hadoop distcp", [*stage.hadoop("tools.DistCp"), *places]
    yield "hadoop fs -cp", [*stage.hadoop("fs.FsShell"), "-cp", *places]


def _generate(root: Path, data: str, options: argparse.Namespace) -> None:
    chance = random.Random(1)
    if data == "large":
        root.mkdir()
        with (root / "large").open("wb") as file:
            file.writelines(chance.randbytes(_MIB) for _ in range(options.mib))
        return
    for number in range(options.files):
        (root / str(number // 100)).mkdir(parents=True, exist_ok=True)
        (root / f"{number // 100}/{number}").write_bytes(chance.randbytes(chance.randrange(1 << 10, 32 << 10)))


def _hashes(root: Path) -> dict[Path, bytes]:
    hashes = {}
    for path in root.rglob("*"):
        if path.is_file() and path.suffix != ".crc":  # Hadoop's client leaves those.
            with path.open("rb") as file:
                hashes[path.relative_to(root)] = hashlib.file_digest(file, "sha256").digest()
    return hashes


def _measure(stage: Stage, route: str, data: str, options: argparse.Namespace) -> Iterator[str]:
    """Yields the rows of the report."""
    origin, (source_store, target_store) = stage.place("disk", data), route.split("-")
    source, target = stage.place(source_store, data), stage.place(target_store, "copy")
    if source_store != "disk":
        # rclone checks what it fetches against an MD5 that only its own uploads of many parts have.
        stage.run(
            [*_rclone(), "copy", origin.theirs, source.theirs] if source_store == "s3" else _penstock(origin, source)
        )
    tools = {name: command for name, command in _tools(stage, route, source, target) if options.tools in name}
    runs: dict[str, list[tuple[float, ...]]] = {name: [] for name in tools}
    reruns: dict[str, float] = {}
    for _ in range(options.repeats):
        for name, command in tools.items():
            os.sync()
            runs[name].append(stage.run(command))
            progress(f"{route}, {data}: {name} {runs[name][-1][0]:.2f} s")
            if "hadoop" not in name:
                reruns[name] = min(stage.run(command)[0], reruns.get(name, float("inf")))
            if name == "penstock" and len(runs[name]) == 1:
                target.fetch(stage.scratch / "fetched")
                if _hashes(stage.scratch / "fetched") != _hashes(Path(origin.ours)):
                    raise BenchError(f"penstock's copy of {data} on the route {route} is not the same")
                shutil.rmtree(stage.scratch / "fetched")
                if target_store == "disk":
                    continue
            target.remove()
    for name, usages in runs.items():
        wall, cpu, peak = min(usages)
        ratio = f"{wall / min(runs['penstock'])[0]:.2f}x" if name != "penstock" and "penstock" in runs else ""
        rerun = f"{reruns[name]:.2f}" if name in reruns else ""
        yield f"| {route} | {data} | {name} | {wall:.2f} | {ratio} | {cpu:.2f} | {peak / _MIB:.0f} | {rerun} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench --job sync", description=__doc__, allow_abbrev=False)
    parser.add_argument("--job", choices=["sync"], help=argparse.SUPPRESS)
    parser.add_argument("--route", nargs="+", choices=_ROUTES, default=_ROUTES)
    parser.add_argument("--data", nargs="+", choices=["large", "small"], default=["large", "small"])
    parser.add_argument("--tools", default="", metavar="TEXT", help="only the tools whose names hold this")
    parser.add_argument("--mib", type=int, default=1024, metavar="N", help="the large file's size (default: 1024)")
    parser.add_argument("--files", type=int, default=10_000, metavar="N", help="the small files (default: 10000)")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="runs of each tool (default: 3)")
    options = parser.parse_args()
    if min(options.mib, options.files, options.repeats) < 1:
        parser.error("--mib, --files and --repeats must be at least 1")

    print(f"One file of {options.mib:,} MiB, and {options.files:,} of 1 to 32 KiB; the best of {options.repeats}.")
    print(f"On {describe_machine()}. Times are in seconds; a rerun finds nothing to copy.\n")
    print("| Route | Data | Tool | Wall | penstock is faster by | Client CPU | Peak MiB | Rerun |")
    print("| --- | --- | --- | --: | --: | --: | --: | --: |")
    with ExitStack() as running:
        stage = Stage(running)
        for data in options.data:
            _generate(stage.scratch / data, data, options)
            for route in options.route:
                print(*_measure(stage, route, data, options), sep="\n", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, ServiceError) as error:
        sys.exit(f"dev: {error}")
