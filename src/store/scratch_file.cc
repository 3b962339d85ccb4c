#include "store/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/text.h"
#include "store/store.h"

namespace penstock {

ScratchFile::ScratchFile(const std::string& directory)
    : file_(Descriptor::Open(JoinPath(directory, "spill-" + RandomHex(16)), O_RDWR | O_CREAT | O_EXCL)) {
  if (::unlink(file_.path().c_str()) != 0) throw SystemError("remove", file_.path());
}

int64_t ScratchFile::Append(std::span<const std::string_view> pieces) {
  int64_t bytes = 0;
  for (const std::string_view piece : pieces) bytes += std::ssize(piece);
  const int64_t start = size_.fetch_add(bytes);
  for (int64_t offset = start; const std::string_view piece : pieces) {
    file_.WriteAt(offset, piece);
    offset += std::ssize(piece);
  }
  return start;
}

void ScratchFile::Discard(int64_t offset, int64_t bytes) const {
  ::fallocate(file_.fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, bytes);
}

}  // namespace penstock
