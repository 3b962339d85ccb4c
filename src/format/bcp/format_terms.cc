#include "format/bcp/format_terms.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

struct Term {
  std::string_view term;
  std::string_view type;
};

// Each is read, and written, as its first entry has it.
constexpr auto kTerms = std::to_array<Term>({
    {"SQLBIT", "bit"},
    {"SQLTINYINT", "tinyint"},
    {"SQLSMALLINT", "smallint"},
    {"SQLINT", "int"},
    {"SQLBIGINT", "bigint"},
    {"SQLFLT4", "real"},
    {"SQLFLT8", "float"},
    {"SQLDECIMAL", "decimal"},
    {"SQLNUMERIC", "numeric"},
    {"SQLMONEY", "money"},
    {"SQLMONEY4", "smallmoney"},
    {"SQLDATETIME", "datetime"},
    {"SQLDATETIM8", "datetime"},
    {"SQLDATETIM4", "smalldatetime"},
    {"SQLDATE", "date"},
    {"SQLTIME", "time"},
    {"SQLDATETIME2", "datetime2"},
    {"SQLDATETIMEOFFSET", "datetimeoffset"},
    {"SQLUNIQUEID", "uniqueidentifier"},
    {"SQLCHAR", "char"},
    {"SQLVARYCHAR", "varchar"},
    {"CharLOB", "varchar"},
    {"SQLNCHAR", "nchar"},
    {"SQLNVARCHAR", "nvarchar"},
    {"SQLNVARCHAR", "xml"},
    {"SQLTEXT", "text"},
    {"SQLNTEXT", "ntext"},
    {"SQLBINARY", "binary"},
    {"SQLVARYBIN", "varbinary"},
    {"SQLIMAGE", "image"},
    {"SQLUDT", "varbinary"},
    {"SQLUDT", "hierarchyid"},
    {"SQLUDT", "geography"},
    {"SQLUDT", "geometry"},
    {"SQLVARIANT", "sql_variant"},
});

constexpr std::string_view kEscaped("\t\n\r\0\\\"", 6);
constexpr std::string_view kEscapes = "tnr0\\\"";

std::string TypeNamed(const TypeTerms& terms, const BcpField& field) {
  if (terms.name.empty()) {
    if (field.form == FieldForm::kNative) throw Error(ErrorKind::kSource, "a native field's column needs a type");
    // With no collation and no prefix, nothing says that its characters would fit a code page.
    const bool narrow = field.form == FieldForm::kChar && (field.prefix_bytes > 0 || !field.collation.empty());
    if (field.prefix_bytes == 4) return narrow ? "text" : "ntext";
    return narrow ? "varchar" : "nvarchar";
  }
  const auto* const found =
      std::ranges::find_if(kTerms, [&](const Term& known) { return EqualsIgnoringCase(known.term, terms.name); });
  if (found != kTerms.end()) return std::string(found->type);
  std::vector<std::string> known;
  for (const Term& term : kTerms) known.emplace_back(term.term);
  throw Error(ErrorKind::kSource, "bcp has no type " + Excerpt(terms.name)).WithHint(DidYouMean(terms.name, known));
}

// Of text or bytes. A field's length only bounds its values, so they must not be padded to it.
TsqlType SizedType(std::string name, std::optional<size_t> length, const BcpField& field) {
  const size_t longest = name.starts_with('n') ? 4000 : 8000;
  const bool declared = length && *length >= 1 && *length <= longest;
  if (!declared && !name.contains("var")) name.insert(name.starts_with('n') ? 1 : 0, "var");
  const bool sized = field.has_fixed_width() || field.prefix_bytes == 1 || field.prefix_bytes == 2;
  if (!length && sized) length = field.length == 0 ? longest : field.length / (field.form == FieldForm::kWide ? 2 : 1);
  TsqlType type = TsqlType::Of(name, TsqlType::kMax, 0, 0);
  if (length && *length >= 1 && *length <= longest) type.length = static_cast<int>(*length);
  return type;
}

TsqlType ScaledType(const std::string& declaration) {
  if (const std::optional<TsqlType> type = TsqlType::Parse(declaration)) return *type;
  throw Error(ErrorKind::kSource, "SQL Server has no type " + declaration);
}

}  // namespace

