"""Reaching a metastore, failing on the way to it, and the directory catalog's own ways."""

import shutil
import socket
import struct
from contextlib import suppress
from itertools import count
from queue import SimpleQueue

import pyarrow.parquet as pq
import pytest
from catalogs import DirectoryCatalog, MetastoreCatalog
from readers import arrow_rows, assert_same_rows, data_files

from tools.services.metastore_mock import ThrownError, run_mock_metastore
from tools.services.process import HOST

COLUMNS = "id INTEGER, p TEXT"
OLD, NEW = [(1, "a"), (2, "b")], [(3, "b"), (4, "c")]


@pytest.fixture
def catalog(mock_metastore):
    return MetastoreCatalog(mock_metastore)


@pytest.fixture
def closed_port():
    with socket.socket() as taken:
        taken.bind((HOST, 0))
        yield taken.getsockname()[1]


def registered_rows(catalog, name):
    """What Hive would see. Every file that it would open must be whole."""
    partitions = catalog.partitions(name) if catalog.table(name) else {}
    files = [(file, p) for (p,), each in partitions.items() if each.location.exists() for file in each.files]
    return sorted((id, p) for file, p in files for id in pq.ParquetFile(file).read()["id"].to_pylist())


def test_an_unreachable_metastore_stops_the_run_before_the_source_is_opened(penstock, closed_port):
    error = penstock.fails("copy", "sqlite:absent.db", f"hive://{HOST}:{closed_port}/db", "--all-tables").stderr
    assert f"could not connect to the metastore at {HOST}:{closed_port}" in error
    assert "that the server is running" in error
    with socket.create_server((HOST, 0)) as silent:
        url = f"hive://{HOST}:{silent.getsockname()[1]}?connect-timeout=1"
        assert "did not answer in 1 s" in penstock.fails("ls", url).stderr


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("hive:///db", "names no metastore"),
        ("hive://{at}/a/b/c", "/DATABASE/TABLE"),
        ("hive://me:s3cret@{at}", "takes no password"),
        ("hive://{at}?sll=true", "did you mean ssl?"),
        ("hive://{at}?ssl-ca=ca.pem", "ssl=true"),
        ("hive://{at}0000", "port"),
        ("catalog:sqlite:x", "needs a directory"),
    ],
)
def test_bad_addresses(penstock, closed_port, url, message):
    error = penstock.fails("ls", url.format(at=f"{HOST}:{closed_port}"), code=2).stderr
    assert message in error
    assert "s3cret" not in error


def test_servers_frames_users_and_saved_names(penstock, copy, catalog, closed_port):
    mock = catalog.server
    mock.framed = True
    assert "framed=true" in penstock.fails("ls", f"{catalog.top}?connect-timeout=1").stderr
    config = penstock.home / "config.yaml"
    config.write_text(f"connections:\n  dw: hive://etl@{HOST}:{closed_port},{HOST}:{mock.port}?framed=true\n")
    copy.ok(COLUMNS, OLD, "--config", config, to=f"@dw/{catalog.database}/saved")
    assert mock.calls[0] == ("set_ugi", {1: "etl", 2: []})
    mock.framed = False
    assert catalog.table("saved").struct[3] == "etl"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda answer: b"HTTP/1.1 400 Bad Request\r\n\r\n",
        lambda answer: answer[:-3],
        lambda answer: answer[:4] + struct.pack("!i", 2**31 - 1),
        lambda answer: answer[:29] + struct.pack("!bhbi", 15, 0, 12, 2**31 - 1) + bytes(1000),
        lambda answer: answer[:29] + struct.pack("!bh", 12, 1) * 100_000,
        lambda answer: answer[:25] + bytes(4) + answer[29:],
    ],
    ids=["other protocol", "cut", "long name", "long list", "deep", "other call"],
)
def test_bad_answers(penstock, catalog, spoil):
    def around(method, make):
        catalog.server.hangs_up = method == "get_all_databases"
        return spoil(make()) if catalog.server.hangs_up else make()

    catalog.server.around = around
    assert "calling get_all_databases on the metastore" in penstock.fails("ls", catalog.top).stderr


def test_partitions_go_in_batches_once_their_files_are_whole(copy, catalog):
    sizes = []

    def around(method, make):
        if method == "add_partitions_req":
            batch = catalog.server.calls[-1][1][1][3]
            sizes.append([len(arrow_rows(each[6][2].removeprefix("file:"))) for each in batch])
        return make()

    catalog.server.around = around
    copy.ok(COLUMNS, [(i, f"p{i % 310}") for i in range(620)], "--partition-by", "p", to=catalog.place)
    assert sizes == [[2] * 300, [2] * 10]


