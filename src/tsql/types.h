#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/schema.h"
#include "tsql/cell.h"

namespace penstock {

inline constexpr const char* kSqlServerDialect = "sqlserver";
inline constexpr int kWesternCodePage = 1252;

// One of the server's own types. An alias is known by the type that it stands for.
struct TsqlType {
  static constexpr int kMax = -1;

  std::string name;
  TdsType wire = TdsType::kText;
  int length = kMax;  // Of text and bytes: in UTF-16 units or in bytes.
  int precision = 0;
  int scale = 0;

  // Reads a declaration such as nvarchar(20), and nothing else.
  static std::optional<TsqlType> Parse(std::string_view declaration);
  // From the figures of sys.columns. A name that we do not know is taken for text, as the server sends such types.
  static TsqlType Of(std::string_view name, int bytes, int precision, int scale);
  std::string ToString() const;

  bool has_code_page() const { return name == "char" || name == "varchar" || name == "text"; }
  bool is_padded() const { return name == "char" || name == "nchar" || name == "binary"; }
  // It can be sorted, and sent by bulk copy, as the large legacy types, XML, variants and CLR types cannot.
  bool is_plain() const;
  // The type that holds all of its values; but for datetime2(7), only those of whole microseconds.
  Type ours() const;
};

struct SqlServerColumn {
  std::string name;
  TsqlType type;
  std::string collation{};
  int code_page = 0;  // If the type has one.
  bool nullable = true;
  // These are known only of a table's.
  bool identity = false;
  bool generated = false;  // Computed, a rowversion, or the end of a period.
  bool has_default = false;
  std::string default_id{};
  bool keeps_padding = true;    // Without ANSI_PADDING the server drops blanks and zeros at the end.
  bool suits_bulk_copy = true;  // A table with any column that does not is loaded by INSERT.
};

// The `source_type` names the collation, unless it is the database's, ignores case only, and has the Western code page.
Column MapSqlServerColumn(const SqlServerColumn& column, std::string_view database_collation);

enum class TsqlColumnUse : uint8_t { kValue, kKey };

// The declaration for a new column. Throws if no type holds its values.
std::string TsqlTypeFor(const Column& column, const std::string& dialect, TsqlColumnUse use);
// The same of one outside the key, in its parts.
SqlServerColumn TsqlColumnFor(const Column& column, const std::string& dialect);

}  // namespace penstock
