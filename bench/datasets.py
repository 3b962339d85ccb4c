"""The benchmark's tables. The same rows are generated on every machine."""

import itertools
import random
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench import duck, workspace

SIZES = {"small": 1, "large": 10}


@dataclass(frozen=True)
class Table:
    name: str
    columns: Mapping[str, str]  # SQL types, spelled so that every database takes them.
    key: tuple[str, ...]  # Identifies a row. Except in MySQL, only a single column is declared as the key.
    bucket_column: str  # An integer whose remainders are spread evenly and interleaved.
    batch_rows: int  # A good batch for the peers that count theirs in rows: some tens of megabytes.
    generate: Callable[[Path, int], None]


@dataclass(frozen=True)
class Dataset:
    table: Table
    size: str

    @property
    def name(self) -> str:
        return f"{self.table.name}_{self.size}"

    def ddl(self, key: Sequence[str] = ()) -> str:
        columns = [f"{name} {sql_type}" for name, sql_type in self.table.columns.items()]
        if key := key or (self.table.key if len(self.table.key) == 1 else ()):
            columns.append(f"PRIMARY KEY ({', '.join(key)})")
        return f"CREATE TABLE {self.name} ({', '.join(columns)})"

    def parquet(self) -> Path:
        path = workspace.directory("rows") / f"{self.name}.parquet"
        return workspace.cached(path, lambda partial: self.table.generate(partial, SIZES[self.size]))


def _generate_lineitem(path: Path, scale: int) -> None:
    command = ["tpchgen-cli", "parquet", "--tables=lineitem", f"--scale-factor={scale / 10}", "--stdout"]
    with path.open("wb") as output:
        subprocess.run(command, stdout=output, check=True)


LINEITEM = Table(
    name="lineitem",
    columns={
        "l_orderkey": "bigint",
        "l_partkey": "integer",
        "l_suppkey": "integer",
        "l_linenumber": "integer",
        "l_quantity": "decimal(15,2)",
        "l_extendedprice": "decimal(15,2)",
        "l_discount": "decimal(15,2)",
        "l_tax": "decimal(15,2)",
        "l_returnflag": "char(1)",
        "l_linestatus": "char(1)",
        "l_shipdate": "date",
        "l_commitdate": "date",
        "l_receiptdate": "date",
        "l_shipinstruct": "char(25)",
        "l_shipmode": "char(10)",
        "l_comment": "varchar(44)",
    },
    key=("l_orderkey", "l_linenumber"),
    bucket_column="l_partkey",
    batch_rows=131_072,
    generate=_generate_lineitem,
)

# Each kind of column in the wide table: its type, and its value in DuckDB's SQL given a random integer {r}.
_WIDE_KINDS = {
    "count": ("integer", "{r} % 5000"),
    "reference": ("bigint", "{r} % 1000000000000"),
    "level": ("smallint", "{r} % 12"),
    "reading": ("double precision", "({r} % 1000000000) / 7919"),
    "amount": ("decimal(12,2)", "({r} % 10000000) * 0.01"),
    "flag": ("boolean", "{r} % 3 = 0"),
    "day": ("date", "DATE '2015-01-01' + ({r} % 3650)::integer"),
    "moment": ("timestamp", "TIMESTAMP '2020-01-01' + to_microseconds({r} % 150000000000000)"),
    "status": ("varchar(20)", "['new', 'open', 'on hold', 'approved', 'rejected', 'closed'][1 + {r} % 6]"),
    "code": ("text", "left(md5({r}::varchar), 8 + {r} % 17)"),
}
_WIDE_COLUMNS = {
    f"{kind}_{number}": definition
    for number, (kind, definition) in zip(range(1, 100), itertools.cycle(_WIDE_KINDS.items()))
}


