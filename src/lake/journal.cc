#include "lake/journal.h"

#include <ranges>

namespace penstock {
namespace {

// The directories above these paths, the table's own ("") included. Each sorts before those inside it.
template <class Paths>
std::set<std::string> DirectoriesAbove(const Paths& paths) {
  std::set<std::string> directories = {""};
  for (const std::string& path : paths) {
    std::string parent = ParentPath(path);
    while (directories.insert(parent).second) parent = ParentPath(parent);
  }
  return directories;
}

// Puts a small file in place whole, and makes that durable.
void PublishRecord(Store& store, const std::string& path, const std::string& text, MoveRule rule) {
  const std::string directory = ParentPath(path);
  const std::string draft = JoinPath(ParentPath(directory), kDraftFile);
  store.Remove(draft);
  WriteFile(store, draft, text);
  store.Move(draft, path, rule);
  store.Sync({&directory, 1});
}

std::vector<std::string> Doomed(Store& store, const std::string& table, const Intent& intent) {
  const std::optional<TableState> state = TableState::Read(store, table);
  return state && state->sequence >= intent.sequence ? intent.removed : intent.added;
}

}  // namespace

void ReplaceState(Store& store, const std::string& table, const TableState& state) {
  PublishRecord(store, JoinPath(table, kStateFile), state.ToJson(), MoveRule::kOverwrite);
}

void Assemble(Store& store, const std::string& table, const Change& change) {
  std::vector<std::string> directories;
  for (const std::string& directory : DirectoriesAbove(change.added | std::views::transform(&Change::Addition::path))) {
    directories.push_back(JoinPath(table, directory));
    if (!directory.empty()) store.MakeDirectory(directories.back());
  }
  for (const Change::Addition& file : change.added) {
    store.Move(file.staged, JoinPath(table, file.path), MoveRule::kKeepExisting);
  }
  store.Sync(directories);
  ReplaceState(store, table, change.state);
}

void CommitInPlace(Store& store, const std::string& table, const Change& change) {
  Intent intent{.sequence = change.state.sequence, .removed = change.removed};
  for (const Change::Addition& file : change.added) intent.added.push_back(file.path);
  store.Sync({&table, 1});  // The directory that holds the intent may itself be new.
  PublishRecord(store, intent.Path(table), intent.ToJson(), MoveRule::kKeepExisting);
  Assemble(store, table, change);
}

void Recover(Store& store, const std::string& table) {
  for (const Intent& intent : Intent::ReadAll(store, table)) {
    // The state that decides what goes must itself be durable.
    const std::string meta = JoinPath(table, kMetaDirectory);
    store.Sync({&meta, 1});
    const std::vector<std::string> doomed = Doomed(store, table, intent);
    for (const std::string& path : doomed) store.Remove(JoinPath(table, path));
    std::vector<std::string> changed;
    const std::set<std::string> directories = DirectoriesAbove(doomed);
    for (const std::string& directory : directories | std::views::reverse) {
      const std::string path = JoinPath(table, directory);
      if (directory.empty() || !store.RemoveIfEmpty(path)) changed.push_back(path);
    }
    if (!doomed.empty()) store.Sync(changed);
    store.Remove(intent.Path(table));
  }
}

std::set<std::string> DoomedFiles(Store& store, const std::string& table) {
  std::set<std::string> files;
  for (const Intent& intent : Intent::ReadAll(store, table)) {
    files.insert_range(Doomed(store, table, intent));
  }
  return files;
}

}  // namespace penstock
