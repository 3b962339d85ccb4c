"""The SQL Server test server itself. Microsoft's own client reads it, so that it cannot merely share our mistakes."""

import random
import shutil
import socket
import struct
import subprocess
from dataclasses import replace
from decimal import Decimal

import pytest

from tools.services.process import HOST, find_program, scratch_directory
from tools.services.tds.client import OPTIONS
from tools.services.tds.errors import SqlError
from tools.services.tds.freebcp import freebcp_command, write_native_format
from tools.services.tds.rows import BulkReader
from tools.services.tds.script import Script
from tools.services.tds.server import tds_server
from tools.services.tls import make_certificates

# A type, a literal, and what go-sqlcmd prints.
VALUES = [
    ("bit", "1", "1"),
    ("tinyint", "255", "255"),
    ("smallint", "-32768", "-32768"),
    ("int", "-2147483648", "-2147483648"),
    ("bigint", "9223372036854775807", "9223372036854775807"),
    ("real", "-1.5", "-1.5"),
    ("float", "1.7976931348623157e308", "1.7976931348623157e+308"),
    ("decimal(5,2)", "-123.455", "-123.46"),
    ("numeric(19,0)", "9" * 19, "9" * 19),
    ("decimal(28,27)", "1.5", "1.5" + "0" * 26),
    ("decimal(38,10)", f"-{'9' * 28}.{'9' * 10}", f"-{'9' * 28}.{'9' * 10}"),
    ("money", "-922337203685477.5808", "-922337203685477.5808"),
    ("smallmoney", "214748.3647", "214748.3647"),
    ("date", "'0001-01-01'", "0001-01-01"),
    ("time", "'23:59:59.9999999'", "23:59:59.9999999"),
    ("time(2)", "'01:02:03.456'", "01:02:03.46"),
    ("smalldatetime", "'2079-06-06 23:58:30'", "2079-06-06 23:59:00"),
    ("datetime", "'1753-01-01 00:00:00.005'", "1753-01-01 00:00:00.007"),
    ("datetime2", "'9999-12-31 23:59:59.9999999'", "9999-12-31 23:59:59.9999999"),
    ("datetime2(4)", "'1999-12-31 23:59:59.99995'", "2000-01-01 00:00:00.0000"),
    ("datetimeoffset", "'2020-01-01 01:02:03.1234567 +05:30'", "2020-01-01 01:02:03.1234567 +05:30"),
    ("datetimeoffset(0)", "'2020-12-31 23:00:00 -08:00'", "2020-12-31 23:00:00 -08:00"),
    ("uniqueidentifier", "'00112233-4455-6677-8899-aabbccddeeff'", "00112233-4455-6677-8899-aabbccddeeff"),
    ("char(3)", "'é€x'", "é€x"),
    ("varchar(9)", "N'a漢'", "a?"),
    ("varchar(9) COLLATE Cyrillic_General_CI_AS", "N'Жук'", "Жук"),
    ("varchar(9) COLLATE Japanese_CI_AS", "N'漢字ｱ'", "漢字ｱ"),
    ("varchar(9) COLLATE SQL_Latin1_General_CP850_CI_AS", "N'é░'", "é░"),
    ("varchar(9) COLLATE Latin1_General_100_CI_AS_SC_UTF8", "N'é😀'", "é😀"),
    ("nchar(2)", "N'😀'", "😀"),
    ("nvarchar(9)", "N'é漢😀'", "é漢😀"),
    ("varchar(max)", "REPLICATE(CAST('é' AS varchar(max)), 20000)", "é" * 20_000),
    ("nvarchar(max)", "REPLICATE(CAST(N'漢😀' AS nvarchar(max)), 5000)", "漢😀" * 5000),
    ("text", "'café'", "café"),
    ("ntext", "N'漢'", "漢"),
    ("xml", "N'<a>漢</a>'", "<a>漢</a>"),
    ("binary(3)", "0x01", "0x010000"),
    ("varbinary(9)", "0x00FF", "0x00FF"),
    ("varbinary(max)", "0x" + "AB" * 9000, "0x" + "AB" * 9000),
    ("image", "0x4142", "AB"),  # It prints these two as text.
    ("hierarchyid", "0x58", "X"),
    ("sql_variant", "CAST(-7 AS smallint)", "-7"),
    ("sql_variant", "N'漢'", "漢"),
]


@pytest.fixture(scope="module")
def certificates():
    with scratch_directory("tls") as directory:
        yield make_certificates(directory)


def sqlcmd(database, query, *options, home):
    command = [find_program("sqlcmd", "run this through ./dev"), "-S", f"tcp:{database.host},{database.port}"]
    command += ["-U", database.user, "-d", database.name, "-b", "-h", "-1", "-s", "|", "-Q", query, *options]
    environment = {"HOME": str(home), "SQLCMDPASSWORD": database.password}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=10, check=False)


