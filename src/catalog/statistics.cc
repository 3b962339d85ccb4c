#include "catalog/statistics.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/formatted.h"

namespace penstock {
namespace {

constexpr const char* kAccuracy = "COLUMN_STATS_ACCURATE";
// A metastore brings the files and bytes up to date by itself, and leaves the rows as they were. This tells when.
constexpr const char* kCounted = "penstock.counted";

// How the names of all engines' statistics begin.
constexpr std::array kPrefixes = {kAccuracy,
                                  kCounted,
                                  "numFiles",
                                  "numRows",
                                  "rawDataSize",
                                  "totalSize",
                                  "spark.sql.statistics.",
                                  "impala_intermediate_stats"};

std::string Spell(const Statistics& known, int64_t rows) {
  return Formatted("{} rows in {} files of {} bytes", rows, known.files, known.bytes);
}

}  // namespace

std::optional<int64_t> FigureOf(const Parameters& parameters, const std::string& key) {
  const std::string text = ParameterOf(parameters, key);
  int64_t figure = -1;
  std::from_chars(text.data(), text.data() + text.size(), figure);
  return figure < 0 || figure > INT64_MAX / 2 ? std::nullopt : std::optional(figure);
}

std::optional<int64_t> TrustedRows(const Parameters& parameters, const Statistics& found) {
  if (found.bytes == 0) return 0;
  const std::optional<int64_t> rows = FigureOf(parameters, "numRows");
  const std::string accuracy = ParameterOf(parameters, kAccuracy);
  const bool by_hive = (accuracy == "true" || accuracy.contains(R"("BASIC_STATS":"true")")) &&
                       FigureOf(parameters, "numFiles") == found.files &&
                       FigureOf(parameters, "totalSize") == found.bytes;
  return rows && (by_hive || ParameterOf(parameters, kCounted) == Spell(found, *rows)) ? rows : std::nullopt;
}

bool ClaimsAccuracy(const Parameters& parameters) { return ParameterOf(parameters, kAccuracy).contains("true"); }

// Accuracy is never claimed, since anyone may add a file to an external table.
bool SetStatistics(Parameters& parameters, const std::optional<Statistics>& known) {
  const Parameters before = parameters;
  std::erase_if(parameters, [](const auto& entry) {
    return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return entry.first.starts_with(prefix); });
  });
  if (known)
    parameters.insert({{"numFiles", std::to_string(known->files)}, {"totalSize", std::to_string(known->bytes)}});
  if (known && known->rows)
    parameters.insert({{"numRows", std::to_string(*known->rows)}, {kCounted, Spell(*known, *known->rows)}});
  if (parameters == before) return false;
  // The metastore then sets it anew, which tells caches of the change.
  parameters.erase("transient_lastDdlTime");
  return true;
}

}  // namespace penstock
