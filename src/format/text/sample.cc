#include "format/text/sample.h"

#include <algorithm>
#include <map>

#include "core/text.h"

namespace penstock {

std::string_view SampleRow::word(size_t column) const {
  if (column >= fields.size()) return {};
  const std::optional<std::string>& field = fields[column];
  return field ? Trim(*field) : std::string_view();
}

std::vector<std::string_view> SampleRow::words() const {
  std::vector<std::string_view> all(fields.size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = word(i);
  return all;
}

size_t SampleRow::filled() const { return fields.size() - std::ranges::count(words(), ""); }

Sample::Sample(Rereadable& text, TextPlace start, TextDialect read_as, size_t known_columns, size_t most_rows)
    : dialect(std::move(read_as)) {
  constexpr int64_t kMostBytes = int64_t{1} << 20;
  RowStream stream(text.Open(), start, dialect, known_columns);
  std::map<size_t, size_t> counts;
  for (end = start; rows.size() < most_rows && (end.offset < kMostBytes || rows.size() < 3); end = stream.place()) {
    const RowSplitter::Row* row = stream.ReadAny();
    whole = row == nullptr;
    if (whole) break;
    if (row->blank) continue;
    SampleRow& kept = rows.emplace_back(decltype(SampleRow::fields)(), row->flaw.empty(), row->quoted, end);
    for (const Cell cell : row->cells)
      kept.fields.push_back(cell.is_null() ? std::nullopt : std::optional<std::string>(stream.TextOf(cell)));
    if (!kept.sound) continue;
    const size_t count = ++counts[kept.fields.size()];
    if (count <= agreeing) continue;
    agreeing = count;
    columns = kept.fields.size();
  }
}

std::vector<GuessedColumn> Sample::Guess(size_t first, size_t last, size_t width) const {
  std::vector<std::vector<std::string>> values(width);
  for (size_t row = first; row < std::min(last, rows.size()); ++row) {
    const auto& fields = rows[row].fields;
    for (size_t i = 0; rows[row].sound && fields.size() == width && i < width; ++i) {
      if (const std::optional<std::string>& field = fields[i]) values[i].push_back(*field);
    }
  }
  return GuessTypes(values, dialect);
}

Look LookOf(const Sample& sample, size_t row) {
  const size_t width = sample.rows[row].fields.size();
  const std::vector<GuessedColumn> own = sample.Guess(row, row + 1, width);
  const std::vector<GuessedColumn> below = sample.Guess(row + 1, row + 100, width);
  bool heads = false;
  bool words = false;
  bool values = false;
  bool could_be_names = true;  // Years are, and so are NaN and inf.
  for (size_t i = 0; i < width; ++i) {
    const std::string_view text = sample.rows[row].word(i);
    if (text.empty()) continue;
    const bool digits = std::ranges::all_of(text, IsDigit);
    if (own[i].column.typing == Typing::kHinted || digits) {
      values = true;
      could_be_names &= digits ? text.size() == 4 && (text.starts_with("19") || text.starts_with("20"))
                               : own[i].column.type.id == TypeId::kDouble && !IsDigit(text.back());
    } else {
      words = true;
      heads |= below[i].column.typing == Typing::kHinted;
    }
  }
  if (!values) return heads ? Look::kHeader : Look::kWords;
  return heads || (words && could_be_names) ? Look::kEither : Look::kData;
}

}  // namespace penstock
