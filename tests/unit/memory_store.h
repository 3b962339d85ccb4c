#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "store/store.h"

namespace penstock {

enum class FaultMode : uint8_t {
  kOnce,             // That call fails, and has no effect.
  kOnceAfterEffect,  // It takes effect, but reports a failure.
  kForGood,          // It and all later ones fail, as if the process had died.
};

// What survives a power cut, of the directories whose changes were not synced. Unsynced bytes never do.
enum class Survival : uint8_t { kNone, kAll, kEveryOther, kTheOthers };

// A file system in memory, which can fail at any call and knows what has been synced.
class MemoryStore final : public Store {
 public:
  explicit MemoryStore(bool can_exchange) : can_exchange_(can_exchange) {}

  // Counts from the next call, which is number 1. Zero turns faults off.
  void FailAt(int call, FaultMode mode);
  bool fired() const { return fault_call_ > 0 && calls_ >= fault_call_; }
  void CutPower(Survival survival);

  std::string Resolve(const std::string& path) override { return path; }
  std::optional<Entry> Stat(const std::string& path) override;
  std::vector<Entry> List(const std::string& directory) override;
  std::unique_ptr<InputFile> Open(const std::string& path) override;
  std::unique_ptr<OutputStream> Create(const std::string& path) override;
  bool MakeDirectory(const std::string& path) override;
  void Sync(std::span<const std::string> paths) override;
  void Move(const std::string& from, const std::string& to, MoveRule rule) override;
  bool Exchange(const std::string& a, const std::string& b) override;
  bool CopyAccess(const std::string& from, const std::string& to) override;
  void Remove(const std::string& path) override;
  bool RemoveIfEmpty(const std::string& directory) override;
  std::unique_ptr<StoreLock> TryLock(const std::string& path) override;

 private:
  struct Node;
  using Names = std::map<std::string, std::shared_ptr<Node>>;
  struct Node {
    bool directory = false;
    std::string bytes{};
    std::string synced_bytes{};
    Names names{};
    Names synced_names{};
  };
  class Input;
  class Output;

  template <class Effect>
  auto Call(Effect effect);
  std::shared_ptr<Node> Find(const std::string& path) const;
  std::shared_ptr<Node> Require(const std::string& path) const;
  Names& Siblings(const std::string& path) const { return Require(ParentPath(path))->names; }

  bool can_exchange_;
  std::mutex mutex_;
  std::shared_ptr<Node> root_ = std::make_shared<Node>(true);
  int calls_ = 0;
  int fault_call_ = 0;
  FaultMode mode_ = FaultMode::kOnce;
};

}  // namespace penstock
