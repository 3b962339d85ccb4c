"""Dumps in the layout of Hive's EXPORT: those that Hive wrote, and penstock's own."""

import json
import random
import shutil
from pathlib import Path

import pytest
from catalogs import DirectoryCatalog, fields, storage
from migrations import DAYS, data, define_days, outcomes, registered
from readers import snapshot
from trees import flip, write_tree

from tools.services.thrift import Map, from_json, to_json

EXPORTS = Path(__file__).parents[3] / "shared/cases/hive-exports"
needs_exports = pytest.mark.skipif(not EXPORTS.exists(), reason="the shared cases are not here")


def write_dump(directory, name="t", partitions=None, parameters=(), keys="dt string"):
    """As Hive would. `partitions` gives the text of each one's file, by its value."""
    described = storage("v string", "/nowhere")
    table = {1: name, 2: "db", 7: described, 8: fields(keys), 9: Map(parameters), 12: "MANAGED_TABLE"}
    parts = [{1: [value], 2: "db", 3: name, 6: described, 7: Map()} for value in partitions or {}]
    record = {
        "version": "0.1",
        "table": json.dumps(to_json(table)),
        "partitions": [json.dumps(to_json(p)) for p in parts],
    }
    files = {f"dt={value}/000000_0": text.encode() for value, text in (partitions or {}).items() if text}
    write_tree(directory, files | {"_metadata": json.dumps(record).encode()})
    return directory


@pytest.fixture
def old(tmp_path):
    return DirectoryCatalog(tmp_path / "old")


@pytest.fixture
def dump(penstock, old, tmp_path):
    """Of the table t, by penstock."""
    define_days(old)
    penstock.ok("migrate", old.place, "dump:dump")
    return tmp_path / "dump/t"


@needs_exports
@pytest.mark.parametrize("name", ["all_types", "page_views", "sales"])
@pytest.mark.parametrize("way", ["read", "moved", "parquet"])
def test_hives_dumps_give_their_rows(penstock, name, way):
    place = f"dump:{EXPORTS / name}"
    if way != "read":
        penstock.ok("migrate", place, "dump:ours", *(() if way == "moved" else ("--format", way)))
        penstock.ok("migrate", "dump:ours", "lake")
        place = f"lake/{name}"
    expected = json.loads((EXPORTS / f"{name}.expected.json").read_text())["rows"]
    rows = [
        json.loads(line, parse_float=str, parse_constant=str)
        for line in penstock.ok("copy", place, "-", "--format", "jsonl").stdout.split("\n")[:-1]
    ]
    rows.sort(key=lambda row: next(iter(row.values())))
    for row, wanted in zip(rows, expected, strict=True):
        assert [*row] == [*wanted]
        for column, value in wanted.items():
            if column in ("c_timestamp", "viewed_at", "sold_at") and value:
                row[column] = row[column].replace("T", " ")
            assert (float(row[column]) if isinstance(value, float) else row[column]) == value, column


@needs_exports
def test_ls_and_schema(penstock):
    assert [each["name"] for each in penstock.json("ls", f"dump:{EXPORTS}")["entries"]] == [
        "all_types",
        "page_views",
        "sales",
    ]
    assert "dt=2016-03-01" in penstock.ok("ls", f"dump:{EXPORTS}/page_views").stdout
    statement = penstock.ok("schema", f"dump:{EXPORTS}", "--table", "sales", "--as", "hive").stdout
    assert "PARTITIONED BY" in statement
    assert "decimal(18,6)" in statement.lower()


