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

// Counts calls, and fails those that it is set to.
struct Faults {
  int fault_call = 0;
  FaultMode mode = FaultMode::kOnce;
  int calls = 0;

  bool fired() const { return fault_call > 0 && calls >= fault_call; }

  template <class Effect, class Failure>
  auto Call(Effect effect, const Failure& failure) {
    ++calls;
    if (!fired() || (calls > fault_call && mode != FaultMode::kForGood)) return effect();
    if (mode == FaultMode::kOnceAfterEffect) effect();
    throw failure;
  }
};

// A store which can fail at any call.
class FaultyStore {
 public:
  virtual ~FaultyStore() = default;

  virtual Store& store() = 0;
  virtual std::string root() const = 0;
  // Counts from the next call, which is number 1. Zero turns faults off.
  virtual void FailAt(int call, FaultMode mode) = 0;
  virtual bool fired() const = 0;
  virtual void CutPower(Survival survival) = 0;
  virtual size_t unfinished_uploads() const { return 0; }
};

// A file system in memory, which knows what has been synced.
class MemoryStore final : public Store, public FaultyStore {
 public:
  explicit MemoryStore(bool can_exchange) : can_exchange_(can_exchange) {}

  Store& store() override { return *this; }
  std::string root() const override { return "/"; }
  void FailAt(int call, FaultMode mode) override { faults_ = {.fault_call = call, .mode = mode}; }
  bool fired() const override { return faults_.fired(); }
  void CutPower(Survival survival) override;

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
  Faults faults_;
};

}  // namespace penstock
