#include "store/store.h"

#include <algorithm>

#include "core/parallel.h"
#include "core/text.h"
#include "core/url.h"
#include "store/pending_name.h"

namespace penstock {
namespace {

// Waits beside its place, and is moved there.
class FileAside final : public PendingFile {
 public:
  FileAside(Store& store, const std::string& path, FileDetails details)
      : store_(&store),
        path_(path),
        aside_(PendingPathBeside(path)),
        details_(std::move(details)),
        stream_(store.Create(aside_)) {}
  FileAside(const FileAside&) = delete;
  FileAside& operator=(const FileAside&) = delete;

  ~FileAside() override {
    try {
      stream_.reset();
      if (!moved_) store_->Remove(aside_);
    } catch (const std::exception&) {  // Its name says what it is.
    }
  }

  void Append(std::string_view bytes) override { stream_->Append(bytes); }
  void Rest() override { stream_->Rest(); }

  bool Commit(MoveRule rule) override {
    stream_->Rest();
    stream_.reset();
    store_->Sync({&aside_, 1});
    store_->SetDetails(aside_, details_);
    try {
      store_->Move(aside_, path_, rule);
    } catch (const Error&) {
      if (rule == MoveRule::kKeepExisting && store_->Stat(aside_) && store_->Stat(path_)) return false;
      throw;
    }
    moved_ = true;
    const std::string directory = ParentPath(path_);
    store_->Sync({&directory, 1});
    return true;
  }

 private:
  Store* store_;
  std::string path_;
  std::string aside_;
  FileDetails details_;
  std::unique_ptr<OutputStream> stream_;
  bool moved_ = false;
};

}  // namespace

std::vector<Entry> Store::ListTree(const std::string& directory) {
  std::vector<Entry> tree;
  for (std::vector<std::string> level = {""}; !level.empty();) {
    std::vector<std::vector<Entry>> listings(level.size());
    ForEachInParallel(level.size(), capabilities().calls_at_once,
                      [&](size_t item, size_t) { listings[item] = List(JoinPath(directory, level[item])); });
    std::vector<std::string> next;
    for (size_t item = 0; item < level.size(); ++item) {
      for (Entry& entry : listings[item]) {
        entry.name = JoinPath(level[item], entry.name);
        if (entry.kind == EntryKind::kDirectory) next.push_back(entry.name);
        tree.push_back(std::move(entry));
      }
    }
    level = std::move(next);
  }
  std::ranges::sort(tree, {}, &Entry::name);
  return tree;
}

std::unique_ptr<PendingFile> Store::Begin(const std::string& path, const FileDetails& details,
                                          std::optional<int64_t> /*bytes*/) {
  return std::make_unique<FileAside>(*this, path, details);
}

void Store::RemoveAll(std::span<const std::string> paths) {
  ForEachInParallel(paths.size(), capabilities().calls_at_once, [&](size_t item, size_t) { Remove(paths[item]); });
}

std::string_view RootOf(std::string_view path) {
  const size_t scheme = path.starts_with('/') ? 0 : UrlScheme(path).size();
  return scheme == 0 ? "" : path.substr(0, path.find('/', scheme + std::string_view("://").size()));
}

std::string NormalAddress(std::string_view address) {
  const std::string_view root = RootOf(address);
  std::string path(root);
  for (const std::string& name : SplitAt(address.substr(root.size()), '/')) {
    if (name == "..") {
      path = ParentPath(path);
    } else if (!name.empty() && name != ".") {
      path += '/' + name;
    }
  }
  return path;
}

std::string JoinPath(std::string_view directory, std::string_view name) {
  std::string path(directory);
  if (!path.empty() && !name.empty() && !path.ends_with('/')) path += '/';
  return path.append(name);
}

std::string ParentPath(std::string_view path) {
  if (RootOf(path).size() == path.size()) return std::string(path);
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string BaseName(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string ReadFile(Store& store, const std::string& path) {
  const std::unique_ptr<InputFile> file = store.Open(path);
  std::string bytes(file->size(), '\0');
  file->ReadAt(0, bytes);
  return bytes;
}

void WriteFile(Store& store, const std::string& path, std::string_view bytes) {
  const std::unique_ptr<OutputStream> file = store.Create(path);
  file->Append(bytes);
  file->Rest();
  store.Sync({&path, 1});
}

std::vector<std::string> MakeDirectories(Store& store, const std::string& path) {
  if (store.Stat(path)) return {};
  std::vector<std::string> made = MakeDirectories(store, ParentPath(path));
  if (store.MakeDirectory(path)) made.push_back(path);
  return made;
}

void MakeDurableDirectories(Store& store, const std::string& path) {
  if (store.capabilities().objects) return;
  std::vector<std::string> parents = MakeDirectories(store, path);
  for (std::string& made : parents) made = ParentPath(made);
  store.Sync(parents);
}

void RemoveTree(Store& store, const std::string& path) {
  const std::optional<Entry> entry = store.Stat(path);
  if (!entry) return;
  if (entry->kind != EntryKind::kDirectory) return store.Remove(path);
  std::vector<std::string> files;
  for (const Entry& inner : store.List(path)) {
    if (inner.kind == EntryKind::kDirectory) {
      RemoveTree(store, JoinPath(path, inner.name));
    } else {
      files.push_back(JoinPath(path, inner.name));
    }
  }
  store.RemoveAll(files);
  store.RemoveIfEmpty(path);
}

}  // namespace penstock
