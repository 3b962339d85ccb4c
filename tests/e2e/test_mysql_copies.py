"""What a MySQL table keeps when it is copied to MySQL, and the tables that other sources get there."""

import random

import pytest
from readers import duckdb_rows
from sqlite_files import make_database, numbers

KEPT = {
    "wide latin1": ("v VARCHAR(20000) CHARACTER SET latin1", "('a')"),
    "long key": ("v VARCHAR(3072) CHARACTER SET latin1 PRIMARY KEY", "('a')"),
    "full key": ("i INT, v VARCHAR(767), PRIMARY KEY (i, v)", "(1, 'a')"),
    "full tinytext": ("v TINYTEXT CHARACTER SET latin1", "(REPEAT('é', 255))"),
    "members in two cases": ("v ENUM('a','A') COLLATE utf8mb4_bin", "('a'), ('A')"),
    "members with escapes": (r"v ENUM('a\\b','it''s','n\nl','2'), w SET('2','1')", r"('a\\b', '2,1'), ('n\nl', '')"),
    "shapes": ("v GEOMETRYCOLLECTION", "(ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 1))'))"),
    "wide decimal": ("v DECIMAL(65,30)", f"({'9' * 35}.{'9' * 30}), (0)"),
    "instants": ("v DATETIME(6) COMMENT 'penstock: UTC'", "('1900-01-02 03:04:05.6')"),
    "odd dates": (
        "d DATE PRIMARY KEY, t DATETIME(3), z TIMESTAMP NULL",
        "(0, 0, 0), ('1987-00-14', '2001-02-31 23:59:59.999', NULL), ('0001-01-01', '1969-12-31', '2020-01-01')",
    ),
}


@pytest.fixture
def other(my):
    with my.server.temporary_database() as database:
        yield database


def columns(database):
    return [(row[:4], row[-1]) for row in database.query("SHOW FULL COLUMNS FROM t")]


def rows(database):
    return sorted(database.query("SELECT * FROM t"), key=repr)


def test_a_table_keeps_its_types_collations_and_values(penstock, my, other):
    own = {
        "mysql": ("v VECTOR(2)", "(STRING_TO_VECTOR('[0,2]'))"),
        "mariadb": ("v UUID PRIMARY KEY, w INET6, x INET4", "(UUID(), '::1', '1.2.3.4')"),
    }[my.server.flavour]
    for name, (declared, values) in {**KEPT, "own": own}.items():
        other.execute("DROP TABLE IF EXISTS t")
        my.execute(
            f"DROP TABLE IF EXISTS t; CREATE TABLE t({declared}); SET sql_mode = 'ALLOW_INVALID_DATES';"
            f"INSERT INTO t VALUES {values}"
        )
        for mode in ("create", "replace"):
            penstock.ok("copy", my.url, other.url, "--table", "t", "--mode", mode, "--timezone", "Asia/Tokyo")
            assert (columns(other), rows(other)) == (columns(my), rows(my)), name


def test_a_collation_survives_parquet_and_does_not_hide_the_type_from_a_cast(penstock, my, other, out):
    my.execute("CREATE TABLE t(v VARCHAR(9) COLLATE latin1_german2_ci); INSERT INTO t VALUES ('7')")
    penstock.ok("copy", my.url, out, "--table", "t")
    penstock.ok("copy", out, other.url, "--to-table", "t")
    assert columns(other) == columns(my)
    penstock.ok("copy", my.url, out, "--table", "t", "--mode", "replace", "--cast", "type:varchar=int")
    assert duckdb_rows(out) == [(7,)]


@pytest.mark.parametrize(
    ("declared", "values"),
    [("v ENUM('😀','😎') COLLATE utf8mb4_bin", "('😀'), ('😎')"), ("v TEXT, PRIMARY KEY (v(9))", "(REPEAT('a', 700))")],
)
def test_a_type_that_cannot_be_restored_gives_way_to_one_that_holds_the_values(penstock, my, other, declared, values):
    my.execute(f"CREATE TABLE t({declared}); INSERT INTO t VALUES {values}")
    for url in (other.url, my.url):
        penstock.ok("copy", my.url, url, "--table", "t", "--mode", "replace")
    assert rows(other) == rows(my) != []


def test_a_zero_date_is_a_key_like_any_other(penstock, my, other):
    my.execute("CREATE TABLE t(d DATE NOT NULL, v INT); INSERT INTO t VALUES (0, 1), ('2020-01-01', 2)")
    other.execute("CREATE TABLE t(d DATE NOT NULL, v INT); INSERT INTO t VALUES (0, 0)")
    with my.server.setting("local_infile", 0):
        penstock.ok("copy", my.url, other.url, "--table", "t", "--mode", "upsert", "--key", "d")
    assert rows(other) == rows(my)


