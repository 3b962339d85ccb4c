"""`migrate` between directory catalogs, a stand-in for Hive 1.2, and the real metastores of Hive 2.3 and 4.0."""

import json
import os
import random
import shutil
from datetime import datetime

import pyarrow.parquet as pq
import pytest
from catalogs import CLASSES, catalog_of_kind
from migrations import DAYS, add_day, data, define_days, errors, outcomes, registered
from readers import arrow_rows, assert_same_rows, snapshot
from store_targets import visible
from trees import MIB, noise, write_tree

from tools.services.metastore_mock import ThrownError
from tools.services.thrift import Map

ROUTES = ["mock-mock", "directory-directory"]
ROUTES += [pytest.param(route, marks=pytest.mark.cluster) for route in ("hive2-hive4", "hive4-hive2")]
only_mock = pytest.mark.parametrize("route", ["mock-mock"])


@pytest.fixture(params=ROUTES)
def route(request):
    return request.param


@pytest.fixture
def old(route, request, tmp_path):
    return catalog_of_kind(route.split("-")[0], request, tmp_path / "old")


@pytest.fixture
def new(route, request, tmp_path):
    return catalog_of_kind(route.split("-")[1], request, tmp_path / "new")


@pytest.fixture
def migrate(penstock, old, new):
    """Gives the report, having asserted the exit status."""

    def run(*options, code=0):
        done = penstock.run("migrate", old.place, new.place, "--json", *options)
        assert done.returncode == code, done.stderr
        return json.loads(done.stdout)

    return run


def test_a_database_arrives_whole(migrate, old, new, tmp_path):
    serde = {"field.delim": "|", "colelction.delim": ";", "serialization.null.format": "nil"}
    columns, properties = "id int the key; tags array<string>", {"comment": "Größe", "team": "a"}
    write_tree(
        old.define("plain", columns, parameters=properties, serde=serde), {"a": b"1|x;y\n", "b": b"", "_SUCCESS": b""}
    )
    buckets = write_tree(
        old.define("bucketed", "id int", buckets=2, stored="rcfile"), {"000000_0": b"R", "000001_0": b"C"}
    )
    write_tree(old.define("managed", "id int", kind="MANAGED_TABLE"), {"deep/er/0": b"1\n"})
    old.define("empty", "id int")
    old.define("no_days", "v string", keys="dt string the day")
    define_days(old, days=DAYS[:1])
    add_day(old, "t", "none", {})
    odd = old.add_partition("t", ["a/b=c 9%+é"], tmp_path / "apart", "v string; w int", {"by": "me"}, stored="orc")
    write_tree(odd, {"x y+%20": b"ORC"})
    before = snapshot(old.home)

    assert set(outcomes(migrate()).values()) == {"created"}
    assert snapshot(old.home) == before
    plain = new.table("plain")
    assert (plain.columns, data(plain.location)) == (columns, {"a": b"1|x;y\n", "b": b""})
    assert plain.parameters.items() >= properties.items()
    assert plain.storage[7][3] == serde | {"collection.delim": ";"}
    assert (plain.struct[3], plain.struct[12], plain.storage[10]) == ("someone", "EXTERNAL_TABLE", {"kept": "yes"})
    assert plain.statistics[2] == "6"
    bucketed = new.table("bucketed")
    assert (bucketed.storage[6], bucketed.storage[8], bucketed.storage[7][2]) == (2, ["id"], CLASSES["rcfile"][0])
    assert data(bucketed.location) == buckets
    managed = new.table("managed")
    assert managed.struct[12] == "MANAGED_TABLE" or managed.parameters["external.table.purge"] == "TRUE"
    assert data(managed.location) == {"deep/er/0": b"1\n"}
    assert (data(new.table("empty").location), new.table("no_days").keys) == ({}, "dt string the day")
    assert registered(new) == registered(old)
    moved = new.partitions("t")["a/b=c 9%+é",]
    assert moved.location == new.home / "t/dt=a%2Fb%3Dc 9%25+é"
    assert (moved.columns, moved.storage[7][2], moved.parameters["by"]) == ("v string; w int", CLASSES["orc"][0], "me")

    before = snapshot(new.home)
    assert set(outcomes(migrate()).values()) == {"unchanged"}
    assert snapshot(new.home) == before


