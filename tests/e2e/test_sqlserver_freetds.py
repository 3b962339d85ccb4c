"""One test for each way in which FreeTDS's db-lib, left to itself, changes or loses data.

Its faults in TLS and in reporting errors are in test_sqlserver_connecting.py.
"""

from dataclasses import replace
from datetime import datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from readers import arrow_rows, assert_rows

from tools.services.process import HOST, scratch_directory
from tools.services.tds.script import Fault, Script
from tools.services.tds.server import tds_server
from tools.services.tls import make_certificates

UTF8 = "COLLATE Latin1_General_100_CI_AS_SC_UTF8"


@pytest.fixture
def read(penstock, mssql, tmp_path):
    """Copies a column of that type with those values out, and returns what pyarrow finds."""

    def run(sql_type, *literals, **options):
        mssql.execute(f"CREATE TABLE t(v {sql_type})", *(f"INSERT INTO t VALUES ({each})" for each in literals))
        penstock.ok("copy", mssql.url, "out", "--table", "t", **options)
        return [value for (value,) in arrow_rows(tmp_path / "out")]

    return run


@pytest.fixture
def append(penstock, mssql, tmp_path):
    """Appends columns to t, numbered by its column id, and returns the finished run."""

    def run(*, code=0, **columns):
        count = len(next(iter(columns.values())))
        pq.write_table(pa.table({"id": range(count), **columns}), tmp_path / "t.parquet")
        return penstock.fails("copy", "t.parquet", mssql.url, "--mode", "append", code=code)

    return run


def column(mssql, expression="v"):
    return [value for (value,) in mssql.query(f"SELECT {expression} FROM t ORDER BY id")]


@pytest.mark.parametrize("sql_type", ["varchar(max)", "nvarchar(max)", "text", "ntext"])
def test_large_values_are_not_cut_to_the_default_text_size(read, sql_type):
    assert read(sql_type, "REPLICATE(CAST('ab' AS varchar(max)), 50000)") == ["ab" * 50_000]


def test_legacy_session_options_do_not_apply(penstock, mssql, tmp_path):
    mssql.execute("CREATE TABLE t(v varchar(5)); INSERT INTO t VALUES ('a'), (NULL)")
    penstock.ok("copy", mssql.url, "out", "--query", """SELECT "v" + 'x' AS v FROM t""")
    assert_rows(tmp_path / "out", [("ax",), (None,)])


def test_the_locale_chooses_neither_the_character_set_nor_the_language(read, tds):
    assert read("nvarchar(9)", "N'é漢😀'", env={"LC_ALL": "C", "LANG": "de_DE"}) == ["é漢😀"]
    assert {login.language for login in tds.record.logins} == {"us_english"}


def test_the_users_configuration_and_variables_are_ignored(penstock, tds, read, tmp_path):
    configuration = penstock.home / ".freetds.conf"
    configuration.write_text(
        f"[global]\ntext size = 10\ndump file = {tmp_path}/log\n[{HOST}]\nport = 1\ntds version = 7.0\n"
    )
    environment = {"TDSVER": "7.0", "TDSHOST": "127.0.0.2", "TDSPORT": 1, "TDSDUMP": tmp_path / "log"}
    environment |= {"TDSDUMPCONFIG": tmp_path / "log", "FREETDSCONF": configuration}
    assert read("varchar(max)", "'longer than ten'", env=environment) == ["longer than ten"]
    assert not (tmp_path / "log").exists()


def test_packets_are_larger_than_the_default(read, tds):
    read("int")
    assert all(login.packet_size > 4096 for login in tds.record.logins)


def test_a_login_string_that_is_too_long_is_not_cut(penstock, tds, monkeypatch):
    monkeypatch.setitem(tds.engine.passwords, "me", "x" * 128)
    penstock.ok("ls", replace(tds.master, user="me", password="x" * 128).url)
    assert "128 bytes" in penstock.run("ls", replace(tds.master, user="me", password="x" * 129).url).stderr
    assert len(tds.record.logins) == 1