def test_a_value_that_its_own_type_refuses_has_a_way_out(penstock, my, other):
    my.execute("CREATE TABLE t(v ENUM('a')); INSERT INTO t VALUES ('no member')")
    assert "--cast COLUMN=string" in penstock.fails("copy", my.url, other.url, "--table", "t").stderr
    penstock.ok("copy", my.url, other.url, "--table", "t", "--cast", "v=string")
    assert rows(other) == [("",)]


def test_timestamps_keep_still_under_the_old_defaults(penstock, my, other):
    my.execute("CREATE TABLE t(a TIMESTAMP NOT NULL, b TIMESTAMP NULL); INSERT INTO t VALUES ('2001-01-01', NULL)")
    with my.server.setting("explicit_defaults_for_timestamp", 0):
        penstock.ok("copy", my.url, other.url, "--table", "t")
    assert other.query("DESCRIBE t") == my.query("DESCRIBE t")


def test_a_wide_decimal_takes_each_row_once(penstock, my, tmp_path):
    script = f"CREATE TABLE t(n numeric, s text); INSERT INTO t SELECT i, printf('%99d', i) FROM {numbers(60_000)};"
    source = make_database(tmp_path / "s.db", script + "INSERT INTO t VALUES (0.5, '')")
    my.execute("CREATE TABLE t(n DECIMAL(65,30), s TEXT)")
    assert penstock.json("copy", source, my.url, "--table", "t")["warnings"] == []
    assert my.query("SELECT count(*), count(DISTINCT n), min(n) FROM t") == [(60_001, 60_001, 0.5)]


def test_json_takes_only_the_numbers_that_it_keeps(penstock, my, tmp_path):
    chance = random.Random(1)
    kept = [chance.random() * 10 ** chance.randint(-300, 300) for _ in range(200)] + [2**64 - 1, -(2**63)]
    source = make_database(
        tmp_path / "s.db",
        f"""CREATE TABLE t AS SELECT '{kept}' AS v UNION ALL SELECT '"\\" 1e999"';"""
        f"CREATE TABLE u AS SELECT '[1, 0.{'1' * 30}]' AS v",
    )
    my.execute("CREATE TABLE t(v JSON)")
    penstock.ok("copy", source, my.url, "--table", "t")
    assert [float(n) for n in rows(my)[1][0].strip("[]").split(",")] == [float(n) for n in kept]
    done = penstock.run("copy", source, my.url, "--table", "u", "--to-table", "t", "--mode", "replace")
    if my.server.flavour == "mysql":
        assert done.returncode == 1 and "would round" in done.stderr
    else:
        assert rows(my) == [(f"[1, 0.{'1' * 30}]",)]


def test_keys_that_differ_in_blanks_stay_apart(penstock, my, tmp_path):
    for number, key in enumerate(["a", "a "]):
        script = f"CREATE TABLE t(k text PRIMARY KEY, v integer); INSERT INTO t VALUES ('{key}', {number})"
        source = make_database(tmp_path / f"{number}.db", script)
        penstock.ok("copy", source, my.url, "--table", "t", "--mode", "upsert")
    assert my.query("SELECT * FROM t ORDER BY v") == [("a", 0), ("a ", 1)]


def test_declared_lengths_are_kept_as_far_as_they_fit(penstock, pg, my):
    pg.execute(
        "CREATE TABLE t(k varchar(500) PRIMARY KEY, c char(3)); INSERT INTO t VALUES (repeat('😀', 500), 'a');"
        "CREATE TABLE four(a text, b text, c varchar(9), d bytea, e int, PRIMARY KEY (a, b, c, d, e))"
    )
    chance = random.Random(2)
    for table, count in enumerate([5, 30, 150]):
        sizes = [chance.choice([5, 60, 63, 64, 2000, 16_000, 99_999]) for _ in range(count)]
        pg.execute(f"CREATE TABLE w{table}({', '.join(f'c{i} varchar({n})' for i, n in enumerate(sizes))})")
    penstock.ok("copy", pg.url, my.url, "--all-tables")
    assert [row[1] for row in my.query("DESCRIBE t")] == ["varchar(500)", "varchar(3)"]
    assert rows(my) == [("😀" * 500, "a  ")]


def test_an_insert_that_is_too_long_names_its_row(penstock, my, tmp_path):
    script = "CREATE TABLE t AS SELECT zeroblob(400000) AS v; INSERT INTO t VALUES (zeroblob({}))"
    with my.server.setting("local_infile", 0), my.server.setting("max_allowed_packet", 1 << 20):
        source = make_database(tmp_path / "long.db", script.format(600_000))
        error = penstock.fails("copy", source, my.url, "--table", "t").stderr
        assert "row 2" in error and "max_allowed_packet" in error
        penstock.ok("copy", make_database(tmp_path / "short.db", script.format(500_000)), my.url, "--table", "t")
    assert my.value("SELECT sum(length(v)) FROM t") == 900_000
