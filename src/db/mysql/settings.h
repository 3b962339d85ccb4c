#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/url.h"

namespace penstock {

enum class MysqlTls : uint8_t {
  kOnDemand,  // Only if the server refuses to go without. The default on this machine.
  kDisabled,
  kPreferred,
  kRequired,
  kVerifyCa,
  kVerifyIdentity,
};

struct MysqlSettings {
  std::string host = "localhost";
  unsigned port = 3306;
  std::string socket{};  // Used instead of the host and port.
  std::string user{};
  std::optional<std::string> password{};
  std::string database{};
  MysqlTls tls = MysqlTls::kOnDemand;
  std::string ca_file{};
  std::string ca_directory{};
  std::string certificate_file{};
  std::string key_file{};
  bool zero_dates_are_null = false;
  bool keeps_odd_dates = false;  // The rows are for another MySQL table.
  bool loads = false;            // The session may write, and offers LOAD DATA LOCAL.

  bool local() const { return !socket.empty() || IsLoopback(host); }
  bool verifies() const { return tls >= MysqlTls::kVerifyCa; }
};

// Adds MYSQL_PWD and our defaults to what the URL says. Option files play no part. Throws a usage error.
MysqlSettings ResolveMysqlSettings(const Url& url);

}  // namespace penstock
