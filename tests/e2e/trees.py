"""Directory trees as dictionaries, from relative path to bytes."""

import random

MIB = 1 << 20
ODD_NAMES = ["100%", "a+b c", "yr=2015/region=EU%2FWest/0", "größe 日本.txt", "q?&#;{x},[y]", ".hidden", "_SUCCESS"]


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def write_tree(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return files


def read_tree(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def flip(data, at):
    """The same size, with one bit changed."""
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def changes(report):
    """Those of a run with --json, and -v or --dry-run."""
    return {change["path"]: change["action"] for change in report["changes"]}
