#include "store/local_ranges.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/formatted.h"
#include "store/descriptor.h"
#include "store/digest.h"

namespace penstock {
namespace {

class LocalRange final : public OutputStream, private InputFile {
 public:
  LocalRange(const Descriptor& file, int64_t offset) : file_(&file), dropped_(offset), start_(offset), end_(offset) {}

  void Append(std::string_view bytes) override {
    constexpr int64_t kStepBytes = 8 << 20;
    digest_.Add(bytes);
    file_->WriteAt(end_, bytes);
    end_ += std::ssize(bytes);
    if (end_ - start_ < kStepBytes) return;
    DropWritten();
    Rest();
  }

  void Rest() override {
    constexpr int64_t kReadBytes = 256 << 10;
    if (end_ == start_) return;
    // Sets the disk going now, so that the final fsync has little left to wait for.
    ::sync_file_range(file_->fd(), start_, end_ - start_, SYNC_FILE_RANGE_WRITE);
    if (DigestRange(*this, start_, end_ - start_, kReadBytes) != digest_.Finish())
      throw Error(ErrorKind::kIo, Formatted("{} does not hold what was written to it", file_->path()));
    start_ = end_;
  }

 private:
  // Gives back the pages of the step before, as Flusher does. The kernel tells of a failed write only once.
  void DropWritten() {
    if (dropped_ == start_) return;
    constexpr unsigned kUntilWritten = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    if (::sync_file_range(file_->fd(), dropped_, start_ - dropped_, kUntilWritten) != 0 && errno != ENOSYS &&
        errno != EINVAL)
      throw SystemError("write", file_->path());
    ::posix_fadvise(file_->fd(), dropped_, start_ - dropped_, POSIX_FADV_DONTNEED);
    dropped_ = start_;
  }

  int64_t size() const override { return end_; }
  void ReadAt(int64_t offset, std::span<char> into) override { file_->ReadAt(offset, into); }

  const Descriptor* file_;
  int64_t dropped_;
  int64_t start_;  // Of what has not been checked.
  int64_t end_;
  Digest digest_ = Digest::Fastest();
};

class LocalRangedFile final : public RangedFile {
 public:
  LocalRangedFile(const std::string& path, int permissions)
      : file_(Descriptor::Open(path, O_RDWR | O_CREAT | O_EXCL, permissions)) {}

  ~LocalRangedFile() override {
    if (!finished_) ::unlink(file_.path().c_str());
  }

  int64_t step_bytes() override { return 4096; }

  std::unique_ptr<OutputStream> OpenRange(int64_t offset, int64_t /*bytes*/) override {
    return std::make_unique<LocalRange>(file_, offset);
  }

  void Finish() override {
    file_.Close();
    finished_ = true;
  }

 private:
  Descriptor file_;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<RangedFile> CreateLocalInRanges(const std::string& path, int permissions) {
  return std::make_unique<LocalRangedFile>(path, permissions);
}

}  // namespace penstock
