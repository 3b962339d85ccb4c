"""`penstock schema` reads what the databases' own tools write, and prints what their servers take."""

import os
import random
import sqlite3
import subprocess
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from load_targets import TARGETS
from sqlite_files import make_database

INVENTORY = """USE [Samples]
GO
/****** Object:  Table [dbo].[Inventory]    Script Date: 1/2/2027 9:00:00 AM ******/
SET ANSI_NULLS ON
GO
CREATE TABLE [dbo].[Inventory](
\t[ProductKey] [int] NOT NULL,
\t[MovementDate] [date] NOT NULL,
\t[UnitCost] [money] NOT NULL,
\t[Größe] [nvarchar](5) NULL,
 CONSTRAINT [PK_Inventory] PRIMARY KEY CLUSTERED
(
\t[ProductKey] ASC,
\t[MovementDate] ASC
)WITH (PAD_INDEX = OFF, IGNORE_DUP_KEY = OFF) ON [PRIMARY]
) ON [PRIMARY]
GO
""".replace("\n", "\r\n")

POSTGRES = r"""
CREATE SCHEMA "Odd one";
CREATE TYPE mood AS ENUM ('a;', 'b');
CREATE TYPE "Odd one"."Pair" AS (a int, b text);
CREATE DOMAIN price AS numeric(8,2) NOT NULL CHECK (VALUE > 0);
CREATE DOMAIN dear AS price;
CREATE DOMAIN tags AS varchar(5)[];
CREATE TABLE every (
  id serial, big bigint GENERATED ALWAYS AS IDENTITY, s int2 DEFAULT -1 NOT NULL, b bool DEFAULT true, r float4,
  f float, f10 float(10), n numeric, n5 decimal(5), n52 numeric(5,2) DEFAULT 1.5e1, wide numeric(50,4),
  hundreds numeric(3,-2), m money, o oid, by bytea, d date, ts timestamp DEFAULT now(), ts3 timestamp(3),
  tz timestamptz(0) DEFAULT '2020-01-01'::timestamp with time zone, t time, ttz time(2) with time zone, i interval,
  i2 interval day to second(3), i3 interval(2), c char, c3 character(3) COLLATE "C", v varchar, bp bpchar,
  v9 character varying(9) DEFAULT 'a,b)'::character varying, q "char", nm name, tx text DEFAULT E'\'', u uuid UNIQUE,
  j json, jb jsonb, x xml, ip inet, bits bit(3), vb varbit, pt point, boxes box[], rg int4range, tv tsvector,
  a int[] DEFAULT ARRAY[1, 2], a2 numeric(4,1)[][], a3 timestamptz ARRAY, e mood, es mood[], p "Odd one"."Pair",
  dm dear, dms price[], da tags, daa tags[], g int GENERATED ALWAYS AS (s * 2) STORED,
  "Mixed ""Case"", é" text CONSTRAINT named NOT NULL CHECK (length("Mixed ""Case"", é") > 0), "primary" int,
  PRIMARY KEY (s, id));
CREATE TABLE "Odd one".every (k text PRIMARY KEY REFERENCES "Odd one".every ON DELETE CASCADE, EXCLUDE (k WITH =));
CREATE TABLE parent (a int PRIMARY KEY, b text);
CREATE TABLE heir (c date, b text NOT NULL) INHERITS (parent);
CREATE TABLE parted (k int PRIMARY KEY, v text) PARTITION BY RANGE (k);
CREATE TABLE part1 PARTITION OF parted FOR VALUES FROM (0) TO (10);
CREATE UNLOGGED TABLE alike (LIKE parted INCLUDING ALL, z real);
ALTER TABLE alike ADD COLUMN late date, ALTER COLUMN z SET NOT NULL;
CREATE VIEW seen AS SELECT 1 AS one;
CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS $body$ BEGIN CREATE TABLE fake (a int); END $body$;
COMMENT ON TABLE parted IS 'CREATE TABLE fake (a int); /*';
INSERT INTO parted VALUES (1, 'it''s; CREATE TABLE fake (a int); \'), (2, E'\n\\.\n$$ "');
"""

