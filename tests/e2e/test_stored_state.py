"""Tables in each released format version of `_penstock/` keep opening. The records here must never be edited."""

import pyarrow as pa
import pyarrow.parquet as pq
from readers import assert_rows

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
