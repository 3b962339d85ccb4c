#pragma once

#include <memory>
#include <optional>
#include <string>

#include "store/store.h"

namespace penstock {

// The small file that a lease is kept in. Its calls come one at a time, from any thread.
class LeaseFile {
 public:
  struct Seen {
    std::string text;
    std::string version;
    double age_seconds = 0;  // Since it was written, by the server's clock; rather less than more.
  };

  virtual ~LeaseFile() = default;

  virtual std::optional<Seen> Read() = 0;
  // Writes it if it has that version, or with none given if it is absent. Returns its new version if it did.
  virtual std::optional<std::string> Write(const std::string& text, const std::optional<std::string>& version) = 0;
  virtual void Remove() = 0;
  virtual void MovedTo(const std::string& /*path*/) {}
};

// A lock that a thread renews, and that others may take once it has not been for 30 seconds, or PENSTOCK_LEASE_SECONDS.
// Null if another process holds it. Letting go removes the file. `path` is for messages.
std::unique_ptr<StoreLock> TryLease(std::unique_ptr<LeaseFile> file, const std::string& path);

}  // namespace penstock
