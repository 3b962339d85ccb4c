#include "format/orc/stream_writers.h"

#include <algorithm>

#include "format/orc/integer_runs.h"
#include "format/orc/stream_reader.h"

namespace penstock::orc {

void StreamWriter::Append(std::string_view bytes) {
  const size_t chunk = store_->chunk_bytes;
  while (open_.size() + bytes.size() >= chunk) {
    const std::string_view rest = bytes.substr(0, chunk - open_.size());
    if (!open_.empty()) open_.Append(rest);
    Store(open_.empty() ? rest : open_.view());
    open_.Clear();
    bytes.remove_prefix(rest.size());
  }
  open_.Append(bytes);
}

void StreamWriter::StoreFullChunks() {
  const size_t chunk = store_->chunk_bytes;
  size_t taken = 0;
  for (; open_.size() - taken >= chunk; taken += chunk) Store(open_.view().substr(taken, chunk));
  DropTaken(open_, taken);
}

void StreamWriter::Store(std::string_view chunk) {
  const size_t offset = store_->bytes.size();
  store_->codec.Compress(chunk, store_->bytes);
  stored_bytes_ += pieces_.emplace_back(offset, store_->bytes.size() - offset).bytes;
}

void StreamWriter::Mark() {
  if (!store_->codec.compresses()) return AddPosition(stored_bytes_ + open_.size());
  AddPosition(stored_bytes_);
  AddPosition(open_.size());
}

void StreamWriter::Finish() {
  if (!open_.empty()) Store(open_.view());
  open_.Clear();
}

void StreamWriter::Clear() {
  pieces_.clear();
  stored_bytes_ = 0;
  positions_.clear();
}

void ByteWriter::Encode(std::span<const uint8_t> values) {
  constexpr size_t kMaxRepeat = 127 + kLeastRepeat;
  constexpr size_t kMaxLiterals = 128;
  const size_t size = values.size();
  const auto repeats = [&](size_t at) {
    return at + 2 < size && values[at] == values[at + 1] && values[at] == values[at + 2];
  };
  char* out = Room(size * 2);
  for (size_t start = 0, end = 0; start < size; start = end) {
    if (repeats(start)) {
      while (end < std::min(size, start + kMaxRepeat) && values[end] == values[start]) ++end;
      *out++ = static_cast<char>(end - start - kLeastRepeat);
      *out++ = static_cast<char>(values[start]);
    } else {
      while (end < std::min(size, start + kMaxLiterals) && !repeats(end)) ++end;
      *out++ = static_cast<char>(start - end);
      out = std::copy_n(&values[start], end - start, out);
    }
  }
  EndAt(out);
}

void BitWriter::AddBit(unsigned bit) {
  open_bits_ = open_bits_ << 1 | bit;
  if (++open_count_ < 8) return;
  Add(1, [&](size_t) { return open_bits_; });
  open_count_ = 0;
}

void BitWriter::AddBits(const uint8_t* bytes, std::span<const uint32_t> rows) {
  for (; open_count_ > 0 && !rows.empty(); rows = rows.subspan(1)) AddBit(bytes[rows.front()]);
  Add(rows.size() / 8, [=](size_t byte) {
    unsigned bits = 0;
    for (size_t i = 0; i < 8; ++i) bits = bits << 1 | bytes[rows[byte * 8 + i]];
    return bits;
  });
  for (const uint32_t row : rows.last(rows.size() % 8)) AddBit(bytes[row]);
}

void BitWriter::AddOnes(size_t count) {
  for (; open_count_ > 0 && count > 0; --count) AddBit(1);
  Add(count / 8, [](size_t) { return 0xFF; });
  for (count %= 8; count > 0; --count) AddBit(1);
}

void BitWriter::Mark() {
  ByteWriter::Mark();
  AddPosition(open_count_);
}

void BitWriter::Finish() {
  while (open_count_ > 0) AddBit(0);
  ByteWriter::Finish();
}

void IntegerWriter::Encode(std::span<const int64_t> values) {
  EndAt(EncodeIntegerRuns(values, sign_, Room(MaxEncodedBytes(values.size()))));
}

}  // namespace penstock::orc
