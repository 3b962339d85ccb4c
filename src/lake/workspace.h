#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/cancel.h"
#include "lake/staging_area.h"
#include "store/store.h"

namespace penstock {

// A directory that this process holds against other writers, with an empty staging directory in its _penstock/.
// Destroying it removes the staging, and all that was made for a table that never came to be.
class Workspace {
 public:
  // Holds a table directory, which must exist except on an object store. Null if another writer has it.
  static std::unique_ptr<Workspace> TryHold(Store& store, const std::string& table);

  // Holds the hidden directory beside `path` in which its replacement is put together, making it and any missing
  // parents, and emptying it of what a killed run left. Null if another writer has it.
  static std::unique_ptr<Workspace> TryHoldBeside(Store& store, const std::string& path);
  static std::string PathBeside(const std::string& path);

  // Calls `attempt` until it gives a workspace, announcing the wait once. Throws after a quarter of an hour.
  static std::unique_ptr<Workspace> Await(const std::function<std::unique_ptr<Workspace>()>& attempt,
                                          const std::string& path, const CancelToken& cancel,
                                          const std::function<void(const std::string&)>& notify);

  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const std::string& root() const { return root_; }
  const std::string& staging() const { return area_.directory(); }
  StagingArea& area() { return area_; }
  bool is_beside() const { return beside_; }
  void ClearStaging();

  // As those of StoreLock.
  void Check() { lock_->Check(); }
  bool taken_over() const { return lock_->taken_over(); }

  // Makes a change in the directory that holds root() durable, with the parents that were made for it.
  void SyncParents();

  // Says that root() was renamed, with the lock inside it, and now is the table.
  void MovedTo(std::string table);
  // Says that root() was swapped with `other`'s. Each takes the lock that now lies in its directory.
  void SwappedWith(Workspace& other);
  // Lets go without removing anything.
  void Abandon() { lock_.reset(); }

 private:
  Workspace(Store& store, std::string root, bool beside);
  bool TryLock();
  void RemoveAllButLock();
  void Release();

  Store* store_;
  std::string root_;
  bool beside_;
  std::vector<std::string> made_parents_;
  std::unique_ptr<StoreLock> lock_;
  StagingArea area_;
};

}  // namespace penstock
