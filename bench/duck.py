"""DuckDB connections that take their extensions from wheels and never download any."""

from importlib import resources

import duckdb


def connect(*extensions: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    for name in extensions:
        wheel = resources.files(f"duckdb_extension_{name}")
        connection.load_extension(str(wheel / "extensions" / f"v{duckdb.__version__}" / f"{name}.duckdb_extension"))
    return connection


def attach(connection: duckdb.DuckDBPyConnection, url: str, name: str, *options: str) -> None:
    """Attaches the database that penstock calls `url`. TLS and compression only slow loopback down."""
    kind = url.partition(":")[0]
    address = f"{url}?ssl-mode=disabled&compression=disabled" if kind == "mysql" else url.removeprefix("sqlite:")
    connection.execute(f"ATTACH '{address}' AS {name} ({', '.join([f'TYPE {kind}', *options])})")
