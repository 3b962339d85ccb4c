#include "store/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/formatted.h"

namespace penstock {

Error SystemError(std::string_view verb, std::string_view path) {
  const int code = errno;
  Error error(ErrorKind::kIo, Formatted("cannot {} {}: {}", verb, path, std::generic_category().message(code)));
  switch (code) {
    case ENOSPC:
    case EDQUOT:
      return std::move(error).WithHint("free some space there, or choose another destination, and run it again");
    case EFBIG:
      return std::move(error).WithHint("raise the limit on file size, or ask for smaller files with --file-size");
    case EACCES:
    case EPERM:
    case EROFS:
      return std::move(error).WithHint("check who may use that directory, or choose another");
    default:
      return error;
  }
}

Descriptor::Descriptor(std::string path, int flags, int permissions)
    : path_(std::move(path)), fd_(::open(path_.c_str(), flags | O_CLOEXEC, permissions)) {}

Descriptor Descriptor::Open(std::string path, int flags, int permissions) {
  Descriptor file(std::move(path), flags, permissions);
  if (!file.is_open()) throw SystemError((flags & O_CREAT) != 0 ? "create" : "open", file.path());
  return file;
}

Descriptor::~Descriptor() {
  if (is_open()) ::close(fd_);
}

void Descriptor::ReadAt(int64_t offset, std::span<char> into) const {
  while (!into.empty()) {
    const ssize_t count = ::pread(fd_, into.data(), into.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw SystemError("read", path_);
    if (count == 0) throw Error(ErrorKind::kIo, Formatted("{} ends early, at byte {}", path_, offset));
    into = into.subspan(count);
    offset += count;
  }
}

void Descriptor::WriteAt(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(fd_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw SystemError("write", path_);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void Descriptor::Close() {
  if (::close(std::exchange(fd_, -1)) != 0) throw SystemError("write", path_);
}

}  // namespace penstock
