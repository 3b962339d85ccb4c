#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "verify/tally.h"

namespace penstock {

// How two tables differ. In each pair, A's comes first.
struct Verdict {
  struct Sample {
    struct Field {
      std::string column;
      std::array<std::string, 2> values;  // Empty on the side that lacks the row.
    };

    std::string key;                // Such as "id = 7"; empty if there is none.
    std::array<int64_t, 2> copies;  // How many rows each side has with that key, or that are that row.
    std::vector<Field> fields{};    // Those that differ; or all, of a row that one side has more often.
  };

  std::array<std::string, 2> names{};
  bool missing = false;          // B has no such table.
  std::optional<Error> unfit{};  // A value of one side that the other's type cannot hold. Nothing below is known then.
  std::array<std::vector<std::string>, 2> own_columns{};  // Those that the other side lacks.
  std::array<int64_t, 2> rows{};
  std::vector<std::string> key{};
  bool rows_differ = false;
  std::vector<std::string> columns{};  // Those whose values are known to differ.

  // Unless `counted_all`, there are more than these.
  std::array<int64_t, 2> own_rows{};
  int64_t changed_rows = 0;
  bool counted_all = true;
  std::vector<Sample> samples{};

  bool same() const { return !missing && !unfit && !rows_differ && own_columns[0].empty() && own_columns[1].empty(); }
};

// Sets what the tallies show. `names` are those of their columns. Returns the buckets that differ.
std::vector<bool> CompareTallies(const std::array<Tally, 2>& tallies, const std::vector<std::string>& names,
                                 Verdict& verdict);

// Adds what the rows of the buckets that both sides have kept show.
void CompareRows(const std::array<KeptRows, 2>& kept, const std::vector<std::string>& names, Verdict& verdict);

}  // namespace penstock
