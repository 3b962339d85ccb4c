#include "db/odbc/dialect.h"

#include <array>

#include "core/text.h"
#include "db/login.h"

namespace penstock {
namespace {

using enum OdbcKind;

constexpr auto kPostgresSession = std::to_array<std::string_view>({
    "SET standard_conforming_strings = on; SET client_min_messages = error; SET TimeZone = UTC; SET DateStyle = ISO; "
    "SET IntervalStyle = iso_8601; SET extra_float_digits = 3; SET array_nulls = on; SET cursor_tuple_fraction = 1; "
    "SET idle_in_transaction_session_timeout = 0",
    // The planner expects a thousand fillers for each row, and would compile even a small query for them.
    "SELECT set_config(name, 'off', false) FROM pg_catalog.pg_settings WHERE name = 'jit'",
});

// psqlODBC drops offsets, eras and infinities from times, even when it is asked for text, rounds a real twice, and
// takes money for a double.
constexpr std::string_view kAsText = "CAST({0} AS text)";
constexpr auto kPostgresTypes = std::to_array<OdbcTypeRule>({
    {"bool|boolean", kBoolean},
    {"float4|real", kFloat, "CAST({0} AS float8)"},
    {"money", kDecimal, "CAST({0} AS numeric)"},
    {"numeric", kDecimal},
    {"character varying|character|json|jsonb|xml|inet|cidr", kText},
    {"uuid", kText, kAsText},
    {"date", kDate, kAsText},
    {"time|time without time zone", kTime, kAsText},
    {"timestamp|timestamp without time zone", kTimestamp, kAsText},
    {"timestamptz|timestamp with time zone", kInstant, kAsText},
});
constexpr auto kPostgresNewTypes = std::to_array<OdbcNewType>({
    {TypeId::kBoolean, "boolean"},
    {TypeId::kDecimal, "numeric({0},{1})"},
    {TypeId::kString, "text"},
    {TypeId::kBinary, "bytea"},
    {TypeId::kTimestamp, "timestamp"},
    {TypeId::kTimestampNanos, "text"},
    {TypeId::kTimestampTz, "timestamptz"},
});

constexpr OdbcDialect kPostgres{
    .dbms = "PostgreSQL",
    .name = "postgres",
    .session = kPostgresSession,
    .plain_backslashes = true,
    .limit = "SELECT {0} LIMIT {1}",
    .probe = "SELECT chr(10), CAST(1 AS int8)",
    .types = kPostgresTypes,
    .new_types = kPostgresNewTypes,
    .firm_types = true,
    .unsized_precision = 28,
    .unsized_scale = 6,
    .parses_text = true,
    .holds_nan = true,
    .search_path = "SELECT unnest(current_schemas(false))",
    .schemas = "SELECT nspname FROM pg_catalog.pg_namespace",
    .system_schemas = "pg_catalog|information_schema",
    .partitions =
        "SELECT nspname, relname FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace n ON n.oid = "
        "relnamespace WHERE relispartition",
    .heirs = R"(
WITH RECURSIVE line(heir) AS (
  SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = format('%I.%I', {0}, {1})::regclass
  UNION SELECT inhrelid FROM line JOIN pg_catalog.pg_inherits ON inhparent = heir)
SELECT nspname, relname FROM line JOIN pg_catalog.pg_class c ON c.oid = heir
JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE NOT relispartition ORDER BY 1, 2)",
    .column_facts = R"(
SELECT a.attname, format_type(b.oid, m.typmod), (a.attgenerated <> '')::int,
       (pg_get_serial_sequence(a.attrelid::regclass::text, a.attname) IS NOT NULL)::int,
       (b.typtype IN ('c', 'r', 'm', 'd') OR b.typname IN ('char', 'name', 'oid', 'money', 'interval', 'timetz')
        OR b.typcategory = 'A' AND (m.typmod >= 0 OR b.typname NOT IN ('_text', '_varchar')))::int, 0
FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
JOIN pg_catalog.pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid), greatest(a.atttypmod, t.typtypmod) m(typmod)
WHERE a.attrelid = format('%I.%I', {0}, {1})::regclass AND a.attnum > 0 AND NOT a.attisdropped)",
    .referrers = R"(
