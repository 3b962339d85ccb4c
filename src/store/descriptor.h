#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/error.h"

namespace penstock {

// An error for the system call that has just failed, such as "cannot write /a/b: No space left on device".
Error SystemError(std::string_view verb, std::string_view path);

// An open file of this machine. The positioned calls are safe on several threads at once.
class Descriptor {
 public:
  // Takes open(2)'s flags. If that fails, the result is not open and errno says why.
  Descriptor(std::string path, int flags, int permissions = 0666);
  // The same, but throws.
  static Descriptor Open(std::string path, int flags, int permissions = 0666);

  Descriptor(Descriptor&& other) noexcept : path_(std::move(other.path_)), fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(path_, other.path_);
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  bool is_open() const { return fd_ >= 0; }
  int fd() const { return fd_; }
  const std::string& path() const { return path_; }

  void ReadAt(int64_t offset, std::span<char> into) const;
  void WriteAt(int64_t offset, std::string_view bytes) const;
  // Unlike the destructor, reports the write errors that a network file system keeps until now.
  void Close();

 private:
  std::string path_;
  int fd_;
};

}  // namespace penstock