def freebcp(database, *arguments, options=OPTIONS):
    command = freebcp_command(database, *arguments, options=options)
    done = subprocess.run(command, input=database.password, capture_output=True, text=True, timeout=10, check=False)
    return done.stdout + done.stderr


@pytest.mark.parametrize("constraint", ["NOT NULL", "NULL"])
def test_microsofts_client_prints_every_type(tds, mssql, tmp_path, constraint):
    names = [f"c{i}" for i in range(len(VALUES))]
    rows = [[(literal, printed) for _, literal, printed in VALUES]]
    if constraint == "NULL":
        # One NULL travels in an ordinary row, and many in a row with a bitmap.
        null = ("NULL", "NULL")
        rows += [[null if i == absent else value for i, value in enumerate(rows[0])] for absent in range(len(names))]
        rows += [[null] * len(names), [null if i % 2 else value for i, value in enumerate(rows[0])]]
    columns = ", ".join(f"{name} {kind} {constraint}" for name, (kind, _, _) in zip(names, VALUES, strict=True))
    inserts = (f"INSERT INTO t VALUES ({', '.join(literal for literal, _ in row)})" for row in rows)
    mssql.execute(f"CREATE TABLE t({columns})", *inserts)

    *lines, _, count = sqlcmd(mssql, "SELECT * FROM t", "-W", "-y", "0", home=tmp_path).stdout.splitlines()
    for line, row in zip(lines, rows, strict=True):
        assert line.replace("0xNULL", "NULL").split("|") == [printed for _, printed in row]
    assert count.startswith(f"({len(rows)} row")


@pytest.mark.parametrize(
    ("server", "client", "encrypted"),
    [
        ("none", "false", "nothing"),
        ("optional", "disable", "nothing"),
        ("optional", "false", "login"),
        ("optional", "true", "everything"),
        ("required", "false", "everything"),
        ("strict", "strict", "strict"),
        ("none", "true", None),
        ("required", "disable", None),
        ("strict", "true", None),
    ],
)
def test_microsofts_client_logs_in(tds, mssql, tmp_path, certificates, server, client, encrypted):
    with tds_server(tds.engine, Script(server, certificates)) as secure:
        pinned = shutil.copy(certificates.certificate, tmp_path / "server.pem")
        trust = ["-J", pinned] if client in ("true", "strict") else ["-C"]
        done = sqlcmd(replace(mssql, port=secure.port), "SELECT DB_NAME()", "-N", client, *trust, home=tmp_path)
    assert [login.encrypted for login in secure.record.logins] == ([encrypted] if encrypted else []), done
    assert (mssql.name in done.stdout) == bool(encrypted)


def test_microsofts_client_follows_a_redirect_and_reads_errors(tds, mssql, tmp_path):
    with tds_server(tds.engine, Script(redirect=(HOST, tds.port))) as gateway:
        done = sqlcmd(replace(mssql, port=gateway.port), "PRINT 'hello'; SELECT * FROM absent", home=tmp_path)
    assert done.stdout.startswith("hello\nMsg 208, Level 16, State 1, Server TESTSERVER")
    assert "Login failed for user 'sa'" in sqlcmd(replace(mssql, password="wrong"), "SELECT 1", home=tmp_path).stdout


def test_microsofts_client_cancels(tds, mssql, tmp_path):
    endless = "SELECT COUNT_BIG(*) FROM GENERATE_SERIES(1, 1000000) AS a, GENERATE_SERIES(1, 1000000) AS b"
    assert "Timeout expired" in sqlcmd(mssql, endless, "-t", "1", home=tmp_path).stdout
    assert tds.record.attentions == 1


@pytest.mark.parametrize(
    ("batch", "number"),
    [
        ("SELECT 1 FROM t LIMIT 1", 102),
        ("INSERT INTO t VALUES (2, 'a'); MERGE t USING t ON 1 = 1", 102),
        ("SELECT id > 1 FROM t", 102),
        ("SELECT 1 FROM t WHERE id", 4145),
        ("SELECT nothing FROM t", 207),
        ("SELECT * FROM (SELECT id FROM t ORDER BY id) AS q", 1033),
        ("SELECT SOUNDEX(v) FROM t", 40517),
        ("EXEC sp_who", 2812),
        ("SELECT 2147483647 + id FROM t", 8115),
        ("SELECT 1 / (id - 1) FROM t", 8134),
        ("SELECT CAST(v AS int) FROM t", 245),
        ("INSERT INTO t VALUES (1, 'b')", 2627),
        ("INSERT INTO t VALUES (NULL, 'b')", 515),
        ("INSERT INTO t VALUES (2, 'long')", 8152),
        ("INSERT INTO t VALUES (-1, 'b')", 547),
        ("CREATE TABLE #u(v varchar(3) COLLATE French_CI_AS) SELECT 1 FROM t JOIN #u ON #u.v = t.v", 468),
        ("SET ANSI_NULLS OFF SELECT * FROM t", 1934),
        ("COMMIT", 3902),
    ],
)
def test_refusals_have_the_real_numbers(tds, mssql, batch, number):
    mssql.execute("CREATE TABLE t(id int PRIMARY KEY CHECK (id > 0), v varchar(3)); INSERT INTO t VALUES (1, 'a')")
    with pytest.raises(SqlError) as refusal:
        mssql.execute(batch)
    assert refusal.value.number == number
    assert mssql.query("SELECT * FROM t") == [(1, "a")]


