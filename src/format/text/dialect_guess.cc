#include "format/text/dialect_guess.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "format/text/extra_rows.h"

namespace penstock {
namespace {

constexpr size_t kGuessRows = 200;

std::string LikeliestDelimiter(Rereadable& text, TextPlace start, const TextDialect& dialect) {
  std::string best = dialect.delimiter;
  std::string rival;
  size_t best_rows = 0;
  bool usual_fits = false;  // But for some rows, which may be bad ones.
  std::vector<std::string> candidates = {",", ";", "\t", "|"};
  std::ranges::stable_partition(candidates, [&](const std::string& other) { return other == dialect.delimiter; });
  for (const std::string& candidate : candidates) {
    TextDialect tried = dialect;
    tried.delimiter = candidate;
    const Sample sample(text, start, std::move(tried), 0, kGuessRows);
    if (sample.columns < 2) continue;
    const size_t title = CountTitleRows(sample);
    if (sample.rows[title].fields.size() < 2) continue;
    if (candidate == dialect.delimiter && sample.agreeing == sample.rows.size() && LookOf(sample, 0) == Look::kHeader)
      return candidate;
    usual_fits |= candidate == dialect.delimiter && sample.rows[title].fields.size() == sample.columns &&
                  2 * sample.agreeing > sample.rows.size();
    if (sample.agreeing == best_rows) rival = candidate;
    if (sample.agreeing <= best_rows) continue;
    best = candidate;
    best_rows = sample.agreeing;
    rival = usual_fits && candidate != dialect.delimiter ? dialect.delimiter : "";
  }
  // A tab is seldom anything but a delimiter.
  if (rival.empty() || best == "\t") return best;
  throw Error(ErrorKind::kSource, Formatted("its delimiter could be {} or {}", Excerpt(best), Excerpt(rival)))
      .WithHint("say which with --from-delimiter");
}

// As people type it. Names do not start with blanks, so any in the header tell; values may, so there it takes all.
bool HasBlanksAfterDelimiters(Rereadable& text, TextPlace start, TextDialect dialect) {
  const Sample plain(text, start, dialect, 0, kGuessRows);
  const auto blanks = [](const SampleRow& row) {
    return std::count_if(row.fields.begin() + 1, row.fields.end(),
                         [](const auto& field) { return field && field->starts_with(' '); });
  };
  if (std::ranges::none_of(plain.rows, blanks)) return false;
  dialect.skip_blanks = true;
  const Sample trimmed(text, start, dialect, 0, kGuessRows);
  const size_t top = dialect.header == false ? 0 : CountTitleRows(trimmed);
  if (plain.rows.size() != trimmed.rows.size() || plain.rows[top].fields == trimmed.rows[top].fields) return false;
  if (dialect.header.value_or(LookOf(trimmed, top) == Look::kHeader)) return true;
  return dialect.header != false && std::ranges::all_of(plain.rows, [&](const SampleRow& row) {
           return blanks(row) + 1 >= static_cast<ptrdiff_t>(row.filled()) - static_cast<ptrdiff_t>(row.quoted);
         });
}

}  // namespace

void GuessDelimiter(Rereadable& text, TextPlace start, TextDialect& dialect, std::vector<std::string>& warnings) {
  dialect.delimiter = LikeliestDelimiter(text, start, dialect);
  dialect.skip_blanks = HasBlanksAfterDelimiters(text, start, dialect);
  if (!dialect.skip_blanks) return;
  warnings.push_back(Formatted("blanks after its delimiters are passed over; --from-delimiter {} keeps them",
                               Excerpt(dialect.delimiter)));
}

// A writer that quotes every field has only "" for NULL. Among numbers or dates, it can be nothing else.
void GuessNull(Sample& sample, TextDialect& dialect, std::vector<std::string>& warnings) {
  const auto all_quoted = [](const SampleRow& row) { return row.quoted == row.fields.size(); };
  if (!std::ranges::all_of(sample.rows, all_quoted)) return;
  Sample with_nulls = sample;
  std::vector<bool> had_empty(sample.columns);
  for (SampleRow& row : std::span(with_nulls.rows).subspan(1)) {
    for (size_t i = 0; i < std::min(row.fields.size(), sample.columns); ++i) {
      if (row.fields[i] != "") continue;
      row.fields[i].reset();
      had_empty[i] = true;
    }
  }
  const std::vector<GuessedColumn> guesses = with_nulls.Guess(1, sample.rows.size(), sample.columns);
  bool among_text = false;
  for (size_t i = 0; i < sample.columns; ++i) {
    (guesses[i].column.typing == Typing::kHinted ? dialect.quoted_null : among_text) |= had_empty[i];
  }
  if (dialect.quoted_null) sample.rows = std::move(with_nulls.rows);
  if (!among_text) return;
  warnings.emplace_back(
      dialect.quoted_null
          ? R"("" is read as NULL, since it stands among numbers or dates; --from-null '' keeps it)"
          : R"(every field is quoted, and "" is read as the empty string; --from-null '""' makes it NULL)");
}

}  // namespace penstock