MYSQL = r"""
CREATE TABLE every (
  id bigint unsigned AUTO_INCREMENT, t tinyint NOT NULL DEFAULT -1, tu tinyint unsigned, flag boolean, s smallint,
  m mediumint unsigned, i integer, z int(5) zerofill, y year, f float, f30 float(30), fd float(7,2), r real,
  d decimal, du numeric(10,2) unsigned, wide decimal(65,30), b bit DEFAULT b'1', b40 bit(40), b64 bit(64), dt date,
  at datetime(3) DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3), at0 datetime(0), ts timestamp NULL,
  tm time(6), c char, v varchar(20) CHARACTER SET latin1 COLLATE latin1_bin DEFAULT 'a,b)' COMMENT 'it\'s; (',
  raw varchar(4) CHARACTER SET binary, tx text, lt longtext, e enum('a','b''c','d\\e'), st set('x','y'), bi binary(2),
  vb varbinary(9), bl mediumblob, g geometry, p point, gen int AS (t + 1) STORED, `odd ``é`` name` int, `key` int,
  PRIMARY KEY (id, t), UNIQUE KEY u (v(3)), KEY k (s), CONSTRAINT positive CHECK (s > 0))
  ENGINE=InnoDB COMMENT='x' DEFAULT COLLATE = utf8mb4_general_ci;
CREATE TABLE notes (k int PRIMARY KEY, v text, at datetime(6) COMMENT 'penstock: UTC') CHARSET=latin1
  PARTITION BY HASH (k) PARTITIONS 2;
CREATE TABLE later (k int NOT NULL, v char(2)) CHARACTER SET ascii;
ALTER TABLE later ADD PRIMARY KEY (k), MODIFY v varchar(3) NOT NULL;
CREATE VIEW seen AS SELECT '*/' AS one;
INSERT INTO notes (k, v) VALUES (1, 'it''s; CREATE TABLE fake (a int); \\'), (2, '\' # " /*');
"""

SQLITE = """
CREATE TABLE every (
  id integer PRIMARY KEY AUTOINCREMENT, bare, i Int NOT NULL ON CONFLICT IGNORE DEFAULT -1, u UNSIGNED  BIG INT,
  v varchar( 20 ) COLLATE NOCASE DEFAULT 'a,b)', t text UNIQUE, r REAL DEFAULT 1.5e-3, dp double precision,
  b BLOB DEFAULT x'00', ok BOOLEAN, n DECIMAL(10, 2) CHECK (n > 0), num NUMERIC, d DATE, -- a comment, with a comma
  at DATETIME DEFAULT CURRENT_TIMESTAMP, tz timestamp with time zone, j JSON, q "DECIMAL(5,1)", g AS (i * 2),
  [odd "é" name] TEXT REFERENCES every(t) ON DELETE SET NULL, `key` INT);
CREATE TABLE "no rowid" (a TEXT, b INT, c, PRIMARY KEY (B DESC, a) UNIQUE (c)) WITHOUT ROWID;
CREATE TABLE exact (k TEXT PRIMARY KEY, v any) STRICT;
CREATE TABLE loose (k TEXT PRIMARY KEY);
ALTER TABLE loose ADD COLUMN late DATE;
CREATE VIEW seen AS SELECT 1;
CREATE TRIGGER g AFTER INSERT ON loose BEGIN DELETE FROM exact; DELETE FROM every; END;
INSERT INTO loose VALUES ('it''s; CREATE TABLE fake (a int); \\', NULL);
"""

