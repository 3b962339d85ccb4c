#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/cancel.h"
#include "core/stream.h"

namespace penstock {

// A script's characters, a piece at a time, since a dump may be far larger than memory. UTF-16 becomes UTF-8; any other
// bytes stay as they are. The file and the token must outlive it.
class ScriptText {
 public:
  ScriptText(InputFile& file, const CancelToken& cancel);

  // The next `count` bytes, or as many as are left. They last until the next call.
  std::string_view Ahead(size_t count) {
    if (buffer_.size() - at_ < count) Fill(count);
    return std::string_view(buffer_).substr(at_, count);
  }
  bool done() { return Ahead(1).empty(); }
  // Zero at the end.
  char Peek() { return done() ? '\0' : buffer_[at_]; }
  // There must be one.
  char Take() {
    line_ += buffer_[at_] == '\n' ? 1 : 0;
    return buffer_[at_++];
  }
  bool TakeIf(std::string_view expected);
  // Stops before the line feed.
  void SkipLine();

  int64_t line() const { return line_; }

 private:
  enum class Encoding : uint8_t { kBytes, kLittleEndian, kBigEndian };

  void Fill(size_t count);
  void AppendUtf16(std::string_view bytes);

  InputFile* file_;
  const CancelToken* cancel_;
  Encoding encoding_ = Encoding::kBytes;
  int64_t offset_ = 0;
  std::string buffer_;
  size_t at_ = 0;
  int64_t line_ = 1;
};

}  // namespace penstock
