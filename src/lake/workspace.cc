#include "lake/workspace.h"

#include <algorithm>
#include <ranges>
#include <thread>

#include "core/stopwatch.h"
#include "lake/table_state.h"

namespace penstock {

Workspace::Workspace(Store& store, std::string root, bool beside)
    : store_(&store), root_(std::move(root)), beside_(beside), area_(store, JoinPath(root_, kStagingDirectory)) {}

std::unique_ptr<Workspace> Workspace::TryHold(Store& store, const std::string& table) {
  std::unique_ptr<Workspace> workspace(new Workspace(store, table, false));
  if (!workspace->TryLock()) return nullptr;
  workspace->ClearStaging();
  return workspace;
}

std::unique_ptr<Workspace> Workspace::TryHoldBeside(Store& store, const std::string& path) {
  std::unique_ptr<Workspace> workspace(new Workspace(store, PathBeside(path), true));
  if (store.capabilities().objects) return workspace->TryLock() ? std::move(workspace) : nullptr;
  workspace->made_parents_ = MakeDirectories(store, ParentPath(path));
  if (!workspace->TryLock()) return nullptr;
  workspace->RemoveAllButLock();
  workspace->ClearStaging();
  return workspace;
}

std::string Workspace::PathBeside(const std::string& path) {
  // Names that differ only past the cut share the directory, and so wait for one another.
  return JoinPath(ParentPath(path), "." + BaseName(path).substr(0, 240) + ".penstock");
}

std::unique_ptr<Workspace> Workspace::Await(const std::function<std::unique_ptr<Workspace>()>& attempt,
                                            const std::string& path, const CancelToken& cancel,
                                            const std::function<void(const std::string&)>& notify) {
  constexpr double kMaxWaitSeconds = 15 * 60;
  const Stopwatch waited;
  for (bool first = true; waited.seconds() < kMaxWaitSeconds; first = false) {
    if (std::unique_ptr<Workspace> workspace = attempt()) return workspace;
    if (first) notify("waiting for another penstock run that is writing to " + path);
    for (const Stopwatch paused; paused.seconds() < std::clamp(waited.seconds() / 10, 0.1, 2.0);) {
      std::this_thread::sleep_for(CancelToken::kCheckInterval);
      cancel.ThrowIfCancelled();
    }
  }
  throw Error(ErrorKind::kDestination, "another penstock run has been writing to " + path + " for over 15 minutes")
      .WithHint("run this again when it has ended");
}

bool Workspace::TryLock() {
  if (store_->capabilities().objects) {
    lock_ = store_->TryLock(JoinPath(root_, kLockFile));
    if (lock_ && taken_over()) RemoveTree(*store_, staging());
    return lock_ != nullptr;
  }
  const std::string meta = JoinPath(root_, kMetaDirectory);
  if (beside_) store_->MakeDirectory(root_);
  try {
    store_->MakeDirectory(meta);
  } catch (const Error&) {
    // Its holder has just renamed or removed the directory.
    if (!store_->Stat(root_)) return false;
    throw;
  }
  // Emptying a directory that a link leads to could destroy anything.
  for (const std::string& directory : {root_, meta}) {
    if (const std::optional<Entry> entry = store_->Stat(directory); entry && entry->kind != EntryKind::kDirectory) {
      throw Error(ErrorKind::kDestination, directory + " is not a plain directory").WithHint("remove it");
    }
  }
  lock_ = store_->TryLock(JoinPath(root_, kLockFile));
  return lock_ != nullptr;
}

void Workspace::ClearStaging() {
  area_.Drop();
  if (store_->capabilities().objects) return;
  Check();
  RemoveTree(*store_, staging());
  store_->MakeDirectory(staging());
}

void Workspace::SyncParents() {
  std::vector<std::string> directories = {ParentPath(root_)};
  for (const std::string& made : made_parents_) directories.push_back(ParentPath(made));
  store_->Sync(directories);
}

void Workspace::MovedTo(std::string table) {
  root_ = std::move(table);
  beside_ = false;
  lock_->MovedTo(JoinPath(root_, kLockFile));
}

void Workspace::SwappedWith(Workspace& other) { std::swap(lock_, other.lock_); }

void Workspace::RemoveAllButLock() {
  for (const std::string& directory : {root_, JoinPath(root_, kMetaDirectory)}) {
    for (const Entry& entry : store_->List(directory)) {
      const std::string path = JoinPath(directory, entry.name);
      if (path != JoinPath(root_, kMetaDirectory) && path != JoinPath(root_, kLockFile)) RemoveTree(*store_, path);
    }
  }
}

void Workspace::Release() {
  area_.Drop();
  if (lock_) {
    const std::string meta = JoinPath(root_, kMetaDirectory);
    if (!store_->capabilities().objects) {
      Check();
      if (beside_) RemoveAllButLock();
      RemoveTree(*store_, JoinPath(root_, kStagingDirectory));
      store_->Remove(JoinPath(root_, kDraftFile));
      if (store_->List(meta).size() > 1) return;
    }
    // A lease removes its own file.
    store_->capabilities().remote() ? lock_.reset() : store_->Remove(JoinPath(root_, kLockFile));
    store_->RemoveIfEmpty(meta);
    if (beside_) store_->RemoveIfEmpty(root_);
  }
  for (const std::string& made : made_parents_ | std::views::reverse) store_->RemoveIfEmpty(made);
}

Workspace::~Workspace() {
  try {
    Release();
  } catch (const std::exception&) {  // The next writer clears what is left.
  }
}

}  // namespace penstock
