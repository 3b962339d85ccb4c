#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/schema.h"
#include "format/format.h"
#include "store/store.h"

namespace penstock {

inline constexpr const char* kMetaDirectory = "_penstock";
// A migration leaves this file in a table while the listing may be a mixture. Seeing it costs readers no call.
inline constexpr const char* kIncompleteFile = "_penstock_incomplete";
inline constexpr const char* kLockFile = "_penstock/lock";
inline constexpr const char* kStateFile = "_penstock/table.json";
inline constexpr const char* kDraftFile = "_penstock/draft";
inline constexpr const char* kStagingDirectory = "_penstock/staging";

// The version of everything in kMetaDirectory.
inline constexpr int kStateVersion = 1;

// What penstock knows of a table beyond its listing. It names no path outside the table, which can therefore be moved.
struct TableState {
  static constexpr size_t kMaxRunIds = 10'000;

  int64_t sequence = 0;  // The number of the last commit.
  std::string format{};
  FormatSettings settings{};
  Schema schema{};  // Partition columns included. It has no columns if the table is untyped text.
  std::vector<std::string> partition_by{};
  std::vector<std::string> run_ids{};  // Oldest first.
  std::string placeholder{};           // The file that only carries the schema, while the table has no rows.
  std::string unregistered{};          // What a catalog has yet to be told of a commit, in its own words.

  // Nothing if the table has none. Throws if it is damaged or from a later version.
  static std::optional<TableState> Read(Store& store, const std::string& table);
  std::string ToJson() const;
};

// What a commit is about to do. Paths are relative to the table.
struct Intent {
  int64_t sequence = 0;
  std::vector<std::string> added{};
  std::vector<std::string> removed{};

  std::string Path(const std::string& table) const;
  // Those that are left in the table; the holder of its lock finds at most one.
  static std::vector<Intent> ReadAll(Store& store, const std::string& table);
  std::string ToJson() const;
};

}  // namespace penstock