SQLSERVER = [
    "CREATE SCHEMA [Sales]",
    "CREATE TYPE [dbo].[Flag] FROM [bit]",
    "CREATE TYPE [dbo].[Name] FROM [nvarchar](50)",
    """CREATE TABLE [Sales].[Every](
      [ID] [int] IDENTITY(1,1), [t] [tinyint] NOT NULL, [s] smallint, [b] [bigint] NULL, [r] [real], [f] [float],
      [f10] float(10), [d] [decimal](8, 2) CONSTRAINT [df] DEFAULT ((0)), [d0] decimal, [n5] numeric(5), [m] [money],
      [sm] [smallmoney], [day] [date], [at] [datetime], [sat] [smalldatetime], [at2] [datetime2], [at3] [datetime2](3),
      [tm] [time], [dto] [datetimeoffset](0), [g] [uniqueidentifier], [c] char, [v] [varchar](max), [v1] varchar,
      [th] [varchar](9) COLLATE Cyrillic_General_CI_AS, [nc] [nchar](3), [nv] [nvarchar](4000), [tx] [text], [x] [xml],
      [bi] [binary](2), [vb] [varbinary](max), [im] [image], [rv] [timestamp] NOT NULL, [flag] [dbo].[Flag],
      [name] [dbo].[Name] NOT NULL, [odd ]]é name] [int])""",
    "ALTER TABLE [Sales].[Every] ADD CONSTRAINT [pk] PRIMARY KEY CLUSTERED ([t] ASC, [ID] ASC)",
    "CREATE TABLE plain (k varchar(9) PRIMARY KEY)",
]

# Every type of ours but arrays, and names that need care.
PORTABLE = """CREATE TABLE public."Order" (
  id bigint, "select" text, ok boolean, s smallint NOT NULL, i integer, r real, d double precision, n numeric(14,4),
  b bytea, day date, at timestamp, tz timestamptz, "a'b""c`d]e; -- é" text, PRIMARY KEY ("select", id));"""


@pytest.fixture
def script(tmp_path):
    """Saves a script, and returns its name."""

    def save(text, encoding="utf-8"):
        (tmp_path / "s.sql").write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return "s.sql"

    return save


def types_of(report):
    return {column["name"]: column["type"] for column in report["columns"]}


def by_table(report, prefix=""):
    return {table.pop("source").removeprefix(prefix): table for table in report["tables"]}


def assert_as_live(penstock, dump, url, prefix="", *options):
    live = by_table(penstock.json("schema", url, "--all-tables"), prefix)
    assert by_table(penstock.json("schema", dump, *options)) == live


@pytest.mark.parametrize("options", [(), ("--clean", "--if-exists", "--inserts", "--quote-all-identifiers"), None])
def test_pg_dump_gives_the_live_schema(penstock, pg, script, options):
    pg.execute(POSTGRES)
    dump = POSTGRES if options is None else subprocess.check_output(["pg_dump", *options, pg.url])
    assert_as_live(penstock, script(dump), pg.url, "public.")
    assert penstock.json("schema", "s.sql", "--table", "part1") == penstock.json("schema", pg.url, "--table", "part1")


def test_mysqldump_gives_the_live_schema(penstock, mysql_server, script):
    with mysql_server.temporary_database() as my:
        my.execute(MYSQL)
        my.admin.execute("CREATE PROCEDURE p() BEGIN SELECT 1; CREATE TABLE fake (a int); END")
        my.admin.execute("CREATE TRIGGER g BEFORE INSERT ON notes FOR EACH ROW BEGIN /* it's */ SET NEW.v = '*/'; END")
        program = Path(os.environ["PENSTOCK_MYSQL_ENV"], "bin/mysqldump")
        command = [program, "--no-defaults", f"-h{my.host}", f"-P{my.port}", f"-u{my.admin.user}", "--routines"]
        for options in (["--databases"], ["--compact"]):
            dump = subprocess.check_output([*command, *options, my.name], env={"MYSQL_PWD": my.admin.password})
            assert_as_live(penstock, script(dump), my.url, f"{my.name}.")
        assert_as_live(penstock, script(MYSQL), my.url, f"{my.name}.")
        # This form has names in double quotes, and may leave out the table's collation.
        dump = subprocess.check_output([*command, "--compatible=ansi", my.name], env={"MYSQL_PWD": my.admin.password})
        ours, live = (penstock.json("schema", place, "--table", "every") for place in (script(dump), my.url))
        assert types_of(ours) == types_of(live)


