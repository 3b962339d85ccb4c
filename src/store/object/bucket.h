#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/store.h"

// The requests that every cloud's object store has. All else, retrying included, is written once on top of them.
namespace penstock {

using Tags = std::map<std::string, std::string>;

// Thrown for every answer but success, and for no answer. It never leaves this folder's ObjectStore.
struct BucketFailure : std::exception {
  BucketFailure(int http_status, std::string error_code, std::string words)
      : status(http_status), code(std::move(error_code)), text(std::move(words)) {}
  const char* what() const noexcept override { return text.c_str(); }

  int status;        // 0 if no whole answer came, or if it is worth another try whatever it was.
  std::string code;  // Such as "AccessDenied".
  std::string text;
  bool no_bucket = false;
};

// When a write may take effect. Otherwise it fails with status 412, 409 or 404.
struct Precondition {
  bool absent = false;
  std::string version{};
};

struct Page {
  std::vector<Entry> entries;  // Named by their whole keys. That of a directory may end in a slash.
  std::string next;            // Asks for the next page; empty if there is none.
};

struct PageRequest {
  std::string prefix;
  bool deep = false;  // If not, what lies below a further slash comes as one directory.
  int most = 1000;
  std::string token{};
};

struct Fetched {
  Entry entry;  // Of the whole object.
  size_t bytes = 0;
  int64_t server_ms = 0;  // The server's time.
};

// An object that is sent in parts, and does not exist before Complete().
class Parts {
 public:
  virtual ~Parts() = default;

  // Parts count from 0, and are sent on several threads at once. Returns what Complete() must be told of it.
  virtual std::string Send(size_t number, std::string_view bytes) = 0;
  virtual void Complete(const std::vector<std::string>& parts, const Precondition& when) = 0;
  // Frees what the server keeps for it, completed or not.
  virtual void Release() = 0;
};

// Each call makes one try, and can be repeated. Keys have no slash in front. Safe to share between threads.
class Bucket {
 public:
  struct Traits {
    std::string service;          // Such as "S3".
    std::string login;            // Says which credentials are used, and how to give others.
    size_t removals_at_once = 1;  // In one request.
    bool has_directories = false;
    bool may_ignore_conditions = false;
  };
  struct Unfinished {
    std::string key;
    std::string id;
  };

  virtual ~Bucket() = default;

  virtual Traits traits() = 0;

  virtual Entry Head(const std::string& key) = 0;
  virtual Page List(const PageRequest& request) = 0;
  // Fills `into`, or as much of it as the object has. With a `version`, fails on any other.
  virtual Fetched Get(const std::string& key, const std::string& version, int64_t offset, std::span<char> into) = 0;

  // Returns the new version.
  virtual std::string Put(const std::string& key, std::string_view bytes, const Tags& tags,
                          const Precondition& when) = 0;
  // Where parts are objects themselves, their keys start with `aside`.
  virtual std::unique_ptr<Parts> Start(const std::string& key, const Tags& tags, const std::string& aside) = 0;
  virtual void Remove(std::span<const std::string> keys) = 0;

  // These are for the services that have them.
  virtual bool Copy(Bucket& /*source*/, const Entry& /*from*/, const std::string& /*to*/, const Tags& /*tags*/) {
    return false;
  }
  virtual std::optional<std::string> Checksum(const std::string& /*key*/) { return std::nullopt; }
  virtual std::vector<Unfinished> ListUnfinished(const std::string& /*prefix*/) { return {}; }
  virtual void Abort(const Unfinished& /*upload*/) {}
};

}  // namespace penstock
