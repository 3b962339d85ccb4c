#include "db/mysql/new_columns.h"

#include <algorithm>
#include <limits>

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"
#include "db/mysql/column_type.h"

namespace penstock {
namespace {

// InnoDB's limits, with its usual pages and row format.
constexpr int64_t kKeyBytes = 3072;
constexpr int64_t kRowBytes = 65'535;
constexpr int64_t kInPageBytes = 8000;
// A value that may be longer than the first can move out of the page, and then counts as the second.
constexpr int64_t kLongestInPage = 255;
constexpr int64_t kMovedBytes = 41;
constexpr int64_t kFixedBytes = 32;  // No number or time takes more.

// The names of the types that are for such values.
std::string_view NamesFor(const Type& type) {
  if (type.id == TypeId::kString)
    return "char varchar tinytext text mediumtext longtext enum set json time decimal uuid inet4 inet6";
  if (type.id == TypeId::kBinary) {
    return "binary varbinary tinyblob blob mediumblob longblob vector geometry point linestring polygon multipoint "
           "multilinestring multipolygon geometrycollection";
  }
  if (type.id == TypeId::kTimestampNanos) return "varchar";
  return type.is_temporal() ? "date datetime timestamp"
                            : "tinyint smallint mediumint int bigint bit year float double decimal";
}

std::optional<MysqlColumnType> OwnType(const Column& column, const MysqlKnows& knows) {
  std::optional<MysqlColumnType> type =
      MysqlColumnType::Parse(column.source_type == "geomcollection" ? "geometrycollection" : column.source_type);
  if (!type || column.cast || !IsAmong(type->name, NamesFor(column.type)) || type->hides_members()) return std::nullopt;
  if (IsAmong(type->name, "uuid inet4 inet6") && !knows(Formatted("CAST(NULL AS {})", type->name))) return std::nullopt;
  if (type->name == "vector" && !knows("VECTOR_DIM(NULL)")) return std::nullopt;
  return type;
}

std::string PlainType(const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return "bit(1)";
    case TypeId::kDecimal:
      // MySQL keeps at most 30 places. A value that needs more is refused.
      return Formatted("decimal({},{})", type.precision, std::min(type.scale, 30));
    case TypeId::kString:
      return "longtext";
    case TypeId::kBinary:
      return "longblob";
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return "datetime(6)";
    case TypeId::kTimestampNanos:
      return "varchar(32)";  // Its own times end at the microsecond.
    default:
      return type.ToString();
  }
}

// The most characters or bytes that a database which enforces it lets the column hold; or 0.
int DeclaredLength(const Column& column, const std::string& dialect) {
  if (column.cast || (dialect != "postgres" && dialect != "sqlserver")) return 0;
  const std::string& declared = column.source_type;
  const size_t open = declared.find('(');
  const std::string name = declared.substr(0, open);
  const bool sized = column.type.id == TypeId::kString
                         ? name == "character varying" || IsAmong(name, "character char varchar nchar nvarchar")
                         : column.type.id == TypeId::kBinary && IsAmong(name, "binary varbinary");
  if (!sized || open == std::string::npos) return 0;
  const auto type = MysqlColumnType::Parse(declared.substr(open, declared.find(')') + 1 - open));
  return type ? type->length : 0;
}

struct NewColumn {
  MysqlColumnType type;
  bool own;
  bool in_key;
  int length;  // As its source declared it, or 0.

  bool is_text() const { return type.name.ends_with("char") || type.name.ends_with("text"); }
  bool is_unlimited() const { return type.name.ends_with("text") || type.name.ends_with("blob"); }
  bool has_length() const { return is_text() || is_unlimited() || type.name.ends_with("binary"); }
  int64_t unit() const { return is_text() ? type.character_bytes() : 1; }
  int64_t bytes() const { return length > 0 ? length * unit() : std::numeric_limits<int>::max(); }

