#include "format/text/file_guess.h"

#include <algorithm>

#include "core/column_choice.h"
#include "core/formatted.h"
#include "core/text.h"
#include "format/text/dialect_guess.h"
#include "format/text/extra_rows.h"

namespace penstock {
namespace {

constexpr size_t kSampleRows = 1000;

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
      throw Error(ErrorKind::kData, Formatted("the header's {} is not UTF-8", Excerpt(name)))
          .WithHint("name the file's encoding with --from-encoding, such as windows-1252");
    }
    names.push_back(name.empty() ? Formatted("column{}", names.size() + 1) : name);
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
    const std::string name = names.empty() ? Formatted("column{}", i + 1) : names[i];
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

// The fields that a delimiter at the end of every row adds, the header's included.
size_t CountPadding(const Sample& sample, size_t first, size_t columns) {
  size_t padding = columns - 1;
  for (const SampleRow& row : std::span(sample.rows).subspan(first)) {
    if (row.fields.size() != columns) continue;
    const auto last =
        std::find_if(row.fields.rbegin(), row.fields.rend(), [](const auto& field) { return field.has_value(); });
    padding = std::min<size_t>(padding, last - row.fields.rbegin());
  }
  return padding;
}

bool HasHeader(const Sample& sample, size_t first, const std::optional<Schema>& schema, bool names_schema) {
  const std::optional<bool> said = sample.dialect.header;
  if (said && (!*said || !schema || names_schema || sample.dialect.lenient)) return *said;
  const Look look = LookOf(sample, first);
  if (schema ? said && look == Look::kData : look == Look::kEither) {
    throw Error(ErrorKind::kSource, Formatted("line {} could be a header or a row", sample.rows[first].start.line))
        .WithHint("say which with --from-header or --no-from-header");
  }
  return said.value_or(schema ? names_schema : look != Look::kData);
}

// Takes what is to be skipped out of the rows from `first` on, so that it has no say in the types.
void SettleExtraRows(Sample& sample, size_t first, TextShape& shape) {
  const ExtraRows rule = shape.dialect.extra_rows;
  if (rule == ExtraRows::kKeep) return;
  shape.ends_in_data = rule == ExtraRows::kAsk && EndsInData(sample, first);
  const auto rows = sample.rows.begin() + static_cast<ptrdiff_t>(first);
  if (rule == ExtraRows::kSkip) {
    const auto is_total = [](const SampleRow& row) { return LooksLikeTotal(row.words()); };
    sample.rows.erase(std::remove_if(rows, sample.rows.end(), is_total), sample.rows.end());
  }
  if (!shape.dialect.header.value_or(false) || !IsUnitsRow(sample, first)) return;
  const std::string what = Formatted("line {} looks like units or a second header", rows->start.line);
  if (rule == ExtraRows::kAsk) throw ExtraRowError(what);
  shape.warnings.push_back(what + ", and is skipped");
  shape.first_row = sample.rows.erase(rows)->start;
}

void SettleColumns(const Sample& sample, size_t first, const std::vector<std::string>& names,
                   const std::optional<Schema>& schema, TextShape& shape) {
  const size_t columns = names.empty() ? std::max<size_t>(sample.columns, 1) : names.size();
  std::vector<GuessedColumn> guesses = sample.Guess(first, kSampleRows, columns + shape.padding);
  guesses.resize(columns);
  shape.columns.schema = NameColumns(guesses, names, schema);
  shape.columns.guessed = !schema;
  for (size_t i = 0; i < columns; ++i) {
    const FieldStyle& style = shape.styles.emplace_back(guesses[i].style);
    const Column& column = shape.columns.schema.columns[i];
    if (style.decimal_mark == ',' && shape.dialect.decimal_mark == '\0' && column.type.id == TypeId::kDecimal)
      shape.warnings.push_back(Formatted("column {} is read with a decimal comma", column.name));
    if (guesses[i].respelled) shape.peculiarity = Formatted("column {} has its own spelling", column.name);
  }
}

}  // namespace

TextShape GuessShape(Rereadable& text, TextPlace start, const TextDialect& dialect,
                     const std::optional<Schema>& schema) {
  TextShape shape{.dialect = dialect, .columns = {schema.value_or(Schema()), schema.has_value()}, .first_row = start};
  // What penstock wrote has nothing but rows, and all of its settings are given.
  const bool described =
      dialect.spelling != Spelling::kCommon || (dialect.header && !dialect.guess_delimiter && schema);
  if (described && dialect.extra_rows == ExtraRows::kAsk) shape.dialect.extra_rows = ExtraRows::kKeep;
  if (dialect.guess_delimiter) GuessDelimiter(text, start, shape.dialect, shape.warnings);
  Sample sample(text, start, shape.dialect, schema && dialect.header != true ? schema->columns.size() : 0, kSampleRows);
  if (sample.rows.empty()) return shape;
  if (!described && dialect.guess_null) GuessNull(sample, shape.dialect, shape.warnings);

  size_t first = dialect.header == false || (described && schema) ? 0 : CountTitleRows(sample);
  const SampleRow top = sample.rows[first];
  if (first > 0) {
    shape.warnings.push_back(
        Formatted("line {} is taken for its header, and what stands above for a title", top.start.line));
  }
  const bool names_schema = schema && !dialect.lenient && NamesColumnsOf(top, *schema);
  const bool header = HasHeader(sample, first, schema, names_schema);
  shape.dialect.header = header;
  std::vector<std::string> names;
  const size_t padding = described ? 0 : CountPadding(sample, first, top.fields.size());
  if (header && (!schema || names_schema)) {
    names = NamesIn(top, schema);
    shape.padding = padding;
    names.resize(names.size() - padding);
  } else if (schema) {
    names = schema->names();
    shape.padding = padding > 0 && top.fields.size() == names.size() + 1 && sample.columns == top.fields.size() ? 1 : 0;
  }
  if (header) shape.first_row = ++first < sample.rows.size() ? sample.rows[first].start : sample.end;
  // In one column, a blank line is a row.
  if (header && (names.size() + shape.padding == 1 || dialect.lenient)) {
    RowStream stream(text.Open(), start, shape.dialect, 1);
    while (stream.place().offset <= top.start.offset && stream.ReadAny() != nullptr) {
    }
    shape.first_row = stream.place();
  }
  shape.row_bytes = static_cast<double>(sample.end.offset - shape.first_row.offset) /
                    static_cast<double>(std::max<size_t>(sample.rows.size() - first, 1));

  SettleExtraRows(sample, first, shape);
  if (shape.padding > 0) shape.peculiarity = "its rows end in a delimiter";
  if (shape.dialect.quoted_null) shape.peculiarity = "it quotes NULL";
  if (!std::ranges::all_of(sample.rows, &SampleRow::sound)) shape.peculiarity = "its quotes follow other rules";
  SettleColumns(sample, first, names, schema, shape);
  if (!shape.warnings.empty()) shape.peculiarity = shape.warnings.front();
  return shape;
}

}  // namespace penstock
