#pragma once

#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "format/orc/run_readers.h"
#include "format/orc/tail.h"

namespace penstock::orc {

// The streams of one stripe that is being read. It owns the readers that it opens. A stream that it lacks is empty.
class Stripe {
 public:
  // Reads its footer. The arguments must outlive it.
  Stripe(InputFile& file, Codec& codec, const Tail& tail, size_t number);

  const Tail& tail() const { return *tail_; }
  // The time zone of its writer, if that is stated.
  const std::string& zone() const { return zone_; }
  bool HasDictionary(size_t column) const;
  uint64_t dictionary_size(size_t column) const { return columns_[column].dictionary_size; }
  bool Has(size_t column, StreamKind kind) const { return streams_.contains({column, std::to_underlying(kind)}); }

  StreamReader& Open(size_t column, StreamKind kind);
  ByteReader& OpenBytes(size_t column, StreamKind kind) { return bytes_.emplace_back(Open(column, kind)); }
  BitReader& OpenBits(size_t column, StreamKind kind) { return bits_.emplace_back(OpenBytes(column, kind)); }
  IntegerReader& OpenIntegers(size_t column, StreamKind kind, Sign sign);

  // Throws if a reader has values left. ORC has no checksums, so this is often the only sign of damage.
  void ExpectEnd();

 private:
  struct ColumnFacts {
    ColumnEncoding encoding;
    uint64_t dictionary_size;
  };

  InputFile* file_;
  Codec* codec_;
  const Tail* tail_;
  uint64_t stored_bytes_;
  std::string zone_;
  std::vector<ColumnFacts> columns_;
  std::map<std::pair<uint64_t, uint64_t>, Extent> streams_;  // By column and kind.
  std::deque<StreamReader> open_;
  std::deque<ByteReader> bytes_;
  std::deque<BitReader> bits_;
  std::deque<IntegerReader> integers_;
};

}  // namespace penstock::orc
