#include "lake/journal.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/error.h"
#include "core/parallel.h"

namespace penstock {
namespace {

// The directories above these paths, the table's own excluded, by their depth. Those of one depth are independent.
template <class Paths>
std::vector<std::vector<std::string>> DirectoriesAbove(const std::string& table, const Paths& paths) {
  std::set<std::string> seen = {""};
  std::vector<std::vector<std::string>> levels;
  for (const std::string& path : paths) {
    for (std::string parent = ParentPath(path); seen.insert(parent).second; parent = ParentPath(parent)) {
      const size_t depth = std::ranges::count(parent, '/');
      levels.resize(std::max(levels.size(), depth + 1));
      levels[depth].push_back(JoinPath(table, parent));
    }
  }
  return levels;
}

template <class Items, class Call>
void CallForEach(const Store& store, const Items& items, Call call) {
  ForEachInParallel(items.size(), store.capabilities().calls_at_once, [&](size_t item, size_t) { call(items[item]); });
}

// Puts a small file in place whole, and makes that durable.
void PublishRecord(Store& store, const std::string& path, const std::string& text, MoveRule rule) {
  if (store.capabilities().objects) {
    const std::unique_ptr<PendingFile> file = store.Begin(path, {}, std::ssize(text));
    file->Append(text);
    if (!file->Commit(rule)) throw Error(ErrorKind::kIo, "cannot write " + path + ": it exists");
    return;
  }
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

// Removes files, the directories that they leave empty, and then the intent that doomed them.
void Discharge(Store& store, const std::string& table, const Intent& intent, const std::vector<std::string>& doomed) {
  // The state that decides what goes must itself be durable.
  const std::string meta = JoinPath(table, kMetaDirectory);
  store.Sync({&meta, 1});
  const auto in_table = [&](const std::string& path) { return JoinPath(table, path); };
  store.RemoveAll(doomed | std::views::transform(in_table) | std::ranges::to<std::vector>());
  std::mutex mutex;
  std::vector<std::string> changed;
  for (const std::vector<std::string>& level : DirectoriesAbove(table, doomed) | std::views::reverse) {
    CallForEach(store, level, [&](const std::string& directory) {
      if (store.RemoveIfEmpty(directory)) return;
      const std::scoped_lock lock(mutex);
      changed.push_back(directory);
    });
  }
  changed.push_back(table);
  if (!doomed.empty()) store.Sync(changed);
  store.Remove(intent.Path(table));
}

}  // namespace

void ReplaceState(Store& store, const std::string& table, const TableState& state) {
  PublishRecord(store, JoinPath(table, kStateFile), state.ToJson(), MoveRule::kOverwrite);
}

void PlaceFiles(Store& store, const std::string& table, Workspace& workspace, const Change& change) {
  std::vector<std::string> directories = {table};
  for (const auto& level : DirectoriesAbove(table, change.added | std::views::transform(&Change::Addition::path))) {
    CallForEach(store, level, [&](const std::string& directory) { store.MakeDirectory(directory); });
    directories.append_range(level);
  }
  CallForEach(store, change.added, [&](const Change::Addition& file) {
    workspace.Check();
    workspace.area().Place(file.staged, JoinPath(table, file.path), MoveRule::kKeepExisting);
  });
  store.Sync(directories);
  workspace.Check();
}

Intent PrepareCommit(Store& store, const std::string& table, Workspace& workspace, const Change& change) {
  Intent intent{.sequence = change.state.sequence, .removed = change.removed};
  for (const Change::Addition& file : change.added) intent.added.push_back(file.path);
  store.Sync({&table, 1});  // The directory that holds the intent may itself be new.
  workspace.Check();
  PublishRecord(store, intent.Path(table), intent.ToJson(), MoveRule::kKeepExisting);
  PlaceFiles(store, table, workspace, change);
  return intent;
}

void FinishCommit(Store& store, const std::string& table, const Intent& intent) {
  Discharge(store, table, intent, intent.removed);
}

void Recover(Store& store, const std::string& table) {
  for (const Intent& intent : Intent::ReadAll(store, table)) {
    Discharge(store, table, intent, Doomed(store, table, intent));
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