def test_a_rerun_moves_what_is_new_or_changed(migrate, old, new):
    home = define_days(old)
    whole = old.define("whole", "v string")
    write_tree(whole, {"a": b"1\n", "b": b"2\n", "c": b"3\n"})
    migrate()
    kept = (new.home / "whole/a").stat().st_ino

    changed = home / f"dt={DAYS[0]}/000000_0"
    times = changed.stat()
    changed.write_bytes(b"1999-12-31\n")
    os.utime(changed, ns=(times.st_atime_ns, times.st_mtime_ns))
    write_tree(home / f"dt={DAYS[1]}", {"000000_0_copy_1": b"more\n"})
    add_day(old, "t", "2015-10-03")
    (whole / "b").unlink()
    write_tree(whole, {"a": b"1\n", "c": b"4\n"})
    table = old.table("whole").struct
    table[7][1].append({1: "w", 2: "int"})
    old.alter("whole", table | {9: Map(table[9] | {"comment": "wider"})})

    report = migrate("-v")
    assert (report["files"], report["bytes"]) == (4, 11 + 5 + 11 + 2)
    changes = {change["partition"][3:]: change["action"] for change in report["tables"][0]["changes"]}
    assert changes == {DAYS[0]: "update", DAYS[1]: "update", "2015-10-03": "add"}
    assert registered(new) == registered(old)
    assert new.partitions("t")[DAYS[1],].statistics[1:] == ("2", "16")
    assert data(new.home / "whole") == {"a": b"1\n", "c": b"4\n"}
    assert (new.home / "whole/a").stat().st_ino == kept
    assert (new.table("whole").columns, new.table("whole").parameters["comment"]) == ("v string; w int", "wider")
    assert set(outcomes(migrate()).values()) == {"unchanged"}


def test_where_chooses_partitions_and_says_what_became_of_other_tables(penstock, migrate, old, new):
    define_days(old)
    define_days(old, "lacking", DAYS[:1])
    write_tree(old.define("lookup", "dt string"), {"0": b"x\n"})
    old.add_partition("numbered", ["010"], old.define("numbered", "v string", keys="n int") / "n=010", "v string")
    slip = penstock.fails("migrate", old.place, new.place, "--where", "day >= '2015-10-01'", code=2).stderr
    assert "their keys are dt, n" in slip
    assert not new.exists()

    report = migrate("--where", "dt >= '2015-10-01' AND dt < '2015-11-01'")
    assert (sorted(registered(new)), registered(new, "lacking")) == (DAYS[1:], {})
    assert (data(new.home / "lookup"), [*registered(new, "numbered")]) == ({"0": b"x\n"}, ["010"])
    notes = {table["table"]: table["notes"][0] for table in report["tables"]}
    assert "no partitions, so --where takes all" in notes["lookup"]
    assert "none of its keys is in dt >= '2015-10-01'" in notes["numbered"]
    assert migrate("--table", "numbered", "--where", "n = 10")["tables"][0]["unchanged_partitions"] == 1
    assert "by its partitions alone" in errors(migrate("--table", "t", "--where", "dt > '' OR v = ''", code=1), "t")


def test_tables_are_chosen_and_renamed_and_views_follow(migrate, old, new):
    for name in ("t", "u", "tmp_1"):
        old.define(name, "id int")
    there = f"`{old.database}`"
    old.define_view("a_top", f"select `z_base`.`id` from {there}.`z_base`")
    old.define_view("z_base", f"select `t`.`id` from {there}.`t` join {there}.`u` on 1 where '{there}.t' != ''")
    old.define_view("orphan", f"select 1 from {there}.`tmp_1`")
    report = migrate("--exclude", "tmp_*", "--rename", "t=Orders")
    assert (new.table("tmp_1"), new.table("t"), new.table("orders").location) == (None, None, new.home / "orders")
    here = f"`{new.database}`"
    base = f"select `t`.`id` from {here}.`orders` `t` join {here}.`u` on 1 where '{there}.t' != ''"
    assert new.table("z_base").struct[11] == base
    assert new.table("a_top").struct[10] == f"select `z_base`.`id` from {here}.`z_base`"
    assert report["warnings"] == [f"orphan: it uses {new.database}.tmp_1, which is not in the target"]

    assert outcomes(migrate("--table", "z_base", "--rename", "t=orders")) == {"z_base": "unchanged"}
    assert outcomes(migrate("--table", "z_base")) == {"z_base": "updated"}
    new.alter("z_base", new.table("z_base").struct | {11: "select 2"})
    assert "another view" in errors(migrate("--table", "z_base", code=1), "z_base")
    assert outcomes(migrate("--table", "z_base", "--overwrite")) == {"z_base": "updated"}


