#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/stream.h"

namespace penstock {

enum class EntryKind : uint8_t { kFile, kDirectory, kOther };

struct Entry {
  std::string name;
  EntryKind kind = EntryKind::kFile;
  int64_t bytes = 0;
};

// Keeps other processes out until it is destroyed, or its process dies.
class StoreLock {
 public:
  virtual ~StoreLock() = default;
};

enum class MoveRule : uint8_t { kKeepExisting, kOverwrite };

// Holds files under '/'-separated paths. Safe to share between threads. Every call throws Error on failure.
// A change is not durable before Sync(): that of a file for its bytes, that of a directory for its names.
class Store {
 public:
  virtual ~Store() = default;

  // The absolute path with links followed, as far as it exists.
  virtual std::string Resolve(const std::string& path) = 0;

  // Nothing means known to be absent. Links are not followed.
  virtual std::optional<Entry> Stat(const std::string& path) = 0;
  // Sorted by name.
  virtual std::vector<Entry> List(const std::string& directory) = 0;
  virtual std::unique_ptr<InputFile> Open(const std::string& path) = 0;

  // Makes an empty file; there must be none. Call Rest() after the last append, to learn of any failure.
  virtual std::unique_ptr<OutputStream> Create(const std::string& path) = 0;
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
  // Removes a directory if it is empty, and returns whether it is gone.
  virtual bool RemoveIfEmpty(const std::string& directory) = 0;

  // Locks the file at `path`, making it if need be. Null if another process holds it, or if its directory is gone.
  virtual std::unique_ptr<StoreLock> TryLock(const std::string& path) = 0;
};

std::string JoinPath(std::string_view directory, std::string_view name);
// "a/b" gives "a", "/a" gives "/" and "a" gives "".
std::string ParentPath(std::string_view path);
std::string BaseName(std::string_view path);

std::string ReadFile(Store& store, const std::string& path);
// Makes a new file whose bytes are durable.
void WriteFile(Store& store, const std::string& path, std::string_view bytes);
// Makes a directory and its missing parents. Returns those that it made, outermost first.
std::vector<std::string> MakeDirectories(Store& store, const std::string& path);
// Removes a file, or a directory with all in it, if it is there. Links are removed, not followed.
void RemoveTree(Store& store, const std::string& path);

}  // namespace penstock