@pytest.mark.parametrize("name", ["absent.pem", "a;b.pem", "a#b.pem", "a\nb.pem", "x" * 250])
def test_roots_that_the_configuration_cannot_name_never_turn_checking_off(penstock, tds, tmp_path, name):
    with scratch_directory("tls") as directory:
        certificates = make_certificates(directory)
        if name != "absent.pem":
            (tmp_path / name).write_text("no certificate")
            # What would be left of the name is a file that trusts the server.
            (tmp_path / "a").write_bytes(certificates.authority.read_bytes())
        with tds_server(tds.engine, Script("optional", certificates)) as server:
            encoded = "".join(f"%{byte:02X}" for byte in name.encode())
            done = penstock.run("ls", replace(server.master, parameters=f"sslrootcert={encoded}").url)
    assert done.returncode != 0 and "sslrootcert" in done.stderr
    assert server.record.logins == []


@pytest.mark.parametrize(
    ("sql_type", "literal", "expected"),
    [
        ("varchar(5)", "''", ""),
        ("nvarchar(max)", "N''", ""),
        ("varbinary(5)", "0x", b""),
        ("varbinary(max)", "0x", b""),
        ("decimal(38,10)", f"-{'9' * 28}.0123456789", Decimal(f"-{'9' * 28}.0123456789")),
        ("decimal(3,1)", "-25.6", Decimal("-25.6")),
        ("money", "-429496.7297", Decimal("-429496.7297")),
        ("datetime", "'1753-01-01 00:00:00.003'", datetime(1753, 1, 1, 0, 0, 0, 3000)),
        ("datetime2(6)", "'0001-01-01 00:00:00.000001'", datetime(1, 1, 1, 0, 0, 0, 1)),
        ("time", "'23:59:59.9999999'", "23:59:59.9999999"),
        ("uniqueidentifier", "'00112233-4455-6677-8899-000000000000'", "00112233-4455-6677-8899-000000000000"),
        ("xml", "N'<a>é</a>'", "<a>é</a>"),
        ("sql_variant", "CAST(1094861636 AS int)", "1094861636"),
        ("varchar(9) COLLATE Cyrillic_General_CI_AS", "N'Жук'", "Жук"),
    ],
)
def test_db_libs_own_layouts_are_understood(read, sql_type, literal, expected):
    assert read(sql_type, literal, "NULL") == [expected, None]


def test_an_offset_is_applied_to_the_utc_that_db_lib_gives(read):
    [value] = read("datetimeoffset", "'2020-01-01 00:30:00.1234567 +05:30'")
    assert value.replace(" +", "+") == "2020-01-01 00:30:00.1234567+05:30"


@pytest.mark.parametrize(
    ("sql_type", "data"),
    [
        ("nvarchar(9)", "0x610000D86200"),
        ("nvarchar(9)", "0x610000D8"),
        ("nvarchar(max)", "0x610000DC"),
        (f"varchar(9) {UTF8}", "0x61FF62"),
    ],
    ids=["lone surrogate", "half a pair at the end", "in chunks", "invalid UTF-8"],
)
def test_text_with_no_unicode_form_is_refused(penstock, mssql, tmp_path, sql_type, data):
    mssql.execute(f"CREATE TABLE t(v {sql_type}); INSERT INTO t VALUES (N'fine'); INSERT INTO t VALUES ({data})")
    assert "column v" in penstock.fails("copy", mssql.url, "out", "--table", "t").stderr
    assert list(tmp_path.iterdir()) == []


def test_a_byte_that_the_code_page_lacks_never_becomes_a_question_mark(penstock, mssql, tmp_path):
    mssql.execute("CREATE TABLE t(v varchar(9)); INSERT INTO t VALUES (0x618162)")
    done = penstock.run("copy", mssql.url, "out", "--table", "t")
    if done.returncode == 0:
        assert arrow_rows(tmp_path / "out") == [("a\x81b",)]  # As the server reads it.
    else:
        assert "column v" in done.stderr


def test_values_over_4_kib_are_loaded_whole(mssql, append):
    mssql.execute("CREATE TABLE t(id int, a varchar(max), b nvarchar(max), c varbinary(max), d varchar(8000), e image)")
    values = {"a": "é" * 100_000, "b": "漢" * 100_000, "c": b"\xff" * 100_000, "d": "x" * 8000, "e": b"\1" * 9000}
    append(**{name: [value] for name, value in values.items()})
    assert mssql.query("SELECT a, b, c, d, e FROM t") == [tuple(values.values())]


