#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "format/orc/codec.h"
#include "format/orc/wire.h"

// The streams of a stripe that is being encoded, and ORC's run-length encodings.
namespace penstock::orc {

// The finished chunks of all of a stripe's streams, in the order in which they filled.
struct ChunkStore {
  Codec codec;
  size_t chunk_bytes;
  Buffer bytes{};
};

// Bytes as they are.
class StreamWriter {
 public:
  struct Piece {
    size_t offset;  // In the store.
    size_t bytes;
  };

  StreamWriter(ChunkStore& store, StreamKind kind) : store_(&store), kind_(kind) {}
  virtual ~StreamWriter() = default;

  void Append(std::string_view bytes);
  // Direct access: write up to so many bytes, then call EndAt().
  char* Room(size_t bytes) { return open_.Room(bytes); }
  void EndAt(const char* end) {
    open_.EndAt(end);
    if (open_.size() >= store_->chunk_bytes) StoreFullChunks();
  }

  // Notes where the next value is, for the row index.
  virtual void Mark();
  virtual void Finish();
  void Clear();

  StreamKind kind() const { return kind_; }
  // What is not in the store yet.
  virtual size_t open_bytes() const { return open_.size(); }
  size_t stored_bytes() const { return stored_bytes_; }
  const std::vector<Piece>& pieces() const { return pieces_; }
  // As many numbers for each mark.
  const std::vector<uint64_t>& positions() const { return positions_; }

 protected:
  void AddPosition(uint64_t position) { positions_.push_back(position); }

 private:
  void StoreFullChunks();
  void Store(std::string_view chunk);

  ChunkStore* store_;
  StreamKind kind_;
  Buffer open_;
  std::vector<Piece> pieces_;
  size_t stored_bytes_ = 0;
  std::vector<uint64_t> positions_;
};

// Gathers values until there are enough for a long run. Runs end at marks, so readers need skip no values there.
template <class T>
class RunWriter : public StreamWriter {
 public:
  using StreamWriter::StreamWriter;

  // Adds `value(0)` to `value(count - 1)`, which it calls in order.
  template <class Make>
  void Add(size_t count, Make value) {
    for (size_t done = 0; done < count;) {
      const size_t more = std::min(count - done, kMaxRun - waiting_.size() / sizeof(T));
      T* const out = waiting_.Extend<T>(more);
      for (size_t i = 0; i < more; ++i) out[i] = static_cast<T>(value(done + i));
      done += more;
      if (waiting_.size() == kMaxRun * sizeof(T)) Flush();
    }
  }

  void Mark() override {
    Flush();
    StreamWriter::Mark();
    AddPosition(0);
  }
  void Finish() override {
    Flush();
    StreamWriter::Finish();
  }
  size_t open_bytes() const override { return StreamWriter::open_bytes() + waiting_.size(); }

 private:
  // Takes from one to kMaxRun values.
  virtual void Encode(std::span<const T> values) = 0;

  void Flush() {
    if (!waiting_.empty()) Encode(waiting_.as<T>());
    waiting_.Clear();
  }

  Buffer waiting_;
};

class ByteWriter : public RunWriter<uint8_t> {
 public:
  using RunWriter::RunWriter;

 private:
  void Encode(std::span<const uint8_t> values) final;
};

class BitWriter final : public ByteWriter {
 public:
  using ByteWriter::ByteWriter;

  // Adds the bytes at those rows, each of which is 0 or 1.
  void AddBits(const uint8_t* bytes, std::span<const uint32_t> rows);
  void AddOnes(size_t count);

  void Mark() override;
  void Finish() override;

 private:
  void AddBit(unsigned bit);

  unsigned open_bits_ = 0;
  unsigned open_count_ = 0;
};

// In version 2.
class IntegerWriter final : public RunWriter<int64_t> {
 public:
  IntegerWriter(ChunkStore& store, StreamKind kind, Sign sign) : RunWriter(store, kind), sign_(sign) {}

 private:
  void Encode(std::span<const int64_t> values) override;

  Sign sign_;
};

}  // namespace penstock::orc
