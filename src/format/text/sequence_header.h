#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/error.h"
#include "format/common/compression.h"

// Hadoop's SequenceFile, version 6: a header, then records or blocks of them, with a marker between some.
namespace penstock {

inline constexpr std::string_view kSyncEscape = "\xFF\xFF\xFF\xFF";  // In place of a record's length.
inline constexpr size_t kSyncBytes = 16;

// Takes the parts of a SequenceFile from a stream. Each call throws if the stream ends too soon.
class WritableReader {
 public:
  explicit WritableReader(std::unique_ptr<ByteStream> in) : in_(std::move(in)) {}

  int64_t position() const { return read_ - std::ssize(waiting_); }
  bool AtEnd() { return waiting_.empty() && !Refill(); }

  // From one to `most` bytes, which last until the next call.
  std::string_view Some(size_t most);
  std::string Bytes(size_t count);
  void Skip(size_t count);
  int32_t Int();
  // Hadoop's integer of varying length, which must not be negative.
  size_t Length();
  std::string Text() { return Bytes(Length()); }

 private:
  bool Refill();
  uint8_t Byte() { return Some(1).front(); }

  std::unique_ptr<ByteStream> in_;
  Buffer buffer_;
  std::string_view waiting_;
  int64_t read_ = 0;
};

void AppendInt(size_t number, Buffer& out);
void AppendLength(size_t length, Buffer& out);
void AppendText(std::string_view text, Buffer& out);

Error DamagedSequenceFile(std::string_view why);

struct SequenceHeader {
  bool text_values = true;  // Or else BytesWritable.
  Compression compression = Compression::kNone;
  bool by_block = false;                          // Or else each value is compressed by itself.
  std::map<std::string, std::string> metadata{};  // penstock's own: "schema", and the dialect's settings.
  std::string sync{};
  int64_t bytes = 0;  // Of the header that was read.

  // Throws unless it is a SequenceFile whose values can be rows of text.
  static SequenceHeader Read(InputFile& file);
  // With Hive's keys, which are empty BytesWritables.
  void Write(Buffer& out) const;
};

}  // namespace penstock
