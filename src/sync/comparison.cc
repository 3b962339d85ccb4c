#include "sync/comparison.h"

#include <algorithm>

namespace penstock {
namespace {

bool MatchesChecksum(RangePool& pool, const StoredFile& file, const std::string& checksum) {
  const std::vector<ByteRange> ranges = pool.Cut(file.entry.bytes, {Digest::Like(checksum)->part_bytes()});
  std::vector<std::optional<Digest>> digests(ranges.size());
  pool.ForEach(ranges, [&](size_t item) {
    digests[item] = Digest::Like(checksum);
    ReadInto(pool, file, ranges[item], *digests[item]);
  });
  return JoinDigests(digests) == checksum;
}

bool ReadTheSame(RangePool& pool, const StoredFile& a, const StoredFile& b) {
  const std::vector<ByteRange> ranges = pool.Cut(a.entry.bytes, {4096});
  const int64_t chunk_bytes = std::max(pool.ChunkBytes(a.store), pool.ChunkBytes(b.store));
  std::atomic<bool> same = true;
  pool.ForEach(ranges, [&](size_t item) {
    if (!same) return;
    const Allowance::Share memory = pool.TakeMemory(2 * std::min(chunk_bytes, ranges[item].bytes));
    RangeReader first(pool, a, ranges[item], chunk_bytes, RangeReader::Purpose::kCheck);
    RangeReader second(pool, b, ranges[item], chunk_bytes, RangeReader::Purpose::kCheck);
    for (std::string_view chunk; same && !(chunk = first.Next()).empty();) {
      if (chunk != second.Next()) same = false;
    }
  });
  return same;
}

}  // namespace

bool HaveSameBytes(RangePool& pool, const StoredFile& a, const StoredFile& b) {
  if (a.entry.bytes == 0) return true;
  // Asking for the checksum of a small file costs as much as reading it.
  const auto checksum = [](const StoredFile& file) {
    constexpr int64_t kSmallBytes = 256 << 10;
    return file.entry.bytes <= kSmallBytes && file.entry.checksum.empty() ? "" : file.Checksum();
  };
  const std::string of_a = checksum(a);
  const std::string of_b = checksum(b);
  if (!of_a.empty() && of_a == of_b) return true;
  const auto kind = [](const std::string& text) { return text.substr(0, text.find(':')); };
  if (kind(of_a) != kind(of_b)) {
    if (of_b.empty() ? MatchesChecksum(pool, b, of_a) : MatchesChecksum(pool, a, of_b)) return true;
  }
  // A checksum that differs proves nothing: it may be of encrypted bytes.
  return ReadTheSame(pool, a, b);
}

void ReadInto(RangePool& pool, const StoredFile& file, ByteRange range, Digest& digest) {
  const int64_t chunk_bytes = pool.ChunkBytes(file.store);
  const Allowance::Share memory = pool.TakeMemory(std::min(chunk_bytes, range.bytes));
  RangeReader reader(pool, file, range, chunk_bytes, RangeReader::Purpose::kCheck);
  for (std::string_view chunk; !(chunk = reader.Next()).empty();) digest.Add(chunk);
}

std::string JoinDigests(std::span<std::optional<Digest>> digests) {
  Digest& whole = digests.front().value();
  for (std::optional<Digest>& next : digests.subspan(1)) whole.Join(std::move(next.value()));
  return whole.Finish();
}

}  // namespace penstock
