#include "address/config.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <ranges>
#include <set>
#include <system_error>

#include "core/formatted.h"
#include "core/text.h"
#include "core/url.h"
#include "db/login.h"

namespace penstock {
namespace {

// `what` stands for the file in messages.
std::string ReadSmallFile(const std::string& path, std::string_view what) {
  constexpr size_t kMaxBytes = size_t{1} << 20;
  std::string text(kMaxBytes + 1, '\0');
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    throw Error(ErrorKind::kUsage, Formatted("cannot read {}: {}", what, std::generic_category().message(errno)));
  }
  if (text.size() > kMaxBytes) throw Error(ErrorKind::kUsage, Formatted("{} is larger than 1 MiB", what));
  return text;
}

std::string Origin(const std::string& path, const YAML::Mark& mark) {
  return Formatted("{}, line {}", path, mark.line + 1);
}

// Checks the shape of nodes, and blames their lines.
class NodeReader {
 public:
  using Visit = std::function<void(const YAML::Node& key, const YAML::Node& value)>;

  explicit NodeReader(std::string path) : path_(std::move(path)) {}

  Error Fault(const YAML::Node& at, std::string_view what) const {
    return {ErrorKind::kUsage, Formatted("{}: {}", Origin(path_, at.Mark()), what)};
  }

  // Any key is allowed if `known` is empty.
  void ForEach(const YAML::Node& map, const std::vector<std::string>& known, const Visit& visit) const {
    if (map.IsNull()) return;
    if (!map.IsMap()) {
      throw Fault(map, "this should be lines of KEY: VALUE").WithHint("put a space after each colon, and no dashes");
    }
    std::set<std::string> seen;
    for (const auto& entry : map) {
      const std::string& key = entry.first.Scalar();
      if (!known.empty() && !std::ranges::contains(known, key)) {
        const std::string near = key == "password" ? "" : DidYouMean(key, known);
        throw Fault(entry.first, "penstock knows no such key here")
            .WithHint(near.empty() ? "it knows " + Join(known, ", ") : near);
      }
      if (!seen.insert(key).second) throw Fault(entry.first, "this key was given before");
      visit(entry.first, entry.second);
    }
  }

  std::string Text(const YAML::Node& key, const YAML::Node& value) const {
    if (value.IsScalar() && !value.Scalar().empty() && !value.Scalar().contains('\0')) return value.Scalar();
    throw Fault(key, "this key needs text as its value").WithHint("put the value in single quotes");
  }

 private:
  std::string path_;
};

YAML::Node ParseYaml(const std::string& path) {
  const std::string text = ReadSmallFile(path, "the configuration file " + Excerpt(HidePasswords(path)));
  try {
    return YAML::Load(text);
  } catch (const YAML::Exception& error) {
    // After a colon the library quotes the file.
    throw Error(ErrorKind::kUsage, Formatted("{}: this is not YAML: {}", Origin(path, error.mark),
                                             error.msg.substr(0, error.msg.find(':'))))
        .WithHint("indent with spaces, and put a value with special characters in single quotes");
  }
}

bool IsConnectionName(std::string_view name) {
  return !name.empty() && std::ranges::all_of(Lower(name), [](char c) {
    return (c >= 'a' && c <= 'z') || IsDigit(c) || c == '_' || c == '-' || c == '.' || (c & 0x80) != 0;
  });
}

}  // namespace

