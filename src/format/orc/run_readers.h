#pragma once

#include <cstdint>
#include <string_view>

#include "format/orc/stream_reader.h"
#include "format/orc/wire.h"

// ORC's run-length encodings, read. Runs are decoded whole, and their values wait until they are taken.
namespace penstock::orc {

// Values that are decoded ahead of their use.
template <class T>
class Lookahead {
 public:
  Lookahead() { values_.Room(0); }
  Lookahead(const Lookahead&) = delete;
  Lookahead& operator=(const Lookahead&) = delete;
  virtual ~Lookahead() = default;

  // The next `count` values, which last until the next call. Throws Error if there are fewer.
  const T* Peek(size_t count) {
    if (waiting() < count) DropTaken(values_, taken_bytes_);
    while (waiting() < count) DecodeMore(count - waiting());
    return reinterpret_cast<const T*>(values_.data() + taken_bytes_);
  }
  const T* Take(size_t count) {
    const T* values = Peek(count);
    taken_bytes_ += count * sizeof(T);
    return values;
  }
  size_t waiting() const { return (values_.size() - taken_bytes_) / sizeof(T); }

 protected:
  T* Extend(size_t count) { return values_.Extend<T>(count); }

 private:
  // Adds at least one value, with Extend().
  virtual void DecodeMore(size_t wanted) = 0;

  Buffer values_;
  size_t taken_bytes_ = 0;
};

class ByteReader final : public Lookahead<uint8_t> {
 public:
  explicit ByteReader(StreamReader& in) : in_(&in) {}

 private:
  void DecodeMore(size_t wanted) override;

  StreamReader* in_;
};

// Gives a byte for each bit.
class BitReader final : public Lookahead<uint8_t> {
 public:
  explicit BitReader(ByteReader& in) : in_(&in) {}

 private:
  void DecodeMore(size_t wanted) override;

  ByteReader* in_;
};

// Sums wrap round, as the writers' differences do.
class IntegerReader final : public Lookahead<int64_t> {
 public:
  IntegerReader(StreamReader& in, Sign sign, int version) : in_(&in), sign_(sign), version_(version) {}

 private:
  void DecodeMore(size_t wanted) override;
  // Each takes a run from the front of `run`.
  void DecodeVersionOne(std::string_view& run);
  void DecodeShortRepeat(std::string_view& run);
  void DecodeDirect(std::string_view& run);
  void DecodePatchedBase(std::string_view& run);
  void DecodeDelta(std::string_view& run);

  uint64_t* Add(size_t count) { return reinterpret_cast<uint64_t*>(Extend(count)); }
  uint64_t Decoded(uint64_t stored) const;

  StreamReader* in_;
  Sign sign_;
  int version_;
};

}  // namespace penstock::orc
