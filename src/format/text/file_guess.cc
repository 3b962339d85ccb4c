#include "format/text/file_guess.h"

#include <algorithm>
#include <format>
#include <map>

#include "core/column_choice.h"
#include "core/text.h"
#include "format/text/type_guess.h"

namespace penstock {
namespace {

constexpr size_t kMostTitleRows = 20;

struct SampleRow {
  std::vector<std::optional<std::string>> fields;
  bool sound;
  TextPlace start;

  size_t filled() const {
    return std::ranges::count_if(fields, [](const auto& field) { return field && !Trim(*field).empty(); });
  }
};

// The first rows that are not blank, read with one delimiter.
struct Sample {
  TextDialect dialect;
  std::vector<SampleRow> rows{};
  TextPlace end{};
  size_t columns = 0;   // What most rows have.
  size_t agreeing = 0;  // The rows that have so many.

  // `known_columns` is 0 if it is not known.
  void Read(std::unique_ptr<ByteStream> in, TextPlace start, size_t known_columns, size_t most_rows) {
    constexpr int64_t kMostBytes = int64_t{1} << 20;
    RowStream stream(std::move(in), start, dialect, known_columns);
    std::map<size_t, size_t> counts;
    for (end = start; rows.size() < most_rows && (end.offset < kMostBytes || rows.size() < 3); end = stream.place()) {
      const RowSplitter::Row* row = stream.ReadAny();
      if (row == nullptr) break;
      if (row->blank) continue;
      SampleRow& kept = rows.emplace_back(decltype(SampleRow::fields)(), row->flaw.empty(), end);
      for (const Cell cell : row->cells)
        kept.fields.push_back(cell.is_null() ? std::nullopt : std::optional<std::string>(stream.TextOf(cell)));
      if (!kept.sound) continue;
      const size_t count = ++counts[kept.fields.size()];
      if (count <= agreeing) continue;
      agreeing = count;
      columns = kept.fields.size();
    }
  }

