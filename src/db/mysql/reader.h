#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "core/source.h"
#include "db/mysql/connection.h"

namespace penstock {

// The one connection whose snapshot counts for some splits. The readers take turns at it.
struct MysqlSharedConnection {
  std::unique_ptr<MysqlConnection> connection{};
  std::set<std::string> statements{};
  std::mutex mutex{};
  std::optional<Error> failure{};  // It may have been left in the middle of a result.
};

// Decodes the rows of the binary protocol. Both arguments must outlive the reader.
std::unique_ptr<Reader> MakeMysqlReader(MysqlConnection& connection, MysqlSharedConnection& shared);

}  // namespace penstock