@pytest.mark.parametrize("after", [False, True], ids=["before the call", "after the call"])
@pytest.mark.parametrize(
    ("mode", "result"),
    [("create", NEW), ("append", OLD + NEW), ("replace", NEW), ("replace-partitions", OLD[:1] + NEW)],
)
def test_a_kill_at_any_call_is_mended_by_the_next_run(penstock, copy, catalog, mode, result, after, tmp_path):
    mock, mended = catalog.server, 0
    options = ("--partition-by", "p", "--mode", mode, *(("--run-id", "r") if mode == "append" else ()))
    for doomed in range(100):
        name = f"t{doomed}"
        place = f"{catalog.place}/{name}"
        before = [] if mode == "create" else OLD
        if before:
            copy.ok(COLUMNS, before, "--partition-by", "p", to=place)
        started, calls = SimpleQueue(), count()

        def around(_method, make, doomed=doomed, started=started, calls=calls):
            if next(calls) != doomed:
                return make()
            if after:
                with suppress(ThrownError):
                    make()
            started.get().kill()
            raise ConnectionError

        command = copy.command(COLUMNS, NEW, *options, to=place)
        mock.around = around
        run = penstock.start(*command)
        started.put(run)
        status = penstock.finish(run).returncode
        mock.around = lambda _method, make: make()
        if status != 0:
            assert set(registered_rows(catalog, name)) <= {*before, *NEW}
            if catalog.table(name):
                penstock.ok("copy", place, f"{name}.parquet")
                assert sorted(arrow_rows(tmp_path / f"{name}.parquet")) in (before, result)
            mended += "registered what an earlier run" in penstock.ok(*command).stderr
        assert registered_rows(catalog, name) == result
        assert set(catalog.partitions(name)) == {(p,) for _, p in result}
        assert "unregistered" not in (catalog.home / name / "_penstock/table.json").read_text()
        if status == 0:
            break
    assert status == 0
    assert mended > 0


def test_a_refusal_says_what_was_committed(copy, catalog):
    def around(method, make):
        if method == "create_table":
            raise ThrownError(3, "Permission denied\n\tat org.apache.Somewhere")
        return make()

    catalog.server.around = around
    error = copy.fails(COLUMNS, OLD, "--partition-by", "p", to=catalog.place)
    assert "but not yet registered: the metastore refused create_table: Permission denied\n  hint" in error
    catalog.server.around = lambda _method, make: make()
    copy.ok(COLUMNS, NEW, "--mode", "append", to=catalog.place)
    assert registered_rows(catalog, "t") == OLD + NEW


def test_the_files_of_a_dropped_table_are_not_taken_for_a_killed_run(copy, catalog):
    copy.ok(COLUMNS, OLD, "--partition-by", "p", to=catalog.place)
    catalog.drop("t")
    files = data_files(catalog.home)
    assert "perhaps of one that was renamed or dropped" in copy.fails(
        COLUMNS, NEW, "--partition-by", "p", to=catalog.place
    )
    assert data_files(catalog.home) == files
    copy.ok(COLUMNS, NEW, "--mode", "append", "--location", catalog.home / "t", to=catalog.place)
    assert registered_rows(catalog, "t") == OLD + NEW


def test_runs_that_meet_on_a_new_table_both_count(penstock, copy, catalog):
    options = ("--partition-by", "p", "--mode", "append", "--json")
    runs = [penstock.start(*copy.command(COLUMNS, rows, *options, to=catalog.place)) for rows in (OLD, NEW, NEW)]
    assert [penstock.report(run)["rows"] for run in runs] == [2, 2, 2]
    assert registered_rows(catalog, "t") == sorted(OLD + NEW + NEW)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--format", "csv"), "--format hive"),
        (("--format", "hive", "--delimiter", "||"), "one byte"),
        (("--format", "hive", "--header"), "--header"),
        (("--mode", "upsert"), "for databases"),
    ],
)
def test_what_hive_could_not_read_is_refused(copy, catalog, options, message):
    assert message in copy.fails(COLUMNS, OLD, *options, to=catalog.place, code=2)
    assert not catalog.home.exists()


