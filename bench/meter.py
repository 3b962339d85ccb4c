"""Measures time and memory. As a script, runs a command and writes what it used to a file: meter.py FILE COMMAND...

Linux starts a program's peak memory at that of the process which started it. Commands are therefore started by this
script, which imports next to nothing, and not by the benchmark's own process, which is large.
"""

import os
import sys
import time


def cpu_seconds(pid: int) -> float:
    """The CPU time of a process, and of the children that it has waited for."""
    with open(f"/proc/{pid}/stat") as file:
        fields = file.read().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def peak_bytes(pid: int) -> int:
    with open(f"/proc/{pid}/status") as file:
        return 1024 * next(int(line.split()[1]) for line in file if line.startswith("VmHWM:"))


def main(result_path: str, command: list[str]) -> int:
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - started
    with open(result_path, "w") as file:
        print(seconds, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss, file=file)
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
