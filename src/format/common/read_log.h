#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "core/error.h"

namespace penstock {

// What the decoders of a run have to tell, and the bad rows that they set aside. A row that is read twice counts once.
// Safe to share between threads.
class ReadLog {
 public:
  struct Place {
    std::string path;
    int64_t line;
    int64_t offset = 0;  // Where a line may have several rows.

    auto operator<=>(const Place&) const = default;
  };
  struct Reject {
    std::string reason;
    std::string row;
  };

  explicit ReadLog(int64_t max_rejects = 0) : max_rejects_(max_rejects) {}

  bool takes_rejects() const { return max_rejects_ > 0; }
  // Sets the row aside; or throws `error`, with the line, if that would be one too many.
  void SetAside(Place place, Error error, std::string_view row);
  bool IsRejected(const Place& place) const;
  void Warn(std::string warning);
  // Says that so many rows of a block, so far, were read as Hive reads bad ones.
  void CountMended(const Place& first, int64_t rows);
  // See GuessFailed.
  void NoteFailedGuess() { guess_failed_ = true; }
  bool guess_failed() const { return guess_failed_; }

  // For when the reading is over.
  const std::map<Place, Reject>& rejects() const { return rejects_; }
  std::vector<std::string> Warnings() const;

 private:
  int64_t max_rejects_;
  std::atomic<bool> guess_failed_ = false;
  mutable std::mutex mutex_;
  std::map<Place, Reject> rejects_;
  std::set<std::string> warnings_;
  std::map<Place, int64_t> mended_;
};

}  // namespace penstock
