#include "format/bcp/record.h"

#include <algorithm>
#include <array>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

struct Widths {
  TdsType wire;
  size_t native_bytes;
  size_t characters;             // The most that its spelling takes, as bcp reckons it.
  bool always_prefixed = false;  // The others have a prefix only if they may be NULL.
};

constexpr auto kWidths = std::to_array<Widths>({
    {TdsType::kBit, 1, 1},
    {TdsType::kTinyint, 1, 5},
    {TdsType::kSmallint, 2, 7},
    {TdsType::kInt, 4, 12},
    {TdsType::kBigint, 8, 21},
    {TdsType::kReal, 4, 30},
    {TdsType::kFloat, 8, 30},
    {TdsType::kDecimal, 19, 41, true},
    {TdsType::kMoney, 8, 30},
    {TdsType::kSmallmoney, 4, 30},
    {TdsType::kDatetime, 8, 24},
    {TdsType::kSmalldatetime, 4, 24},
    {TdsType::kDate, 3, 11, true},
    {TdsType::kTime, 5, 19, true},
    {TdsType::kDatetime2, 8, 30, true},
    {TdsType::kDatetimeoffset, 10, 36, true},
    {TdsType::kGuid, 16, 37, true},
});

// Null for text and bytes.
const Widths* WidthsOf(const TsqlType& type) {
  const auto* const found = std::ranges::find(kWidths, type.wire, &Widths::wire);
  return found == kWidths.end() ? nullptr : found;
}

// Of text or bytes, in its own units; 0 if it has no limit.
size_t DeclaredLength(const TsqlType& type) { return std::max(type.length, 0); }

// With one field for each column, which has only its name, type and collation so far.
BcpRecord PlainRecord(const Schema& schema) {
  BcpRecord record{.fields = {}, .schema = schema};
  for (Column column : schema.columns) {
    if (column.type.is_nested()) column = {.name = column.name, .type = {}};
    SqlServerColumn declared = TsqlColumnFor(column, schema.dialect);
    record.sources.push_back(record.fields.size());
    BcpField& field = record.fields.emplace_back();
    field.name = column.name;
    field.type = std::move(declared.type);
    field.collation = std::move(declared.collation);
  }
  return record;
}

// A collation would overrule the encoding that the file really has.
void SetForm(BcpField& field, FieldForm form) {
  field.form = form;
  if (form != FieldForm::kWide) field.collation.clear();
}

std::string InUtf16(std::string_view ascii) {
  std::string wide;
  for (const char c : ascii) wide += {c, '\0'};
  return wide;
}

}  // namespace

size_t BcpField::native_bytes() const {
  const Widths* const widths = WidthsOf(type);
  return form == FieldForm::kNative && widths != nullptr ? widths->native_bytes : 0;
}

BcpRecord NativeRecord(const Schema& schema, FieldForm characters) {
  BcpRecord record = PlainRecord(schema);
  for (size_t i = 0; BcpField& field : record.fields) {
    const bool not_null = schema.columns[i++].not_null;
    const TsqlType& type = field.type;
    if (const Widths* const widths = WidthsOf(type)) {
      field.prefix_bytes = not_null && !widths->always_prefixed ? 0 : 1;
      field.length = widths->native_bytes;
      continue;
    }
    if (type.wire == TdsType::kText) SetForm(field, type.has_code_page() ? characters : FieldForm::kWide);
    const bool legacy = type.name == "text" || type.name == "ntext" || type.name == "image";
    field.prefix_bytes = type.length != TsqlType::kMax ? 2 : (legacy ? 4 : 8);
    field.length = DeclaredLength(type) * (field.form == FieldForm::kWide ? 2 : 1);
  }
  return record;
}

BcpRecord TextRecord(const Schema& schema, FieldForm characters, std::string_view delimiter,
                     std::string_view terminator) {
  const bool wide = characters == FieldForm::kWide;
  BcpRecord record = PlainRecord(schema);
  for (BcpField& field : record.fields) {
    SetForm(field, characters);
    const std::string_view end = &field == &record.fields.back() ? terminator : delimiter;
    field.terminator = wide ? InUtf16(end) : end;
    field.length = DeclaredLength(field.type);
    if (const Widths* const widths = WidthsOf(field.type)) field.length = widths->characters;
    if (field.type.wire == TdsType::kBinary && field.length > 0) field.length = 2 * field.length + 1;
    if (wide || (field.type.wire == TdsType::kText && !field.type.has_code_page())) field.length *= 2;
  }
  return record;
}

void RequireNativeLayout(const Schema& declared) {
  for (const Column& column : declared.columns) {
    if (column.typing == Typing::kUnknown && column.type.id == TypeId::kString) {
      throw Error(ErrorKind::kSource,
                  Formatted("the script does not give the type of column {}, on which a native file's layout depends",
                            column.name))
          .WithHint("write the type into the script, or give --from-schema a format file");
    }
    if (declared.dialect == kSqlServerDialect && column.source_type.starts_with("sql_variant")) {
      throw Error(ErrorKind::kSource,
                  Formatted("column {} is a sql_variant, whose native form penstock cannot read", column.name))
          .WithHint("give --from-schema a format file that skips it, or export it with -c or -w");
    }
  }
}

}  // namespace penstock
