"""Compares a tool's output with the rows that its source was loaded from."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench import duck
from bench.sources import LoadedTable
from bench.workspace import BenchError


@dataclass(frozen=True)
class Findings:
    changed: tuple[str, ...] = ()  # Columns in which some value is not the source's.
    retyped: tuple[str, ...] = ()  # Decimals that came out as something else, such as "double".


class Verifier:
    """Each column's checksum is a sum over rows of a hash of the row's key and the value, so order is irrelevant."""

    def __init__(self, loaded: LoadedTable) -> None:
        self._table = loaded.dataset.table
        self._connection = duck.connect()
        values = [
            f"rpad({name}, {sql_type.removeprefix('char')}, ' ') AS {name}"
            if loaded.pads_char and sql_type.startswith("char(")
            else name
            for name, sql_type in self._table.columns.items()
        ]
        source = self._connection.read_parquet(str(loaded.dataset.parquet())).select(", ".join(values))
        self._rows, self._checksums = self._summarise(source)

    def check_row_count(self, rows: int) -> None:
        if rows != self._rows:
            raise BenchError(f"{rows} rows instead of {self._rows}")

    def check(self, directory: Path) -> Findings:
        """Raises BenchError if the Parquet files under `directory` are unreadable, or lack rows or columns."""
        try:
            output = self._connection.read_parquet(f"{directory}/**/*.parquet", hive_partitioning=False)
            rows, checksums = self._summarise(output)
        except duckdb.Error as error:
            raise BenchError(f"unreadable output: {error}") from None
        self.check_row_count(rows)
        decimal_types = {
            str(found).lower()
            for name, found in zip(output.columns, output.types, strict=True)
            if self._table.columns.get(name, "").startswith("decimal")
        }
        return Findings(
            changed=tuple(name for name, checksum in checksums.items() if checksum != self._checksums[name]),
            retyped=tuple(sorted(name for name in decimal_types if not name.startswith("decimal"))),
        )

    def _summarise(self, rows: duckdb.DuckDBPyRelation) -> tuple[int, dict[str, int]]:
        found_types = dict(zip(rows.columns, map(str, rows.types), strict=True))
        if missing := [name for name in self._table.columns if name not in found_types]:
            raise BenchError(f"no column {', '.join(missing)}")

        key = ", ".join(f"{name}::bigint" for name in self._table.key)
        sums = []
        for name, sql_type in self._table.columns.items():
            value = f"TRY_CAST({name} AS {sql_type})"
            # A cast may round a wrong value to the right one, or turn it into NULL, so the loss is hashed too.
            lossy = f"{value} IS NULL AND {name} IS NOT NULL"
            if found_types[name] != "VARCHAR":
                lossy = f"TRY_CAST({value} AS {found_types[name]}) IS DISTINCT FROM {name}"
            sums.append(f"sum(hash(hash({key}, {value}, {lossy})))")
        [(count, *checksums)] = rows.aggregate(", ".join(["count(*)", *sums])).fetchall()
        return count, dict(zip(self._table.columns, checksums, strict=True))
