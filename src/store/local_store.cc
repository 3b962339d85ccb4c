#include "store/local_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "core/formatted.h"
#include "core/parallel.h"
#include "store/descriptor.h"
#include "store/flusher.h"
#include "store/local_details.h"
#include "store/local_ranges.h"

namespace penstock {
namespace {

class LocalInput final : public InputFile {
 public:
  explicit LocalInput(const std::string& path) : file_(Descriptor::Open(path, O_RDONLY)) {
    struct stat status{};
    if (::fstat(file_.fd(), &status) != 0) throw SystemError("read", path);
    size_ = status.st_size;
  }

  int64_t size() const override { return size_; }
  void ReadAt(int64_t offset, std::span<char> into) override { file_.ReadAt(offset, into); }

 private:
  Descriptor file_;
  int64_t size_ = 0;
};

class LocalOutput final : public OutputStream {
 public:
  LocalOutput(const std::string& path, Flusher& flusher)
      : file_(Descriptor::Open(path, O_WRONLY | O_CREAT | O_EXCL)), flusher_(&flusher) {}

  void Append(std::string_view bytes) override {
    if (!file_.is_open()) file_ = Descriptor::Open(file_.path(), O_WRONLY);
    file_.WriteAt(size_, bytes);
    size_ += std::ssize(bytes);
  }

  void Rest() override {
    if (!file_.is_open()) return;
    // Sets the disk going now, so that the final fsync has little left to wait for.
    ::sync_file_range(file_.fd(), rested_size_, size_ - rested_size_, SYNC_FILE_RANGE_WRITE);
    flusher_->Grown(file_.path(), std::exchange(rested_size_, size_), size_);
    file_.Close();
  }

 private:
  Descriptor file_;
  Flusher* flusher_;
  int64_t size_ = 0;
  int64_t rested_size_ = 0;
};

class LocalLock final : public StoreLock {
 public:
  explicit LocalLock(Descriptor file) : file_(std::move(file)) {}

 private:
  Descriptor file_;
};

// Returns false if the attribute cannot be made the same on both.
bool CopyAttribute(const std::string& from, const std::string& to, const char* name) {
  std::string value(size_t{64} << 10, '\0');  // The kernel's limit.
  const ssize_t size = ::getxattr(from.c_str(), name, value.data(), value.size());
  if (size >= 0) return ::setxattr(to.c_str(), name, value.data(), size, 0) == 0;
  if (errno == ENOTSUP) return true;
  return errno == ENODATA && (::removexattr(to.c_str(), name) == 0 || errno == ENODATA);
}

class LocalStore final : public Store {
 public:
  std::string Resolve(const std::string& path) override {
    std::error_code failure;
    std::string resolved = std::filesystem::weakly_canonical(std::filesystem::absolute(path), failure);
    errno = failure.value();
    if (failure) throw SystemError("find", path);
    if (resolved.size() > 1 && resolved.ends_with('/')) resolved.pop_back();
    return resolved;
  }

  std::optional<Entry> Stat(const std::string& path) override {
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0) {
      if (errno == ENOENT) return std::nullopt;
      throw SystemError("look at", path);
    }
    const EntryKind other = S_ISDIR(status.st_mode) ? EntryKind::kDirectory : EntryKind::kOther;
    return Entry{.name = BaseName(path),
                 .kind = S_ISREG(status.st_mode) ? EntryKind::kFile : other,
                 .bytes = status.st_size,
                 .version = Formatted("{:x}.{:x}.{:x}.{:x}", status.st_dev, status.st_ino, status.st_ctim.tv_sec,
                                      status.st_ctim.tv_nsec),
                 .details = details_.From(status)};
  }

  std::vector<Entry> List(const std::string& directory) override {
    std::vector<Entry> entries;
    std::error_code failure;
    for (std::filesystem::directory_iterator at(directory, failure), end; at != end; at.increment(failure)) {
      if (std::optional<Entry> entry = Stat(at->path())) entries.push_back(std::move(*entry));
    }
    errno = failure.value();
    if (failure) throw SystemError("list", directory);
    std::ranges::sort(entries, {}, &Entry::name);
    return entries;
  }