@needs_exports
@pytest.mark.parametrize("damage", ["missing", "short", "no directory"])
def test_hives_statistics_show_what_is_missing(penstock, tmp_path, damage):
    shutil.copytree(EXPORTS / "page_views", tmp_path / "d", copy_function=shutil.copyfile)
    file = tmp_path / "d/dt=2016-03-01/000000_0"
    file.parent.chmod(0o755)
    (tmp_path / "d").chmod(0o755)
    {"missing": file.unlink, "short": lambda: file.write_bytes(file.read_bytes()[:-1])}.get(
        damage, lambda: shutil.rmtree(file.parent)
    )()
    for command in (("copy", "dump:d", "out.csv"), ("migrate", "dump:d", "lake")):
        assert "where Hive counted 2 of 203" in penstock.fails(*command).stderr
    assert data(tmp_path / "lake") == {}
    penstock.ok("migrate", "dump:d", "lake", "--ignore-statistics")
    assert data(tmp_path / "lake/page_views") == data(tmp_path / "d")


def test_a_tree_as_the_old_scripts_leave_it(penstock, tmp_path):
    for table in ("t", "u"):
        for day in DAYS:
            write_dump(tmp_path / f"export/{table.upper()}/dt={day}", table, {day: f"{table}\n"})
    write_tree(write_dump(tmp_path / "export/w", "w", keys=""), {"data/0": b"w\n"})
    write_tree(tmp_path / "export", {"export.q": b"", "T/dt=2015-10-03/.keep": b""})
    new = DirectoryCatalog(tmp_path / "new")
    assert outcomes(penstock.json("migrate", "dump:export", new.place)) == dict.fromkeys("tuw", "created")
    assert registered(new, "u") == {day: {"000000_0": b"u\n"} for day in DAYS}
    assert data(new.table("w").location) == {"0": b"w\n"}
    assert penstock.json("copy", "dump:export", "out", "--all-tables")["rows"] == 7

    write_dump(tmp_path / "export/again", "t", {DAYS[0]: "other\n"})
    assert f"partition dt={DAYS[0]} of t is in" in penstock.fails("migrate", "dump:export", "lake").stderr
    (tmp_path / f"export/U/dt={DAYS[1]}/_metadata").unlink()
    assert "u: " in (message := penstock.fails("migrate", "dump:export", "lake").stderr)
    assert "belongs to no dump" in message
    penstock.ok("migrate", "dump:export", "lake", "--exclude", "t", "--exclude", "u")


def test_a_dump_of_some_days_deletes_no_others(penstock, old, tmp_path):
    define_days(old, "_t")
    new = DirectoryCatalog(tmp_path / "new")
    penstock.ok("migrate", old.place, "dump:some", "--where", f"dt = '{DAYS[1]}'")
    penstock.ok("migrate", old.place, new.place)
    assert "may not be of the whole table" in penstock.fails("migrate", "dump:some", new.place, "--delete").stderr
    assert sorted(registered(new, "_t")) == DAYS
    penstock.ok("migrate", "dump:some", new.place, "--delete", "--where", f"dt >= '{DAYS[1]}'")
    assert sorted(registered(new, "_t")) == DAYS[:2]


def test_our_metadata_is_in_the_form_that_hive_1_takes(penstock, old, tmp_path):
    old.define("t", "v string €", keys="dt string")
    penstock.ok("migrate", old.place, "dump:dump")
    record = json.loads((tmp_path / "dump/t/_metadata").read_text())
    assert (record["version"], record["partitions"]) == ("0.2", [])
    assert record["table"] == json.dumps(json.loads(record["table"]), separators=(",", ":"), ensure_ascii=False)
    table = from_json(json.loads(record["table"]))
    assert (table[7][1], table[7][8], table[7][9]) == (fields("v string €"), [], [])


@pytest.mark.parametrize(
    "damage", ["is missing", "has 10 bytes, not 11", "does not have the checksum", "not in its list"]
)
def test_our_list_of_files_shows_any_damage(penstock, dump, tmp_path, damage):
    file = dump / f"dt={DAYS[1]}/000000_0"
    if "missing" in damage:
        file.unlink()
    elif "list" in damage:
        file.with_name("extra").write_text("x\n")
    else:
        file.write_bytes(flip(file.read_bytes(), 3) if "checksum" in damage else file.read_bytes()[:-1])
    assert damage in penstock.fails("copy", "dump:dump", "out.csv", "--ignore-statistics").stderr
    for options in ((), ("--format", "parquet")):
        new = DirectoryCatalog(tmp_path / "new")
        assert damage in penstock.fails("migrate", "dump:dump", new.place, *options).stderr
        assert sorted(registered(new)) == [DAYS[0], DAYS[2]]