def test_nulls_constraints_and_triggers_all_hold_though_only_one_hint_is_sent(mssql, append):
    mssql.execute(
        "CREATE TABLE log(id int); CREATE TABLE t(id int, v int DEFAULT 7 CONSTRAINT positive CHECK (v > 0))",
        "CREATE TRIGGER logging ON t AFTER INSERT AS INSERT INTO log SELECT id FROM inserted",
    )
    assert "positive" in append(v=[1, -1], code=1).stderr
    append(v=[None, 1])
    assert column(mssql) == [None, 1]
    assert mssql.query("SELECT id FROM log ORDER BY id") == [(0,), (1,)]


def test_foreign_keys_are_checked_and_stay_trusted(tds, mssql, append):
    mssql.execute(
        "CREATE TABLE p(id int PRIMARY KEY); INSERT INTO p VALUES (1); CREATE TABLE t(id int, v int REFERENCES p)"
    )
    assert "FOREIGN KEY" in append(v=[1, 2], code=1).stderr
    append(v=[1])
    assert mssql.value("SELECT is_not_trusted FROM sys.foreign_keys") is False


@pytest.mark.parametrize("sql_type", ["varchar(5)", "nvarchar(5)", "varchar(max)", "nvarchar(max)", "text", "ntext"])
def test_trailing_blanks_empty_strings_and_nul_survive_a_load(mssql, append, sql_type):
    mssql.execute(f"CREATE TABLE t(id int, v {sql_type})")
    # Each in a load of its own, so that none is saved by the way round that another needs.
    values = ["a  ", " ", "", "\0", "a\0", "\0a", "abcd ", None]
    for value in values:
        append(v=pa.array([value], pa.string()))
    assert sorted(column(mssql), key=repr) == sorted(values, key=repr)


def test_utf_16_that_ends_in_the_byte_of_a_blank_is_not_trimmed(mssql, append):
    mssql.execute("CREATE TABLE t(id int, v nvarchar(5), w nvarchar(max))")
    values = ["a€", "†", "\u2000", "Ġ"]
    append(v=values, w=values)
    assert column(mssql) == column(mssql, "w") == values


@pytest.mark.parametrize("sql_type", ["varbinary(5)", "varbinary(max)", "image"])
def test_empty_bytes_are_not_null(mssql, append, sql_type):
    mssql.execute(f"CREATE TABLE t(id int, v {sql_type})")
    values = [b"abc", b"", None, b"\0", b"a ", b""]
    append(v=values)
    assert column(mssql) == values


@pytest.mark.parametrize(
    ("sql_type", "fits", "too_long"),
    [
        ("varchar(3)", "éé€", "abcd"),
        ("nvarchar(3)", "a😀", "ab😀"),
        (f"varchar(3) {UTF8}", "aé", "éé"),
        ("varchar(3) COLLATE Japanese_CI_AS", "a漢", "漢字"),
        ("varbinary(3)", b"abc", b"abc\0"),
    ],
)
def test_a_value_that_is_too_long_in_bytes_is_refused(mssql, append, sql_type, fits, too_long):
    mssql.execute(f"CREATE TABLE t(id int, v {sql_type})")
    assert "column v" in append(v=[fits, too_long], code=1).stderr
    append(v=[fits])
    assert column(mssql) == [fits]


def test_each_column_is_loaded_in_its_own_code_page(mssql, append):
    mssql.execute(
        "CREATE TABLE t(id int, a varchar(9), b varchar(9) COLLATE Cyrillic_General_CI_AS,"
        f" c varchar(max) {UTF8}, d nvarchar(9), e xml)"
    )
    values = {"a": "é€", "b": "Жук", "c": "漢😀", "d": "漢😀", "e": "<a>漢</a>"}
    assert "column a" in append(a=["Жук"], code=1).stderr
    append(**{name: [value] for name, value in values.items()})
    assert mssql.query("SELECT a, b, c, d, e FROM t") == [tuple(values.values())]


