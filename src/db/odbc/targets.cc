#include "db/odbc/targets.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

using enum OdbcKind;

constexpr size_t kGuidCharacters = 36;

TargetColumn ToTarget(const OdbcColumn& column, const OdbcDialect& dialect) {
  const OdbcType type = MapOdbcColumn(column, dialect);
  const OdbcTargetCode code{.sql_type = column.sql_type,
                            .ticks_per_minute = type.rule != nullptr ? type.rule->ticks_per_minute : uint16_t{0},
                            .kind = type.kind,
                            .scale = static_cast<uint8_t>(std::clamp(type.scale, 0, 255)),
                            .counter = column.facts.counter,
                            .has_code_page = column.facts.has_code_page};
  const bool interval = column.sql_type >= SQL_INTERVAL_YEAR && column.sql_type <= SQL_INTERVAL_MINUTE_TO_SECOND;
  TargetColumn target{.column = type.column,
                      .limits = {.refuses_nul = !dialect.holds_nul, .refuses_nan = !dialect.holds_nan},
                      .has_default = column.facts.has_default || column.facts.counter,
                      .generated = column.facts.generated,
                      .reads_loosely = column.facts.reads_loosely || interval,
                      .code = std::bit_cast<int64_t>(code)};
  ValueLimits& limits = target.limits;
  if (type.kind == kBinary) limits.bytes = type.length;
  if (type.kind == kText) {
    limits.padded = column.sql_type == SQL_CHAR || column.sql_type == SQL_WCHAR;
    limits.characters = column.sql_type == SQL_GUID ? kGuidCharacters : type.length;
    // A length that may be wrong is still better than a server that may cut in silence.
    const bool sized = limits.padded || column.sql_type == SQL_VARCHAR || column.sql_type == SQL_WVARCHAR;
    if (dialect.column_facts.empty() && sized && column.size > 0) limits.characters = column.size;
  }
  if (type.kind == kDecimal && type.length && (type.column.typing == Typing::kUnknown || type.scale < 0))
    limits.fraction_digits = type.scale;
  if (type.kind == kDecimal && !type.length && dialect.unsized_digits > 0)
    limits.significant_digits = dialect.unsized_digits;
  if (type.kind >= kTime) limits.fraction_digits = std::max(type.scale, 0);
  if (type.kind == kTime) limits.only_characters = "0123456789:.";
  // Only a timestamp that may be finer than a microsecond is hinted here; the others' types are what we go by.
  if (target.column.typing == Typing::kHinted && (type.kind != kTimestamp || type.scale <= 6))
    target.column.typing = Typing::kFirm;
  return target;
}

// A declaration may come from a file, so it is used only if it is nothing but words and one list of sizes.
bool IsPlainDeclaration(const std::string& type) {
  const size_t open = std::min(type.find('('), type.size());
  const size_t close = type.find(')');
  if (open == type.size()) return true;
  const std::string sizes = type.substr(open + 1, close - open - 1);
  return close != std::string::npos && (sizes == "max" || sizes.find_first_not_of("0123456789,-") == std::string::npos);
}

// ODBC's types that hold every value of one of ours, best first.
std::vector<SQLSMALLINT> SqlTypesFor(TypeId id, OdbcColumnUse use) {
  const bool key = use == OdbcColumnUse::kKey;
  switch (id) {
    case TypeId::kBoolean:
      return {SQL_BIT, SQL_SMALLINT, SQL_INTEGER};
    case TypeId::kInt8:  // TINYINT is often unsigned, whatever the driver says.
    case TypeId::kInt16:
      return {SQL_SMALLINT, SQL_INTEGER, SQL_BIGINT, SQL_DECIMAL, SQL_NUMERIC};
    case TypeId::kInt32:
      return {SQL_INTEGER, SQL_BIGINT, SQL_DECIMAL, SQL_NUMERIC};
    case TypeId::kInt64:
      return {SQL_BIGINT, SQL_DECIMAL, SQL_NUMERIC};
    case TypeId::kFloat:
      return {SQL_REAL, SQL_DOUBLE, SQL_FLOAT};
    case TypeId::kDouble:
      return {SQL_DOUBLE, SQL_FLOAT};
    case TypeId::kDecimal:
      return {SQL_DECIMAL, SQL_NUMERIC};
    case TypeId::kString:
      if (key) return {SQL_WVARCHAR, SQL_VARCHAR};
      return {SQL_WLONGVARCHAR, SQL_LONGVARCHAR, SQL_WVARCHAR, SQL_VARCHAR};
    case TypeId::kBinary:
      if (key) return {SQL_VARBINARY};
      return {SQL_LONGVARBINARY, SQL_VARBINARY};
    case TypeId::kDate:
      return {SQL_TYPE_DATE};
    case TypeId::kTimestamp:
    case TypeId::kTimestampNanos:
      return {SQL_TYPE_TIMESTAMP};
    default:
      return {};
  }
}

}  // namespace

TargetTable DescribeOdbcTarget(OdbcCatalog& catalog, const TableName& table, const OdbcDialect& dialect) {
  TargetTable described{.columns = {}, .key = catalog.Key(table)};
  for (const OdbcColumn& column : catalog.Describe(table, catalog.Columns(table))) {
    described.columns.push_back(ToTarget(column, dialect));
  }
  return described;
}

