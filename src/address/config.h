#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace YAML {  // NOLINT(readability-identifier-naming)
class Node;
}

namespace penstock {

struct SavedConnection {
  std::string name;
  std::string origin;  // The file and the line.
  std::string url{};
  std::optional<std::string> user{};
  std::optional<std::string> password_env{};
  std::optional<std::string> password_file{};

  bool has_password() const { return password_env || password_file; }
  // Throws a usage error if it cannot be had.
  std::string ReadPassword() const;
};

// The configuration file. A fault in it is a usage error that gives the line and quotes no value, since a password may
// have been put anywhere.
class Config {
 public:
  // `option` is the value of --config. A file that it names is read at once; any other when it is first needed.
  explicit Config(const std::string& option);

  const SavedConnection& FindConnection(const std::string& name);
  // The name or path of the driver for "oracle" or "db2".
  std::string FindOdbcDriver(const std::string& database);

  // The address with the longest prefix that `mounts:` knows replaced, or as it is.
  std::string Mounted(const std::string& address);

  // What a path in the file means: it may start with ~/, and is otherwise relative to the file.
  std::string Locate(const std::string& path) const;

 private:
  void Load();
  void AddMount(const YAML::Node& key, const YAML::Node& value);
  void AddConnection(const YAML::Node& key, const YAML::Node& value);

  std::string path_;
  bool named_ = true;  // By the user, so it must exist.
  bool loaded_ = false;
  std::vector<SavedConnection> connections_;
  std::map<std::string, std::string> odbc_drivers_;
  std::map<std::string, std::string> mounts_;  // With no slash at the end of either.
};

}  // namespace penstock