// Neither name is shown, since the password itself is often put there by mistake.
std::string SavedConnection::ReadPassword() const {
  if (password_env) {
    if (const std::optional<std::string> password = Environment(password_env->c_str())) return *password;
    throw Error(ErrorKind::kUsage, "the variable that password_env names is not set, or is empty")
        .WithHint("give its name with no $, and export it");
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = ReadSmallFile(password_file.value_or(""), "the password_file");
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  text.erase(text.find_last_not_of("\r\n") + 1);
  if (!text.empty() && !text.contains('\n') && !text.contains('\0')) return text;
  throw Error(ErrorKind::kUsage, "the password_file must hold one line, in UTF-8, with only the password");
}

Config::Config(const std::string& option)
    : path_(option.empty() ? Environment("PENSTOCK_CONFIG").value_or("") : option) {
  if (!option.empty()) Load();
  if (!path_.empty()) return;
  named_ = false;
  // The specification has a relative path ignored.
  const std::string base = Environment("XDG_CONFIG_HOME").value_or("");
  path_ = (base.starts_with('/') ? base : Environment("HOME").value_or("") + "/.config") + "/penstock/config.yaml";
}

void Config::Load() {
  if (loaded_ || (!named_ && !std::filesystem::exists(path_))) return;
  const NodeReader reader(path_);
  reader.ForEach(ParseYaml(path_), {"connections", "mounts", "odbc_drivers"},
                 [&](const auto& name, const auto& section) {
                   if (name.Scalar() == "connections") {
                     reader.ForEach(section, {}, std::bind_front(&Config::AddConnection, this));
                   } else if (name.Scalar() == "mounts") {
                     reader.ForEach(section, {}, std::bind_front(&Config::AddMount, this));
                   } else {
                     reader.ForEach(section, {"oracle", "db2"}, [&](const auto& key, const auto& value) {
                       odbc_drivers_[key.Scalar()] = reader.Text(key, value);
                     });
                   }
                 });
  loaded_ = true;
}

void Config::AddConnection(const YAML::Node& key, const YAML::Node& value) {
  const NodeReader reader(path_);
  if (!IsConnectionName(key.Scalar())) {
    throw reader.Fault(key, "a connection's name has only letters, digits, and _ - or .");
  }
  SavedConnection saved{key.Scalar(), Origin(path_, key.Mark())};
  if (value.IsScalar()) {
    saved.url = reader.Text(key, value);
  } else {
    reader.ForEach(value, {"url", "user", "password_env", "password_file"}, [&](const auto& field, const auto& node) {
      const std::string text = reader.Text(field, node);
      if (field.Scalar() == "url") saved.url = text;
      if (field.Scalar() == "user") saved.user = text;
      if (field.Scalar() == "password_env") saved.password_env = text;
      if (field.Scalar() == "password_file") saved.password_file = Locate(text);
    });
  }
  saved.url = std::string(Trim(saved.url));
  if (saved.url.empty())
    throw reader.Fault(key, "this connection has no url").WithHint("indent its keys under its name");
  if (saved.password_env && saved.password_file) {
    throw reader.Fault(key, "this connection has both password_env and password_file");
  }
  connections_.push_back(std::move(saved));
}

void Config::AddMount(const YAML::Node& key, const YAML::Node& value) {
  const NodeReader reader(path_);
  if (UrlScheme(key.Scalar()).empty()) {
    throw reader.Fault(key, "a mount's name is the start of an address").WithHint("write it as hdfs://old/warehouse");
  }
  const std::string target = reader.Text(key, value);
  const auto prefix = [](std::string text) {
    while (text.size() > 1 && text.ends_with('/') && !text.ends_with("://")) text.pop_back();
    return text;
  };
  mounts_[prefix(key.Scalar())] = prefix(UrlScheme(target).empty() ? Locate(target) : target);
}

std::string Config::Mounted(const std::string& address) {
  Load();
  // Of two prefixes of one address, the longer sorts last.
  for (const auto& [from, to] : mounts_ | std::views::reverse) {
    if (address == from || address.starts_with(from + '/')) return to + address.substr(from.size());
    if (from.ends_with("://") && address.starts_with(from)) {
      return to + (to.ends_with('/') ? "" : "/") + address.substr(from.size());
    }
  }
  return address;
}

const SavedConnection& Config::FindConnection(const std::string& name) {
  Load();
  std::vector<std::string> names;
  for (const SavedConnection& saved : connections_) names.push_back('@' + saved.name);
  if (const std::optional<size_t> index = FindName('@' + name, names)) return connections_[*index];
  const std::string which = IsConnectionName(name) ? "connection @" + name : "such connection";
  const std::string near = DidYouMean('@' + name, names);
  throw Error(ErrorKind::kUsage, loaded_ ? Formatted("{} has no {}", path_, which)
                                         : Formatted("there is no {}, since {} does not exist", which, path_))
      .WithHint(near.empty() ? "add it under `connections:`, or name another file with --config; a path that starts "
                               "with @ is written ./@..."
                             : near);
}

std::string Config::FindOdbcDriver(const std::string& database) {
  Load();
  if (const auto driver = odbc_drivers_.find(database); driver != odbc_drivers_.end()) {
    return driver->second.contains('/') ? Locate(driver->second) : driver->second;
  }
  throw Error(ErrorKind::kUsage, Formatted("jdbc:{}: goes through an ODBC driver, and none is configured", database))
      .WithHint(Formatted("install its maker's, and add `odbc_drivers: {{{}: NAME}}` to {}, where NAME is the "
                          "driver's in odbcinst.ini or the path of its library",
                          database, path_));
}

std::string Config::Locate(const std::string& path) const {
  const std::optional<std::string> home = Environment("HOME");
  if (home && path.starts_with("~/")) return *home + path.substr(1);
  return std::filesystem::absolute(path_).parent_path() / path;
}

}  // namespace penstock
