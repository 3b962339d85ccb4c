#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// The byte streams through which formats and stores meet. Each is for one thread at a time, and throws Error.
namespace penstock {

class OutputStream {
 public:
  virtual ~OutputStream() = default;

  virtual void Append(std::string_view bytes) = 0;

  // Says that nothing will be appended for a while. The stream lets go of what is scarce, such as its descriptor.
  virtual void Rest() = 0;
};

class InputFile {
 public:
  virtual ~InputFile() = default;

  virtual int64_t size() const = 0;

  // Fills the whole of `into`, or throws.
  virtual void ReadAt(int64_t offset, std::span<char> into) = 0;
};

}  // namespace penstock
