"""`penstock demo`, which is the first thing that a new user runs."""

import shlex

import pytest
from readers import arrow_table, duckdb_rows, snapshot
from sqlite_files import make_database, select


def test_the_demo_leaves_an_exact_copy_and_commands_that_work(penstock, tmp_path):
    directory = tmp_path / "my demo"
    shown = penstock.ok("demo", directory).stdout
    assert str(directory) in shown
    orders = directory / "lake/orders"
    totals = "country, count(*), sum(id), sum(CAST(round(total * 100) AS BIGINT)), count(note)"
    expected = select(f"sqlite:{directory}/shop.db", f"SELECT {totals} FROM orders GROUP BY 1 ORDER BY 1")
    assert duckdb_rows(orders, totals, "GROUP BY 1 ORDER BY 1") == expected
    assert arrow_table(orders).num_rows == 1_000_000

    commands = [shlex.split(line)[2:] for line in shown.splitlines() if line.startswith("$ penstock ")]
    assert (commands[1][0], commands[-1][0]) == ("copy", "verify")
    for command in commands:
        penstock.ok(*command, cwd=directory)
    penstock.ok("demo", directory)
    assert duckdb_rows(orders, totals, "GROUP BY 1 ORDER BY 1") == expected


def test_without_a_directory_the_demo_leaves_nothing(penstock, tmp_path):
    done = penstock.ok("demo", env={"TMPDIR": tmp_path})
    assert "Copied 1,000,000 rows" in done.stderr
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize("name", ["shop.db", "lake/orders/mine.db"])
def test_the_demo_spares_files_that_it_did_not_make(penstock, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    make_database(tmp_path / name, "CREATE TABLE mine(n)")
    before = snapshot(tmp_path)
    assert "did not make" in penstock.fails("demo", ".").stderr
    assert snapshot(tmp_path) == before
