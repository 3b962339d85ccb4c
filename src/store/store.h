#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/stream.h"

namespace penstock {

enum class EntryKind : uint8_t { kFile, kDirectory, kOther };

// What a store keeps about a file beside its bytes. Each store knows some of it, and passes over the rest.
struct FileDetails {
  std::optional<int64_t> modified_ms{};  // Since 1970. Object stores set it themselves.
  std::optional<int> permissions{};
  std::string owner{};
  std::string group{};
  std::optional<int64_t> block_bytes{};
  std::optional<int> replication{};
  // An object's metadata, which Stat() gives and listings do not. Names are lower-case letters, values are ASCII.
  std::map<std::string, std::string> tags{};
  int extra_ns = 0;  // Past `modified_ms`, where a store is so exact.
};

struct Entry {
  std::string name;
  EntryKind kind = EntryKind::kFile;
  int64_t bytes = 0;
  std::string version{};  // Changes whenever the file does. It means nothing to another store.
  // What the store tells without being asked, as "md5:HEX" or "crc32c:HEX", or nothing. Equal sums mean equal bytes.
  // Unequal ones prove nothing, since S3 gives an encrypted object a tag that only looks like an MD5.
  std::string checksum{};
  FileDetails details{};
};

struct Capabilities {
  // Files are objects: each appears whole and durable or not at all, a directory is only the start of their names, and
  // none can be renamed. The server checks what it is sent against a checksum.
  bool objects = false;
  // How many calls are worth making side by side because they mostly wait. It is 1 for this machine's disks.
  size_t calls_at_once = 1;
  // Files have a block size and a number of replicas.
  bool blocks = false;

  bool remote() const { return calls_at_once > 1; }
};

// Keeps other processes out until it is destroyed, or its process dies; or, if it is a lease, until it runs out.
class StoreLock {
 public:
  virtual ~StoreLock() = default;

  // Throws unless it is still held, and will be for long enough to make a call.
  virtual void Check() {}
  // Whether it was taken from a holder that never let go.
  virtual bool taken_over() const { return false; }
  // Says that a directory above its file was renamed, and that the file is now at `path`.
  virtual void MovedTo(const std::string& /*path*/) {}
};

enum class MoveRule : uint8_t { kKeepExisting, kOverwrite };

// A file that is invisible until Commit(). Destroying it before that discards it. It must not outlive its store.
class PendingFile : public OutputStream {
 public:
  // For a file that will wait a while: Close() says that it has all its bytes, and Await() returns once little is left
  // for Commit() to do.
  virtual void Close() {}
  virtual void Await() {}
  // Makes it visible, whole and durable. Returns false, with nothing changed, if the rule keeps a file that is there.
  [[nodiscard]] virtual bool Commit(MoveRule rule) = 0;
};

// A new file of known size, whose ranges are written side by side. Safe to share between threads. Destroying it before
// Finish() removes it. It must not outlive its store.
class RangedFile {
 public:
  virtual ~RangedFile() = default;

  // Ranges start at multiples of this. 0 means that the whole file must be one range.
  virtual int64_t step_bytes() = 0;
  // Rest() ends the range, and throws unless the store holds what it was given. One that failed may be opened again.
  virtual std::unique_ptr<OutputStream> OpenRange(int64_t offset, int64_t bytes) = 0;
  virtual void Finish() = 0;
};

// Holds files under '/'-separated paths. A remote store's paths are whole addresses, such as s3://bucket/a/b, in which
// nothing is escaped. Safe to share between threads. Every call throws Error on failure, after retrying what may pass.
// A change is not durable before Sync(): that of a file for its bytes, that of a directory for its names.
class Store {
 public:
  virtual ~Store() = default;

  virtual Capabilities capabilities() const { return {}; }

  // The absolute path with links followed, as far as it exists.
  virtual std::string Resolve(const std::string& path) = 0;

  // Nothing means known to be absent. Links are not followed.
  virtual std::optional<Entry> Stat(const std::string& path) = 0;
  // Sorted by name.
  virtual std::vector<Entry> List(const std::string& directory) = 0;
  // All that is below a directory, each named by its path from there, and sorted by that. Links are not followed.
  virtual std::vector<Entry> ListTree(const std::string& directory);
  // The store's own checksum of a file, as "KIND:HEX", if it has one that costs less than reading the file here.
  virtual std::optional<std::string> Checksum(const std::string& /*path*/) { return std::nullopt; }

