#include "verify/tally.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "core/text.h"
#include "verify/row_hasher.h"

namespace penstock {
namespace {

size_t BucketOf(uint64_t key) { return key % Tally::kBuckets; }

// Hashes each batch on its lane's thread. A `Part` is what a lane has gathered by itself.
template <class Owner>
class HashingLane final : public Lane {
 public:
  HashingLane(Owner& owner, const Compared& compared) : owner_(&owner), hasher_(compared.columns, compared.key) {}

  void Write(const Batch& batch, size_t /*split*/) override {
    hasher_.Hash(batch);
    owner_->Take(batch, hasher_, part_);
  }
  void EndSplit(size_t /*split*/) override {}
  void Close() override { owner_->Join(part_); }

 private:
  Owner* owner_;
  RowHasher hasher_;
  Owner::Part part_{};
};

class TallyWriter final : public Writer {
 public:
  using Part = Tally;

  TallyWriter(Compared compared, Tally& tally) : compared_(std::move(compared)), tally_(&tally) {
    tally = {};
    MakeRoom(tally);
  }

  std::unique_ptr<Lane> OpenLane() override { return std::make_unique<HashingLane<TallyWriter>>(*this, compared_); }
  Receipt Finish() override { return {}; }

  void Take(const Batch& batch, const RowHasher& hasher, Tally& part) const {
    const auto sum = [](std::span<const uint64_t> hashes) { return std::reduce(hashes.begin(), hashes.end()); };
    MakeRoom(part);
    part.rows += static_cast<int64_t>(batch.rows());
    part.keys += sum(hasher.keys());
    for (size_t i = 0; i < part.columns.size(); ++i) part.columns[i] += sum(hasher.values(i));
    const std::span keys = hasher.keys();
    for (size_t row = 0; const uint64_t hash : hasher.rows()) part.buckets[BucketOf(keys[row++])] += hash;
  }

  void Join(const Tally& part) {
    const std::scoped_lock lock(mutex_);
    tally_->rows += part.rows;
    tally_->keys += part.keys;
    std::ranges::transform(part.columns, tally_->columns, tally_->columns.begin(), std::plus());
    std::ranges::transform(part.buckets, tally_->buckets, tally_->buckets.begin(), std::plus());
  }

 private:
  void MakeRoom(Tally& tally) const {
    tally.columns.resize(compared_.columns.size());
    tally.buckets.resize(Tally::kBuckets);
  }

  Compared compared_;
  Tally* tally_;
  std::mutex mutex_;
};

class KeepingWriter final : public Writer {
 public:
  struct Part {};

  KeepingWriter(Compared compared, KeptRows& kept) : compared_(std::move(compared)), kept_(&kept) { kept.rows.clear(); }

  std::unique_ptr<Lane> OpenLane() override { return std::make_unique<HashingLane<KeepingWriter>>(*this, compared_); }
  Receipt Finish() override { return {}; }

  void Take(const Batch& batch, const RowHasher& hasher, Part& /*part*/) {
    const std::scoped_lock lock(mutex_);
    for (size_t row = 0; row < batch.rows(); ++row) {
      const size_t bucket = BucketOf(hasher.keys()[row]);
      if (!kept_->wanted[bucket]) continue;
      KeptRows::Row& kept = kept_->rows[bucket].emplace_back(hasher.keys()[row], hasher.rows()[row]);
      for (size_t i = 0; i < compared_.columns.size(); ++i) {
        kept.hashes.push_back(hasher.values(i)[row]);
        kept.values.push_back(Show(*batch.columns[compared_.columns[i]], row));
      }
      bytes_ += BytesOf(kept);
      while (bytes_ > kept_->most_bytes) GiveUpHighest();
    }
  }

  void Join(const Part& /*part*/) {}

 private:
  static std::string Show(const Vector& values, size_t row) {
    if (values.valid()[row] == 0) return "NULL";
    const bool plain = values.type().id <= TypeId::kDecimal;
    return plain ? values.Format(row) : Excerpt(values.Format(row));
  }

  static size_t BytesOf(const KeptRows::Row& row) {
    constexpr size_t kValueBytes = 64;
    size_t bytes = 2 * sizeof row;
    for (const std::string& value : row.values) bytes += kValueBytes + value.size();
    return bytes;
  }

  void GiveUpHighest() {
    const auto highest = kept_->rows.extract(std::prev(kept_->rows.end()));
    for (const KeptRows::Row& row : highest.mapped()) bytes_ -= BytesOf(row);
    std::fill(kept_->wanted.begin() + static_cast<ptrdiff_t>(highest.key()), kept_->wanted.end(), false);
  }

  Compared compared_;
  KeptRows* kept_;
  std::mutex mutex_;
  size_t bytes_ = 0;
};

}  // namespace

std::unique_ptr<Writer> MakeTallyWriter(Compared compared, Tally& tally) {
  return std::make_unique<TallyWriter>(std::move(compared), tally);
}

std::unique_ptr<Writer> MakeKeepingWriter(Compared compared, KeptRows& kept) {
  return std::make_unique<KeepingWriter>(std::move(compared), kept);
}

}  // namespace penstock