@only_mock
def test_views_are_created_after_what_they_use(migrate, old, new):
    old.define("z", "id int")
    for name, used in (("a", "b"), ("b", "c"), ("c", "z")):
        old.define_view(name, f"select * from `{old.database}`.`{used}`")
    new.server.calls.clear()
    migrate()
    assert [call[1][1] for method, call in new.server.calls if method == "create_table"] == ["z", "c", "b", "a"]


@only_mock
def test_what_cannot_move_is_listed_and_stops_nothing_else(penstock, migrate, old, new):
    define_days(old)
    old.define("acid", "id int", parameters={"transactional": "true"})
    old.define("hbase", "id int", parameters={"storage_handler": "org.example.Handler"})
    write_tree(old.define("delta", "id int"), {"_delta_log/0.json": b"{}"})
    old.define_view("v", f"select * from `{old.database}`.`acid`")

    plan = penstock.fails("migrate", old.place, new.place, "--dry-run")
    assert all(f"dt={day}" in plan.stdout for day in DAYS)
    assert all(
        words in plan.stderr for words in ("transactional", "org.example.Handler", "Delta", "33 B", "4 of 5 tables")
    )
    assert not new.exists()
    assert not new.home.exists()
    report = migrate(code=1)
    assert outcomes(report) == dict.fromkeys(("acid", "delta", "hbase", "v"), "failed") | {"t": "created"}
    assert "it uses acid, which failed" in errors(report, "v")
    assert registered(new) == registered(old)


def test_what_others_put_in_the_target_stays(migrate, old, new):
    home = define_days(old)
    write_tree(old.define("filled", "v string"), {"0": b"ours\n"})
    old.define("other_null", "v string")
    define_days(new, days=DAYS[:1])
    add_day(new, "t", DAYS[1], {"000000_0": b"0123456789\n"})
    add_day(new, "t", "2000-01-01")
    write_tree(new.define("filled", "v string"), {"1": b"theirs\n"})
    new.define("other_null", "v string", serde={"serialization.null.format": ""})
    theirs = registered(new)

    report = migrate("--delete", code=1)
    assert registered(new) == theirs | {DAYS[2]: registered(old)[DAYS[2]]}
    assert data(new.home / "filled") == {"1": b"theirs\n"}
    assert errors(report, "t").startswith(f"partition dt={DAYS[1]}: ")
    assert errors(report, "t").count("--overwrite") == 1
    assert "NULL marker" in errors(report, "other_null")

    # One was found there with the right bytes, and one has been changed there.
    write_tree(home, {f"dt={DAYS[0]}/000000_0": b"later\n"})
    write_tree(new.home, {f"t/dt={DAYS[2]}/000000_0": b"edited\n"})
    before = registered(new)
    assert errors(migrate(code=1), "t").count("--overwrite") == 3
    assert registered(new) == before

    migrate("--overwrite")
    assert registered(new) == registered(old) | {"2000-01-01": theirs["2000-01-01"]}
    assert data(new.home / "filled") == {"0": b"ours\n"}
    assert "serialization.null.format" not in new.table("other_null").storage[7][3]


@only_mock
def test_another_source_does_not_replace_a_migrated_table(penstock, migrate, old, new, request, tmp_path):
    define_days(old)
    migrate()
    other = catalog_of_kind("directory", request, tmp_path / "other")
    define_days(other, days=[])
    add_day(other, "t", DAYS[0], {"000000_0": b"other\n"})
    assert "--overwrite" in penstock.fails("migrate", other.place, new.place, "--delete").stderr
    assert registered(new) == registered(old)


@only_mock
def test_only_delete_drops_what_the_source_has_lost(migrate, old, new):
    home = define_days(old)
    migrate()
    before = registered(new)
    for day in DAYS[:2]:
        old.drop_partition("t", f"dt={day}")
    assert "2 partitions that the source no longer has" in migrate()["warnings"][0]
    shutil.rmtree(home / f"dt={DAYS[2]}")
    assert "there is nothing at" in errors(migrate(code=1), "t")
    assert registered(new) == before

    assert migrate("--delete", "--where", f"dt > '{DAYS[0]}'")["tables"][0]["dropped_partitions"] == 1
    assert registered(new) == {DAYS[0]: before[DAYS[0]], DAYS[2]: {}}
    assert not (new.home / f"t/dt={DAYS[1]}").exists()