  // On an object store, a read throws if the file has changed since it was opened.
  virtual std::unique_ptr<InputFile> Open(const std::string& path) = 0;
  // For a caller that has the file's entry and chooses its own ranges: each read is one request, and there is no other.
  virtual std::unique_ptr<InputFile> OpenListed(const std::string& path, const Entry& /*entry*/) { return Open(path); }

  // Starts a file whose directory exists. Unless the store knows better, it waits there under a name that ends in
  // kPendingSuffix, which a killed process leaves behind. `bytes` is its size, if that is known.
  virtual std::unique_ptr<PendingFile> Begin(const std::string& path, const FileDetails& details,
                                             std::optional<int64_t> bytes);
  // Makes a file where there is none, with at most the permissions of `details`. Null on an object store.
  virtual std::unique_ptr<RangedFile> CreateInRanges(const std::string& /*path*/, const FileDetails& /*details*/,
                                                     int64_t /*bytes*/) {
    return nullptr;
  }
  // The same, with a directory for whatever an object store has to keep meanwhile.
  virtual std::unique_ptr<PendingFile> BeginIn(const std::string& /*staging*/, const std::string& path) {
    return Begin(path, {}, std::nullopt);
  }
  // Copies a file of another store, or of this one, over `to` without its bytes coming here. The copy appears whole.
  // Returns false, with nothing changed, where that cannot be done.
  virtual bool CopyWithin(Store& /*source*/, const std::string& /*from*/, const std::string& /*to*/,
                          const FileDetails& /*details*/) {
    return false;
  }
  // Sets those of the details that are given and that the store can change.
  virtual void SetDetails(const std::string& /*path*/, const FileDetails& /*details*/) {}
  // Discards the unfinished uploads, which no listing shows, of the files whose paths `abandoned` picks below a
  // directory. It does what it can, and never throws.
  virtual void DiscardUploads(const std::string& /*directory*/,
                              const std::function<bool(const std::string&)>& /*abandoned*/) {}

  // Makes an empty file; there must be none. Call Rest() after the last append, to learn of any failure.
  virtual std::unique_ptr<OutputStream> Create(const std::string& path) = 0;
  // Object stores have no use for Create(), Move() and Exchange(), and nothing to do for MakeDirectory() and Sync().
  // Returns false if it was there. Its parent must exist.
  virtual bool MakeDirectory(const std::string& path) = 0;
  virtual void Sync(std::span<const std::string> paths) = 0;

  // Moves a file or directory in one step.
  virtual void Move(const std::string& from, const std::string& to, MoveRule rule) = 0;
  // Swaps two directories in one step. Returns false, with nothing changed, where that cannot be done.
  virtual bool Exchange(const std::string& a, const std::string& b) = 0;
  // Gives `to` the owner, permissions and access lists of `from`. Returns false if it may not give all.
  virtual bool CopyAccess(const std::string& from, const std::string& to) = 0;

  // Removes a file, if it is there.
  virtual void Remove(const std::string& path) = 0;
  // The same for many, in as few calls as the store allows.
  virtual void RemoveAll(std::span<const std::string> paths);
  // Removes a directory if it is empty, and returns whether it is gone. One that is only part of names always is.
  virtual bool RemoveIfEmpty(const std::string& directory) = 0;

  // Locks the file at `path`, making it if need be. Null if another process holds it, or if its directory is gone.
  virtual std::unique_ptr<StoreLock> TryLock(const std::string& path) = 0;
};

inline constexpr std::string_view kPendingSuffix = ".penstock-pending";

std::string JoinPath(std::string_view directory, std::string_view name);
// "a/b" gives "a", "/a" gives "/" and "a" gives "". "s3://b/a" gives "s3://b", and so does that.
std::string ParentPath(std::string_view path);
std::string BaseName(std::string_view path);

// The "s3://bucket" of "s3://bucket/a/b", or nothing for a path of this machine.
std::string_view RootOf(std::string_view path);
// Settles each ".", ".." and "//" after the root of an address, and leaves no slash at its end.
std::string NormalAddress(std::string_view address);

std::string ReadFile(Store& store, const std::string& path);
// Makes a new file whose bytes are durable.
void WriteFile(Store& store, const std::string& path, std::string_view bytes);
// Makes a directory and its missing parents. Returns those that it made, outermost first.
std::vector<std::string> MakeDirectories(Store& store, const std::string& path);
// The same, durably. There is nothing to do on an object store.
void MakeDurableDirectories(Store& store, const std::string& path);
// Removes a file, or a directory with all in it, if it is there. Links are removed, not followed.
void RemoveTree(Store& store, const std::string& path);

}  // namespace penstock
