#include "verify/row_hasher.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace penstock {
namespace {

constexpr uint64_t kNullHash = 0x6a09e667f3bcc909;

// A permutation, so no two words have one hash. It is SplitMix64's step.
inline uint64_t Scramble(uint64_t word) {
  word += 0x9e3779b97f4a7c15;
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

// The order counts.
inline uint64_t Chain(uint64_t so_far, uint64_t next) {
  so_far = (so_far ^ next) * 0xd6e8feb86659fd93;
  return so_far ^ (so_far >> 32);
}

template <class T>
uint64_t HashNumber(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return Scramble(
        std::bit_cast<uint64_t>(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : double{value}));
  } else if constexpr (sizeof(T) > sizeof(uint64_t)) {
    return Scramble(static_cast<uint64_t>(value) + Scramble(static_cast<uint64_t>(value >> 64)));
  } else {
    return Scramble(static_cast<uint64_t>(value));
  }
}

template <class T>
void HashNumbers(const Vector& values, std::vector<uint64_t>& out) {
  std::transform(values.values<T>(), values.values<T>() + values.size(), out.begin(),
                 [](T value) { return HashNumber(value); });
}

void HashValues(const Vector& values, std::vector<uint64_t>& out);

void HashStructs(const Vector& values, std::vector<uint64_t>& out) {
  std::ranges::fill(out, 1);
  std::vector<uint64_t> inner;
  for (const Vector& field : values.children()) {
    HashValues(field, inner);
    std::ranges::transform(out, inner, out.begin(), Chain);
  }
  std::ranges::transform(out, out.begin(), Scramble);
}

void HashLists(const Vector& values, std::vector<uint64_t>& out) {
  const bool ordered = values.type().is_list();
  std::vector<uint64_t> inner;
  HashValues(values.child(), inner);
  for (size_t row = 0; row < out.size(); ++row) {
    uint64_t hash = values.offsets()[row + 1] - values.offsets()[row];
    for (size_t at = values.offsets()[row]; at < values.offsets()[row + 1]; ++at)
      hash = ordered ? Chain(hash, inner[at]) : hash + inner[at];
    out[row] = Scramble(hash);
  }
}

void HashPresent(const Vector& values, std::vector<uint64_t>& out) {
  switch (values.storage()) {
    case Storage::kByte:
      return HashNumbers<uint8_t>(values, out);
    case Storage::kInt32:
      return HashNumbers<int32_t>(values, out);
    case Storage::kInt64:
      return HashNumbers<int64_t>(values, out);
    case Storage::kInt128:
      return HashNumbers<Int128>(values, out);
    case Storage::kFloat:
      return HashNumbers<float>(values, out);
    case Storage::kDouble:
      return HashNumbers<double>(values, out);
    case Storage::kStruct:
      return HashStructs(values, out);
    case Storage::kList:
      return HashLists(values, out);
    case Storage::kBytes:
      for (size_t row = 0; row < out.size(); ++row) {
        const std::string_view text = values.StringAt(row);
        out[row] = XXH3_64bits(text.data(), text.size());
      }
  }
}

void HashValues(const Vector& values, std::vector<uint64_t>& out) {
  out.resize(values.size());
  HashPresent(values, out);
  if (values.null_count() == 0) return;
  for (size_t row = 0; row < out.size(); ++row) out[row] = values.valid()[row] != 0 ? out[row] : kNullHash;
}

}  // namespace

RowHasher::RowHasher(std::vector<size_t> columns, std::vector<size_t> key)
    : columns_(std::move(columns)), key_(std::move(key)), values_(columns_.size()) {
  for (size_t& place : key_) place = std::ranges::find(columns_, place) - columns_.begin();
}

void RowHasher::Hash(const Batch& batch) {
  rows_.assign(batch.rows(), 0);
  for (size_t i = 0; i < columns_.size(); ++i) {
    HashValues(*batch.columns[columns_[i]], values_[i]);
    std::ranges::transform(rows_, values_[i], rows_.begin(), [](uint64_t a, uint64_t b) { return Chain(a, b); });
  }
  std::ranges::transform(rows_, rows_.begin(), [](uint64_t hash) { return Scramble(hash); });
  if (key_.empty()) return;
  keys_.assign(batch.rows(), 0);
  for (const size_t i : key_)
    std::ranges::transform(keys_, values_[i], keys_.begin(), [](uint64_t a, uint64_t b) { return Scramble(a + b); });
}

}  // namespace penstock