  std::unique_ptr<InputFile> Open(const std::string& path) override { return std::make_unique<LocalInput>(path); }

  std::unique_ptr<OutputStream> Create(const std::string& path) override {
    return std::make_unique<LocalOutput>(path, flusher_);
  }

  std::unique_ptr<RangedFile> CreateInRanges(const std::string& path, const FileDetails& details,
                                             int64_t /*bytes*/) override {
    return CreateLocalInRanges(path, details.permissions.value_or(0666));
  }

  void SetDetails(const std::string& path, const FileDetails& details) override { details_.Set(path, details); }

  bool MakeDirectory(const std::string& path) override {
    if (::mkdir(path.c_str(), 0777) == 0) return true;
    if (errno == EEXIST) return false;
    throw SystemError("create", path);
  }

  void Sync(std::span<const std::string> paths) override {
    // Syncs that wait together share one flush of the disk.
    constexpr size_t kThreads = 16;
    ForEachInParallel(paths.size(), std::min(kThreads, paths.size() / 4), [&](size_t item, size_t) {
      const Descriptor file = Descriptor::Open(paths[item], O_RDONLY);
      // EINVAL: this file system has no way to sync a directory.
      if (::fsync(file.fd()) != 0 && errno != EINVAL) throw SystemError("write", paths[item]);
    });
    flusher_.Check();
  }

  void Move(const std::string& from, const std::string& to, MoveRule rule) override {
    if (rule == MoveRule::kKeepExisting) {
      if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return;
      // NFS lacks that flag, so there it is look, then move.
      if (errno != EINVAL) throw SystemError("move a file to", to);
      if (Stat(to)) throw Error(ErrorKind::kIo, "cannot move a file to " + to + ": it exists");
    }
    if (::rename(from.c_str(), to.c_str()) != 0) throw SystemError("move a file to", to);
  }

  bool Exchange(const std::string& a, const std::string& b) override {
    return ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
  }

  bool CopyAccess(const std::string& from, const std::string& to) override {
    struct stat status{};
    if (::stat(from.c_str(), &status) != 0) throw SystemError("look at", from);
    const bool owned = ::chown(to.c_str(), status.st_uid, status.st_gid) == 0;
    return ::chmod(to.c_str(), status.st_mode & 07777) == 0 && CopyAttribute(from, to, "system.posix_acl_access") &&
           CopyAttribute(from, to, "system.posix_acl_default") && owned;
  }

  void Remove(const std::string& path) override {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw SystemError("remove", path);
  }

  bool RemoveIfEmpty(const std::string& directory) override {
    if (::rmdir(directory.c_str()) == 0 || errno == ENOENT) return true;
    if (errno == ENOTEMPTY || errno == EEXIST) return false;
    throw SystemError("remove", directory);
  }

  std::unique_ptr<StoreLock> TryLock(const std::string& path) override {
    Descriptor file(path, O_RDWR | O_CREAT);
    if (!file.is_open()) {
      if (errno == ENOENT) return nullptr;
      throw SystemError("lock", path);
    }
    if (::flock(file.fd(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) return nullptr;
      throw SystemError("lock", path);
    }
    // The last holder may have moved or removed the file after we opened it.
    struct stat held{};
    struct stat named{};
    if (::fstat(file.fd(), &held) != 0 || ::stat(path.c_str(), &named) != 0 || held.st_ino != named.st_ino) {
      return nullptr;
    }
    return std::make_unique<LocalLock>(std::move(file));
  }

 private:
  LocalDetails details_;
  Flusher flusher_;
};

}  // namespace

std::unique_ptr<Store> MakeLocalStore() { return std::make_unique<LocalStore>(); }

}  // namespace penstock