def test_ordinary_queries(mssql):
    mssql.execute(
        "CREATE SCHEMA [a b]",
        "CREATE TABLE [a b].[t]]](id int IDENTITY(10, 5) PRIMARY KEY, name nvarchar(9), price money, twice AS id * 2)"
        "INSERT INTO [a b].[t]]](name, price) VALUES (N'Ann ', 1.5), (N'ann', 2), (NULL, 4)",
        "CREATE VIEW v AS SELECT t.* FROM [a b].[t]]] AS t",
    )
    assert mssql.query("SELECT TOP (2) id, twice, name + N'|' FROM V ORDER BY Name, 1") == [
        (20, 40, None),
        (10, 20, "Ann |"),
    ]
    assert mssql.query("SELECT COUNT(*), SUM(price) FROM v GROUP BY name HAVING name = 'ANN'") == [(2, Decimal("3.5"))]
    counting = "WITH n(i) AS (SELECT 9 UNION ALL SELECT i + 1 FROM n WHERE i < 11)"
    joined = f"{counting} SELECT i / 2, ISNULL(LEN(name), -1) FROM n LEFT JOIN v ON id = i ORDER BY i DESC"
    assert mssql.query(joined) == [(5, -1), (5, 3), (4, -1)]


def test_failed_statement_leaves_its_transaction_open_unless_told_otherwise(mssql):
    mssql.execute("CREATE TABLE t(id int PRIMARY KEY)")
    with mssql.connect() as session:
        for setting, expected in (("OFF", [(1, 1)]), ("ON", [(0, 0)])):
            session.execute(f"SET XACT_ABORT {setting}; IF @@TRANCOUNT = 0 BEGIN BEGIN TRAN; INSERT t VALUES (1) END")
            with pytest.raises(SqlError):
                session.execute("INSERT INTO t VALUES (2), (1)")
            assert session.query("SELECT @@TRANCOUNT, COUNT(*) FROM t") == expected


def test_savepoint(mssql):
    saving = "BEGIN TRAN; INSERT t VALUES (1); SAVE TRAN s; INSERT t VALUES (2); ROLLBACK TRAN s; COMMIT"
    assert mssql.query(f"CREATE TABLE t(id int); {saving}; SELECT * FROM t") == [(1,)]


def test_snapshot_begins_at_the_first_read(tds, mssql):
    mssql.execute("CREATE TABLE t(id int)")
    with mssql.connect() as reader:
        reader.execute("SET TRANSACTION ISOLATION LEVEL SNAPSHOT; BEGIN TRANSACTION; SELECT 1")
        for _ in range(2):
            mssql.execute("INSERT INTO t VALUES (1)")
            assert reader.query("SELECT COUNT(*) FROM t") == [(1,)]
        reader.execute("SELECT TOP (1) 1 FROM t WITH (TABLOCK, HOLDLOCK)")
        with pytest.raises(SqlError, match="1222"):
            mssql.execute("SET LOCK_TIMEOUT 0; DELETE FROM t")


def test_db_lib_starts_with_the_legacy_settings(tds, mssql, tmp_path):
    mssql.execute("CREATE TABLE t(v varchar(max)); INSERT INTO t VALUES (REPLICATE('x', 5000))")
    assert "Msg 1934" in freebcp(mssql, "t", "out", tmp_path / "t", "-c", options="SET NOCOUNT OFF")
    freebcp(mssql, "t", "out", tmp_path / "t", "-c", options=f"{OPTIONS} SET TEXTSIZE 0")
    assert (tmp_path / "t").read_text() == "x" * 4096 + "\n"


