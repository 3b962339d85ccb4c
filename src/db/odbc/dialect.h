#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/formatted.h"
#include "core/type.h"

// All that ODBC leaves to each database, as data. In statements, {0}, {1} and so on stand for what the comments list;
// an empty one means that the database has no such thing. The defaults are those for a database that we do not know.
namespace penstock {

// What a column holds, whatever its database calls it.
enum class OdbcKind : uint8_t {
  kUnknown,  // No conversion of the driver's can be trusted with it.
  kBoolean,
  kTinyInt,
  kSmallInt,
  kInteger,
  kBigInt,
  kFloat,
  kDouble,
  kDecimal,
  kText,
  kBinary,
  kDate,
  kTime,
  kTimestamp,
  kInstant,
  kOffsetTimestamp,  // A local time and its offset, which only text keeps.
};

// For a type that the driver misreports or damages, or has a code of its own for.
struct OdbcTypeRule {
  std::string_view names;  // In lower case, without sizes, and with | between them.
  OdbcKind kind;
  std::string_view select{};         // What to select instead of the column {0}.
  uint16_t ticks_per_minute = 0;     // If times are rounded to steps that are no power of ten.
  std::string_view parameter = "?";  // What stands for a value in an INSERT.
};

// For a new column, where SQLGetTypeInfo would mislead. {0} and {1} are a decimal's precision and scale.
struct OdbcNewType {
  TypeId id;
  std::string_view sql;
  std::string_view sql_in_key = sql;
};

struct OdbcDialect {
  std::string_view dbms{};     // How SQL_DBMS_NAME starts.
  std::string_view name{};     // As in Schema::dialect.
  std::string_view instead{};  // The kind of place to use, if drivers for this database are known to change values.
  std::span<const std::string_view> session{};  // Run after connecting.
  std::string_view text_prefix{};               // Before a literal.
  bool plain_backslashes = false;               // Known to mean nothing in a literal.
  std::string_view limit{};                     // What follows SELECT {0}, and a number of rows {1}.
  // Gives a line feed and a 64-bit integer, for a driver that has settings which change those.
  std::string_view probe{};

  // Types.
  std::span<const OdbcTypeRule> types{};
  std::span<const OdbcNewType> new_types{};
  bool firm_types = false;    // Values are of the types that the driver reports.
  bool firm_lengths = false;  // And no longer than it reports.
  int unsized_precision = 0;  // What it reports for a number that has no precision.
  int unsized_scale = 0;
  int unsized_digits = 0;    // The most that such a number keeps, if it rounds others.
  bool parses_text = false;  // The server reads ISO 8601 and numbers from a parameter of text.
  bool empty_is_null = false;
  bool holds_nul = false;
  bool holds_nan = false;

  // The catalog. {0} and {1} are a schema and a table, as literals.
  std::string_view search_path = "SELECT CURRENT_SCHEMA";  // The first is where new tables go.
  std::string_view schemas{};
  std::string_view system_schemas{};  // With | between them.
  std::string_view partitions{};      // The schema and name of each.
  // The schema and name of each table whose rows are read with this one's, unless it is named with ONLY.
  std::string_view heirs{};
  // For each column: its name; its declared type; and 1 or 0 for whether it is generated, has a counter, may drop parts
  // of a text that it is given, and has a code page, in which characters outside ASCII may be replaced.
  std::string_view column_facts{};
  // For each table that depends on it: schema, name, and 1 if deletes reach it. Otherwise SQLForeignKeys is asked.
  std::string_view referrers{};
  // Gives a row that completes "the table ...", if the server's counts would not show what a load did to it.
  std::string_view why_unloadable{};

  // Reading.
  std::string_view row_security{};      // Gives a row if the login may not see all of the table {1} in the schema {0}.
  std::string_view set_zone{};          // The name {0}.
  std::string_view snapshot_allowed{};  // Gives a row if it is, where that varies.
  std::string_view before_snapshot{};   // Outside the transaction.
  std::string_view begin_snapshot{};    // First in it.
  std::string_view guard_table{};       // Keeps away from the table {0} those changes that ignore snapshots.
  std::string_view count = "COUNT";     // One that does not overflow at 2^31.
  bool nests_any_query = false;         // In FROM.
  bool refetches_in_block = false;      // SQLSetPos and SQLGetData work on the bound columns of a block cursor.
  // For a driver that would hold the whole result in memory.
  std::string_view open_cursor{};  // The query {0}.
  // Fetches count rows, not bytes. So this gives the items {0} of the query {1}, whose columns it names {2}, and after
  // each row {3} more; with a last column, "filler", that is 0 for the first of them.
  std::string_view with_fillers{};
  std::string_view measure{};       // The bytes that the driver gets for the column {0}, and 0 for NULL.
  std::string_view fetch_cursor{};  // A number of rows {0}.
  std::string_view close_cursor{};

  // Loading.
  bool makes_schemas = false;
  std::string_view begin_load{};
  std::string_view try_lock_name{};  // The literal {0}. Gives a row if it got the lock.
  std::string_view lock_table{};     // The table {0}.
  std::string_view before_delete{};
  std::string_view name_type = "VARCHAR(500)";  // For the table of run IDs.
  std::string_view rename = "ALTER TABLE {0} RENAME TO {1}";
  std::string_view scratch{};  // A temporary table's name, from the word {0}. Otherwise it is an ordinary one.
  std::string_view create_scratch = "CREATE TABLE {0} AS (SELECT {1} FROM {2}) WITH NO DATA";
  std::string_view analyze{};
  // The table {0} as t, the scratch table {1} as s, assignments {2} and a condition {3}.
  std::string_view update_from = "MERGE INTO {0} t USING {1} s ON ({3}) WHEN MATCHED THEN UPDATE SET {2}";
  std::string_view differ = "({0} <> {1} OR ({0} IS NULL AND {1} IS NOT NULL) OR ({0} IS NOT NULL AND {1} IS NULL))";
  std::string_view savepoint = "SAVEPOINT penstock";
  std::string_view rollback_to = "ROLLBACK TO SAVEPOINT penstock";
  // Gives a row if the code page of the table {0}'s column {1} has the character {2}. Otherwise only ASCII is loaded.
  std::string_view keeps_character{};
  std::string_view override_counters{};  // In an INSERT, after the columns.
  std::string_view allow_counters{};     // Around an INSERT: the table {0}, and ON or OFF {1}.
  bool counters_follow = false;          // They move past the values that are given.
  // The table {0} and column {1}, and the same as literals {2} and {3}. Gives a row if it could.
  std::string_view advance_counter{};
};

// Goes by SQL_DBMS_NAME, unless PENSTOCK_ODBC_DIALECT names one.
const OdbcDialect& ChooseOdbcDialect(std::string_view dbms);

template <class... Arguments>
std::string Fill(std::string_view statement, const Arguments&... arguments) {
  return FormattedFrom(statement, std::make_format_args(arguments...));
}

}  // namespace penstock