WITH own(relid) AS (SELECT format('%I.%I', {0}, {1})::regclass),
     family AS (TABLE own UNION SELECT p.relid FROM own, pg_partition_tree(own.relid) p)
SELECT nspname, relname, reached::int FROM (
  SELECT conrelid, confdeltype IN ('c', 'n', 'd') FROM pg_catalog.pg_constraint WHERE contype = 'f' AND confrelid IN (TABLE family)
  UNION SELECT inhrelid, true FROM pg_catalog.pg_inherits WHERE inhparent IN (TABLE family)) other(relid, reached)
JOIN pg_catalog.pg_class c ON c.oid = relid JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
WHERE relid NOT IN (TABLE family))",
    .why_unloadable = "SELECT 'has row security' WHERE row_security_active(format('%I.%I', {0}, {1})::regclass)",
    .row_security = "SELECT 1 WHERE row_security_active(format('%I.%I', {0}, {1})::regclass)",
    .set_zone = "SET TimeZone = {0}",
    .begin_snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    .guard_table = "LOCK TABLE {0} IN ACCESS SHARE MODE",
    .nests_any_query = true,
    .refetches_in_block = true,
    // Not the driver's own UseDeclareFetch, whose fetches SQLCancel does not reach.
    .open_cursor = "DECLARE penstock_rows NO SCROLL CURSOR FOR {0}",
    // OFFSET keeps the query's expressions from being worked out twice. Neither step can reorder its rows.
    .with_fillers = R"(
SELECT {0}, filler FROM (
  SELECT *, pg_catalog.generate_series(0, {3}) AS filler FROM (SELECT * FROM {1} q({2}) OFFSET 0) once) filled)",
    .measure = "CAST(pg_catalog.octet_length(pg_catalog.concat({0})) AS int8)",
    .fetch_cursor = "FETCH {0} FROM penstock_rows",
    .close_cursor = "CLOSE penstock_rows",
    .makes_schemas = true,
    .begin_load = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
    // The lock that postgres:// takes.
    .try_lock_name = "SELECT 1 WHERE pg_try_advisory_xact_lock(1885695603, hashtext(lower({0})) & 2147483647)",
    .before_delete = "SET CONSTRAINTS ALL DEFERRED",
    .name_type = "text",
    .scratch = "pg_temp.{0}",
    .create_scratch = "CREATE TEMP TABLE {0} ON COMMIT DROP AS SELECT {1} FROM {2} WITH NO DATA",
    .analyze = "ANALYZE {0}",
    .update_from = "UPDATE {0} t SET {2} FROM {1} s WHERE {3}",
    .differ = "CAST({0} AS text) IS DISTINCT FROM CAST({1} AS text)",
    .override_counters = " OVERRIDING SYSTEM VALUE",
    .advance_counter = R"(
SELECT CASE WHEN highest >= coalesce(pg_sequence_last_value(seqrelid), highest)
            THEN setval(seqrelid, greatest(highest + seqincrement, nextval(seqrelid)), false) END
FROM pg_catalog.pg_sequence, (SELECT max({1}) FROM {0}) loaded(highest)
WHERE seqrelid = pg_get_serial_sequence({2}, {3})::regclass AND seqincrement > 0
  AND has_sequence_privilege(seqrelid, 'UPDATE') AND has_sequence_privilege(seqrelid, 'SELECT'))",
};

constexpr auto kSqlServerSession = std::to_array<std::string_view>({
    "SET TEXTSIZE 2147483647; SET NOCOUNT OFF; SET ANSI_WARNINGS ON; SET ARITHABORT ON; SET QUOTED_IDENTIFIER ON; "
    "SET ANSI_NULL_DFLT_ON ON; SET DATEFORMAT ymd",
});

