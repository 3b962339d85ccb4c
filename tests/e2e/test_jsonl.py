"""JSON Lines: what is written comes back as it was, and no guess at a type changes a value."""

import base64
import gzip
import json
import math
import random
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import nested_data
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from peak_memory import PRINT_PEAK_KIB
from readers import arrow_rows, assert_same_rows, data_files
from sqlite_files import make_database
from test_text_formats import random_table

ROWS = [{"id": 1, "name": "Zoë", "tags": ["a", "b"]}, {"id": 2, "name": 'x "y"\n}', "tags": []}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)

# More than a sample takes from either end of a file.
FILLER = 12_000
PAD = "x" * 100


@pytest.fixture
def read(penstock, tmp_path):
    """Copies text or bytes to Parquet, and returns the table and what was said."""

    def run(content, *options, name="t.jsonl"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        said = penstock.ok("copy", name, "t.parquet", "--mode", "replace", *options).stderr
        return pq.read_table(tmp_path / "t.parquet"), said

    return run


@pytest.fixture
def refused(penstock, tmp_path):
    def run(content, *options, name="t.jsonl"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        said = penstock.fails("copy", name, "refused.parquet", *options).stderr
        assert not (tmp_path / "refused.parquet").exists()
        return said

    return run


def schema_options(tmp_path, columns, dialect="postgres"):
    (tmp_path / "t.sql").write_text(f"CREATE TABLE t ({columns});")
    return ("--from-schema", "t.sql", "--from-dialect", dialect)


def around(usual, surprise):
    """The surprise is row FILLER, counting from 0."""
    filler = f'{{"pad":"{PAD}","v":{usual}}}\n' * FILLER
    return filler + surprise + "\n" + filler


# ---- Writing, and the way back


@pytest.mark.parametrize(("seed", "compression"), [(0, "none"), (1, "zstd")])
def test_a_directory_gives_back_every_value_with_no_options(penstock, tmp_path, seed, compression):
    pq.write_table(random_table(random.Random(seed), 2000, 'aé😀 0\\"/{\t\n\r\0\x1f\x7f\u2028'), tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", "json", "--format", "jsonl", "--compression", compression)
    penstock.ok("copy", "json", "back.parquet")
    assert pq.read_schema(tmp_path / "back.parquet").types == pq.read_schema(tmp_path / "t.parquet").types
    assert_same_rows(arrow_rows(tmp_path / "back.parquet"), arrow_rows(tmp_path / "t.parquet"), ordered=True)


@pytest.mark.parametrize("seed", range(4))
def test_nested_values_come_back(penstock, tmp_path, seed):
    table = nested_data.random_table(random.Random(seed), 200)
    table = table.append_column("part", pa.array([row % 3 for row in range(200)], pa.int8()))
    pq.write_table(table, tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", "json", "--format", "jsonl", "--partition-by", "part")
    assert sum(len([*map(json.loads, file.open())]) for file in data_files(tmp_path / "json")) == 200
    penstock.ok("copy", "json", "back.parquet")
    nested_data.assert_same_table(pq.read_table(tmp_path / "back.parquet"), table)


def test_keys_that_are_no_strings_and_fine_timestamps_come_back(penstock, tmp_path):
    key = pa.struct([("a", pa.string()), ("b", pa.list_(pa.binary()))])
    table = pa.table(
        {
            "id": [1],
            "m": pa.array([[({"a": '"\\' * 50, "b": [b"\xff"]}, 1)]], pa.map_(key, pa.int8())),
            "twice": pa.array([[("k", 1), ("k", 2)]], pa.map_(pa.string(), pa.int8())),
            "fine": pa.array([1_000_000_001], pa.timestamp("ns")),
        }
    )
    pq.write_table(table, tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", "json", "--format", "jsonl")
    text = data_files(tmp_path / "json")[0].read_text()
    assert '"twice":{"k":1,"k":2},"fine":"1970-01-01T00:00:01.000000001"' in text
    assert penstock.ok("copy", "json", "-", "--format", "jsonl").stdout == text


PEERS = pa.table(
    {
        "id": [1, 2, 3],
        "s": ['é😀"\\\n\0', "", None],
        "real": [0.1, math.nan, -math.inf],
        "price": pa.array([Decimal("-1.50"), Decimal("0.00"), None], pa.decimal128(5, 2)),
        "day": [date(2024, 2, 29), date(1900, 1, 1), None],
        "at": [datetime(2024, 2, 29, 1, 2, 3, 4), datetime(1999, 1, 1), None],
        "who": [{"name": "a", "ok": True}, {"name": None, "ok": False}, None],
        "list": [[1, None], [], None],
    }
)


def test_other_readers_open_what_is_written(penstock, tmp_path):
    pq.write_table(PEERS, tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", "t.jsonl.gz")
    path = str(tmp_path / "t.jsonl.gz")
    assert gzip.decompress((tmp_path / "t.jsonl.gz").read_bytes()).splitlines(keepends=True)[0].decode() == (
        '{"id":1,"s":"é😀\\"\\\\\\n\\u0000","real":0.1,"price":-1.50,"day":"2024-02-29",'
        '"at":"2024-02-29T01:02:03.000004","who":{"name":"a","ok":true},"list":[1,null]}\n'
    )
    # pyarrow reads a date only as a timestamp.
    explicit = pa.schema([PEERS.field("price"), PEERS.field("at")])
    table = pyarrow.json.read_json(path, parse_options=pyarrow.json.ParseOptions(explicit_schema=explicit))
    nested_data.assert_same_table(table.select(PEERS.column_names).cast(PEERS.schema), PEERS)
    typed = 'price::DECIMAL(5, 2) AS price, "at"::TIMESTAMP AS "at"'
    found = duckdb.sql(f"SELECT * REPLACE ({typed}) FROM read_json('{path}')")
    nested_data.assert_same_table(found.to_arrow_table(), PEERS)


def test_what_duckdb_writes_is_read(read, tmp_path):
    connection = duckdb.connect()
    connection.register("peers", PEERS)
    for array in ("false", "true"):
        connection.execute(f"COPY peers TO '{tmp_path / 'duck.json'}' (FORMAT json, ARRAY {array})")
        table, _ = read((tmp_path / "duck.json").read_bytes())
        assert table.to_pydict()["price"] == PEERS.to_pydict()["price"]
        nested_data.assert_same_table(table, PEERS.drop_columns("price"))


def test_spark_reads_and_writes(penstock, spark, tmp_path):
    table = PEERS.append_column("bytes", pa.array([b"\0\xff", b"", None]))
    table = table.append_column("m", pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int32())))
    instant = datetime(2020, 1, 2, 3, 4, 5, 6000, UTC)
    table = table.append_column("instant", pa.array([instant, None, None]))
    pq.write_table(table, tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", "ours", "--format", "jsonl", "--compression", "gzip")
    columns = ", ".join(f"`{name}` {kind}" for name, kind in spark.schema(tmp_path / "t.parquet").items())
    spark.query(f"CREATE OR REPLACE TEMP VIEW ours ({columns}) USING json OPTIONS (path '{tmp_path / 'ours'}')")
    assert repr(spark.query("FROM ours SELECT *")) == repr(spark.query(f"FROM parquet.`{tmp_path}/t.parquet` SELECT *"))

    micros = "timestampNTZFormat \"yyyy-MM-dd'T'HH:mm:ss.SSSSSS\""
    spark.query(f"INSERT OVERWRITE DIRECTORY '{tmp_path / 'theirs'}' USING json OPTIONS ({micros}) SELECT * FROM ours")
    penstock.ok("copy", "theirs", "guessed.parquet")
    nested_data.assert_same_table(pq.read_table(tmp_path / "guessed.parquet"), table.drop_columns(["bytes", "m"]))
    penstock.ok("copy", "t.parquet", "typed", "--limit", 1)
    penstock.ok("copy", "theirs", "typed", "--mode", "append")
    nested_data.assert_same_table(pq.read_table(tmp_path / "typed"), table.take([0, 0, 1, 2]))


def test_pipes_and_empty_tables(penstock, copy, tmp_path):
    (tmp_path / "in").write_text(LINES)
    with (tmp_path / "in").open() as rows:
        sent = penstock.ok("copy", "-", "-", "--format", "jsonl", stdin=rows).stdout
    assert [*map(json.loads, sent.splitlines())] == ROWS
    copy.ok("id integer, s text", [], "--format", "jsonl")
    assert penstock.ok("copy", "out", "-").stdout == "id,s\n"
    copy.ok("id integer, s text", [(1, "007")], "--mode", "append")
    assert penstock.ok("copy", "out", "-").stdout == "id,s\n1,007\n"


# ---- Inference

BIG = "123456789012345678901234567890"
GUESSES = [
    (["1", "-9223372036854775808"], "int64", [1, -(2**63)]),
    (['"007"', '"1"'], "string", ["007", "1"]),
    (["1", BIG], "decimal128(38, 0)", [1, Decimal(BIG)]),
    (["1", "2.50"], "decimal128(18, 2)", [1, Decimal("2.5")]),
    (["0.5", "0.1000000000000000055"], "decimal128(38, 19)", [Decimal("0.5"), Decimal("0.1000000000000000055")]),
    (["1", "0.30000000000000004", "1e-7", '"Infinity"'], "double", [1, 0.30000000000000004, 1e-7, math.inf]),
    (["1e2", "9007199254740993"], "string", ["1e2", "9007199254740993"]),
    (["1.5", "1e400"], "string", ["1.5", "1e400"]),
    (["1", "1" * 50], "string", ["1", "1" * 50]),
    (["1", '"1"'], "string", ["1", "1"]),
    (['"true"', "true"], "string", ["true", "true"]),
    (['"2024-02-29"', '"0001-01-01"'], "date32[day]", [date(2024, 2, 29), date.min]),
    (['"2024-02-28"', '"2023-02-29"'], "string", ["2024-02-28", "2023-02-29"]),
    (['"2020-01-02T03:04:05Z"', '"2020-01-02T03:04:05+02:00"'], "string", None),
    (['"2020-01-02T03:04:05"', '"2020-01-02"'], "string", None),
    (["null", "[[], [1]]"], "list<element: list<element: int64>>", [None, [[], [1]]]),
    (["[]", '[1, "1", {"a": 1.50}]'], "list<element: string>", [[], ["1", "1", '{"a":1.50}']]),
    (["[1]", "1"], "string", ["[1]", "1"]),
    (['{"b":1}', '{"a":"x","b":2}'], "struct<b: int64, a: string>", [{"b": 1, "a": None}, {"b": 2, "a": "x"}]),
    (['{"a":1}', '{"a":1,"a":2}'], "string", ['{"a":1}', '{"a":1,"a":2}']),
    (["{}", '{"":1}'], "map<string, int64 ('v')>", [[], [("", 1)]]),
]


@pytest.mark.parametrize(("values", "kind", "expected"), GUESSES, ids=lambda value: str(value)[:40])
def test_no_guess_changes_a_value_wherever_it_stands(read, values, kind, expected):
    expected = expected or [json.loads(value) for value in values]
    rows = [f'{{"v":{value}}}' for value in values]
    table, _ = read("\n".join(rows))
    assert (str(table["v"].type), table["v"].to_pylist()) == (kind, expected)
    table, said = read(around(values[0], "\n".join(rows[1:])), "--columns", "v")
    assert (str(table["v"].type), table["v"][FILLER - 1 : FILLER - 1 + len(values)].to_pylist()) == (kind, expected)
    assert said.count("starting again") <= 1


def test_numbers_keep_their_sign_and_mixtures_are_announced(read):
    table, said = read('{"a":1,"b":1}\n{"a":-0.0,"b":"1"}\n{"a":NaN}\n')
    assert repr(table["a"].to_pylist()) == "[1.0, -0.0, nan]"
    assert "column b has values that no one type holds, so it is text" in said


def test_a_mixture_is_stored_alike_when_a_table_is_made_and_added_to(penstock, tmp_path):
    (tmp_path / "t.jsonl").write_text('{"v":"x"}\n{"v":1}\n{"v":{"a":"y"}}\n')
    for place in ("out", "sqlite:out.db"):
        penstock.ok("copy", "t.jsonl", place)
        penstock.ok("copy", "t.jsonl", place, "--mode", "append")
        rows = penstock.ok("copy", place, "-", "--format", "jsonl", *(["--table", "t"] if ":" in place else [])).stdout
        assert [json.loads(row)["v"] for row in rows.splitlines()] == ["x", "1", '{"a":"y"}'] * 2


@pytest.mark.parametrize("name", ["t.jsonl", "t.jsonl.gz"])
def test_a_key_in_the_last_row_becomes_a_column(read, name):
    text = (f'{{"pad":"{PAD}","v":{{"a":1}}}}\n' * 2 * FILLER + '{"late":"007","v":{"b":true}}').encode()
    table, _ = read(gzip.compress(text, 1) if name.endswith(".gz") else text, name=name)
    assert table.num_rows == 2 * FILLER + 1
    assert table.slice(2 * FILLER).to_pylist() == [{"pad": None, "v": {"a": None, "b": True}, "late": "007"}]


def test_starting_again_repeats_no_row_in_a_pipe_or_a_table(penstock, pg, tmp_path):
    (tmp_path / "t.jsonl").write_text(around(1, '{"late":7}'))
    done = penstock.ok("copy", "t.jsonl", "-")
    assert f"starting again, because line 12,001 of {tmp_path}/t.jsonl has a new key, 'late'" in done.stderr
    assert done.stdout.count("\n") == 2 * FILLER + 2

    pg.execute("CREATE TABLE t (pad text, v int, late int)")
    penstock.ok("copy", "t.jsonl", pg.url, "--mode", "append")
    assert pg.query("SELECT count(*), sum(late) FROM t") == [(2 * FILLER + 1, 7)]
    place = make_database(tmp_path / "t.db", "")
    penstock.ok("copy", "t.jsonl", place)
    with closing(sqlite3.connect(tmp_path / "t.db")) as database:
        assert database.execute("SELECT count(*), sum(late) FROM t").fetchall() == [(2 * FILLER + 1, 7)]


def test_keys_that_are_data_make_maps_in_bounded_memory(penstock, read, tmp_path):
    table, _ = read("".join(f'{{"by":{{"user{i}":{{"n":{i}}}}}}}\n' for i in range(300)))
    assert table["by"].to_pylist() == [[(f"user{i}", {"n": i})] for i in range(300)]
    rows = 150_000
    (tmp_path / "t.jsonl").write_text("".join(f'{{"k{i}":{{"j{i}":{i}}}}}\n' for i in range(rows)))
    done = penstock.ok("copy", "t.jsonl", "maps.parquet", wrapper=PRINT_PEAK_KIB)
    assert pq.read_table(tmp_path / "maps.parquet")["json"][-1].as_py() == [("k149999", [("j149999", rows - 1)])]
    assert int(done.stdout) < 256 * 1024


def test_the_files_of_a_directory_share_their_types(penstock, tmp_path):
    for part, text in enumerate(['{"a":1,"b":1,"o":{"x":1}}', '{"o":{"y":2},"b":"1","a":1e-3,"c":true}', ""]):
        (tmp_path / f"in/p={part}").mkdir(parents=True)
        (tmp_path / f"in/p={part}/part-0.json").write_text(text)
    penstock.ok("copy", "in", "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet").to_pylist() == [
        {"a": 1.0, "b": "1", "o": {"x": 1, "y": None}, "c": None, "p": 0},
        {"a": 0.001, "b": "1", "o": {"x": None, "y": 2}, "c": True, "p": 1},
    ]
    options = schema_options(tmp_path, "a float8, p int")
    assert penstock.ok("copy", "in", "-", "--columns", "a,p", *options).stdout == "a,p\n1.0,0\n0.001,1\n"


def random_json(chance, depth):
    kind = chance.randrange(9 if depth > 0 else 6)
    if kind == 6:
        return [random_json(chance, depth - 1) for _ in range(chance.randrange(3))]
    if kind > 6:
        return {key: random_json(chance, depth - 1) for key in chance.sample(["a", "b", 'é"'], chance.randrange(4))}
    return [None, True, chance.randrange(-(10**25), 10**25) >> chance.randrange(90), chance.random(), "1", "a\n"][kind]


def holds(found, value):
    """Whether what was read is the value, its JSON text, or it with NULL for the keys that it lacks."""
    if isinstance(found, str) and found != value:
        return repr(json.loads(found)) == repr(value)
    if isinstance(value, dict):
        found = dict(found)
        return value.keys() <= found.keys() and all(holds(found[key], value.get(key)) for key in found)
    if isinstance(value, list):
        return all(holds(*pair) for pair in zip(found, value, strict=True))
    if isinstance(found, Decimal):
        return found == Decimal(repr(value))
    return found == value and isinstance(found, bool) == isinstance(value, bool)


@pytest.mark.parametrize("seed", range(3))
def test_random_documents_keep_every_value(read, seed):
    chance = random.Random(seed)
    rows = [{f"c{i}": random_json(chance, 4) for i in range(150) if chance.random() < 0.6} for _ in range(3)]
    table, _ = read("".join(json.dumps(row) + "\n" for row in rows))
    for found, row in zip(table.to_pylist(), rows, strict=True):
        assert [name for name in row.keys() | found.keys() if not holds(found[name], row.get(name))] == []


# ---- Types that are given


def test_a_schema_gives_the_types(read, tmp_path):
    columns = "id int NOT NULL, d numeric(4,1), f real, at timestamptz, b bytea, s text, l int[], absent date"
    text = (
        '{"ID":"1","d":1e2,"f":0.10000000149011612,"at":"2020-01-02T03:00:00+02:00","b":"AP8=","s":1.50,"l":[1.0]}\n'
        '{"extra":true,"id":2,"b":"\\\\x00ff","s":{"a": [1, "2"]}}\n'
    )
    table, _ = read(text, *schema_options(tmp_path, columns))
    instant = datetime(2020, 1, 2, 1, tzinfo=UTC)
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        (1, 100, 0.10000000149011612, instant, base64.b64decode("AP8="), "1.50", [1], None, None),
        (2, None, None, None, b"\0\xff", '{"a":[1,"2"]}', None, None, True),
    ]


def test_types_that_a_script_only_declares_widen_in_step(read, tmp_path):
    rows = [{"id": i, "n": 1.5 if i == 2 else i, "any": i} for i in range(FILLER)]
    options = schema_options(tmp_path, "id integer, n integer, any", "sqlite")
    table, _ = read("\n".join(map(json.dumps, rows)), *options)
    assert [(row["id"], float(row["n"]), row["any"]) for row in table.to_pylist()] == [(*row.values(),) for row in rows]


def test_a_table_that_exists_gives_the_types(penstock, tmp_path):
    kinds = {"s": pa.struct([("n", pa.int8()), ("r", pa.float64())]), "m": pa.map_(pa.int32(), pa.binary())}
    pq.write_table(pa.table({"s": [None], "m": [None]}, pa.schema(kinds)), tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", "out")
    (tmp_path / "t.jsonl").write_text('{"s":{"N":1.0,"r":0.10000000000000001},"m":{"7":"AP8="}}\n')
    penstock.ok("copy", "t.jsonl", "out", "--mode", "append")
    assert ({"n": 1, "r": 0.1}, [(7, b"\0\xff")]) in arrow_rows(tmp_path / "out")
    for row in [
        '{"s":{"n":128},"m":{}}',
        '{"s":{"other":1},"m":{}}',
        '{"s":{"n":1,"n":2},"m":{}}',
        '{"s":{},"m":{"07":""}}',
    ]:
        (tmp_path / "t.jsonl").write_text("\n" + row)
        assert "line 2" in penstock.fails("copy", "t.jsonl", "out", "--mode", "append").stderr


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('{"v":"007"}', "column v holds '007', which does not fit int"),
        ('{"v":1.5}', "column v holds '1.5'"),
        ('{"pad":""}', "column v is NULL or missing"),
        ('{"v":1,"b":"two words"}', "column b holds '\"two words\"', which is neither base64"),
        ('{"v":1,"late":1}', "the key 'late'"),
    ],
)
def test_a_value_that_a_given_type_cannot_hold_is_refused(refused, tmp_path, row, message):
    said = refused(around(1, row), *schema_options(tmp_path, "pad text, v int NOT NULL, b bytea"))
    assert message in said
    assert "line 12,001" in said
    assert "t.jsonl" in said


# ---- Files as people save them

SAVED = {
    "mark": "\ufeff" + LINES,
    "joined": "".join("\ufeff" + line for line in LINES.splitlines(keepends=True)),
    "utf-16": LINES.encode("utf-16"),
    "utf-16be": ("\ufeff" + LINES).encode("utf-16be"),
    "crlf": LINES.replace("\n", "\r\n"),
    "cr": LINES.replace("\n", "\r"),
    "blanks": "\n" + LINES.replace("\n", " \n\t\n  "),
    "no last newline": LINES.strip(),
    "escapes": "\n".join(json.dumps(row).replace('"id"', '"\\u0069d"') for row in ROWS),
    "array": json.dumps(ROWS),
    "pretty array": json.dumps(ROWS, indent=2),
    "pretty objects": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "one line": "".join(map(json.dumps, ROWS)),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(read, form):
    assert read(SAVED[form], name="t.json")[0].to_pylist() == ROWS


def test_a_code_page_must_be_named(read, refused):
    assert "--from-encoding" in refused(LINES.encode("cp1252"))
    assert read(LINES.encode("cp1252"), "--from-encoding", "1252")[0].to_pylist() == ROWS


# ---- Bad rows

BAD = {
    '{"v":1': "does not end as it begins",
    '{"v":"a': "ends inside a string",
    '{"v":007}': "not JSON",
    '{"v":1.}': "not JSON",
    '{"v":tru}': "not JSON",
    '{"v":1,}': "not JSON",
    '{"v":"a":1}': "not JSON",
    '{"v":[[{"a":1}': "not JSON",
    '{"v":"\\ud800"}': "an escape that is no character",
    '{"v":"\t"}': "control character",
    '{"v":1} {"v":2}': "goes on after its end",
    '{"v":1,"v":1}': "the key 'v' twice",
    "[1]": "not a JSON object",
    '{"v":' + "[" * 1000 + "]" * 1000 + "}": "nests over 1000 deep",
}


def test_bad_rows_stop_the_run_or_are_set_aside(read, refused, tmp_path):
    good = '{"v":1,"w":["a"]}\n'
    for row, reason in BAD.items():
        said = refused(good * 20 + row + "\n" + good)
        assert reason in said
        assert "line 21" in said
    text = good * 20 + "".join(f"{row}\n{good}" for row in BAD)
    assert "past --max-rejects 3" in refused(text, "--max-rejects", 3)
    table, _ = read(text, "--max-rejects", len(BAD), "--rejects", "bad")
    assert table.to_pylist() == [json.loads(good)] * (20 + len(BAD))
    rejects = [json.loads(line) for line in (tmp_path / "bad").read_text().splitlines()]
    assert [(reject["line"], reject["row"]) for reject in rejects] == [(21 + 2 * i, row) for i, row in enumerate(BAD)]


def test_a_rejected_row_leaves_none_of_its_values(read, refused, tmp_path):
    options = schema_options(tmp_path, "s string, l array<int>, n int", "hive")
    text = '[{"s":"a","l":[1,null],"n":"x"}, {"l":[null,"y"],"s":"b"}, {"s":"c","l":[3],"n":"4"}]'
    table, _ = read(text, *options, "--max-rejects", 2)
    assert table.to_pylist() == [{"s": "c", "l": [3], "n": 4}]
    assert "past --max-rejects 1" in refused(text, *options, "--max-rejects", 1)


def test_a_file_that_is_cut_short_is_an_error(refused):
    whole = json.dumps(ROWS, indent=1)
    for content in (whole[:-1], whole[:-12]):
        assert "cut short" in refused(content, "--max-rejects", 9)
    assert "t.jsonl.gz" in refused(gzip.compress(LINES.encode())[:-9], name="t.jsonl.gz")


def test_values_too_deep_for_a_type_are_kept_as_text(penstock, tmp_path):
    (tmp_path / "t.jsonl").write_text('{"v":' + "[" * 40 + "]" * 40 + "}")
    sent = penstock.ok("copy", "t.jsonl", "-", "--format", "jsonl").stdout
    assert sent == '{"v":' + "[" * 31 + f'"{"[" * 9}{"]" * 9}"' + "]" * 31 + "}\n"


def test_a_large_file_is_read_in_pieces_that_meet(penstock, refused, tmp_path):
    # The pieces end exactly between rows in the first file, and inside the long row in the second.
    rows = 16_384
    text = "".join(f'{{"id":{10_000 + i},"pad":"{"x" * 1002}"}}\n' for i in range(rows))
    long = f'{{"id":0,"pad":"{"y" * 20_000_000}"}}\n'
    for content, ids in [(text, []), (long + text, [0])]:
        (tmp_path / "t.jsonl").write_text(content)
        done = penstock.ok("copy", "t.jsonl", "-", "--columns", "id", "--no-header", "-j", 2)
        assert [*map(int, done.stdout.split())] == [*ids, *range(10_000, 10_000 + rows)]
    assert "line 16,385" in refused(text + "oops")