void SetFieldType(const TypeTerms& terms, BcpField& field) {
  const std::string name = TypeNamed(terms, field);
  field.type = TsqlType::Of(name, TsqlType::kMax, 0, 0);
  const TdsType wire = field.type.wire;
  if (wire == TdsType::kText && field.form == FieldForm::kNative && name != "sql_variant")
    field.form = field.type.has_code_page() ? FieldForm::kChar : FieldForm::kWide;
  if (name.ends_with("char") || name.ends_with("binary")) {
    field.type = SizedType(name, terms.length, field);
  } else if (wire == TdsType::kDecimal && (terms.precision || field.form != FieldForm::kNative)) {
    field.type = ScaledType(Formatted("{}({},{})", name, terms.precision.value_or(18), terms.scale.value_or(0)));
  } else if (wire >= TdsType::kTime && wire <= TdsType::kDatetimeoffset) {
    field.type = ScaledType(Formatted("{}({})", name, terms.scale.value_or(kTdsSecondDigits)));
  }
  const size_t bytes = field.native_bytes();
  if (bytes > 0 && field.has_fixed_width() && field.length != bytes && field.length != 0)
    throw Error(ErrorKind::kSource, Formatted("a native {} takes {} bytes, not {}", name, bytes, field.length));
  if (bytes > 0) field.length = bytes;
}

std::string_view TermFor(const TsqlType& type) {
  const auto* const found = std::ranges::find(kTerms, type.name, &Term::type);
  return found == kTerms.end() ? "SQLNVARCHAR" : found->term;
}

void AddColumnOf(size_t field, bool not_null, BcpRecord& record) {
  BcpField& source = record.fields[field];
  if (source.type.name == "sql_variant" && source.form == FieldForm::kNative) {
    throw Error(ErrorKind::kSource, "penstock cannot read the native form of a sql_variant")
        .WithHint("skip the field, or export it with -c or -w");
  }
  if (source.name.empty()) source.name = Formatted("column{}", record.sources.size() + 1);
  if (!IsUtf8(source.name)) throw Error(ErrorKind::kSource, "the name " + Excerpt(source.name) + " is not UTF-8");
  if (std::ranges::contains(record.schema.columns, source.name, &Column::name))
    throw Error(ErrorKind::kSource, "two columns are named " + Excerpt(source.name)).WithHint("rename one of them");
  Column column = MapSqlServerColumn({.name = source.name,
                                      .type = source.type,
                                      .collation = source.type.wire == TdsType::kText ? source.collation : "",
                                      .nullable = !not_null && (source.native_bytes() == 0 || source.prefix_bytes > 0)},
                                     "");
  if (source.is_unsized_decimal()) {
    column.type = Type::Decimal(kMaxDecimalDigits, 10);
    column.typing = Typing::kUnknown;
    column.source_type = source.type.name;
  }
  record.schema.columns.push_back(std::move(column));
  record.sources.push_back(field);
}

size_t ReadFigure(std::string_view digits, std::string_view what, size_t most) {
  size_t figure = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), figure);
  if (error == std::errc() && end == digits.end() && figure <= most) return figure;
  throw Error(ErrorKind::kSource, Formatted("expected a number up to {} as {}, not {}", most, what, Excerpt(digits)));
}

size_t ReadPrefixBytes(std::string_view digits) {
  const size_t bytes = ReadFigure(digits, "the length of the prefix", sizeof(uint64_t));
  if (bytes == 0 || std::has_single_bit(bytes)) return bytes;
  throw Error(ErrorKind::kSource, Formatted("a prefix has 1, 2, 4 or 8 bytes, not {}", bytes));
}

std::string EscapeTerm(std::string_view bytes) {
  std::string text;
  for (const char c : bytes) {
    const size_t known = kEscaped.find(c);
    if (known != std::string_view::npos) text += '\\';
    text += known == std::string_view::npos ? c : kEscapes[known];
  }
  return text;
}

std::string UnescapeTerm(std::string_view text) {
  std::string bytes;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t known = text[at] == '\\' && at + 1 < text.size() ? kEscapes.find(text[at + 1]) : std::string::npos;
    bytes += known == std::string::npos ? text[at] : kEscaped[known];
    if (known != std::string::npos) ++at;
  }
  return bytes;
}

}  // namespace penstock
