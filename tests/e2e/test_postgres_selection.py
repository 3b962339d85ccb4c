"""Choosing what to read from PostgreSQL: tables, queries, columns and rows, and looking with `ls` and `schema`."""

from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from readers import arrow_table, assert_rows, duckdb_rows, snapshot

ORDERS = """
CREATE TABLE orders(id int PRIMARY KEY, country text NOT NULL, placed date, total numeric(8,2));
INSERT INTO orders VALUES (1, 'nl', '2024-01-31', 1.5), (2, 'pl', '2024-02-01', 2), (3, 'nl', '2024-02-29', NULL)"""


@pytest.fixture
def shop(pg):
    pg.execute(ORDERS)
    return pg


def test_columns_rename_and_where(penstock, shop, tmp_path):
    options = ["--columns", "total,ID", "--rename", "total=id,id=total", "--where", "country = 'nl'"]
    penstock.ok("copy", shop.url, "out", "--table", "orders", *options)
    assert arrow_table(tmp_path / "out").column_names == ["id", "total"]
    assert_rows(tmp_path / "out", [(Decimal("1.5"), 1), (None, 3)])


@pytest.mark.parametrize(("limit", "rows"), [(0, 0), (1234, 1234), (10**12, 15000)])
def test_limit_is_for_the_whole_copy(penstock, pg, tmp_path, limit, rows):
    pg.execute("CREATE TABLE t WITH (fillfactor = 10) AS SELECT g id FROM generate_series(1, 30000) g")
    penstock.ok("copy", pg.url, "out", "--table", "t", "--where", "id % 2 = 0", "--limit", limit, "-j", 4)
    assert duckdb_rows(tmp_path / "out", "count(*), count(DISTINCT id) FILTER (id % 2 = 0)") == [(rows, rows)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id FROM orders ORDER BY id DESC",
        "SELECT id FROM orders ORDER BY id DESC;\n",
        "SELECT id FROM orders ORDER BY id DESC -- newest first",
        "SELECT id FROM orders ORDER BY id DESC; -- that's all",
        "SELECT id FROM orders ORDER BY id DESC; /* the end */",
        "-- first;\nWITH o AS (TABLE orders) SELECT id FROM o WHERE $$%s$1$$ <> '; --' ORDER BY 1 DESC",
        "VALUES (3), (2), (1)",
    ],
)
def test_query_as_it_would_be_pasted(penstock, shop, tmp_path, query):
    penstock.ok("copy", shop.url, "out.parquet", "--query", query)
    assert_rows(tmp_path / "out.parquet", [(3,), (2,), (1,)], ordered=True)


def test_options_apply_to_the_result_of_a_query(penstock, shop, tmp_path):
    query = "SELECT country, count(*) n, NULL nothing FROM orders GROUP BY 1"
    penstock.ok("copy", shop.url, "out", "--query", query, "--where", "n > 1", "--columns", "nothing,country")
    assert_rows(tmp_path / "out", [(None, "nl")])


def test_partition_by_expression_and_column(penstock, shop, tmp_path):
    by = "month=to_char(placed, 'YYYY,\"m\"MM'),country"
    penstock.ok("copy", shop.url, "out", "--table", "orders", "--columns", "id,country", "--partition-by", by)
    expected = [(1, "2024,m01", "nl"), (2, "2024,m02", "pl"), (3, "2024,m02", "nl")]
    assert duckdb_rows(tmp_path / "out", "id, month, country", "ORDER BY id") == expected


def test_window_function_in_a_partition_expression_sees_all_rows(penstock, pg, tmp_path):
    pg.execute("CREATE TABLE t WITH (fillfactor = 10) AS SELECT g id FROM generate_series(1, 30000) g")
    penstock.ok("copy", pg.url, "out", "--table", "t", "--partition-by", "half=ntile(2) OVER (ORDER BY id)", "-j", 4)
    assert duckdb_rows(tmp_path / "out", "half, min(id), max(id)", "GROUP BY 1 ORDER BY 1") == [
        (1, 1, 15000),
        (2, 15001, 30000),
    ]


@pytest.mark.parametrize("typed", ['My.Schema.it\'s "x"; --', '"My.Schema"."it\'s ""x""; --"'])
def test_odd_names(penstock, pg, tmp_path, typed):
    pg.execute('''CREATE SCHEMA "My.Schema";
                  CREATE TABLE "My.Schema"."it's ""x""; --" WITH (fillfactor = 10) AS
                  SELECT g "select", -g "a,b=""c""", 1 "漢 %s\\", 2 "$1" FROM generate_series(1, 30000) g''')
    report = penstock.json("copy", pg.url, "out", "--table", typed, "-j", 2)
    assert report["splits"] > 1
    assert arrow_table(tmp_path / "out").column_names == ["select", 'a,b="c"', "漢 %s\\", "$1"]
    odd = '"a,b=""c"""'
    penstock.ok("copy", pg.url, "one", "--table", typed, "--columns", odd, "--split-by", odd, "--rename", f"{odd}=n")
    assert duckdb_rows(tmp_path / "one", "count(DISTINCT n), min(n)") == [(30000, -30000)]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("Mixed", "Mixed"),
        ("mixed", "mixed"),
        ("MIXED", "mixed"),
        ("only", "Only"),
        ("t", "first"),
        ("public.t", "last"),
    ],
)
def test_table_name_resolves_as_a_user_expects(penstock, pg, tmp_path, typed, found):
    pg.execute("""CREATE TABLE "Mixed" AS SELECT 'Mixed'; CREATE TABLE mixed AS SELECT 'mixed';
                  CREATE TABLE "Only" AS SELECT 'Only'; CREATE TABLE t AS SELECT 'last';
                  CREATE SCHEMA mine; CREATE TABLE mine.t AS SELECT 'first';
                  ALTER ROLE CURRENT_USER SET search_path = mine, public""")
    penstock.ok("copy", pg.url, "out", "--table", typed)
    assert_rows(tmp_path / "out", [(found,)])