def test_columns_that_are_left_out_get_their_defaults(mssql, append):
    mssql.execute(
        "CREATE TABLE t(n int IDENTITY(5, 1), a int NOT NULL DEFAULT 7, id int, b AS id + 1 PERSISTED, c int, v int)"
    )
    append(v=[3])
    assert mssql.query("SELECT * FROM t") == [(5, 7, 0, 1, None, 3)]


def test_columns_that_db_lib_skips_do_not_shift_the_others(tds, mssql, append):
    mssql.execute("CREATE TABLE t(r rowversion, id int IDENTITY, c AS id * 2, v int)")
    append(v=[8, 9])
    assert mssql.query("SELECT id, c, v FROM t ORDER BY id") == [(0, 0, 8), (1, 2, 9)]


def test_types_that_db_lib_cannot_load_go_another_way(tds, mssql, append):
    mssql.execute("CREATE TABLE t(id int, v sql_variant, h hierarchyid, absent geography)")
    append(v=["text"], h=[b"\x58"])
    assert mssql.query("SELECT CAST(v AS nvarchar(9)), h, absent FROM t") == [("text", b"\x58", None)]


def test_db_libs_own_layouts_are_loaded(mssql, append):
    mssql.execute("CREATE TABLE t(id int, d decimal(38,2), m money, g uniqueidentifier, t time(3))")
    number, money, guid = Decimal(f"-{'9' * 36}.01"), Decimal("-429496.7297"), "00112233-4455-6677-8899-aabbccddeeff"
    append(d=[number], m=[money], g=[guid], t=["01:02:03.004"])
    assert mssql.query("SELECT d, m, g, t FROM t") == [(number, money, UUID(guid), time(1, 2, 3, 4000))]


@pytest.mark.parametrize("sql_type", ["datetime2(3)", "datetime", "smalldatetime"])
def test_a_time_that_the_server_would_round_is_refused(mssql, append, sql_type):
    mssql.execute(f"CREATE TABLE t(id int, v {sql_type})")
    assert "column v" in append(v=[datetime(2020, 1, 1), datetime(2020, 1, 1, 0, 0, 0, 1500)], code=1).stderr
    assert column(mssql) == []


def test_a_refused_row_leaves_no_half_row_in_the_stream(tds, mssql, append):
    mssql.execute("CREATE TABLE t(id int, a varchar(5), v int NOT NULL)")
    assert "column v is NULL" in append(a=["x", "y"], v=[1, None], code=1).stderr
    assert (column(mssql), tds.record.errors) == ([], [])


def test_a_load_of_no_rows_succeeds(mssql, append):
    mssql.execute("CREATE TABLE t(id int, v int)")
    append(v=pa.array([], pa.int32()))


def test_bulk_batches_do_not_commit_by_themselves(tds, mssql, append):
    mssql.execute("CREATE TABLE t(id int, v varchar(max))")
    tds.script.faults = [Fault("^COMMIT", "drop")]
    append(v=["x" * 100_000] * 150, code=1)
    assert sum(batch.startswith("insert bulk") for batch in tds.record.batches) > 1
    assert mssql.value("SELECT COUNT(*) FROM t") == 0


def test_a_count_that_falls_short_is_noticed(mssql, append):
    mssql.execute("CREATE TABLE t(id int, v int)", "CREATE TRIGGER skip ON t INSTEAD OF INSERT AS SET NOCOUNT ON")
    assert "trigger" in append(v=[1], code=1).stderr


def test_names_that_db_lib_pastes_into_sql_stay_names(penstock, mssql, tmp_path):
    table, name = "tä]ble %s; 漢", "cö]l %n 漢"
    mssql.execute(f"CREATE TABLE [{table.replace(']', ']]')}]([{name.replace(']', ']]')}] int, legacy ntext)")
    pq.write_table(pa.table({name: [1], "legacy": ["é"]}), tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", mssql.url, "--to-table", f'"{table}"')
    penstock.ok("copy", mssql.url, "out", "--table", f'"{table}"')
    assert_rows(tmp_path / "out", [(1, "é")])