def test_show_create_table_gives_the_live_schema(penstock, my, script):
    my.execute(MYSQL)
    shown = [my.query(f"SHOW CREATE TABLE {table}")[0][1] for table in ("every", "notes", "later")]
    assert_as_live(penstock, script(";\n".join(shown)), my.url, f"{my.name}.")


def test_a_sqlite_dump_gives_the_live_schema(penstock, tmp_path, script):
    url = make_database(tmp_path / "s.db", SQLITE)
    with closing(sqlite3.connect(tmp_path / "s.db")) as connection:
        dump = "\n".join(connection.iterdump())
    assert_as_live(penstock, script(dump), url)
    assert_as_live(penstock, script(SQLITE), url)


def test_a_t_sql_script_gives_the_live_schema(penstock, mssql, script):
    mssql.execute(*SQLSERVER)
    assert_as_live(penstock, script("\r\nGO\r\n".join(SQLSERVER), "utf-16"), mssql.url, "dbo.")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_an_ssms_script_becomes_hiveql(penstock, script, encoding):
    assert penstock.ok("schema", script(INVENTORY, encoding), "--as", "hive").stdout == (
        "CREATE TABLE `Inventory` (\n  `ProductKey` int,\n  `MovementDate` date,\n  `UnitCost` decimal(19,4),\n"
        "  `Größe` string\n)\nSTORED AS PARQUET;\n"
    )


def test_what_else_ssms_and_its_users_write(penstock, script):
    script("""
:setvar Name "it's"
/* CREATE TABLE fake (a int) /* nested */
GO
*/ CREATE TYPE Flag FROM bit NOT NULL IF NOT EXISTS (SELECT * FROM sys.objects WHERE name = N'T') BEGIN
create table shop..T(
  [Node] [sys].[hierarchyid] NOT NULL, [Level]  AS ([Node].[GetLevel]()) PERSISTED NOT NULL, [Alias] [dbo].[Name] NULL,
  "Who" sysname, Ok dbo.flag,
  [Doc] [xml](CONTENT [s].[c]) SPARSE NULL, [Guid] [uniqueidentifier] ROWGUIDCOL  NOT NULL UNIQUE,
  [Mail] national character varying(9) MASKED WITH (FUNCTION = 'email()') DEFAULT N'a' + 'b',
  [From] datetime2(0) GENERATED ALWAYS AS ROW START HIDDEN, go int REFERENCES u (k) ON DELETE NO ACTION
  CONSTRAINT pk PRIMARY KEY NONCLUSTERED ([guid] DESC) WITH (FILLFACTOR = 90) ON [PRIMARY],
  PERIOD FOR SYSTEM_TIME ([From], [From]), INDEX i CLUSTERED COLUMNSTORE,
) ON [PRIMARY] TEXTIMAGE_ON [PRIMARY] END
go 2 -- twice
ALTER TABLE T ADD CONSTRAINT d DEFAULT (0) FOR go  SELECT a, b FROM T  GRANT CREATE TABLE TO u
INSERT T VALUES (N'
GO
CREATE TABLE fake (a int)')
CREATE TABLE #temporary (a int)
GO
CREATE PROCEDURE p AS BEGIN SELECT 1; CREATE TABLE fake (a int) END
GO""")
    report = penstock.json("schema", "s.sql")
    assert [tuple(column.values()) for column in report["columns"]] == [
        ("Node", "binary", "hierarchyid", True),
        ("Level", "string", "", True),
        ("Alias", "string", "Name", False),
        ("Who", "string", "nvarchar(128)", True),
        ("Ok", "boolean", "bit", True),
        ("Doc", "string", "xml", False),
        ("Guid", "string", "uniqueidentifier", True),
        ("Mail", "string", "nvarchar(9)", False),
        ("From", "timestamp", "datetime2(0)", True),
        ("go", "int", "int", False),
    ]
    assert report["key"] == ["Guid"]
    warnings = penstock.ok("schema", "s.sql").stderr
    assert "--cast Level=TYPE" in warnings
    assert "--cast Alias=TYPE" in warnings
    done = penstock.ok("schema", "s.sql", "--as", "postgres", "--cast", "Level=smallint,Alias=string")
    assert '"Level" smallint NOT NULL' in done.stdout
    assert done.stderr == ""


