#include "format/text/extra_rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr size_t kMostTitleRows = 20;

bool IsTyped(const GuessedColumn& guess) { return guess.column.typing == Typing::kHinted; }

bool MeansMissing(std::string_view word) {
  constexpr std::array kWords = {"",    "na",      "n/a",     "#n/a", "nan", "null", "none",
                                 "nil", "unknown", "missing", "?",    ".",   "\\n"};
  return std::ranges::contains(kWords, Lower(word));
}

size_t CountPlainTitleRows(const Sample& sample) {
  if (sample.columns < 2) return 0;
  size_t rows = 0;
  bool one_field_each = true;
  bool padded = false;
  for (; rows < std::min(sample.rows.size(), kMostTitleRows); ++rows) {
    const SampleRow& row = sample.rows[rows];
    const bool only_first = row.filled() == 0 || (row.filled() == 1 && row.fields.front());
    if (row.fields.size() >= sample.columns && !only_first) break;
    // A spreadsheet fills a title's row up with empty fields.
    if (row.fields.size() > 1 && row.filled() > 0 && LookOf(sample, rows) == Look::kData) return 0;
    one_field_each &= only_first;
    padded = row.fields.size() >= sample.columns && row.filled() > 0;
  }
  if (rows == 0 || rows == sample.rows.size() || rows == kMostTitleRows) return 0;
  const SampleRow& header = sample.rows[rows];
  const bool set_apart =
      sample.rows[rows - 1].filled() == 0 || header.start.line > sample.rows[rows - 1].start.line + 1;
  const Look look = LookOf(sample, rows);
  // Above two columns, a padded title has the look of a header with one name.
  if (look == Look::kHeader && one_field_each && !(padded && sample.columns == 2)) return rows;
  return set_apart && (look == Look::kHeader || (look == Look::kWords && header.filled() == sample.columns)) ? rows : 0;
}

// A spreadsheet's merged cells, above a row that gives each column a name of its own.
bool NamesGroups(const Sample& sample, size_t row) {
  if (row + 2 >= sample.rows.size()) return false;
  std::vector<std::string_view> groups = sample.rows[row].words();
  std::vector<std::string_view> names = sample.rows[row + 1].words();
  if (groups.size() != names.size()) return false;
  while (names.size() > 1 && names.back().empty() && groups.back().empty()) {
    names.pop_back();
    groups.pop_back();
  }
  const auto distinct = [](auto words) { return std::set(words.begin(), words.end()).size() == words.size(); };
  const bool merged = std::ranges::contains(std::span(groups).subspan(1), "") || !distinct(groups);
  return merged && distinct(names) && std::ranges::none_of(names, MeansMissing) && LookOf(sample, row) != Look::kData &&
         LookOf(sample, row + 1) == Look::kHeader;
}

}  // namespace

size_t CountTitleRows(const Sample& sample) {
  const size_t rows = CountPlainTitleRows(sample);
  return rows + (NamesGroups(sample, rows) ? 1 : 0);
}

bool IsUnitsRow(const Sample& sample, size_t row) {
  if (row + 2 >= sample.rows.size()) return false;
  const SampleRow& units = sample.rows[row];
  const size_t width = units.fields.size();
  const std::vector<GuessedColumn> own = sample.Guess(row, row + 1, width);
  if (std::ranges::any_of(own, IsTyped)) return false;
  const std::vector<GuessedColumn> below = sample.Guess(row + 1, row + 100, width);
  size_t misfits = 0;
  bool names_a_thing = false;  // As a row of data would, in a column of text.
  for (size_t i = 0; i < width; ++i) {
    misfits += IsTyped(below[i]) && !MeansMissing(units.word(i)) ? 1 : 0;
    names_a_thing |= !IsTyped(below[i]) && !units.word(i).empty();
  }
  const bool bracketed = std::ranges::any_of(units.words(), [](std::string_view word) {
    return (word.starts_with('[') && word.ends_with(']')) || (word.starts_with('(') && word.ends_with(')'));
  });
  return width > 1 && (misfits > 1 || (misfits == 1 && (!names_a_thing || bracketed)));
}

bool LooksLikeTotal(std::span<const std::string_view> words) {
  constexpr std::array kLabels = {"total", "totals", "grand total", "subtotal", "sum",
                                  "summe", "gesamt", "totale",      "totaal"};
  const auto label = std::ranges::find_if_not(words, &std::string_view::empty);
  if (label == words.end() ||
      !std::ranges::contains(kLabels, Lower(label->substr(0, label->find_last_not_of(':') + 1))))
    return false;
  bool numbers = false;
  for (const std::string_view word : std::span(label + 1, words.end())) {
    if (word.empty()) continue;
    const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
    if (std::ranges::none_of(word, IsDigit) || std::ranges::any_of(Lower(word), is_letter)) return false;
    numbers = true;
  }
  return numbers;
}

bool EndsInData(const Sample& sample, size_t first) {
  if (!sample.whole || first >= sample.rows.size()) return false;
  const SampleRow& last = sample.rows.back();
  if (!LooksLikeTotal(last.words()) || last.filled() < last.fields.size()) return false;
  for (size_t i = 1; i < last.fields.size(); ++i) {
    double sum = 0;
    for (size_t row = first; row + 1 < sample.rows.size(); ++row) {
      const std::string_view word = sample.rows[row].word(i);
      const std::optional<double> number = word.empty() ? 0 : ParseReal<double>(word);
      if (!number) return false;
      sum += *number;
    }
    // The total may be of values that were rounded afterwards.
    if (std::abs(ParseReal<double>(last.word(i)).value_or(sum) - sum) <= std::abs(sum) / 100) return false;
  }
  return true;
}

Error ExtraRowError(const std::string& what) {
  return Error(ErrorKind::kSource, what)
      .WithHint("leave such rows out with --from-extra-rows skip, or copy them with --from-extra-rows keep");
}

}  // namespace penstock