def test_a_dump_then_the_source_itself_for_the_cut_over(penstock, old, dump, tmp_path):
    new = DirectoryCatalog(tmp_path / "new")
    penstock.ok("migrate", "dump:dump", new.place)
    write_tree(old.home, {f"t/dt={DAYS[2]}/000000_0": b"0123456789\n"})
    assert penstock.json("migrate", old.place, new.place)["files"] == 1
    assert registered(new) == registered(old)


@pytest.mark.parametrize(
    ("serde", "words"), [("serialization.null.format", "NULL marker"), ("field.delim", "delimiter")]
)
def test_a_target_that_would_read_the_files_otherwise_is_refused(penstock, dump, tmp_path, serde, words):
    new = DirectoryCatalog(tmp_path / "new")
    new.define("t", "v string", keys="dt string", serde={serde: "|"})
    assert f"its {words} is '|' there" in penstock.fails("migrate", "dump:dump", new.place).stderr
    assert data(new.home) == {}


def test_nothing_in_a_dump_leads_outside(penstock, tmp_path):
    write_tree(tmp_path / "secret", {"0": b"secret\n"})
    before = snapshot(tmp_path / "secret")
    write_dump(tmp_path / "name", "../secret")
    assert "not a name that Hive gives" in penstock.fails("migrate", "dump:name", "lake").stderr

    write_dump(
        tmp_path / "value", partitions={"/../../../secret": ""}, parameters={"avro.schema.url": f"{tmp_path}/secret/0"}
    )
    assert "its Avro schema stays at" in penstock.ok("migrate", "dump:value", "lake").stderr
    assert (tmp_path / "lake/t/dt=%2F..%2F..%2F..%2Fsecret").is_dir()

    (write_dump(tmp_path / "directory", "u", {"1": ""}) / "dt=1").symlink_to(tmp_path / "secret")
    (write_dump(tmp_path / "file", "w", {"1": "x\n"}) / "dt=1/link").symlink_to(tmp_path / "secret/0")
    for name in ("directory", "file"):
        for command in (("copy", f"dump:{name}", "out.csv"), ("migrate", f"dump:{name}", "lake")):
            assert "is a link" in penstock.fails(*command).stderr
    assert (data(tmp_path / "lake"), snapshot(tmp_path / "secret")) == ({}, before)


def test_damaged_metadata_is_an_error(penstock, dump):
    chance, whole = random.Random(1), (dump / "_metadata").read_bytes()
    texts = [
        b"",
        b"PAR1",
        b"[]",
        b"[" * 100_000,
        whole.replace(b'"0.2"', b'"1.0"'),
        whole[:-1] + b',"repl.scope":"all"}',
    ]
    for text in texts + [whole[: chance.randrange(len(whole))] for _ in range(5)]:
        (dump / "_metadata").write_bytes(text)
        assert "cannot be read as the metadata of a dump" in penstock.fails("ls", "dump:dump").stderr
    for _ in range(40):
        (dump / "_metadata").write_bytes(flip(whole, chance.randrange(len(whole))))
        assert penstock.run("migrate", "dump:dump", "lake", "--dry-run").returncode in (0, 1)


def test_wrong_places(penstock, dump, tmp_path):
    (tmp_path / "none").mkdir()
    assert "there is no dump in" in penstock.fails("ls", "dump:none").stderr
    assert "penstock migrate" in penstock.fails("copy", "dump:dump", "dump:other", code=2).stderr
    assert "is the dump of one table" in penstock.fails("migrate", "dump:dump", "dump:dump/t").stderr
    assert "overlap" in penstock.fails("migrate", "dump:dump", "dump:dump").stderr