HIVE = r"""CREATE EXTERNAL TABLE `logs.events`(
  `ID` bigint COMMENT 'it\'s; (',
  `at` timestamp COMMENT "x",
  `tags` array<array<varchar(5)>>,
  `n` decimal)
COMMENT 'PARTITIONED BY (x int)'
PARTITIONED BY (
  `day` date,
  `hour` tinyint)
ROW FORMAT SERDE
  'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
WITH SERDEPROPERTIES (
  'field.delim'='\t', 'escape.delim'='\\')
STORED AS INPUTFORMAT
  'org.apache.hadoop.mapred.TextInputFormat'
OUTPUTFORMAT
  'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'
LOCATION
  'hdfs://name:8020/logs'
TBLPROPERTIES (
  'transient_lastDdlTime'='1')
"""


def beeline(text):
    rule = "+" + "-" * 40 + "+"
    return "\n".join([rule, "|  createtab_stmt  |", rule, *(f"| {line}  |" for line in text.splitlines()), rule])


@pytest.mark.parametrize("shown", [str, beeline])
def test_hives_show_create_table(penstock, script, shown):
    change = "ALTER TABLE logs.events CHANGE COLUMN id id bigint CONSTRAINT {} DISABLE NOVALIDATE RELY;"
    script(shown(HIVE + change.format("a NOT NULL") + change.format("b DEFAULT 1")))
    report = penstock.json("schema", "s.sql")
    assert list(types_of(report).items()) == [
        ("id", "bigint"),
        ("at", "timestamp"),
        ("tags", "array<array<string>>"),
        ("n", "decimal(10,0)"),
        ("day", "date"),
        ("hour", "tinyint"),
    ]
    assert report["columns"][0]["not_null"]
    assert report["partition_by"] == ["day", "hour"]
    printed = penstock.ok("schema", "s.sql", "--as", "hive", "--rename", "day=dt", "--columns", "id,day").stdout
    assert (
        printed == "CREATE TABLE `events` (\n  `id` bigint\n)\nPARTITIONED BY (\n  `dt` date\n)\nSTORED AS PARQUET;\n"
    )


@pytest.mark.parametrize("kind", ["uniontype<int,string>", "array<uniontype<int,string>>"])
def test_unions_are_refused_and_spare_other_tables(penstock, script, kind):
    script(f"{HIVE}CREATE TABLE nested (\n`a` int,\n`s` {kind}) STORED AS ORC")
    error = penstock.fails("schema", "s.sql", "--table", "nested").stderr
    assert "s.sql: line 24: column 's': penstock has no type for a " in error
    assert "id" in types_of(penstock.json("schema", "s.sql", "--table", "events"))


def test_timestamp_alone_needs_the_dialect(penstock, script):
    script("CREATE TABLE t (id int, at timestamp)")
    error = penstock.fails("schema", "s.sql", code=2).stderr
    assert "column 'at'" in error
    assert "--from-dialect" in error
    meanings = {"sqlserver": "binary", "mysql": "timestamptz", "postgres": "timestamp", "hive": "timestamp"}
    for dialect, meaning in meanings.items():
        assert types_of(penstock.json("schema", "s.sql", "--from-dialect", dialect))["at"] == meaning