OdbcTypeChooser::OdbcTypeChooser(OdbcConnection& connection) : connection_(&connection) {
  enum Field : uint8_t { kName, kType, kSize, kParameters = 5, kUnsigned = 9, kMaxScale = 14 };
  OdbcStatement statement(connection);
  statement.Call(Odbc().GetTypeInfoW, SQL_ALL_TYPES);
  for (const OdbcRow& row : statement.FetchText()) {
    const auto number = [&](Field field) { return std::strtoll(row.at(field).c_str(), nullptr, 10); };
    const auto sql_type = static_cast<SQLSMALLINT>(number(kType));
    const OdbcKind kind = KindOfSqlType(sql_type);
    const bool sized = !row.at(kParameters).empty();
    const std::string name = Lower(row[kName]);
    const bool odd_number =
        number(kUnsigned) != 0 || (kind == kDecimal && !sized) || name.contains("identity") || name.contains("serial");
    offers_.push_back({.name = row[kName],
                       .sql_type = sql_type,
                       .max_size = number(kSize),
                       .max_scale = static_cast<int>(number(kMaxScale)),
                       .sized = sized,
                       .ordinary = kind >= kTinyInt && kind <= kDecimal ? !odd_number : !NamesZone(name)});
  }
}

bool OdbcTypeChooser::CanRestore(const Column& column, OdbcColumnUse use) const {
  const OdbcDialect& dialect = connection_->dialect();
  if (column.cast || dialect.column_facts.empty() || !IsPlainDeclaration(column.source_type)) return false;
  const std::string name = BareTypeName(column.source_type);
  const auto offer = std::ranges::find(offers_, name, [](const Offer& each) { return Lower(each.name); });
  const OdbcTypeRule* rule = FindOdbcRule(column.source_type, dialect);
  if (rule != nullptr ? rule->kind == kUnknown : offer == offers_.end() || !offer->ordinary) return false;
  OdbcColumn own{
      .name = column.name, .type_name = name, .facts = {.name = column.name, .declared = column.source_type}};
  if (rule == nullptr) own.sql_type = offer->sql_type;
  if (rule == nullptr && KindOfSqlType(own.sql_type) == kUnknown) return false;
  const OdbcType type = MapOdbcColumn(own, dialect);
  if (type.kind == kText || type.kind == kBinary) {
    // Some types of bytes are the server's to fill, such as SQL Server's timestamp.
    const bool sized = column.source_type.contains('(');
    if (use == OdbcColumnUse::kKey ? !type.length && rule == nullptr : type.kind == kBinary && !sized) return false;
  }
  if (type.kind == kTimestamp && column.type.id == TypeId::kTimestampNanos) return true;
  return type.column.typing == Typing::kUnknown ? column.type.id == TypeId::kDecimal : type.column.type == column.type;
}

std::string OdbcTypeChooser::Closest(const Type& type, OdbcColumnUse use) const {
  constexpr int64_t kKeyLength = 255;
  constexpr int kIntegerDigits = 19;
  const int digits = type.is_integer() ? kIntegerDigits : type.precision;
  for (const SQLSMALLINT sql_type : SqlTypesFor(type.id, use)) {
    const auto offer =
        std::ranges::find_if(offers_, [&](const Offer& each) { return each.sql_type == sql_type && each.ordinary; });
    if (offer == offers_.end()) continue;
    const OdbcKind kind = KindOfSqlType(sql_type);
    // If the database has fewer digits, a value that needs more is refused.
    if (kind == kDecimal) {
      const int64_t most = offer->max_size > 0 ? std::min<int64_t>(digits, offer->max_size) : digits;
      return Formatted("{}({},{})", offer->name, most, std::min<int64_t>(type.scale, most));
    }
    if (kind == kTimestamp && offer->max_scale > 0 && (offer->sized || offer->max_scale >= 6))
      return Formatted("{}({})", offer->name, std::min(offer->max_scale, type.id == TypeId::kTimestamp ? 6 : 9));
    if ((kind != kText && kind != kBinary) || !offer->sized) return offer->name;
    return Formatted("{}({})", offer->name,
                     use == OdbcColumnUse::kKey ? std::min(offer->max_size, kKeyLength) : offer->max_size);
  }
  // psqlODBC, for one, lists only the timestamp that has a zone.
  return type.id == TypeId::kTimestamp ? "TIMESTAMP(6)" : "";
}

std::string OdbcTypeChooser::TypeFor(const Column& column, const std::string& source_dialect, OdbcColumnUse use) const {
  const OdbcDialect& dialect = connection_->dialect();
  if (column.type.is_nested()) return TypeFor({column.name, {}}, source_dialect, use);
  RequireShortName(*connection_, column.name, SQL_MAX_COLUMN_NAME_LEN);
  if (source_dialect == dialect.name && CanRestore(column, use)) return column.source_type;
  const auto listed = std::ranges::find(dialect.new_types, column.type.id, &OdbcNewType::id);
  if (listed != dialect.new_types.end())
    return Fill(use == OdbcColumnUse::kKey ? listed->sql_in_key : listed->sql, column.type.precision,
                column.type.scale);
  if (std::string type = Closest(column.type, use); !type.empty()) return type;
  throw Error(ErrorKind::kData, Formatted("column {} is {}, for which the ODBC driver lists no type", column.name,
                                          column.type.ToString()))
      .WithHint(Formatted("make the table yourself, or choose another type with --cast {}=string", column.name));
}

void RequireShortName(const OdbcConnection& connection, const std::string& name, SQLUSMALLINT limit) {
  const size_t most = connection.Info<SQLUSMALLINT>(limit);
  if (most == 0 || name.size() <= most) return;
  throw Error(ErrorKind::kDestination, Formatted("the name {} is longer than the {} bytes that {} keeps", Excerpt(name),
                                                 most, connection.dbms()))
      .WithHint("shorten it with --rename or --to-table");
}

}  // namespace penstock