def _generate_wide(path: Path, scale: int) -> None:
    selected = ["id::integer AS id"]
    for number, (name, (sql_type, value)) in enumerate(_WIDE_COLUMNS.items()):
        null_percent = 45 + number * 7 % 51  # From 45 to 95, and 70 on average.
        present = f"hash(id * 256 + {2 * number}) % 100 >= {null_percent}"
        random_integer = f"(hash(id * 256 + {2 * number + 1}) >> 1)::bigint"
        selected.append(f"CASE WHEN {present} THEN ({value.format(r=random_integer)})::{sql_type} END AS {name}")
    rows = f"SELECT {', '.join(selected)} FROM generate_series(1, {130_000 * scale}) AS ids(id)"
    duck.connect().sql(rows).write_parquet(str(path))


WIDE = Table(
    name="wide",
    columns={"id": "integer"} | {name: sql_type for name, (sql_type, _) in _WIDE_COLUMNS.items()},
    key=("id",),
    bucket_column="id",
    batch_rows=32_768,
    generate=_generate_wide,
)

_COMMON_WORDS = "the of and to a in is that for it as was with be by on not this are or from at which but have an"
_ONSETS = "b c d f g h l m n p r s t v w br ch cl gr pl pr sh st th tr"
_RHYMES = "a e i o u an ar at el en er es in ing ion is ol on or ou ul ure"
_FOREIGN_WORDS = "café naïve Zürich señor Łódź œuvre Ελλάδα данные таблица 東京 数据 데이터 — € 🙂"


def _sentences(chance: random.Random, count: int) -> list[str]:
    """Sentences of made-up words, whose frequencies follow Zipf's law as those of a language do."""
    syllables = [onset + rhyme for onset in _ONSETS.split() for rhyme in _RHYMES.split()]
    words = _COMMON_WORDS.split()
    words += ["".join(chance.choices(syllables, k=chance.choice((1, 2, 2, 3)))) for _ in range(30_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(2, len(words) + 2)))

    def clause() -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=chance.randint(4, 12)))

    return [", ".join(clause() for _ in range(chance.randint(1, 3))).capitalize() + "." for _ in range(count)]


def _article(chance: random.Random, sentences: list[str]) -> str:
    """Between 1 and 20 KB of paragraphs. One article in four has words that are not ASCII."""
    foreign = _FOREIGN_WORDS.split() if chance.random() < 0.25 else []
    length = chance.randint(1_000, 19_500)
    text = ""
    while len(text) < length:
        paragraph = chance.choices(sentences, k=chance.randint(3, 8)) + chance.sample(foreign, k=min(3, len(foreign)))
        text += " ".join(paragraph) + "\n\n"
    return text[:length]


def _generate_longtext(path: Path, scale: int) -> None:
    chance = random.Random(1)
    # Too many for a sentence to recur often within the window of a compressor.
    sentences = _sentences(chance, 200_000)
    schema = pa.schema({"id": pa.int32(), "author_id": pa.int32(), "title": pa.string(), "body": pa.string()})
    with pq.ParquetWriter(path, schema) as writer:
        for first in range(1, 4_000 * scale, 4_000):
            rows = [
                {
                    "id": number,
                    "author_id": chance.randrange(500),
                    "title": chance.choice(sentences)[:80],
                    "body": _article(chance, sentences),
                }
                for number in range(first, first + 4_000)
            ]
            writer.write_table(pa.Table.from_pylist(rows, schema))


LONGTEXT = Table(
    name="longtext",
    columns={"id": "integer", "author_id": "integer", "title": "varchar(80)", "body": "text"},
    key=("id",),
    bucket_column="id",
    batch_rows=2_048,
    generate=_generate_longtext,
)


def _generate_ten_rows(path: Path, _scale: int) -> None:
    rows = "SELECT id::integer AS id, 'item ' || id AS name FROM generate_series(1, 10) AS ids(id)"
    duck.connect().sql(rows).write_parquet(str(path))


TEN_ROWS = Dataset(Table("ten_rows", {"id": "integer", "name": "text"}, ("id",), "id", 10, _generate_ten_rows), "small")

TABLES = {table.name: table for table in (LINEITEM, WIDE, LONGTEXT)}