// Drivers spell times in ways of their own, and FreeTDS as its locales.conf says.
constexpr std::string_view kAsIsoText = "CONVERT(varchar(40), {0}, 121)";
constexpr auto kSqlServerTypes = std::to_array<OdbcTypeRule>({
    {"date", kDate, kAsIsoText},
    {"time", kTime, kAsIsoText},
    {"datetime2", kTimestamp, kAsIsoText},
    {"datetime", kTimestamp, kAsIsoText, 300 * 60},
    {"smalldatetime", kTimestamp, kAsIsoText, 1},
    {"datetimeoffset", kOffsetTimestamp, kAsIsoText, 0, "CAST(? AS datetimeoffset)"},
    {"money|smallmoney", kDecimal, "CAST({0} AS decimal(19,4))"},
    {"xml", kText, "CAST({0} AS nvarchar(max))"},
    {"geography|geometry|hierarchyid", kBinary, "CAST({0} AS varbinary(max))"},
    {"sql_variant", kUnknown},
});
constexpr auto kSqlServerNewTypes = std::to_array<OdbcNewType>({
    {TypeId::kString, "nvarchar(max)", "nvarchar(450) COLLATE Latin1_General_BIN2"},
    {TypeId::kBinary, "varbinary(max)", "varbinary(900)"},
    {TypeId::kDate, "date"},
    {TypeId::kTimestamp, "datetime2(6)"},
    {TypeId::kTimestampNanos, "datetime2(7)"},
    {TypeId::kTimestampTz, "datetimeoffset(6)"},
});

constexpr OdbcDialect kSqlServer{
    .dbms = "Microsoft SQL Server",
    .name = "sqlserver",
    .session = kSqlServerSession,
    .text_prefix = "N",
    .plain_backslashes = true,
    .limit = "SELECT TOP ({1}) {0}",
    .types = kSqlServerTypes,
    .new_types = kSqlServerNewTypes,
    .firm_types = true,
    .firm_lengths = true,
    .parses_text = true,
    .holds_nul = true,
    .search_path = "SELECT name FROM (SELECT SCHEMA_NAME(), 1 UNION ALL SELECT 'dbo', 2) s(name, place) ORDER BY place",
    .schemas = "SELECT name FROM sys.schemas",
    .system_schemas = "sys|information_schema",
    .column_facts = R"(
SELECT name, type + CASE
    WHEN type IN ('char', 'varchar', 'binary', 'varbinary', 'nchar', 'nvarchar') AND max_length < 0 THEN '(max)'
    WHEN type IN ('char', 'varchar', 'binary', 'varbinary') THEN CONCAT('(', max_length, ')')
    WHEN type IN ('nchar', 'nvarchar') THEN CONCAT('(', max_length / 2, ')')
    WHEN type IN ('decimal', 'numeric') THEN CONCAT('(', precision, ',', scale, ')')
    WHEN type IN ('time', 'datetime2', 'datetimeoffset') THEN CONCAT('(', scale, ')') ELSE '' END,
  CASE WHEN is_computed = 1 OR type = 'timestamp' OR generated_always_type <> 0 THEN 1 ELSE 0 END, CAST(is_identity AS int),
  CASE type WHEN 'xml' THEN 1 ELSE 0 END,
  CASE WHEN type IN ('char', 'varchar', 'text') AND collation_name NOT LIKE '%UTF8' THEN 1 ELSE 0 END
FROM (SELECT *, TYPE_NAME(CASE WHEN system_type_id = 240 THEN user_type_id ELSE system_type_id END) AS type
      FROM sys.columns WHERE object_id = OBJECT_ID(QUOTENAME({0}) + '.' + QUOTENAME({1}))) c)",
    // SQLForeignKeys gives this server's own codes for the rules.
    .referrers = R"(
SELECT OBJECT_SCHEMA_NAME(parent_object_id), OBJECT_NAME(parent_object_id), CASE delete_referential_action WHEN 0 THEN 0 ELSE 1 END
FROM sys.foreign_keys WHERE referenced_object_id = OBJECT_ID(QUOTENAME({0}) + '.' + QUOTENAME({1})))",
    .why_unloadable = R"(
SELECT 'has an INSTEAD OF trigger' FROM sys.triggers
WHERE parent_id = OBJECT_ID(QUOTENAME({0}) + '.' + QUOTENAME({1})) AND is_instead_of_trigger = 1 AND is_disabled = 0)",
    .snapshot_allowed = "SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND snapshot_isolation_state = 1",
    .before_snapshot = "SET TRANSACTION ISOLATION LEVEL SNAPSHOT",
    .count = "COUNT_BIG",
    .makes_schemas = true,
    .try_lock_name = R"(
