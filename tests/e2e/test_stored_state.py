"""Tables in each released format version of `_penstock/` keep opening. The records here must never be edited."""

import pyarrow as pa
import pyarrow.parquet as pq
from migrations import data
from readers import assert_rows
from trees import write_tree

VERSION_1_TABLE = """{
  "format_version": 1, "sequence": 1, "format": "parquet", "compat": "",
  "schema": {
    "columns": [{"name": "id", "type": "bigint", "source_type": "INTEGER", "not_null": true},
                {"name": "code", "type": "string", "source_type": "TEXT", "not_null": false}],
    "key": ["id"], "dialect": "sqlite"},
  "partition_by": ["code"], "run_ids": ["first"], "placeholder": ""
}"""
# An append that was killed before its commit.
VERSION_1_INTENT = """{"format_version": 1, "sequence": 2, "removed": [],
                       "added": ["code=7/part-000002-00000-penstock-00000002.parquet"]}"""


def test_version_1(penstock, copy, out, tmp_path):
    (out / "_penstock").mkdir(parents=True)
    (out / "_penstock/table.json").write_text(VERSION_1_TABLE)
    (out / "_penstock/intent-000002.json").write_text(VERSION_1_INTENT)
    (out / "code=7").mkdir()
    for n in (1, 2):
        pq.write_table(pa.table({"id": [n]}), out / f"code=7/part-00000{n}-00000-penstock-0000000{n}.parquet")

    penstock.ok("copy", out, "before.parquet")
    assert_rows(tmp_path / "before.parquet", [(1, "7")])

    columns = "id INTEGER, code TEXT"
    assert copy.ok(columns, [(9, "x")], "--mode", "append", "--run-id", "first")["skipped"]
    copy.ok(columns, [(3, "x")], "--mode", "append")
    assert_rows(out, [(1, "7"), (3, "x")])


VERSION_1_TEXT_TABLE = r"""{
  "format_version": 1, "sequence": 1, "format": "hive", "compat": "",
  "schema": {
    "columns": [{"name": "id", "type": "int", "source_type": "", "not_null": false},
                {"name": "s", "type": "string", "source_type": "", "not_null": false}],
    "key": [], "dialect": ""},
  "partition_by": [], "run_ids": [], "placeholder": "",
  "settings": {"delimiter": "|", "encoding": "latin1", "escape": "\\", "header": "false", "null": "\\N",
               "quote": "none", "terminator": "\n"}
}"""


def test_version_1_text(penstock, out, tmp_path):
    (out / "_penstock").mkdir(parents=True)
    (out / "_penstock/table.json").write_text(VERSION_1_TEXT_TABLE)
    (out / "part-000001-00000-penstock-00000001.txt").write_bytes(b"1|\xe9\\|\\n\n2|\\N\n")
    penstock.ok("copy", out, "back.parquet")
    assert_rows(tmp_path / "back.parquet", [(1, "é|\n"), (2, None)])


VERSION_1_DUMP = r"""{"version":"0.2","partitions":[],
"table":"{\"1\":{\"str\":\"t\"},\"2\":{\"str\":\"db\"},\"7\":{\"rec\":{\"2\":{\"str\":\"file:/old/t\"}}}}",
"penstock":{"format_version":1,"files":{"":{"0":[4,"xxh3/33554432:7bac419928c86b2ca2a86ab54be87b61"]}}}}"""
# A run was killed when it had written the file `stale`.
VERSION_1_LEDGER = """{"format_version":1,"whole":false}
{"made_from":"","definitions":[],"files":{},"origin":"file:/old/t","part":"."}
{"made_from":"","definitions":[],"files":{"stale":["","","",true]},"origin":"file:/old/t","part":""}
"""


def test_version_1_of_a_dump_and_a_ledger(penstock, tmp_path):
    write_tree(tmp_path / "dump", {"_metadata": VERSION_1_DUMP.encode(), "data/0": b"aaa\n"})
    write_tree(tmp_path / "lake/t", {"_penstock/migration/0000000001.jsonl": VERSION_1_LEDGER.encode(), "stale": b"x"})
    penstock.ok("migrate", "dump:dump", "lake")
    assert data(tmp_path / "lake/t") == {"0": b"aaa\n"}
