#include "lake/file_search.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/formatted.h"
#include "core/text.h"
#include "lake/glob.h"
#include "lake/journal.h"
#include "lake/table_listing.h"

namespace penstock {
namespace {

// One look at what a path stands for.
class Search {
 public:
  Search(Store& store, const std::string& path, const Format& format) : store_(&store), format_(&format) {
    const std::string whole = store.Resolve(path);
    if (const std::optional<Glob> glob = GlobOf(store, path)) {
      RequireEntry(store, glob->base);
      found_.name = BaseName(TableAbove(glob->base));
      for (const Entry& match : ExpandGlob(store, glob->base, glob->pattern)) Add(match);
      if (paths_.empty()) throw Error(ErrorKind::kSource, "no file matches " + path);
    } else if (RequireEntry(store, whole).kind == EntryKind::kDirectory) {
      found_.name = BaseName(TableAbove(whole));
      AddDirectory(whole);
    } else {
      const std::string name = BaseName(path);
      found_.name = name.substr(0, name.find('.', 1));
      named_file_ = true;
      paths_.insert(whole);
    }
    for (const std::string& file : paths_) Place(file);
    if (found_.files.empty()) {
      throw Error(ErrorKind::kSource, whole + " holds no table").WithHint("`penstock ls` shows what it holds");
    }
    found_.one_table = doomed_.size() == 1;
    for (const auto& [table, doomed] : doomed_) {
      if (named_file_ && !CanSee(store, JoinPath(table, kStateFile))) continue;
      std::optional<TableState> state = TableState::Read(store, table);
      if (state) commits_[table] = state->sequence;
      if (found_.one_table) found_.state = std::move(state);
    }
  }

  // The last commit of each table that penstock wrote, as it was after the listing.
  const std::map<std::string, int64_t>& commits() const { return commits_; }
  FoundFiles Take() { return std::move(found_); }

 private:
  const std::string& TableAbove(const std::string& directory) {
    if (const auto known = tables_.find(directory); known != tables_.end()) return known->second;
    const bool partition = plain_.contains(directory) || IsPartition(*store_, directory);
    return tables_[directory] = partition ? TableAbove(ParentPath(directory)) : directory;
  }

  void Add(const Entry& match) {
    const bool link = match.kind == EntryKind::kOther;
    const EntryKind kind = link ? RequireEntry(*store_, store_->Resolve(match.name)).kind : match.kind;
    if (kind == EntryKind::kDirectory) return AddDirectory(match.name);
    paths_.insert(match.name);
  }

  void AddDirectory(const std::string& directory) {
    const TableListing listing = ListTable(*store_, directory, *format_);
    for (const TableListing::File& file : listing.files) {
      paths_.insert(JoinPath(directory, file.path));
      std::string inner = ParentPath(file.path);
      while (!inner.empty() && plain_.insert(JoinPath(directory, inner)).second) inner = ParentPath(inner);
    }
    for (const std::string& stranger : listing.strangers) {
      const std::string name = BaseName(stranger);
      const std::string path = store_->Resolve(JoinPath(directory, stranger));
      const Entry entry = RequireEntry(*store_, path);
      const bool empty = entry.kind == EntryKind::kDirectory ? store_->List(path).empty() : entry.bytes == 0;
      if (entry.kind == EntryKind::kFile && format_->IsDataName(name)) {
        paths_.insert(JoinPath(directory, stranger));  // A link to a data file.
      } else if (!empty && !(entry.kind == EntryKind::kFile && IsDocument(name))) {
        RefuseStranger(directory, stranger);
      }
    }
    for (const std::string& hidden : listing.hidden) {
      const std::string name = BaseName(hidden);
      if (name == kMetaDirectory) plain_.erase(JoinPath(directory, ParentPath(hidden)));
      // Spark reads such a partition, and Hive does not.
      if (name.starts_with('_') && PartitionName::Parse(name)) RefuseStranger(directory, hidden);
      if (name == "_temporary") {
        found_.warnings.push_back(JoinPath(directory, hidden) +
                                  " shows that another tool's job has not finished there");
      }
    }
  }

  [[noreturn]] void RefuseStranger(const std::string& directory, const std::string& stranger) const {
    throw Error(ErrorKind::kSource, Formatted("{} holds {}, which may be data but is neither a {} file nor a partition",
                                              directory, Excerpt(stranger), format_->extension()))
        .WithHint(Formatted("move it away, or name the files with a glob such as '{}'",
                            JoinPath(directory, "**/*" + format_->extension())));
  }

  // Finds the file's table and partition, and keeps it unless that table has given it up.
  void Place(const std::string& path) {
    const std::string& table = TableAbove(ParentPath(path));
    const auto [doomed, first] = doomed_.try_emplace(table);
    if (first && !named_file_) {
      RefuseManagedTable(*store_, table);
      // Iceberg and Hive's transactional tables keep their files one level down.
      if (BaseName(table) == "data" || IsAcidDirectory(BaseName(table))) RefuseManagedTable(*store_, ParentPath(table));
      for (const std::string& inner : DoomedFiles(*store_, table)) doomed->second.insert(JoinPath(table, inner));
    }
    if (doomed->second.contains(path)) return;
    FoundFile& file = found_.files.emplace_back(path);
    for (const std::string& name : SplitAt(ParentPath(path).substr(table.size()), '/')) {
      if (std::optional<PartitionName> parsed = PartitionName::Parse(name))
        file.partition.push_back(std::move(*parsed));
    }
  }

  Store* store_;
  const Format* format_;
  bool named_file_ = false;
  std::set<std::string> paths_;
  std::set<std::string> plain_;                          // Partitions, as a listing has shown.
  std::map<std::string, std::string> tables_;            // By directory.
  std::map<std::string, std::set<std::string>> doomed_;  // By table.
  std::map<std::string, int64_t> commits_;
  FoundFiles found_;
};

}  // namespace

const PartitionName* FoundFile::FindPartition(const std::string& key) const {
  const auto found =
      std::ranges::find_if(partition, [&](const PartitionName& name) { return EqualsIgnoringCase(name.key, key); });
  return found == partition.end() ? nullptr : &*found;
}

std::vector<std::string> FoundFiles::PartitionKeys() const {
  if (state) return state->partition_by;
  std::vector<std::string> keys;
  if (files.empty()) return keys;
  for (const PartitionName& level : files.front().partition) keys.push_back(level.key);
  return keys;
}

bool IsPartition(Store& store, const std::string& directory) {
  return PartitionName::Parse(BaseName(directory)) && !CanSee(store, JoinPath(directory, kMetaDirectory));
}

FoundFiles FindFiles(Store& store, const std::string& path, const Format& format) {
  // A listing that a commit overtakes may have part of its files. One with the same commits before and after has not.
  constexpr int kMaxLooks = 10;
  std::map<std::string, int64_t> before;
  for (int look = 0; look < kMaxLooks; ++look) {
    Search search(store, path, format);
    if (search.commits() == before) return search.Take();
    before = search.commits();
  }
  throw Error(ErrorKind::kBusy, path + " changed each time that it was listed")
      .WithHint("try again when its writers pause");
}

}  // namespace penstock