  // CHAR would drop blanks, and BINARY would pad.
  void Limit(int64_t units) {
    type.name = is_text() ? "varchar" : "varbinary";
    type.sql = Formatted("{}({})", type.name, units);
    length = static_cast<int>(units);
  }
};

NewColumn Draft(const Column& column, const std::string& dialect, bool in_key, const MysqlKnows& knows) {
  if (const Type& type = column.type; type.is_nested()) {
    // MySQL's json rounds numbers that are not integers, and keeps only one of two equal keys.
    const bool lossy = std::ranges::any_of(std::array{TypeId::kFloat, TypeId::kDouble, TypeId::kDecimal, TypeId::kMap},
                                           [&](TypeId id) { return type.Holds(id); });
    return {MysqlColumnType::Parse(lossy || in_key ? PlainType({}) : "json").value(), false, in_key, 0};
  }
  if (std::optional<MysqlColumnType> own = dialect == "mysql" ? OwnType(column, knows) : std::nullopt)
    return {*own, true, in_key, own->length};
  const MysqlColumnType plain = MysqlColumnType::Parse(PlainType(column.type)).value();
  return {plain, false, in_key, plain.length > 0 ? plain.length : DeclaredLength(column, dialect)};
}

// An index takes no column of unlimited length. Those that want the least get it, and the others share the rest.
void FitKey(std::vector<NewColumn>& columns) {
  std::vector<NewColumn*> parts;
  int64_t room = kKeyBytes;
  int64_t wanted = 0;
  for (NewColumn& column : columns) {
    if (!column.in_key) continue;
    if (column.has_length()) wanted += parts.emplace_back(&column)->bytes();
    if (!column.has_length()) room -= kFixedBytes;
  }
  const auto as_it_was = [](const NewColumn* part) { return part->own && !part->is_unlimited(); };
  if (wanted <= kKeyBytes && std::ranges::all_of(parts, as_it_was)) return;
  std::ranges::sort(parts, {}, &NewColumn::bytes);
  for (int64_t left = std::ssize(parts); NewColumn* part : parts) {
    const int64_t share = room / left--;
    if (part->is_unlimited() || part->bytes() > share) part->Limit(std::min(part->bytes(), share) / part->unit());
    room -= part->bytes();
  }
}

// Gives the other columns their declared lengths, in their order, while the row has room.
void FitRow(std::vector<NewColumn>& columns) {
  int64_t row = 0;
  int64_t in_page = 0;
  for (const NewColumn& column : columns) {
    const bool limited = column.has_length() && !column.is_unlimited();
    row += limited ? column.bytes() + 3 : kFixedBytes;
    in_page += limited ? column.bytes() + 2 : kMovedBytes;
  }
  for (NewColumn& column : columns) {
    if (column.own || !column.is_unlimited() || row + column.bytes() > kRowBytes) continue;
    const int64_t more = column.bytes() > kLongestInPage ? 0 : column.bytes() + 1 - kMovedBytes;
    if (more > 0 && in_page + more > kInPageBytes) continue;
    row += column.bytes();
    in_page += more;
    column.Limit(column.length);
  }
}

// MySQL and MariaDB each have collations that the other lacks. Plain _bin ones ignore blanks at the end.
std::string Collation(const MysqlColumnType& type, const MysqlKnows& knows) {
  std::vector<std::string> choices = {"utf8mb4_0900_bin", "utf8mb4_nopad_bin"};
  if (!type.collation.empty()) choices.insert(choices.begin(), type.collation);
  if (!type.collation.empty() && type.charset() != "utf8mb4")
    choices.insert(choices.begin() + 1, {type.charset() + "_nopad_bin", type.charset() + "_bin"});
  const auto known = std::ranges::find_if(choices, [&](const std::string& name) {
    return knows(Formatted("CONVERT('' USING `{}`) COLLATE `{}`", name.substr(0, name.find('_')), name));
  });
  const std::string name = known == choices.end() ? "utf8mb4_bin" : *known;
  return Formatted(" CHARACTER SET {} COLLATE {}", name.substr(0, name.find('_')), name);
}

}  // namespace

bool IsAmong(const std::string& name, std::string_view names) {
  return std::ranges::contains(SplitAt(names, ' '), name);
}

bool RecentMysqlKnows(const std::string& expression) {
  return !expression.starts_with("CAST") && !expression.contains("nopad") && !expression.contains("uca1400");
}

std::vector<std::string> MysqlTypesFor(const Schema& schema, const std::vector<std::string>& key,
                                       const MysqlKnows& knows) {
  std::vector<NewColumn> columns;
  columns.reserve(schema.columns.size());
  for (const Column& column : schema.columns)
    columns.push_back(Draft(column, schema.dialect, std::ranges::contains(key, column.name), knows));
  FitKey(columns);
  FitRow(columns);
  std::vector<std::string> types;
  for (const NewColumn& made : columns) {
    const Column& column = schema.columns[types.size()];
    std::string& sql = types.emplace_back(made.type.sql);
    if (made.is_text() || !made.type.members.empty()) sql += Collation(made.type, knows);
    if (made.type.name == "datetime" && column.type.id == TypeId::kTimestampTz)
      sql += Formatted(" COMMENT '{}'", kMysqlInstantComment);
    // Without explicit_defaults_for_timestamp, it would be NOT NULL.
    if (made.type.name == "timestamp" && !column.not_null && !made.in_key) sql += " NULL";
  }
  return types;
}

}  // namespace penstock
