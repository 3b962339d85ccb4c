#pragma once

#include <memory>

#include "engine/job.h"
#include "verify/verdict.h"

namespace penstock {

// One table of A and its twin in B. It matches their columns, and chooses the one type in which each is read on both
// sides. A is read first, by a job that may have other tables too; B's own job follows.
class TablePair {
 public:
  // `key` is the user's. With `only_chosen`, columns that only B has are no difference.
  TablePair(Job b, std::vector<std::string> key, bool only_chosen)
      : b_(std::move(b)), key_(std::move(key)), only_chosen_(only_chosen) {}

  Verdict& verdict() { return verdict_; }
  // Whether A must be read: for the tallies, and if those differ, once more for the rows.
  bool wants_rows() const { return !verdict_.missing && !verdict_.unfit && step_ != Step::kDone; }
  void set_b_table(std::string table) { b_.selection.table = std::move(table); }

  // What the sink of A does.
  std::vector<std::optional<Type>> AcceptA(const Schema& offered, const CancelToken& cancel);
  std::unique_ptr<Writer> OpenA(const Schema& typed);

  // Follows each reading of A.
  void ReadB(Progress& progress, const CancelToken& cancel);
  // For the rows of one side.
  void set_room(size_t bytes) { kept_[0].most_bytes = kept_[1].most_bytes = bytes; }

 private:
  enum class Step : uint8_t { kTally, kRows, kDone };

  void Match(const Schema& a);
  void ChooseKey(const Schema& a);
  std::unique_ptr<Writer> Open(size_t side, Compared compared);

  Job b_;
  std::vector<std::string> key_;
  bool only_chosen_;
  Step step_ = Step::kTally;
  std::optional<Schema> b_schema_;
  // For each column that both have.
  std::vector<std::string> names_;
  std::vector<size_t> a_places_;
  std::vector<size_t> b_places_;
  std::vector<Type> types_;
  std::vector<size_t> key_places_;  // Among those.
  std::array<Tally, 2> tallies_;
  std::vector<bool> differing_;  // For each bucket.
  std::array<KeptRows, 2> kept_{};
  Verdict verdict_;
};

}  // namespace penstock