def test_dropped_and_generated_columns(penstock, pg, tmp_path):
    pg.execute("""CREATE TABLE t(gone int, a int, b int GENERATED ALWAYS AS (a * 2) VIRTUAL);
                  INSERT INTO t(a) VALUES (4); ALTER TABLE t DROP gone, ADD d date DEFAULT '2020-01-02'""")
    penstock.ok("copy", pg.url, "out", "--table", "t")
    assert_rows(tmp_path / "out", [(4, 8, date(2020, 1, 2))])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--table", "ordres"], ["ordres", "did you mean orders?"]),
        (["--table", "invoices"], ["did you mean billing.invoices?"]),
        (["--table", "zzzzzz"], ["zzzzzz", "penstock ls"]),
        (["--table", "orders", "--columns", "id,totl"], ["totl", "did you mean total?"]),
        (["--table", "orders", "--split-by", "plcaed"], ["did you mean placed?"]),
        (["--table", "orders", "--cast", "totl=double"], ["did you mean total?"]),
        (["--table", "orders", "--rename", "totl=sum"], ["did you mean total?"]),
        (["--table", "orders", "--partition-by", "contry"], ["did you mean country?"]),
        (["--table", "orders", "--where", "totl > 1"], ["totl", "orders.total"]),
        (["--table", "orders", "--where", "id = 1) OR (true"], ["syntax error"]),
        (["--table", "orders", "--where", "1 / (id - 3) = 0"], ["public.orders", "division by zero"]),
        (["--table", "unfilled"], ["unfilled", "REFRESH"]),
        (["--query", "SELECT id, id FROM orders"], ["two columns", "AS"]),
        (["--query", "SELECT 1 a; SELECT 2 a"], ["one statement"]),
        (["--query", "DELETE FROM orders RETURNING id"], ["SELECT"]),
    ],
    ids=lambda words: " ".join(words),
)
def test_mistakes_are_explained(penstock, shop, tmp_path, options, words):
    shop.execute("""CREATE SCHEMA billing; CREATE TABLE billing.invoices(id int);
                    CREATE MATERIALIZED VIEW unfilled AS TABLE orders WITH NO DATA""")
    done = penstock.run("copy", shop.url, "out", *options)
    assert done.returncode in (1, 2)
    assert all(word in done.stderr for word in words), done.stderr
    assert snapshot(tmp_path) == {}
    assert shop.value("SELECT count(*) FROM orders") == 3


def test_query_with_a_parameter_is_not_blamed_on_the_server(penstock, pg):
    error = penstock.fails("copy", pg.url, "out", "--query", "SELECT $1::int", code=2).stderr
    assert "parameter" in error and "again" not in error


def test_dry_run_gives_the_types_and_writes_nothing(penstock, shop, tmp_path):
    read = ["--query", "SELECT id, total / 8 eighth FROM orders"]
    planned = penstock.json("copy", shop.url, "out", *read, "--dry-run")
    assert snapshot(tmp_path) == {}
    assert planned["columns"] == penstock.json("copy", shop.url, "out", *read)["columns"]


def test_ls_lists_relations_even_when_they_are_locked(penstock, shop):
    shop.execute("""CREATE VIEW v AS SELECT 1; CREATE MATERIALIZED VIEW m AS SELECT 1; CREATE SEQUENCE s;
                    CREATE SCHEMA other; CREATE TABLE other.p(id int) PARTITION BY LIST (id);
                    CREATE TABLE other.p1 PARTITION OF other.p DEFAULT; ANALYZE orders""")
    with shop.connect(autocommit=False) as busy:
        busy.execute("CREATE TEMPORARY TABLE mine(id int); COMMIT; BEGIN; LOCK orders")
        entries = penstock.json("ls", shop.url)["entries"]
    assert [(entry["name"], entry["kind"]) for entry in entries] == [
        ("other.p", "partitioned table"),
        ("other.p1", "partition"),
        ("public.m", "materialized view"),
        ("public.orders", "table"),
        ("public.v", "view"),
    ]
    assert entries[3]["rows"] == 3


def test_ls_lists_databases_when_none_is_named(penstock, pg):
    names = [entry["name"] for entry in penstock.json("ls", replace(pg, name="").url)["entries"]]
    assert pg.name in names and "template0" not in names


def test_schema(penstock, shop):
    described = penstock.json("schema", shop.url, "--table", "orders")
    assert described["key"] == ["id"]
    assert [(c["name"], c["type"], c["source_type"], c["not_null"]) for c in described["columns"]] == [
        ("id", "int", "integer", True),
        ("country", "string", "text", True),
        ("placed", "date", "date", False),
        ("total", "decimal(8,2)", "numeric(8,2)", False),
    ]
    last_line = penstock.ok("schema", shop.url, "--table", "orders").stdout.splitlines()[-1]
    assert last_line.split() == ["total", "decimal(8,2)", "numeric(8,2)"]
