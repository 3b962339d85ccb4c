#pragma once

#include "core/error.h"
#include "store/store.h"

namespace penstock {

// Refuses every change that a store made from it does not define.
template <class Base>
class Unchanging : public Base {
 public:
  std::unique_ptr<OutputStream> Create(const std::string& path) override { Refuse(path); }
  bool MakeDirectory(const std::string& path) override { Refuse(path); }
  void Sync(std::span<const std::string> /*paths*/) override {}
  void Move(const std::string& from, const std::string& /*to*/, MoveRule /*rule*/) override { Refuse(from); }
  bool Exchange(const std::string& a, const std::string& /*b*/) override { Refuse(a); }
  bool CopyAccess(const std::string& /*from*/, const std::string& to) override { Refuse(to); }
  void Remove(const std::string& path) override { Refuse(path); }
  bool RemoveIfEmpty(const std::string& directory) override { Refuse(directory); }
  std::unique_ptr<StoreLock> TryLock(const std::string& path) override { Refuse(path); }

 private:
  [[noreturn]] static void Refuse(const std::string& path) {
    throw Error(ErrorKind::kUsage, path + " can only be read");
  }
};

using ReadOnlyStore = Unchanging<Store>;

}  // namespace penstock
