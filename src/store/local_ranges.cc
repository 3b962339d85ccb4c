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
  LocalRange(const Descriptor& file, int64_t offset) : file_(&file), start_(offset), end_(offset) {}

  void Append(std::string_view bytes) override {
    digest_.Add(bytes);
    file_->WriteAt(end_, bytes);
    end_ += std::ssize(bytes);
  }

  void Rest() override {
    constexpr int64_t kReadBytes = 256 << 10;
    // Sets the disk going now, so that the final fsync has little left to wait for.
    ::sync_file_range(file_->fd(), start_, end_ - start_, SYNC_FILE_RANGE_WRITE);
    if (DigestRange(*this, start_, end_ - start_, kReadBytes) != digest_.Finish())
      throw Error(ErrorKind::kIo, Formatted("{} does not hold what was written to it", file_->path()));
  }

 private:
  int64_t size() const override { return end_; }
  void ReadAt(int64_t offset, std::span<char> into) override { file_->ReadAt(offset, into); }

  const Descriptor* file_;
  int64_t start_;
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
