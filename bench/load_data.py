"""Files that are ready for MySQL's LOAD DATA."""

from urllib.parse import urlsplit

import duckdb
import pymysql


def write(rows: duckdb.DuckDBPyRelation, path: str) -> None:
    def spell(name: str, sql_type: str) -> str:
        if sql_type == "BOOLEAN":
            return f"{name}::integer"
        if sql_type == "VARCHAR":
            return rf"replace(replace(replace({name}, '\', '\\'), chr(9), '\t'), chr(10), '\n')"
        return name

    values = rows.select(", ".join(map(spell, rows.columns, map(str, rows.types))))
    values.write_csv(path, sep="\t", na_rep=r"\N", header=False, quotechar="", use_tmp_file=False)


def send(url: str, path: str, table: str) -> None:
    place = urlsplit(url)
    login = {"host": place.hostname, "port": place.port, "user": place.username, "password": place.password}
    with (
        pymysql.connect(**login, database=place.path[1:], autocommit=True, local_infile=True, ssl_disabled=True) as to,
        to.cursor() as cursor,
    ):
        cursor.execute(f"LOAD DATA LOCAL INFILE %s INTO TABLE {table} CHARACTER SET utf8mb4", [path])