@only_mock
def test_the_source_is_never_its_own_target(penstock, old, new):
    home = define_days(old)
    before = snapshot(old.home)
    for target in ([old.place], [new.place, "--location", old.home], [new.place, "--location", home]):
        assert "overlap" in penstock.fails("migrate", old.place, *target, "--overwrite").stderr
    assert snapshot(old.home) == before


def test_format_converts_what_can_be_read(migrate, old, new):
    columns, commas = "id int; at timestamp; tags array<string>", {"field.delim": ","}
    home = old.define(
        "t", columns, keys="dt string", serde=commas, parameters={"serialization.null.format": "nil", "team": "a"}
    )
    text = old.add_partition("t", ["1"], home / "dt=1", columns, serde=commas)
    write_tree(text, {"0": b"1,1600-02-03 04:05:06.789,a\2b\n", "1": b"nil,nil,nil\n"})
    write_tree(old.add_partition("t", ["2"], home / "dt=2", "id int", serde=commas), {"0": b"2,beyond\n"})
    write_tree(old.add_partition("t", ["3"], home / "dt=3", columns, stored="rcfile"), {"0": b"RCF"})
    write_tree(old.define("bucketed", "id int", buckets=1), {"000000_0": b"1\n"})

    report = migrate("--format", "parquet")
    table, parts = new.table("t"), new.partitions("t")
    assert (table.storage[7][2], table.columns, table.parameters["team"]) == (CLASSES["parquet"][0], columns, "a")

    def rows(value):
        files = (pq.ParquetFile(file, coerce_int96_timestamp_unit="ms") for file in new.partitions("t")[value,].files)
        return [tuple(row.values()) for file in files for row in file.read().to_pylist()]

    assert_same_rows(rows("1"), [(1, datetime(1600, 2, 3, 4, 5, 6, 789000), ["a", "b"]), (None, None, None)])
    assert (rows("2"), parts["1",].statistics) == ([(2, None, None)], parts["1",].true_statistics(2))
    assert (data(parts["3",].location), parts["3",].storage[7][2]) == ({"0": b"RCF"}, CLASSES["rcfile"][0])
    assert data(new.home / "bucketed") == {"000000_0": b"1\n"}
    assert "not converted" in report["tables"][0]["notes"][0]

    assert set(outcomes(migrate("--format", "parquet")).values()) == {"unchanged"}
    (text / "0").unlink()
    assert migrate("--format", "parquet")["partitions"] == 1
    assert rows("1") == [(None, None, None)]
    migrate()
    assert registered(new) == registered(old)
    assert new.table("t").storage[7][2] == CLASSES["text"][0]


@only_mock
def test_what_leads_back_to_the_source_is_rewritten(migrate, old, new, tmp_path):
    (tmp_path / "s.avsc").write_text('{"type": "record"}')
    old.define("avro", "id int", stored="avro", parameters={"avro.schema.url": f"file://{tmp_path}/s.avsc"})
    old.define("spark", "id int", parameters={"spark.sql.sources.provider": "csv"}, serde={"path": "file:/old"})
    old.define("hashed", "id int", buckets=2, parameters={"bucketing_version": "2"})
    assert "not bucketed in the target" in migrate()["warnings"][0]
    assert new.table("avro").parameters["avro.schema.literal"] == '{"type": "record"}'
    assert "avro.schema.url" not in new.table("avro").parameters
    assert new.table("spark").storage[7][3] == {"path": f"file:{new.home}/spark"}
    assert (new.table("hashed").storage[6], new.table("hashed").storage[8]) == (-1, [])


@only_mock
def test_a_private_table_stays_private(migrate, old, new):
    define_days(old).chmod(0o700)
    migrate()
    assert (new.home / "t").stat().st_mode & 0o077 == 0


