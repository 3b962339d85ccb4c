// The older form of format file: a version, the number of fields, and a line for each.

#include <algorithm>
#include <map>

#include "core/formatted.h"
#include "core/text.h"
#include "format/bcp/format_terms.h"

namespace penstock {
namespace {

constexpr std::string_view kBlanks = " \t\r\x1A";  // DOS ended a file with the last.

std::vector<std::string> ItemsOf(std::string_view line) {
  std::vector<std::string> items;
  for (size_t at = 0; (at = line.find_first_not_of(kBlanks, at)) != std::string_view::npos;) {
    const size_t start = at;
    if (line[at] != '"') {
      at = std::min(line.find_first_of(kBlanks, at), line.size());
      items.emplace_back(line.substr(start, at - start));
      continue;
    }
    for (++at; at < line.size() && line[at] != '"';) at += line[at] == '\\' ? 2 : 1;
    if (at >= line.size()) throw Error(ErrorKind::kSource, "a quote is not closed");
    items.push_back(UnescapeTerm(line.substr(start + 1, at++ - start - 1)));
  }
  return items;
}

class LinesParser {
 public:
  BcpRecord Parse(std::string_view text) && {
    for (size_t at = 0; at < text.size(); ++line_) {
      const size_t end = std::min(text.find('\n', at), text.size());
      AtLine([&] { Take(ItemsOf(text.substr(at, end - at))); });
      at = end + 1;
    }
    if (!count_ || record_.fields.size() < *count_) {
      throw Error(ErrorKind::kSource, "it ends after " + FormatCount(std::ssize(record_.fields), "field"))
          .WithHint("was it cut short, or is the number on its second line too large?");
    }
    record_.schema.by_position = std::ranges::all_of(record_.fields, &std::string::empty, &BcpField::name);
    for (const auto& [number, source] : columns_) {
      line_ = source.line;
      AtLine([&] { AddColumnOf(source.field, false, record_); });
    }
    return std::move(record_);
  }

 private:
  struct ColumnSource {
    size_t field;
    size_t line;
  };

  void AtLine(const auto& step) const {
    try {
      step();
    } catch (Error& error) {
      error.AddContext(Formatted("line {}", line_));
      throw;
    }
  }

  void Take(const std::vector<std::string>& items) {
    if (items.empty()) return;
    if (count_) return TakeField(items);
    if (items.size() > 1 || items[0].find_first_not_of("0123456789.") != std::string::npos) {
      throw Error(ErrorKind::kSource, has_version_ ? "expected the number of fields, by itself"
                                                   : "expected the version of a format file, such as 14.0");
    }
    if (std::exchange(has_version_, true)) count_ = ReadFigure(items[0], "the number of fields", kMostBcpFields);
  }

  void TakeField(const std::vector<std::string>& items) {
    const size_t position = record_.fields.size();
    if (position == count_)
      throw Error(ErrorKind::kSource, Formatted("the file says that it has {} fields, but has more", position));
    // Before SQL Server 2000 there was no collation.
    if (items.size() != 7 && items.size() != 8) {
      throw Error(ErrorKind::kSource, Formatted("a field has 8 items, not {}", items.size()))
          .WithHint("they are its number, type, prefix, length, \"terminator\", column number, name and collation");
    }
    if (ReadFigure(items[0], "the field's number", kMostBcpFields) != position + 1)
      throw Error(ErrorKind::kSource, Formatted("expected field {}, not {}", position + 1, items[0]));
    BcpField& field = record_.fields.emplace_back();
    field.prefix_bytes = ReadPrefixBytes(items[2]);
    field.length = ReadFigure(items[3], "the length", UINT32_MAX);
    field.terminator = items[4];
    field.name = items[6];
    if (items.size() == 8 && !EqualsIgnoringCase(items[7], "RAW")) field.collation = items[7];
    // Here these name the form, and the type is whatever is spelled in it.
    if (EqualsIgnoringCase(items[1], "SQLCHAR")) field.form = FieldForm::kChar;
    if (EqualsIgnoringCase(items[1], "SQLNCHAR")) field.form = FieldForm::kWide;
    const bool image = EqualsIgnoringCase(items[1], "SQLBINARY") && field.prefix_bytes == 4;
    SetFieldType({image ? "SQLIMAGE" : (field.form == FieldForm::kNative ? items[1] : "")}, field);
    const size_t column = ReadFigure(items[5], "the column's number", UINT32_MAX);
    if (column > 0 && !columns_.emplace(column, ColumnSource{position, line_}).second)
      throw Error(ErrorKind::kSource, Formatted("two fields go into column {}", column));
  }

  BcpRecord record_;
  size_t line_ = 1;
  bool has_version_ = false;
  std::optional<size_t> count_;
  std::map<size_t, ColumnSource> columns_;  // By number.
};

std::string_view StoredTerm(const BcpField& field) {
  if (field.form != FieldForm::kNative) return field.form == FieldForm::kWide ? "SQLNCHAR" : "SQLCHAR";
  const std::string_view term = TermFor(field.type);
  return field.type.wire == TdsType::kBinary && term != "SQLUDT" ? "SQLBINARY" : term;
}

std::string QuoteTerm(std::string_view text) { return '"' + EscapeTerm(text) + '"'; }

std::string QuoteTermIfNeeded(const std::string& word) {
  return word.empty() || word.find_first_of(" \"") != std::string::npos ? QuoteTerm(word) : word;
}

}  // namespace

BcpRecord ParseFormatLines(std::string_view text) { return LinesParser().Parse(text); }

std::string PrintFormatLines(const BcpRecord& record) {
  // bcp refuses a version later than its own, and this is the first that has all the types.
  std::string text = Formatted("10.0\n{}\n", record.fields.size());
  for (size_t i = 0; i < record.fields.size(); ++i) {
    const BcpField& field = record.fields[i];
    const size_t column = std::ranges::find(record.sources, i) - record.sources.begin();
    text += Formatted("{:<7} {:<19} {:<7} {:<7} {:<12} {:<5} {:<24} {}\n", i + 1, StoredTerm(field), field.prefix_bytes,
                      field.length, QuoteTerm(field.terminator), column < record.sources.size() ? column + 1 : 0,
                      QuoteTermIfNeeded(field.name), QuoteTermIfNeeded(field.collation));
  }
  return text;
}

}  // namespace penstock
