"""Times a copy into S3 with a delay added to every request, and with none.

The server is MinIO, behind the same proxy both times. The exit status is 1 if a copy fails or loses a row.
"""

import argparse
import os
import sys
import time

from bench import duck
from bench.contenders import execute, penstock_binary, run_penstock
from bench.datasets import SIZES, TABLES, Dataset
from bench.report import describe_machine
from bench.workspace import BenchError
from tools.services.clouds import minio
from tools.services.http_proxy import HttpProxy, http_proxy
from tools.services.process import ServiceError

TARGET = 1.3


def best_time(proxy: HttpProxy, delay: float, arguments: list[str], repeats: int) -> tuple[float, int]:
    """With the number of requests."""
    proxy.rule = lambda _: time.sleep(delay)
    times = []
    for repeat in range(repeats):
        os.sync()
        proxy.seen.clear()
        times.append(run_penstock("copy", arguments[0], f"{arguments[1]}-{delay}-{repeat}", *arguments[2:]))
    return min(usage.wall_seconds for usage in times), len(proxy.seen)


def measure(proxy: HttpProxy, bucket: str, dataset: Dataset, partitions: int, options: argparse.Namespace) -> str:
    rows = str(dataset.parquet())
    with duck.connect() as connection:
        first = connection.execute(f"DESCRIBE FROM '{rows}'").fetchall()[0][0]
        count = connection.execute(f"SELECT count(*) FROM '{rows}'").fetchall()[0][0]
    table = f"{bucket}/{dataset.name}-{partitions}"
    arguments = [rows, table, *(["--partition-by", f"p={first} % {partitions}"] if partitions else [])]
    direct, _ = best_time(proxy, 0, arguments, options.repeats)
    delayed, requests = best_time(proxy, options.delay / 1000, arguments, options.repeats)
    keys = execute([penstock_binary(), "copy", f"{table}-{options.delay / 1000}-0", "-", "--columns", first, "--quiet"])
    if keys.count("\n") != count + 1:
        raise BenchError(f"{table} does not have the source's {count:,} rows")
    ratio = delayed / direct
    cells = [dataset.name, partitions or "", requests, f"{direct:.2f}", f"{delayed:.2f}", f"{ratio:.2f}x"]
    return f"| {' | '.join(map(str, cells))} | {'yes' if ratio <= TARGET else 'no'} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench --job latency", description=__doc__, allow_abbrev=False)
    parser.add_argument("--job", choices=["latency"], help=argparse.SUPPRESS)
    parser.add_argument("--table", nargs="+", choices=[*TABLES], default=["lineitem"])
    parser.add_argument("--size", nargs="+", choices=[*SIZES], default=[*SIZES])
    parser.add_argument("--partitions", nargs="+", type=int, default=[0, 300], metavar="N", help="default: 0 300")
    parser.add_argument("--delay", type=int, default=30, metavar="MS", help="default: 30")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="runs of each (default: 3)")
    options = parser.parse_args()
    print(f"On {describe_machine()}. Times are in seconds, the best of {options.repeats}.\n")
    print(f"| Table | Partitions | Requests | No delay | {options.delay} ms | Ratio | At most {TARGET}x |")
    print("| --- | --: | --: | --: | --: | --: | --- |")
    with minio() as server, http_proxy(server.port) as proxy:
        os.environ.update(server.settings(proxy.port), AWS_EC2_METADATA_DISABLED="true")
        bucket = server.make_bucket("bench")
        for dataset in (Dataset(TABLES[table], size) for table in options.table for size in options.size):
            for partitions in options.partitions:
                print(measure(proxy, bucket, dataset, partitions, options), flush=True)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, ServiceError) as error:
        sys.exit(f"dev: {error}")
