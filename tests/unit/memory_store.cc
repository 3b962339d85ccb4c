#include "memory_store.h"

#include <functional>
#include <set>

#include "core/error.h"
#include "core/text.h"

namespace penstock {

template <class Effect>
auto MemoryStore::Call(Effect effect) {
  const std::scoped_lock lock(mutex_);
  return faults_.Call(effect, Error(ErrorKind::kIo, "injected fault"));
}

class MemoryStore::Input final : public InputFile {
 public:
  explicit Input(std::string bytes) : bytes_(std::move(bytes)) {}
  int64_t size() const override { return std::ssize(bytes_); }
  void ReadAt(int64_t offset, std::span<char> into) override { bytes_.copy(into.data(), into.size(), offset); }

 private:
  std::string bytes_;
};

class MemoryStore::Output final : public OutputStream {
 public:
  Output(MemoryStore& store, std::shared_ptr<Node> file) : store_(&store), file_(std::move(file)) {}
  void Append(std::string_view bytes) override {
    store_->Call([&] { file_->bytes += bytes; });
  }
  void Rest() override {
    store_->Call([] {});
  }

 private:
  MemoryStore* store_;
  std::shared_ptr<Node> file_;
};

void MemoryStore::CutPower(Survival survival) {
  std::set<const Node*> seen;
  int unsynced = 0;
  const std::function<void(Node&)> settle = [&](Node& node) {
    node.bytes = node.synced_bytes;
    if (node.names != node.synced_names) {
      const Survival turn = unsynced++ % 2 == 0 ? Survival::kEveryOther : Survival::kTheOthers;
      if (survival != Survival::kAll && survival != turn) node.names = node.synced_names;
    }
    // A directory that was moved may now be named in both places. A real file system keeps one of them.
    std::erase_if(node.names, [&](const auto& entry) {
      return entry.second->directory && !seen.insert(entry.second.get()).second;
    });
    node.synced_names = node.names;
    for (const auto& [name, inner] : node.names) settle(*inner);
  };
  settle(*root_);
}

std::shared_ptr<MemoryStore::Node> MemoryStore::Find(const std::string& path) const {
  std::shared_ptr<Node> node = root_;
  for (const std::string& name : SplitAt(path, '/')) {
    if (name.empty()) continue;
    const auto found = node->names.find(name);
    if (found == node->names.end()) return nullptr;
    node = found->second;
  }
  return node;
}

std::shared_ptr<MemoryStore::Node> MemoryStore::Require(const std::string& path) const {
  if (std::shared_ptr<Node> node = Find(path)) return node;
  throw Error(ErrorKind::kIo, path + " does not exist");
}

std::optional<Entry> MemoryStore::Stat(const std::string& path) {
  return Call([&]() -> std::optional<Entry> {
    const std::shared_ptr<Node> node = Find(path);
    if (!node) return std::nullopt;
    return Entry{BaseName(path), node->directory ? EntryKind::kDirectory : EntryKind::kFile, std::ssize(node->bytes)};
  });
}

std::vector<Entry> MemoryStore::List(const std::string& directory) {
  return Call([&] {
    std::vector<Entry> entries;
    for (const auto& [name, node] : Require(directory)->names) {
      entries.push_back({name, node->directory ? EntryKind::kDirectory : EntryKind::kFile, std::ssize(node->bytes)});
    }
    return entries;
  });
}

std::unique_ptr<InputFile> MemoryStore::Open(const std::string& path) {
  return Call([&] { return std::make_unique<Input>(Require(path)->bytes); });
}

std::unique_ptr<OutputStream> MemoryStore::Create(const std::string& path) {
  return Call([&] {
    if (Find(path)) throw Error(ErrorKind::kIo, path + " exists");
    return std::make_unique<Output>(*this, Siblings(path)[BaseName(path)] = std::make_shared<Node>());
  });
}

bool MemoryStore::MakeDirectory(const std::string& path) {
  return Call([&] { return Siblings(path).emplace(BaseName(path), std::make_shared<Node>(true)).second; });
}

void MemoryStore::Sync(std::span<const std::string> paths) {
  for (const std::string& path : paths) {
    Call([&] {
      const std::shared_ptr<Node> node = Require(path);
      node->synced_bytes = node->bytes;
      node->synced_names = node->names;
    });
  }
}

void MemoryStore::Move(const std::string& from, const std::string& to, MoveRule rule) {
  Call([&] {
    if (rule == MoveRule::kKeepExisting && Find(to)) throw Error(ErrorKind::kIo, to + " exists");
    Siblings(to).insert_or_assign(BaseName(to), Require(from));
    Siblings(from).erase(BaseName(from));
  });
}

bool MemoryStore::Exchange(const std::string& a, const std::string& b) {
  return Call([&] {
    if (can_exchange_) std::swap(Siblings(a).at(BaseName(a)), Siblings(b).at(BaseName(b)));
    return can_exchange_;
  });
}

bool MemoryStore::CopyAccess(const std::string& from, const std::string& to) {
  return Call([&] { return Require(from) != Require(to); });
}

void MemoryStore::Remove(const std::string& path) {
  Call([&] {
    if (Find(path)) Siblings(path).erase(BaseName(path));
  });
}

bool MemoryStore::RemoveIfEmpty(const std::string& directory) {
  return Call([&] {
    const std::shared_ptr<Node> node = Find(directory);
    return !node || (node->names.empty() && Siblings(directory).erase(BaseName(directory)) > 0);
  });
}

// The tests that use this store have one writer at a time.
std::unique_ptr<StoreLock> MemoryStore::TryLock(const std::string& path) {
  return Call([&] {
    Siblings(path).emplace(BaseName(path), std::make_shared<Node>());
    return std::make_unique<StoreLock>();
  });
}

}  // namespace penstock