DECLARE @got int, @name nvarchar(255) = LOWER(N'penstock ' + {0});
EXEC @got = sp_getapplock @Resource = @name, @LockMode = 'Exclusive', @LockOwner = 'Session', @LockTimeout = 0;
SELECT 1 WHERE @got >= 0)",
    .name_type = "nvarchar(1000) COLLATE Latin1_General_BIN2",
    .scratch = "#{0}",
    // The UNION keeps a counter from being copied.
    .create_scratch = "SELECT {1} INTO {0} FROM {2} WHERE 1 = 0 UNION ALL SELECT {1} FROM {2} WHERE 1 = 0",
    .update_from = "UPDATE t SET {2} FROM {0} t JOIN {1} s ON {3}",
    .savepoint = "SAVE TRANSACTION penstock",
    .rollback_to = "ROLLBACK TRANSACTION penstock",
    // The literal takes the column's collation, and with it the code page.
    .keeps_character = R"(
SELECT 1 WHERE CAST({2} AS varbinary(8)) = CAST(CAST(CAST(
  COALESCE((SELECT CAST({1} AS nvarchar(2)) FROM {0} WHERE 1 = 0), {2}) AS varchar(8)) AS nvarchar(4)) AS varbinary(8)))",
    .allow_counters = "SET IDENTITY_INSERT {0} {1}",
    .counters_follow = true,
};

constexpr auto kOracleSession = std::to_array<std::string_view>({
    "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN' TIME_ZONE = '+00:00' "
    "NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' "
    "NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF TZH:TZM'",
});

// A NUMBER with no precision is reported as a double, and so is FLOAT, which is a decimal too. A DATE has a time.
constexpr auto kOracleTypes = std::to_array<OdbcTypeRule>({
    {"number|float|double precision", kDecimal},
    {"binary_float", kFloat},
    {"binary_double", kDouble},
    {"date", kTimestamp, "TRIM(TO_CHAR({0}, 'SYYYY-MM-DD HH24:MI:SS'))"},
    {"timestamp", kTimestamp, "TRIM(TO_CHAR({0}, 'SYYYY-MM-DD HH24:MI:SS.FF'))"},
    {"timestamp with time zone|timestamp with local time zone", kOffsetTimestamp,
     "TRIM(TO_CHAR({0}, 'SYYYY-MM-DD HH24:MI:SS.FF TZH:TZM'))"},
});
constexpr auto kOracleNewTypes = std::to_array<OdbcNewType>({
    {TypeId::kBoolean, "NUMBER(1)"},
    {TypeId::kInt8, "NUMBER(3)"},
    {TypeId::kInt16, "NUMBER(5)"},
    {TypeId::kInt32, "NUMBER(10)"},
    {TypeId::kInt64, "NUMBER(19)"},
    {TypeId::kFloat, "BINARY_FLOAT"},
    {TypeId::kDouble, "BINARY_DOUBLE"},
    {TypeId::kString, "CLOB", "VARCHAR2(1000 CHAR)"},
    {TypeId::kBinary, "BLOB", "RAW(1000)"},
    {TypeId::kDate, "DATE"},
    {TypeId::kTimestamp, "TIMESTAMP(6)"},
    {TypeId::kTimestampNanos, "TIMESTAMP(9)"},
    {TypeId::kTimestampTz, "TIMESTAMP(6) WITH TIME ZONE"},
});

constexpr std::string_view kFetchFirst = "SELECT {0} FETCH FIRST {1} ROWS ONLY";
constexpr std::string_view kLockExclusive = "LOCK TABLE {0} IN EXCLUSIVE MODE";

