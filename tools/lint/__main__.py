"""Checks every file that git tracks or would track. All checks run, even after one has failed."""

import argparse
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from tools.lint import tidy

CPP_SUFFIXES = (".h", ".cc", ".cpp")
TYPE_DEFINITION = re.compile(r"^(?:class|struct|enum class) (\w+)(?: final)? [:{]", re.MULTILINE)


def project_files(*suffixes: str) -> list[Path]:
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], text=True
    )
    return sorted(path for path in map(Path, listing.split("\0")) if path.suffix in suffixes and path.is_file())


def passes(*command: str | Path) -> bool:
    return subprocess.call(command, stdin=subprocess.DEVNULL) == 0


def clang_format(fix: bool) -> bool:
    return passes("clang-format", *(["-i"] if fix else ["--dry-run", "--Werror"]), *project_files(*CPP_SUFFIXES))


def ruff(fix: bool) -> bool:
    files = project_files(".py")
    if fix:
        passes("ruff", "check", "--quiet", "--fix-only", *files)
    formatted = passes("ruff", "format", "--quiet", *([] if fix else ["--diff"]), *files)
    return passes("ruff", "check", "--quiet", *files) and formatted


def mypy(_fix: bool) -> bool:
    return passes("mypy", "--no-error-summary", *(path for path in project_files(".py") if path.parts[0] != "tests"))


def shellcheck(_fix: bool) -> bool:
    scripts = [path for path in project_files("", ".sh") if path.suffix or path.read_bytes().startswith(b"#!")]
    return passes("shellcheck", "--external-sources", *scripts)


def type_names(_fix: bool) -> bool:
    """The linker takes two types of one name for one, and silently gives both the same destructor."""
    homes: dict[str, list[Path]] = {}
    for header in project_files(".h"):
        for name in set(TYPE_DEFINITION.findall(header.read_text())):
            homes.setdefault(name, []).append(header)
    twins = {name: headers for name, headers in homes.items() if len(headers) > 1}
    for name, headers in twins.items():
        print(f"{name} is defined in {' and '.join(map(str, headers))}")
    return not twins


def clang_tidy(_fix: bool) -> bool:
    return tidy.check(project_files(*CPP_SUFFIXES), Path("build/release"))


CHECKS: dict[str, Callable[[bool], bool]] = {
    "clang-format": clang_format,
    "ruff": ruff,
    "mypy": mypy,
    "shellcheck": shellcheck,
    "type-names": type_names,
    "clang-tidy": clang_tidy,
}


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--fix", action="store_true", help="reformat files, and apply ruff's safe fixes")
    parser.add_argument("checks", nargs="*", choices=CHECKS, help="the checks to run (default: all)")
    options = parser.parse_args(arguments)

    failed = []
    for name in options.checks or CHECKS:
        print(f"lint: {name}", flush=True)
        if not CHECKS[name](options.fix):
            failed.append(name)
    print(f"lint: failed: {', '.join(failed)}" if failed else "lint: passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