@pytest.mark.parametrize(
    ("text", "dialect", "kind"),
    [
        ("CREATE TABLE t (at timestamp) ENGINE=InnoDB", "mysql", "timestamptz"),
        ("CREATE TABLE t (at timestamp) COMMENT 'x' STORED AS ORC", "hive", "timestamp"),
        ("CREATE TABLE t (at timestamp, b bytea)", "postgres", "timestamp"),
        ("CREATE TABLE t (at timestamp, s string)", "hive", "timestamp"),
        ("CREATE TABLE t (at timestamp)\nGO", "sqlserver", "binary"),
        ("CREATE TABLE [t] ([at] [timestamp])", "sqlserver", "binary"),
        ("\\c shop\nCREATE TABLE t (at timestamp)", "postgres", "timestamp"),
        ("USE shop; CREATE TABLE `t` (at datetime, v nvarchar(9))", "mysql", "timestamp"),
        ("CREATE TABLE t (at timestamp, bare)", "sqlite", "timestamp"),
        ("CREATE TABLE t (at timestamp, ok boolean)", "", "timestamp"),
        ("CREATE TABLE t (at date, key text, index int)", "", "date"),
        ("CREATE TABLE t (at date, Id int PRIMARY KEY, v varchar(9), n decimal(9,2));", "", "date"),
    ],
)
def test_the_dialect_is_recognised_or_does_not_matter(penstock, script, text, dialect, kind):
    report = penstock.json("schema", script(text))
    assert (report["dialect"], types_of(report)["at"]) == (dialect, kind)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected CREATE TABLE"),
        ("CREATE TABLE t (a int,\nb int\nc int)", "line 3: expected ',' or ')', but found 'c'"),
        ("CREATE TABLE t (a int DEFAULT 0\nb int)", "line 2: expected ',' or ')', but found 'b'"),
        ("CREATE TABLE t (a int,\nb itn)", "line 2: column 'b': expected a type, but found 'itn'"),
        ("CREATE TABLE t (a int,\nb decimal(2,3)) ENGINE=InnoDB", "line 2: column 'b': expected a number from 0 to 2"),
        ("CREATE TABLE t (a int,\nb nvarchar(4001))\nGO", "line 2: column 'b': expected figures that SQL Server takes"),
        ("CREATE TABLE t (a int,\nb int", "line 2: expected ',' or ')', but found the end of the file"),
        ("CREATE TABLE t (a int,\na int)", "line 2: expected a new column, but 'a' comes twice"),
        ("CREATE TABLE t (a int,\nPRIMARY KEY (b))", "line 2: expected a column of 't', but found 'b'"),
        ("CREATE TABLE t (a int);\nCREATE TABLE t (b int)", "line 2: expected a new table, but line 1 has made 't'"),
        ("CREATE TABLE t (a int);\nINSERT INTO t VALUES ('a\n", "line 2: expected the end of the string"),
        ("-- PostgreSQL database dump\nCOPY t FROM stdin;\n1\n", "line 2: expected the end of the data"),
        ("CREATE TABLE t (a int, b int);\nALTER TABLE t DROP COLUMN a", "line 2: expected the columns of 't' in full"),
        ("CREATE TABLE t AS SELECT 1", "line 1: expected the columns of 't' in full"),
        (INVENTORY.encode("cp1252"), "line 10: expected a name in UTF-8"),
        (INVENTORY.encode("utf-16")[:-1], "it starts as UTF-16, but ends in half a character"),
        (b"PGDMP\x01\x10\x00\x04", "line 1: expected text, but found a zero byte"),
        (f"CREATE TABLE `t` (a {'array<' * 33}int{'>' * 33})", "line 1: expected arrays that nest at most 32 deep"),
        (f"CREATE TABLE t ({'a' * 1025} int)", "line 1: expected a name of at most 1,024 bytes"),
        (f"CREATE TABLE t (a int CHECK {'(' * 200_000}", "line 1: expected ')' for the '(' of line 1"),
    ],
    ids=lambda value: ascii(value[:40]),
)
def test_an_error_gives_the_file_the_line_and_what_was_expected(penstock, script, text, message):
    assert f"s.sql: {message}" in penstock.fails("schema", script(text)).stderr


def test_a_dialect_cannot_win_by_skipping_tables(penstock, script):
    script("CREATE TABLE a (x int); CREATE TRIGGER g AFTER INSERT ON a BEGIN SELECT 1; END; CREATE TABLE b (y blob);")
    assert list(by_table(penstock.json("schema", "s.sql"))) == ["a", "b"]
    script("CREATE TABLE a (x int); CREATE TRIGGER g AFTER INSERT ON a BEGIN SELECT 1; END; CREATE TABLE b (y odd);")
    assert "found 'odd'" in penstock.fails("schema", "s.sql").stderr


