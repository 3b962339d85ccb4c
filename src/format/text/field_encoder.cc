#include "format/text/field_encoder.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "format/common/encoding.h"

namespace penstock {
namespace {

constexpr std::string_view kInScalars = "0123456789+-.: eEZNaIinftyruls";

}  // namespace

FieldEncoder::FieldEncoder(const TextDialect& dialect, const Schema& schema, size_t column)
    : dialect_(&dialect),
      name_(schema.columns[column].name),
      speller_(dialect.spelling, schema.columns[column], schema.dialect),
      first_(column == 0),
      last_(column + 1 == schema.columns.size()) {
  const char delimiter = dialect.delimiter.front();
  const auto or_else = [&](char c) { return c == '\0' ? delimiter : c; };
  // For bcp, the zero is meant.
  special_ = {delimiter, dialect.terminator.front(), '\n',
              '\r',      or_else(dialect.escape),    dialect.field_by_field() ? dialect.quote : or_else(dialect.quote)};
  if (dialect.records) special_[1] = special_[2] = special_[3] = delimiter;
  const Type& type = schema.columns[column].type;
  const bool null_like_value = !dialect.null.empty() && dialect.null.find_first_not_of(kInScalars) == std::string::npos;
  plain_scalars_ = type.storage() < Storage::kStruct && !null_like_value &&
                   std::ranges::none_of(special_, [](char c) { return kInScalars.contains(c); });
  plain_strings_ =
      type.id == TypeId::kString && !(first_ && last_) && schema.columns[column].source_type != "uniqueidentifier";
}

void FieldEncoder::Refuse(std::string_view text, std::string_view why) const {
  const bool hive = dialect_->spelling == Spelling::kHive && dialect_->escape == '\0';
  const char* const way =
      dialect_->field_by_field() ? "choose a --delimiter and a --terminator that no value holds, or --format csv"
      : hive ? R"(add --escape '\', and declare the table ESCAPED BY '\\' with serialization.escape.crlf)"
             : "--format csv holds every value";
  throw Error(ErrorKind::kData,
              Formatted("column {} holds {}, which {} in {} text", name_, Excerpt(text), why, dialect_->name))
      .WithHint(way);
}

// Whether a reader would find a separator before the one that follows the text.
bool FieldEncoder::Splits(std::string_view text) const {
  const TextDialect& dialect = *dialect_;
  const std::string field = std::string(text) + (last_ ? dialect.terminator : dialect.delimiter);
  if (field.find(dialect.delimiter) < text.size()) return true;
  if (dialect.records || (dialect.field_by_field() && !last_)) return false;
  if (field.find(dialect.terminator) < text.size()) return true;
  if (dialect.field_by_field()) return dialect.any_line_end && (text.contains('\n') || text.ends_with('\r'));
  // Hive ends a row at these, whatever the terminator.
  return (dialect.any_line_end || dialect.spelling == Spelling::kHive) &&
         text.find_first_of("\r\n") != std::string_view::npos;
}

void FieldEncoder::Escape(std::string_view text, std::string_view more, Buffer& out) const {
  const char escape = dialect_->escape;
  if (escape == '\0') {
    if (text == dialect_->null) Refuse(text, "is how NULL is written");
    if (Splits(text) || text.find_first_of(more) != std::string_view::npos) Refuse(text, "would be cut in two");
    return out.Append(text);
  }
  const size_t start = out.size();
  for (const char c : text) {
    if (std::ranges::contains(special_, c) || more.contains(c)) out.AppendValue(escape);
    out.AppendValue(dialect_->records ? c : c == '\n' ? 'n' : c == '\r' ? 'r' : c);
  }
  if (out.view().substr(start) != dialect_->null) return;
  // NULL's marker is looked for before escapes are undone, so one more tells them apart.
  if (text.empty() || std::string_view("nrt").contains(text.front()) || out.data()[start] == escape)
    Refuse(text, "is how NULL is written");
  out.Resize(start);
  out.AppendValue(escape);
  out.Append(dialect_->null);
}

void FieldEncoder::EncodeText(std::string_view text, Buffer& out) const {
  const TextDialect& dialect = *dialect_;
  if (dialect.field_by_field() && text == std::string_view("\0", 1)) Refuse(text, "is how the empty string is written");
  if (dialect.quote == '\0' && dialect.spelling != Spelling::kHive && first_ && text.starts_with(kByteOrderMark))
    Refuse(text, "starts as a file's byte-order mark does");
  if (dialect.field_by_field() && text.empty()) return out.AppendValue('\0');
  if (dialect.quote == '\0') return Escape(text, "", out);
  const auto special = [&](char c) { return std::ranges::contains(special_, c); };
  // By itself on a line, it must not pass for a blank one, or for fields with another delimiter.
  const bool lonely = first_ && last_ && (Trim(text).empty() || text.find_first_of(",;\t|") != std::string_view::npos);
  if (!text.empty() && text != dialect.null && !lonely && !text.starts_with(' ') && !text.starts_with(kByteOrderMark) &&
      std::ranges::none_of(text, special))
    return out.Append(text);
  char* to = out.Room(2 * text.size() + 2);
  *to++ = dialect.quote;
  while (!text.empty()) {
    const size_t doubled = dialect.escape == '\0' ? text.find(dialect.quote)
                                                  : text.find_first_of(std::string{dialect.quote, dialect.escape});
    const std::string_view run = text.substr(0, doubled == std::string_view::npos ? doubled : doubled + 1);
    to = std::ranges::copy(run, to).out;
    if (doubled != std::string_view::npos) *to++ = run.back();
    text.remove_prefix(run.size());
  }
  *to++ = dialect.quote;
  out.EndAt(to);
}

void FieldEncoder::EncodeHiveNested(const Vector& values, size_t row, int depth, Buffer& out) const {
  if (values.valid()[row] == 0) return out.Append(dialect_->null);
  if (!values.type().is_nested()) return Escape(speller_.Spell(values, row), dialect_->separators, out);
  const size_t start = out.size();
  // A map's entry is written as a struct of two fields is.
  const bool fields = values.type().id == TypeId::kStruct;
  const size_t first = fields ? 0 : values.offsets()[row];
  const size_t end = fields ? values.children().size() : values.offsets()[row + 1];
  for (size_t item = first; item < end; ++item) {
    if (item > first) out.AppendValue(HiveSeparator(*dialect_, depth));
    EncodeHiveNested(values.child(fields ? item : 0), fields ? row : item, depth + 1, out);
  }
  const std::string_view field = out.view().substr(start);
  if (field == dialect_->null) Refuse(values.Format(row), "would be read as NULL");
  if (field.empty() && end > first && !fields) Refuse(values.Format(row), "would be read as an empty array");
}

void FieldEncoder::Encode(const Vector& values, size_t row, Buffer& out) const {
  if (plain_strings_) return EncodeText(values.StringAt(row), out);
  if (!values.type().is_nested()) return EncodeText(speller_.Spell(values, row), out);
  if (dialect_->spelling == Spelling::kHive) return EncodeHiveNested(values, row, 0, out);
  EncodeText(values.Format(row), out);
}

}  // namespace penstock