constexpr OdbcDialect kOracle{
    .dbms = "Oracle",
    .name = "oracle",
    .session = kOracleSession,
    .plain_backslashes = true,
    .limit = kFetchFirst,
    .types = kOracleTypes,
    .new_types = kOracleNewTypes,
    .firm_types = true,
    .firm_lengths = true,
    .unsized_precision = 38,
    .unsized_digits = 38,
    .parses_text = true,
    .empty_is_null = true,
    .holds_nul = true,
    .holds_nan = true,
    .search_path = "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM dual",
    .schemas = "SELECT username FROM all_users",
    .system_schemas = "sys|system|public|xdb|mdsys|ctxsys|olapsys|ordsys|orddata|wmsys|lbacsys|gsmadmin_internal",
    .column_facts = R"(
SELECT column_name, data_type || CASE
    WHEN data_type = 'NUMBER' AND data_scale IS NOT NULL THEN '(' || NVL(data_precision, 38) || ',' || data_scale || ')'
    WHEN char_length > 0 THEN '(' || char_length || ')' WHEN data_type = 'RAW' THEN '(' || data_length || ')' END,
  DECODE(virtual_column, 'YES', 1, 0), DECODE(identity_column, 'YES', 1, 0), DECODE(data_type, 'FLOAT', 1, 0),
  CASE WHEN character_set_name = 'CHAR_CS' AND
    (SELECT value FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET') <> 'AL32UTF8' THEN 1 ELSE 0 END
FROM all_tab_cols WHERE owner = {0} AND table_name = {1})",
    .set_zone = "ALTER SESSION SET TIME_ZONE = {0}",
    .begin_snapshot = "SET TRANSACTION READ ONLY",
    .lock_table = kLockExclusive,
    // Only this kind of table is made without a commit.
    .scratch = "ORA$PTT_{0}",
    .create_scratch = "CREATE PRIVATE TEMPORARY TABLE {0} ON COMMIT DROP DEFINITION AS SELECT {1} FROM {2} WHERE 1 = 0",
};

constexpr auto kDb2Types = std::to_array<OdbcTypeRule>({
    {"decfloat", kDecimal},
    {"clob|dbclob|graphic|vargraphic|long vargraphic|xml", kText},
    {"blob", kBinary},
});
constexpr auto kDb2NewTypes = std::to_array<OdbcNewType>({
    {TypeId::kBoolean, "BOOLEAN"},
    {TypeId::kString, "CLOB(1G)", "VARCHAR(255)"},
    {TypeId::kBinary, "BLOB(1G)", "VARBINARY(255)"},
    {TypeId::kTimestamp, "TIMESTAMP(6)"},
    {TypeId::kTimestampNanos, "TIMESTAMP(9)"},
});

// Db2 for Linux, Unix and Windows. Its editions for z/OS and IBM i have other names, and other catalogs.
constexpr OdbcDialect kDb2{
    .dbms = "DB2/",
    .name = "db2",
    .plain_backslashes = true,
    .limit = kFetchFirst,
    .types = kDb2Types,
    .new_types = kDb2NewTypes,
    .firm_types = true,
    .firm_lengths = true,
    .holds_nul = true,
    .search_path = "SELECT RTRIM(CURRENT SCHEMA) FROM SYSIBM.SYSDUMMY1",
    .schemas = "SELECT RTRIM(schemaname) FROM syscat.schemata",
    .system_schemas = "sysibm|syscat|sysstat|sysibmadm|syspublic|systools",
    .column_facts = R"(
SELECT colname, '', CASE WHEN generated <> ' ' AND identity = 'N' THEN 1 ELSE 0 END, CASE identity WHEN 'Y' THEN 1 ELSE 0 END,
  CASE typename WHEN 'DECFLOAT' THEN 1 WHEN 'XML' THEN 1 ELSE 0 END, CASE WHEN codepage IN (0, 1200, 1208) THEN 0 ELSE 1 END
FROM syscat.columns WHERE tabschema = {0} AND tabname = {1})",
    .makes_schemas = true,
    .lock_table = kLockExclusive,
    .savepoint = "SAVEPOINT penstock ON ROLLBACK RETAIN CURSORS",
};

constexpr auto kDialects = std::to_array<OdbcDialect>({
    kPostgres,
    kSqlServer,
    kOracle,
    kDb2,
    // These drivers cut the digits of reals, and the servers take values that do not fit.
    {.dbms = "MySQL", .instead = "mysql://"},
    {.dbms = "MariaDB", .instead = "mariadb://"},
    {.dbms = "SQLite", .instead = "sqlite:"},
    {.name = "standard"},
});

}  // namespace

const OdbcDialect& ChooseOdbcDialect(std::string_view dbms) {
  const std::optional<std::string> chosen = Environment("PENSTOCK_ODBC_DIALECT");
  for (const OdbcDialect& dialect : kDialects) {
    if (chosen ? *chosen == dialect.name : Lower(dbms).starts_with(Lower(dialect.dbms))) return dialect;
  }
  throw Error(ErrorKind::kUsage, "PENSTOCK_ODBC_DIALECT is not postgres, sqlserver, oracle, db2 or standard");
}

}  // namespace penstock