@only_mock
def test_plain_table_directories(penstock, copy, new, tmp_path):
    columns, rows = "Id INTEGER, P TEXT", [(1, "007"), (2, None)]
    copy.ok(columns, [], "--partition-by", "P", to="lake/Orders")
    new.home.parent.mkdir()
    (tmp_path / "lake/notes.csv").write_text("a,b\n1,x\n")
    for target in ("twin", new.place):
        penstock.ok("migrate", "lake", target)
    copy.ok(columns, rows, "--mode", "append", to="lake/Orders")
    for target in ("twin", new.place):
        penstock.ok("migrate", "lake", target)
        assert set(outcomes(penstock.json("migrate", "lake", target)).values()) == {"unchanged"}
    assert data(tmp_path / "twin/Orders") == data(tmp_path / "lake/Orders")
    assert (new.table("orders").columns, new.table("orders").keys) == ("id bigint", "p string")
    assert arrow_rows(new.table("notes").files[0]) == [(1, "x")]
    for number, place in enumerate(("twin/Orders", f"{new.place}/orders")):
        penstock.ok("copy", place, f"{number}.parquet")
        assert_same_rows(arrow_rows(tmp_path / f"{number}.parquet"), rows)
    assert "--overwrite" in penstock.fails("migrate", "twin", "lake").stderr


@only_mock
def test_a_changed_file_of_the_same_size_apart_from_its_table(penstock, old, store, tmp_path):
    """Row 25 of the known traps, to every kind of store."""
    old.define("t", "v string", keys="d int")
    old.define("u", "v string", keys="d int")
    apart = old.add_partition("t", ["1"], tmp_path / "old/x", "v string")
    for value in ("aaa", "bbb"):
        write_tree(apart, {"0": f"{value}\n".encode()})
        penstock.ok("migrate", old.place, f"catalog:{store.url}")
        assert store.get("t/d=1/0") == f"{value}\n".encode()
        assert penstock.ok("copy", f"catalog:{store.url}/t", "-").stdout == f"v,d\n{value},1\n"
    assert penstock.ok("copy", f"catalog:{store.url}/u", "-").stdout == "v,d\n"
    assert not [name for name in store.names() if "staging" in name or "incomplete" in name]


@only_mock
def test_a_rerun_with_nothing_to_do_reads_no_data(penstock, old, s3):
    penstock.env |= s3.env
    define_days(old)
    write_tree(old.define("large", "v string"), {"000000_0": noise(9 * MIB)})
    steps = [(old.place, f"{s3.url}/a"), (f"{s3.url}/a", f"dump:{s3.url}/b"), (f"dump:{s3.url}/b", "back")]
    for step in steps:
        assert penstock.json("migrate", *step)["files"] == 4
    assert s3.get("b/large/data/000000_0") == noise(9 * MIB)
    assert visible(s3, "a/t") == [f"dt={day}/000000_0" for day in DAYS]
    s3.proxy.seen.clear()
    for step in steps:
        assert set(outcomes(penstock.json("migrate", *step)).values()) == {"unchanged"}
    assert not [target for _, target in s3.proxy.seen if "000000_0" in target]


@only_mock
@pytest.mark.parametrize("seed", range(3))
def test_the_target_follows_any_changes(penstock, migrate, old, new, seed, tmp_path):
    chance = random.Random(seed)
    home = define_days(old, days=[])
    for _ in range(12):
        for _ in range(chance.randrange(4)):
            day, name = str(chance.randrange(4)), chance.choice(["0", "1", "sub/0"])
            if day not in registered(old):
                add_day(old, "t", day, {})
            elif chance.random() < 0.15:
                old.drop_partition("t", f"dt={day}")
            elif chance.random() < 0.3:
                (home / f"dt={day}" / name).unlink(missing_ok=True)
            else:
                write_tree(home / f"dt={day}", {name: chance.randbytes(chance.randrange(3))})
        migrate("--delete")
        penstock.ok("migrate", old.place, "dump:dump", "--delete")
        penstock.ok("migrate", "dump:dump", "copy", "--delete")
        assert registered(new) == registered(old)
        assert data(new.home / "t") == data(tmp_path / "copy/t")
    assert len(list((new.home / "t/_penstock/migration").iterdir())) <= 8


@only_mock
def test_partitions_with_header_lines_and_without_never_share_a_table(penstock, migrate, old, new):
    define_days(old, days=[], parameters={"skip.header.line.count": "1"})
    for day in DAYS[:2]:
        add_day(old, "t", day, {"0": b"header\nrow\n"})
    migrate()
    assert "cannot share a table" in errors(migrate("--format", "orc", "--where", f"dt = '{DAYS[0]}'", code=1), "t")
    add_day(old, "t", DAYS[2], stored="rcfile")
    assert "header lines would be read" in errors(migrate("--format", "orc", "--rename", "t=u", code=1), "t")
    assert "skip.header.line.count" not in new.table("u").parameters
    for name in ("t", "u"):
        assert penstock.ok("copy", f"{new.place}/{name}", "-", "--columns", "v").stdout == "v\nrow\nrow\n"


