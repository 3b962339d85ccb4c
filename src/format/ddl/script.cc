#include "format/ddl/script.h"

#include <algorithm>
#include <tuple>

#include "core/formatted.h"
#include "core/text.h"
#include "format/ddl/reading.h"
#include "format/ddl/script_text.h"

namespace penstock {
namespace {

constexpr size_t kHeadBytes = 8 << 10;

// The dialect whose tool has plainly written the script, which spares reading a large dump once for each.
const DdlDialect* FindSigned(InputFile& file, const CancelToken& cancel) {
  for (const std::string& whole : SplitAt(ScriptText(file, cancel).Ahead(kHeadBytes), '\n')) {
    std::string_view line = Trim(whole);
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    // From here on, a line may be a part of anybody's string.
    if (Lower(line).starts_with("create table") || Lower(line).starts_with("insert")) break;
    for (const DdlDialect& dialect : DdlDialects()) {
      if (std::ranges::any_of(dialect.signatures, [&](std::string_view start) { return line.starts_with(start); }))
        return &dialect;
    }
  }
  return nullptr;
}

std::string NamesOf(const std::vector<Reading>& readings) {
  std::vector<std::string> names;
  names.reserve(readings.size());
  for (const Reading& reading : readings) names.emplace_back(reading.dialect->name);
  return Join(names, "|");
}

bool IsBelievable(const Reading& reading) {
  return !reading.error && (reading.marked || reading.doubt <= Doubt::kUnusual);
}

// The complaint of the dialect that came nearest. One that takes any words for a type has least to say.
Error NearestFailure(const std::vector<Reading>& readings) {
  const Reading& nearest = *std::ranges::max_element(readings, {}, [](const Reading& reading) {
    return std::tuple(reading.marked, !reading.dialect->free_types, !reading.error, reading.progress);
  });
  Error error = nearest.error ? *nearest.error : nearest.objection.value();
  if (!error.hint().empty() || std::ranges::all_of(readings, [&](const Reading& other) {
        return other.error && std::string_view(other.error->what()) == error.what();
      }))
    return error;
  return std::move(error).WithHint(
      Formatted("it came nearest to {}; --from-dialect names another", nearest.dialect->name));
}

// Leaves the readings that are as good as the best.
std::vector<Reading> Recognise(InputFile& file, const DeclarationMapper& map, const CancelToken& cancel) {
  std::vector<Reading> readings;
  for (const DdlDialect& dialect : DdlDialects()) readings.push_back(ReadAs(dialect, file, map, cancel));
  // A script that is broken in its own dialect must not pass for another's.
  const bool marked = std::ranges::any_of(readings, &Reading::marked);
  const auto loses = [&](const Reading& reading) { return !IsBelievable(reading) || (marked && !reading.marked); };
  if (std::ranges::all_of(readings, loses)) throw NearestFailure(readings);
  std::erase_if(readings, loses);
  const Doubt least = std::ranges::min_element(readings, {}, &Reading::doubt)->doubt;
  std::erase_if(readings, [&](const Reading& reading) { return reading.doubt > least; });
  return readings;
}

// Notes in `table` where `other`, its reading in another dialect, differs.
void Compare(ScriptTable& table, const ScriptTable& other, const std::vector<Reading>& readings) {
  if (table.error || other.error) return;
  const auto refuse = [&](const std::string& what) {
    table.error = Error(ErrorKind::kUsage, "the dialect cannot be told, and " + what)
                      .WithHint("name it with --from-dialect " + NamesOf(readings));
  };
  if (!std::ranges::equal(table.schema.names(), other.schema.names(), EqualsIgnoringCase))
    return refuse(Formatted("{} has other columns to {}", Excerpt(table.name.name), other.schema.dialect));
  for (size_t i = 0; i < table.schema.columns.size(); ++i) {
    const Column& ours = table.schema.columns[i];
    const Column& theirs = other.schema.columns[i];
    if (ours.type == theirs.type) continue;
    // Otherwise no script with an integer could be read. A value that needs the width is refused, and not changed.
    if (other.schema.dialect == "sqlite" && ours.type.is_integer() && theirs.type.is_integer()) {
      if (EqualsIgnoringCase(theirs.source_type, "integer") && table.warnings.empty())
        table.warnings.emplace_back("INTEGER was read as 32 bits; for SQLite's 64, give --from-dialect sqlite");
      continue;
    }
    return refuse(Formatted("column {} of {} is {} to {}, but {} to {}", Excerpt(ours.name), Excerpt(table.name.name),
                            ours.type.ToString(), table.schema.dialect, theirs.type.ToString(), other.schema.dialect));
  }
}

// Names stay as they are written unless every dialect would fold them, and any dialect's default schema is one.
void TakeNames(ScriptTable& table, const ScriptTable& other, const DdlDialect& dialect) {
  table.name.default_schema |= table.name.schema == dialect.default_schema;
  if (dialect.folds_words) return;
  table.name.name = other.name.name;
  table.schema.key = other.schema.key;
  for (size_t i = 0; Column& column : table.schema.columns) column.name = other.schema.columns[i++].name;
}

std::vector<ScriptTable> Reconcile(std::vector<Reading> readings) {
  std::vector<ScriptTable> tables = std::move(readings.front().tables);
  for (const Reading& other : std::span(readings).subspan(1)) {
    if (other.tables.size() != tables.size()) {
      throw Error(ErrorKind::kUsage, "the dialect cannot be told, and decides which tables there are")
          .WithHint("name it with --from-dialect " + NamesOf(readings));
    }
    for (size_t i = 0; i < tables.size(); ++i) {
      Compare(tables[i], other.tables[i], readings);
      if (!tables[i].error && !other.tables[i].error) TakeNames(tables[i], other.tables[i], *other.dialect);
    }
  }
  // One server's limits, such as those of its varchar or datetime, must not be put on another's values.
  if (readings.size() > 1) {
    for (ScriptTable& table : tables) table.schema.dialect.clear();
  }
  return tables;
}

}  // namespace

std::vector<ScriptTable> ReadScript(InputFile& file, const std::string& dialect, const DeclarationMapper& map,
                                    const CancelToken& cancel) {
  const auto named = std::ranges::find(DdlDialects(), dialect, &DdlDialect::name);
  const DdlDialect* const known = named != DdlDialects().end() ? &*named : FindSigned(file, cancel);
  if (known == nullptr) return Reconcile(Recognise(file, map, cancel));
  Reading reading = ReadAs(*known, file, map, cancel);
  if (reading.error) throw Error(std::move(*reading.error));
  return std::move(reading.tables);
}

}  // namespace penstock