def test_choosing_among_a_scripts_tables(penstock, script):
    script("CREATE TABLE a.t (x bytea); SET search_path = b; CREATE TABLE t (y int); CREATE TABLE only_here (z date);")
    assert list(by_table(penstock.json("schema", "s.sql"))) == ["a.t", "b.only_here", "b.t"]
    assert list(by_table(penstock.json("schema", "s.sql", "--exclude", "only*"))) == ["a.t", "b.t"]
    assert types_of(penstock.json("schema", "s.sql", "--table", "B.T")) == {"y": "int"}
    assert types_of(penstock.json("schema", "s.sql", "--table", "only_here")) == {"z": "date"}
    assert "did you mean a.t?" in penstock.fails("schema", "s.sql", "--table", "t").stderr


@pytest.fixture(params=["postgres", "mysql", pytest.param("mariadb", marks=pytest.mark.cluster), "sqlserver", "sqlite"])
def target(request):
    made = TARGETS[request.param](request)
    made.dialect = request.param
    return made


def test_a_server_takes_the_statements_and_gets_the_table_of_a_load(penstock, pg, target):
    pg.execute("CREATE SCHEMA src;" + PORTABLE.replace("public.", "src."))
    source = (pg.url, "--table", "src.Order")
    target.execute(penstock.ok("schema", *source, "--as", target.dialect, "--to-table", "Printed").stdout)
    penstock.ok("copy", *source, target.url, "--to-table", "loaded")
    printed = penstock.json("schema", target.url, "--table", "Printed")
    assert printed == penstock.json("schema", target.url, "--table", "loaded")
    assert list(types_of(printed)) == list(types_of(penstock.json("schema", *source)))
    assert printed["key"] == ["select", "id"]


def test_a_server_takes_several_tables_of_an_ssms_script(penstock, target, script):
    script("\nGO\n".join([*SQLSERVER, "CREATE TABLE Every (a date)"]))
    target.execute(penstock.ok("schema", "s.sql", "--as", target.dialect).stdout)
    name = "Sales.Every" if target.dialect in ("postgres", "sqlserver") else "Sales_Every"
    assert types_of(penstock.json("schema", target.url, "--table", name))["sm"] == "decimal(10,4)"
    assert types_of(penstock.json("schema", target.url, "--table", "Every")) == {"a": "date"}


def test_postgres_gets_its_own_types_back(penstock, pg, script):
    pg.execute(POSTGRES)
    pg.execute(
        penstock.ok("schema", script(POSTGRES), "--table", "public.every", "--as", "postgres", "--to-table", "p").stdout
    )
    penstock.ok("copy", pg.url, pg.url, "--table", "every", "--to-table", "l")
    printed, loaded = (penstock.json("schema", pg.url, "--table", name)["columns"] for name in "pl")
    # With no server to ask, the user's own types cannot be counted on.
    differing = {ours["name"]: ours["source_type"] for ours, its in zip(printed, loaded, strict=True) if ours != its}
    assert differing == {"e": "text", "es": "text[]", "p": "text"}


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlserver", "sqlite", "hive"])
def test_random_names_stay_names(penstock, tmp_path, script, dialect):
    rng = random.Random(dialect)
    pieces = [*"'\"`[]\\;()$#?é😀 \t", "--", "/*", "*/", "go", "null"]
    names = [f"{number}{''.join(rng.choices(pieces, k=6))}x" for number in range(200)]
    quoted = ", ".join('"{}" DATE'.format(name.replace('"', '""')) for name in names)
    source = make_database(tmp_path / "s.db", f"CREATE TABLE t ({quoted})")
    script(penstock.ok("schema", source, "--table", "t", "--as", dialect).stdout)
    assert types_of(penstock.json("schema", "s.sql", "--from-dialect", dialect)) == dict.fromkeys(names, "date")