  std::vector<GuessedColumn> Guess(size_t first, size_t last, size_t width) const {
    std::vector<std::vector<std::string>> values(width);
    for (size_t row = first; row < std::min(last, rows.size()); ++row) {
      const auto& fields = rows[row].fields;
      for (size_t i = 0; rows[row].sound && fields.size() == width && i < width; ++i) {
        if (const std::optional<std::string>& field = fields[i]) values[i].push_back(*field);
      }
    }
    return GuessTypes(values, dialect);
  }
};

enum class Look : uint8_t { kData, kWords, kHeader, kEither };

// A header has words above a column of numbers or dates. Without such columns, any row of words may be one.
Look LookOf(const Sample& sample, size_t row) {
  const size_t width = sample.rows[row].fields.size();
  const std::vector<GuessedColumn> own = sample.Guess(row, row + 1, width);
  const std::vector<GuessedColumn> below = sample.Guess(row + 1, row + 100, width);
  bool heads = false;
  bool words = false;
  bool values = false;
  bool could_be_names = true;  // Years are, and so are NaN and inf.
  for (size_t i = 0; i < width; ++i) {
    const std::string text(Trim(sample.rows[row].fields[i].value_or("")));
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

// How many rows stand above the header as a title. None, unless that is plain: a ragged file must be an error.
size_t CountTitleRows(const Sample& sample) {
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

std::string GuessDelimiter(const std::function<std::unique_ptr<ByteStream>()>& open, TextPlace start,
                           const TextDialect& dialect) {
  constexpr size_t kRows = 200;
  std::string best = dialect.delimiter;
  std::string rival;
  size_t best_rows = 0;
  bool usual_fits = false;  // But for some rows, which may be bad ones.
  std::vector<std::string> candidates = {",", ";", "\t", "|"};
  std::ranges::stable_partition(candidates, [&](const std::string& other) { return other == dialect.delimiter; });
  for (const std::string& candidate : candidates) {
    Sample sample{dialect};
    sample.dialect.delimiter = candidate;
    sample.Read(open(), start, 0, kRows);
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
  throw Error(ErrorKind::kSource, std::format("its delimiter could be {} or {}", Excerpt(best), Excerpt(rival)))
      .WithHint("say which with --from-delimiter");
}

// As people type it.
bool HasBlankAfterDelimiters(const std::function<std::unique_ptr<ByteStream>()>& open, TextPlace start,
                             const TextDialect& dialect) {
  constexpr size_t kRows = 200;
  Sample plain{dialect};
  plain.Read(open(), start, 0, 1);
  Sample spaced{dialect};
  spaced.dialect.delimiter += ' ';
  spaced.Read(open(), start, 0, kRows);
  return dialect.header != false && plain.columns > 1 && spaced.columns == plain.columns &&
         spaced.agreeing == spaced.rows.size();
}

// The name as the schema has it, or else without the blanks around it.
std::string NameIn(const std::optional<std::string>& field, const std::optional<Schema>& schema) {
  const std::string name = field.value_or("");
  return schema && std::ranges::contains(schema->columns, name, &Column::name) ? name : std::string(Trim(name));
}

std::vector<std::string> NamesIn(const SampleRow& header, const std::optional<Schema>& schema) {
  std::vector<std::string> names;
  for (const std::optional<std::string>& field : header.fields) {
    const std::string name = NameIn(field, schema);
    if (!IsUtf8(name)) {
      throw Error(ErrorKind::kData, std::format("the header's {} is not UTF-8", Excerpt(name)))
          .WithHint("name the file's encoding with --from-encoding, such as windows-1252");
    }
    names.push_back(name.empty() ? std::format("column{}", names.size() + 1) : name);
  }
  return names;
}

bool NamesColumnsOf(const SampleRow& row, const Schema& schema) {
  const std::vector<std::string> names = schema.names();
  const auto known = std::ranges::count_if(
      row.fields, [&](const auto& field) { return field && FindName(NameIn(field, schema), names).has_value(); });
  return 2 * known >= std::ssize(row.fields);
}

Schema NameColumns(const std::vector<GuessedColumn>& guesses, const std::vector<std::string>& names,
                   const std::optional<Schema>& given) {
  Schema schema{.columns = {}, .dialect = given ? given->dialect : "", .by_position = names.empty()};
  const std::vector<std::string> known = given ? given->names() : std::vector<std::string>();
  for (size_t i = 0; i < guesses.size(); ++i) {
    const std::string name = names.empty() ? std::format("column{}", i + 1) : names[i];
    const std::optional<size_t> index = FindName(name, known);
    if (given && index) {
      schema.columns.push_back(given->columns[*index]);
    } else {
      schema.columns.emplace_back(guesses[i].column).name = name;
    }
  }
  if (given) SetKey(schema, given->key);
  return schema;
}

}  // namespace

TextShape GuessShape(const std::function<std::unique_ptr<ByteStream>()>& open, TextPlace start,
                     const TextDialect& dialect, const std::optional<Schema>& schema) {
  constexpr size_t kRows = 1000;
  Sample sample{dialect};
  if (dialect.guess_delimiter) {
    sample.dialect.delimiter = GuessDelimiter(open, start, dialect);
    if (HasBlankAfterDelimiters(open, start, sample.dialect)) sample.dialect.delimiter += ' ';
  }
  sample.Read(open(), start, schema && dialect.header != true ? schema->columns.size() : 0, kRows);
  TextShape shape{
      .dialect = sample.dialect, .columns = {schema.value_or(Schema()), schema.has_value()}, .first_row = start};
  if (sample.rows.empty()) return shape;

  // What penstock wrote has no title, and all of its settings are given.
  size_t first =
      dialect.header == false || (dialect.header && !dialect.guess_delimiter && schema) ? 0 : CountTitleRows(sample);
  if (first > 0) {
    shape.warnings.push_back(std::format("line {} is taken for its header, and what stands above for a title",
                                         sample.rows[first].start.line));
  }
  const SampleRow& top = sample.rows[first];
  const bool names_schema = schema && NamesColumnsOf(top, *schema);
  const Look look = LookOf(sample, first);
  const bool unsure = schema ? dialect.header == true && !names_schema && look == Look::kData
                             : !dialect.header && look == Look::kEither;
  if (unsure) {
    throw Error(ErrorKind::kSource, std::format("line {} could be a header or a row", top.start.line))
        .WithHint("say which with --from-header or --no-from-header");
  }
  const bool header = dialect.header.value_or(schema ? names_schema : look != Look::kData);
  shape.dialect.header = header;
  std::vector<std::string> names;
  if (header && (!schema || names_schema)) {
    names = NamesIn(top, schema);
  } else if (schema) {
    names = schema->names();
  }
  if (header) shape.first_row = ++first < sample.rows.size() ? sample.rows[first].start : sample.end;
  // In one column, a blank line is a row.
  if (header && names.size() == 1) {
    RowStream stream(open(), start, shape.dialect, 1);
    while (stream.place().offset <= top.start.offset && stream.ReadAny() != nullptr) {
    }
    shape.first_row = stream.place();
  }

  const std::vector<GuessedColumn> guesses =
      sample.Guess(first, kRows, names.empty() ? std::max<size_t>(sample.columns, 1) : names.size());
  shape.columns.schema = NameColumns(guesses, names, schema);
  shape.columns.guessed = !schema;
  for (size_t i = 0; i < guesses.size(); ++i) {
    shape.styles.push_back(guesses[i].style);
    const Column& column = shape.columns.schema.columns[i];
    if (guesses[i].style.decimal_mark == ',' && dialect.decimal_mark == '\0' && column.type.id == TypeId::kDecimal)
      shape.warnings.push_back(std::format("column {} is read with a decimal comma", column.name));
  }
  const auto bytes = static_cast<double>(sample.end.offset - shape.first_row.offset);
  shape.row_bytes = bytes / static_cast<double>(std::max<size_t>(sample.rows.size() - first, 1));
  return shape;
}

}  // namespace penstock
