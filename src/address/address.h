#pragma once

#include <optional>
#include <string>
#include <variant>

#include "core/url.h"

// What the user's spelling of a place stands for. Nothing here connects to anything.
namespace penstock {

class Config;

struct FilesAddress {
  std::string path;  // Of this machine, or an address such as s3://bucket/a.
};

struct SqliteAddress {
  std::string path;
};

struct OdbcAddress {
  std::string connection_string;
};

// A Hive metastore, or else a directory in any store. Either may go on to name a database and a table.
struct CatalogAddress {
  std::optional<Url> metastore{};
  std::string directory{};
  bool dump = false;  // The directory holds dumps of Hive's EXPORT.
};

// A Url is a server's, and its scheme is postgres, mysql or sqlserver. It and OdbcAddress may hold a password.
using Address = std::variant<FilesAddress, SqliteAddress, Url, OdbcAddress, CatalogAddress>;

// Takes a path, a URL, a JDBC URL or @name. It reads the password of a saved connection, whose file may be a pipe, so
// call it once for each place. Throws a usage error, which quotes no secret.
Address ResolveAddress(const std::string& place, Config& config);

}  // namespace penstock
