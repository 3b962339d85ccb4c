#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/cancel.h"
#include "store/store.h"

namespace penstock {

class Transfers;

struct StoreOptions {
  const CancelToken* cancel;
  size_t transfer_bytes;                                     // For all that is on its way to or from remote stores.
  std::function<std::string(const std::string&)> mounted{};  // Where an address leads instead, or the address itself.
  FileDetails layout{};  // The block size and the replication of new files, where a store has those.
};

struct Location {
  std::shared_ptr<Store> store;
  std::string path;  // With mounts followed, and otherwise as it was spelled.
};

// The one place that knows which stores there are. It keeps each that it has opened. Safe to share between threads.
class Stores {
 public:
  explicit Stores(StoreOptions options) : options_(std::move(options)) {}

  // Takes a path, or an address as Hadoop spells it, file:/a/b included. Connects to nothing. Throws a usage error,
  // which quotes no secret.
  Location Open(const std::string& address);

 private:
  std::shared_ptr<Store> Make(const std::string& root);

  StoreOptions options_;
  std::mutex mutex_;
  std::shared_ptr<Transfers> transfers_;
  std::map<std::string, std::shared_ptr<Store>> stores_;  // By root.
};

}  // namespace penstock
