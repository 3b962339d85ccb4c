"""Runs the peer named by the argument on the task given as JSON on standard input, and prints what it used."""

import importlib
import json
import os
import sys
import time

from bench.meter import cpu_seconds, peak_bytes
from bench.peers import Prepared, Task


def main() -> None:
    peer: Prepared = importlib.import_module(f"bench.peers.{sys.argv[1]}").prepare(Task(**json.load(sys.stdin)))

    def cpu() -> float:
        return time.process_time() + sum(map(cpu_seconds, peer.helper_pids))

    cpu_before, started = cpu(), time.perf_counter()
    rows = peer.run()
    report = {
        "wall_seconds": time.perf_counter() - started,
        "client_cpu_seconds": cpu() - cpu_before,
        "peak_bytes": sum(map(peak_bytes, (os.getpid(), *peer.helper_pids))),
        "rows": rows,
        "version": peer.version,
    }
    print(f"\n{json.dumps(report)}")


if __name__ == "__main__":
    main()
