#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/source.h"

// --where and partition expressions on the rows of files.
namespace penstock {

// What the readers of one table share.
class RowFilter {
 public:
  // Appends the rows of a piece to a builder that has these of the columns that are read. Safe on any thread.
  using PieceReading = std::function<void(size_t piece, const std::vector<size_t>& columns, BatchBuilder&)>;

  RowFilter(Selection selection, TimeZone zone) : selection_(std::move(selection)), zone_(zone) {}

  const Selection& selection() const { return selection_; }
  const TimeZone& zone() const { return zone_; }
  bool Mentions(const std::string& column) const;

  // The columns to read, out of those that there are: the chosen ones, then those that only the SQL needs.
  std::vector<std::string> Needs(const std::vector<std::string>& names) const;
  // Takes those columns, of which the `guessed` have no type but what their text suggests. Gives the chosen ones and
  // the expressions. Throws if the SQL is wrong.
  Schema Plan(Schema read, const std::set<std::string>& guessed);

  // The columns that are read, and the type of each. A guessed column stays text if the job has fixed that. SQL
  // needs the others' types before their first row, so the first call reads those that are not firm.
  struct Typed {
    Schema schema{};
    std::vector<std::optional<Target>> targets{};
  };
  const Typed& Settle(BatchBuilder& out, size_t pieces, const PieceReading& read);

 private:
  Selection selection_;
  TimeZone zone_;
  Typed typed_;
  std::set<std::string> guessed_;
  std::mutex mutex_;
};

// Passes on the rows that a filter chooses. For one thread at a time.
class FilteredRows {
 public:
  virtual ~FilteredRows() = default;

  // `read` gives rows as `typed` has them, and may be cut short by an exception.
  virtual void Read(const RowFilter::Typed& typed, const std::function<void(BatchBuilder&)>& read,
                    BatchBuilder& out) = 0;
};

// The filter must outlive the result.
std::unique_ptr<FilteredRows> MakeFilteredRows(const RowFilter& filter);

}  // namespace penstock