@only_mock
@pytest.mark.parametrize("keys", ["", "dt string"])
def test_a_refused_alteration_changes_nothing(migrate, old, new, keys):
    home = old.define("t", "v string", keys=keys)
    place = add_day(old, "t", "1") if keys else home
    write_tree(place, {"a": b"old\n", "b": b"old\n"})
    migrate()
    before = snapshot(new.home), registered(new).keys()
    write_tree(place, {"a": b"1\n", "b": b"2\n"})
    table = old.table("t").struct
    old.alter("t", table | {7: table[7] | {1: [{1: "v", 2: "int"}]}})

    def around(method, make):
        if method == "alter_table":
            raise ThrownError(1, "incompatible types")
        return make()

    new.server.around = around
    assert "its column 1 is 'v string' there" in errors(migrate(code=1), "t")
    assert data(new.home) == {name: content for name, content in before[0].items() if name[-2:] in ("/a", "/b", "_0")}
    assert (registered(new).keys(), (new.home / "t/_penstock_incomplete").exists()) == (before[1], False)
    new.drop("t")
    migrate()
    assert data(new.home) == data(old.home)


def test_a_table_that_becomes_external_or_skewed(migrate, old, new):
    old.define("t", "id int")
    if old.managed_home == old.home:
        old.define("m", "id int", kind="MANAGED_TABLE")
    migrate()
    table = old.table("t").struct
    old.alter("t", table | {7: table[7] | {11: {1: ["id"], 2: [["1"]], 3: Map()}}})
    if managed := old.table("m"):
        old.alter("m", managed.struct | {9: Map(EXTERNAL="TRUE"), 12: "EXTERNAL_TABLE"})
    assert set(outcomes(migrate()).values()) == {"updated"}
    assert new.table("t").storage[11][2] == [["1"]]
    assert not managed or (new.table("m").struct[12], new.table("m").parameters.get("external.table.purge")) == (
        "EXTERNAL_TABLE",
        None,
    )
    assert set(outcomes(migrate()).values()) == {"unchanged"}


def test_a_rerun_keeps_the_run_ids_of_copies_into_the_target(penstock, copy):
    copy.ok("id INTEGER, p TEXT", [(1, "a")], "--partition-by", "p", to="catalog:old")
    for skipped in (False, True):
        penstock.ok("migrate", "catalog:old", "catalog:new")
        report = copy.ok("id INTEGER, p TEXT", [(2, "b")], "--mode", "append", "--run-id", "r", to="catalog:new")
        assert report["skipped"] == skipped


@only_mock
def test_overwrite_spares_the_files_of_another_source_table(migrate, old, new):
    define_days(old, days=["1"])
    define_days(old, "u", [])
    write_tree(old.add_partition("u", ["1"], new.home / "t/dt=1", "v string"), {"0": b"u\n"})
    assert "one of the source's files" in errors(migrate("--overwrite", code=1), "t")
    assert registered(old, "u") == registered(new, "u") == {"1": {"0": b"u\n"}}


@only_mock
def test_odd_files(migrate, old, new):
    place = define_days(old) / f"dt={DAYS[0]}"
    migrate()
    (place / "000000_0").unlink()
    write_tree(place, {"000000_0/inner": b"x\n"})
    assert migrate()["tables"][0]["removed_files"] == 1
    assert registered(new) == registered(old)
    shutil.rmtree(place / "000000_0")
    write_tree(place, {"000000_0": b"y\n"})
    add_day(old, "t", "latin", {os.fsdecode(b"caf\xe9"): b"z\n"})
    assert "partition dt=latin: the name of" in errors(migrate(code=1), "t")
    assert registered(new)[DAYS[0]] == {"000000_0": b"y\n"}


def test_wrong_places(penstock, mock_metastore, tmp_path):
    top = f"hive://127.0.0.1:{mock_metastore.port}"
    for words, arguments in {
        "FROM names no database": (top, "out"),
        "copy --all-tables": ("sqlite:a.db", "out"),
        "converts to parquet, orc or avro": (f"{top}/default", "out", "--format", "csv"),
    }.items():
        assert words in penstock.fails("migrate", *arguments, code=2).stderr
    assert "no database 'missing'" in penstock.fails("migrate", f"{top}/missing", "out").stderr
    assert "nowhere does not exist" in penstock.fails("migrate", "nowhere", "out").stderr
    assert not (tmp_path / "out").exists()