def test_a_disk_of_the_server_s_own_is_not_taken_for_this_machine_s(penstock, copy, tmp_path):
    with run_mock_metastore(tmp_path / "theirs/warehouse") as mock:
        catalog = MetastoreCatalog(mock)
        assert "not on this machine" in copy.fails(COLUMNS, OLD, to=catalog.place)
        catalog.define("t", "id int; p string")
        shutil.rmtree(tmp_path / "theirs")
        assert "not on this machine" in copy.fails(COLUMNS, OLD, "--mode", "append", to=catalog.place)
        assert "not on this machine" in penstock.fails("copy", f"{catalog.place}/t", "out").stderr
        copy.ok(COLUMNS, OLD, "--location", "shared", to=f"{catalog.place}/u")
    assert not (tmp_path / "theirs").exists()


def test_a_directory_catalog_is_known_by_its_path_and_can_be_moved(penstock, copy, tmp_path):
    copy.ok(COLUMNS, OLD, "--format", "csv", to="here/Bare")
    copy.ok(COLUMNS, OLD, "--partition-by", "p", to="catalog:here")
    copy.ok(COLUMNS, OLD, "--to-table", "dw.other", to="here")
    shutil.move(tmp_path / "here", tmp_path / "there")
    copy.ok(COLUMNS, NEW, "--mode", "append", to="there/t")
    copy.ok(COLUMNS, NEW, "--mode", "append", "--to-table", "bare", to="there")
    listed = [(entry["name"], entry["kind"]) for entry in penstock.json("ls", "there")["entries"]]
    assert listed == [("default", "database"), ("dw", "database"), ("bare", "table"), ("t", "table")]
    penstock.ok("copy", "there", "out", "--all-tables")
    penstock.ok("copy", "there", "out/other", "--table", "dw.other")
    for name, rows in (("bare", OLD + NEW), ("t", OLD + NEW), ("other", OLD)):
        assert_same_rows(arrow_rows(tmp_path / "out" / name), rows)


def test_a_damaged_definition_is_named(penstock, copy, tmp_path):
    catalog = DirectoryCatalog(tmp_path / "catalog")
    copy.ok(COLUMNS, OLD, "--partition-by", "p", to=catalog.place)
    path = catalog.home / "_catalog/t.table.json"
    whole = path.read_text()
    for text in (whole[:-9], whole.replace('"rec"', '"what"'), whole.replace('["str",1,"a"]', '["str",0]'), "[]"):
        path.write_text(text)
        assert f"cannot read the definition {path}" in penstock.fails("copy", f"{catalog.place}/t", "out").stderr


def test_mysql_into_a_partitioned_table_is_one_command(penstock, my, catalog, tmp_path):
    my.query("CREATE TABLE mon2(id int, name varchar(43) COMMENT 'given', age int, sex varchar(334)) COMMENT 'people'")
    (tmp_path / "abc.csv").write_text("001,Anu,23,f\n002,Raj,31,m\n003,Eve,23,f\n")
    penstock.ok("copy", "abc.csv", my.url, "--to-table", "mon2", "--mode", "append")
    penstock.ok("copy", my.url, catalog.place, "--table", "mon2", "--partition-by", "sex,age")
    table = catalog.table("mon2")
    assert (table.columns, table.keys) == ("id int; name string given", "sex string; age int")
    assert table.parameters["comment"] == "people"
    rows = {values: arrow_rows(each.files[0]) for values, each in catalog.partitions("mon2").items()}
    assert {values: [row[:2] for row in found] for values, found in rows.items()} == {
        ("f", "23"): [(1, "Anu"), (3, "Eve")],
        ("m", "31"): [(2, "Raj")],
    }
    case = "pt=CASE sex WHEN 'f' THEN '0' ELSE '1' END"
    penstock.ok("copy", my.url, f"{catalog.place}/by_pt", "--table", "mon2", "--partition-by", case)
    assert registered_rows(catalog, "by_pt") == [(1, "0"), (2, "1"), (3, "0")]


def test_all_of_sql_server_into_hive_is_one_command(penstock, mssql, catalog):
    mssql.query("CREATE TABLE FactProductInventory(ProductKey int, MovementDate date, UnitCost money)")
    mssql.query("INSERT INTO FactProductInventory VALUES (230, '2008-02-20', 20.39)")
    mssql.query("CREATE TABLE DimProduct(Name nvarchar(50))")
    penstock.ok("copy", mssql.url, catalog.place, "--all-tables")
    assert catalog.table("dimproduct").columns == "name string"
    table = catalog.table("factproductinventory")
    assert table.columns == "productkey int; movementdate date; unitcost decimal(19,4)"
    assert [tuple(map(str, row)) for row in arrow_rows(table.location)] == [("230", "2008-02-20", "20.3900")]