@pytest.mark.parametrize(
    ("table", "dialect", "hint"),
    [
        (f"t ({'a' * 64} int)", "postgres", "--rename"),
        (f"{'t' * 65} (a int)", "mysql", "--to-table"),
        ('t (a int, "A" int)', "sqlserver", "--rename"),
        ('t ("a\nGO\n" int)', "sqlserver", "--rename"),
        ('t ("a.b" int)', "hive", "--rename"),
        ('"order details" (a int)', "hive", "--to-table"),
    ],
)
def test_what_a_dialect_cannot_have_is_refused(penstock, script, table, dialect, hint):
    done = penstock.fails("schema", script(f"CREATE TABLE {table}"), "--from-dialect", "postgres", "--as", dialect)
    assert hint in done.stderr
    assert done.stdout == ""


def test_wrong_usage(penstock, tmp_path, script):
    source = make_database(tmp_path / "s.db", "CREATE TABLE t (a INT)")
    assert "did you mean hive?" in penstock.fails("schema", script(INVENTORY), "--as", "hiv", code=2).stderr
    penstock.fails("schema", "s.sql", "--from-dialect", "oracle", code=2)
    penstock.fails("schema", "s.sql", "--where", "a = 1", code=2)
    assert "--to-table" in penstock.fails("schema", source, "--query", "SELECT 1 a", "--as", "mysql", code=2).stderr
    assert "none.sql" in penstock.fails("schema", "none.sql").stderr


SALES = """CREATE TABLE t (day DATE, "it's" DECIMAL(9,2), at DATETIME, shop TEXT);
INSERT INTO t VALUES ('2020-01-02', 20.39, '2020-01-02 03:04:05.000006', 'a')"""


def test_a_directory_keeps_its_partition_columns(penstock, tmp_path):
    source = make_database(tmp_path / "s.db", SALES)
    penstock.ok("copy", source, "lake/sales", "--table", "t", "--partition-by", "shop,day")
    penstock.ok("copy", source, "lake/flat", "--table", "t")
    flat, sales, repair = penstock.json("schema", "lake", "--all-tables", "--as", "hive")["statements"]
    assert "PARTITIONED" not in flat
    assert sales.endswith(
        f"BY (\n  `shop` string,\n  `day` date\n)\nSTORED AS PARQUET\nLOCATION 'file://{tmp_path}/lake/sales'"
    )
    assert repair == "MSCK REPAIR TABLE `sales`"
    assert "LOCATION" not in penstock.ok("schema", "lake/sales", "--as", "hive", "--rename", "at=t").stdout
    assert '"day" date' in penstock.ok("schema", "lake/sales", "--as", "postgres").stdout


def run_in_hive(penstock, spark, *arguments):
    for statement in penstock.json("schema", *arguments, "--as", "hive")["statements"]:
        spark.query(statement)


def test_hive_takes_the_statements(penstock, hive_spark, script):
    for text, table in ((INVENTORY, "inventory"), ("\nGO\n".join(SQLSERVER), "sales.every"), (HIVE, "events")):
        run_in_hive(penstock, hive_spark, script(text))
        ours = penstock.json("schema", "s.sql", "--table", table)
        theirs = hive_spark.query(f"DESCRIBE QUERY SELECT * FROM {table}")
        assert [row[:2] for row in theirs] == list(types_of(ours).items())
        for form in ("", "AS SERDE"):
            shown = penstock.json("schema", script(hive_spark.query(f"SHOW CREATE TABLE {table} {form}")[0][0]))
            assert list(types_of(shown).values()) == list(types_of(ours).values())
            assert shown["partition_by"] == ours["partition_by"]


@pytest.mark.parametrize("compat", [(), ("--compat", "hive")], ids=["default", "hive"])
def test_hive_reads_a_directory_through_them(penstock, hive_spark, tmp_path, compat):
    directory, table = "it's; ${x} é/sales", f"sales{len(compat)}"
    penstock.ok(
        "copy", make_database(tmp_path / "s.db", SALES), directory, "--table", "t", "--partition-by", "day", *compat
    )
    run_in_hive(penstock, hive_spark, directory, "--to-table", table)
    row = (Decimal("20.39"), datetime(2020, 1, 2, 3, 4, 5, 6), "a", date(2020, 1, 2))
    assert hive_spark.query(f"SELECT * FROM {table}") == [row]