@pytest.mark.parametrize(
    ("hint", "rows", "logged"),
    [
        ("TABLOCK", [(-1, 7)], 0),
        ("KEEP_NULLS", [(-1, None)], 0),
        ("CHECK_CONSTRAINTS", [], 0),
        ("FIRE_TRIGGERS", [(-1, 7)], 1),
    ],
)
def test_bulk_load_does_only_what_its_hint_asks(tds, mssql, tmp_path, hint, rows, logged):
    mssql.execute(
        "CREATE TABLE t(a int CHECK (a > 0), b int DEFAULT 7); CREATE TABLE log(a int)",
        "CREATE TRIGGER logging ON t AFTER INSERT AS SET NOCOUNT ON INSERT INTO log SELECT a FROM inserted",
    )
    (tmp_path / "t").write_text("-1\t\n")
    freebcp(mssql, "t", "in", tmp_path / "t", "-c", "-h", hint)
    assert (mssql.query("SELECT * FROM t"), mssql.value("SELECT COUNT(*) FROM log")) == (rows, logged)
    assert mssql.value("SELECT is_not_trusted FROM sys.check_constraints") == bool(rows)


@pytest.mark.parametrize("native", [False, True])
def test_freebcp_copies_out_and_in(tds, mssql, tmp_path, native):
    columns = "id int NOT NULL, n bigint, d decimal(12,2), v varchar(20), day datetime, f float"
    mssql.execute(
        f"CREATE TABLE t({columns}); CREATE TABLE back({columns}); INSERT INTO t SELECT value, -value, value / 4.0,"
        " CONCAT('row ', value), DATEADD(day, value, '2000-01-01'), value / 8e0 FROM GENERATE_SERIES(1, 3000)"
    )
    types = ["SYBINT4", "SYBINT8", "SYBDECIMAL", "SYBCHAR", "SYBDATETIME", "SYBFLT8"]
    form = ["-f", write_native_format(tmp_path / "t.fmt", types)] if native else ["-c"]
    assert "3000 rows copied" in freebcp(mssql, "t", "out", tmp_path / "t", *form)
    assert "3000 rows copied" in freebcp(mssql, "back", "in", tmp_path / "t", *form)
    assert mssql.query("SELECT * FROM back") == mssql.query("SELECT * FROM t")


def bulk_message(type_info, *rows):
    return b"\x81\1\0" + bytes(4) + b"\1\0" + type_info + b"\1v\0" + b"".join(b"\xd1" + row for row in rows)


NVARCHAR_2 = b"\xe7\4\0\x09\x04\xd0\x00\x34"


@pytest.mark.parametrize(
    ("type_info", "good", "bad", "number"),
    [
        (b"\x26\4", b"\4\1\0\0\0", b"\2\1\0", 4815),
        (NVARCHAR_2, b"\2\0a\0", b"\6\0a\0b\0c\0", 4815),
        (NVARCHAR_2, b"\2\0a\0", b"\1\0a", 4815),
        (b"\x6d\x08", b"\x08" + bytes(8), b"\x08" + struct.pack("<d", float("nan")), 7339),
        (b"\x6a\5\2\0", b"\5\1\x63\0\0\0", b"\5\1\x64\0\0\0", 7339),
        (b"\x28", b"\3\xda\xb9\x37", b"\3\xdb\xb9\x37", 7339),
        (b"\xa5\xff\xff", struct.pack("<qIcI", 1, 1, b"a", 0), struct.pack("<qIcI", 2, 1, b"a", 0), 4815),
    ],
)
def test_malformed_rows_are_rejected(type_info, good, bad, number):
    message = bulk_message(type_info, good, good)
    assert len(list(BulkReader(bytes([byte]) for byte in message))) == 2
    for damaged, expected in ((bulk_message(type_info, good, bad), number), (message[:-1], 4804)):
        with pytest.raises(SqlError) as refusal:
            list(BulkReader(iter([damaged])))
        assert refusal.value.number == expected


def test_breach_of_the_protocol_is_a_complaint(tds):
    with socket.create_connection((HOST, tds.port)) as client:
        client.sendall(b"\x01\x01\x00\x08\0\0\0\0")
        assert client.recv(1) == b""
    assert "not PRELOGIN" in tds.record.complaints.pop()


def test_random_values_are_printed_as_they_were_written(tds, mssql, tmp_path):
    chance = random.Random(1)

    def moment():
        day = f"{chance.randint(2, 9998):04}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
        clock = f"{chance.randrange(24):02}:{chance.randrange(60):02}:{chance.randrange(60):02}"
        return f"{day} {clock}.{chance.randrange(10**7):07} {chance.choice('+-')}{chance.randint(1, 13):02}:45"

    rows = [[moment(), f"{chance.randint(-(10**29), 10**29)}.{chance.randrange(10**8):08}"] for _ in range(300)]
    values = ", ".join(f"('{when}', '{number}')" for when, number in rows)
    mssql.execute(f"CREATE TABLE t(a datetimeoffset, b decimal(38,8)); INSERT INTO t VALUES {values}")
    printed = sqlcmd(mssql, "SET NOCOUNT ON SELECT * FROM t", "-W", home=tmp_path).stdout
    assert [line.split("|") for line in printed.splitlines() if line] == rows
