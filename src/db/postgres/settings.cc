#include "db/postgres/settings.h"

#include <libpq-fe.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>
#include <ranges>

#include "core/text.h"
#include "db/login.h"

namespace penstock {
namespace {

using Keywords = std::map<std::string, std::string>;

// libpq has a default of its own for sslmode. With this in the environment, that default can be told from a choice.
constexpr const char* kUnchosen = "unchosen";

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value) : name_(name), old_(Environment(name)) {
    Set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { Set(old_); }

 private:
  void Set(const std::optional<std::string>& value) const {
    value ? setenv(name_, value->c_str(), 1) : unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> old_;
};

// Every keyword that libpq knows, with the value that its environment and service file give.
Keywords AmbientKeywords(const Keywords& given) {
  const ScopedVariable service("PGSERVICE", given.contains("service") ? given.at("service") : Environment("PGSERVICE"));
  const ScopedVariable mode("PGSSLMODE", Environment("PGSSLMODE").value_or(kUnchosen));
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(PQconndefaults(), PQconninfoFree);
  if (!options) throw std::bad_alloc();
  Keywords ambient;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    ambient[option->keyword] = option->val == nullptr ? "" : option->val;
  }
  return ambient;
}

Keywords UrlKeywords(const Url& url) {
  std::vector<std::string> hosts;
  std::vector<std::string> ports;
  for (const std::string& address : SplitAt(url.hosts, ',')) {
    const bool bracketed = address.starts_with('[') && address.contains(']');
    const size_t colon = address.find(':', bracketed ? address.find(']') : 0);
    hosts.push_back(PercentDecode(bracketed ? address.substr(1, address.find(']') - 1) : address.substr(0, colon)));
    ports.push_back(colon == std::string::npos ? "" : address.substr(colon + 1));
  }
  Keywords keywords = {{"user", url.user},
                       {"password", url.password.value_or("")},
                       {"host", Join(hosts, ",")},
                       {"port", Join(ports, ",")},
                       {"dbname", url.path}};
  for (const auto& [key, value] : url.parameters) {
    // libpq takes JDBC's spelling too.
    const bool jdbc = key == "ssl" && value == "true";
    keywords[jdbc ? "sslmode" : key] = jdbc ? "require" : value;
  }
  std::erase_if(keywords, [](const auto& keyword) { return keyword.second.empty(); });
  return keywords;
}

// The operating system's trusted roots. To libpq, "system" means those of the OpenSSL that it was built with.
std::string SystemRoots() { return SystemRootsFile().value_or("system"); }

bool AllLocal(const std::string& hosts) {
  return std::ranges::all_of(SplitAt(hosts, ','), [](const std::string& host) {
    return host.empty() || host.starts_with('/') || host.starts_with('@') || IsLoopback(host);
  });
}

}  // namespace

PostgresSettings ResolvePostgresSettings(const Url& url) {
  PostgresSettings settings{.keywords = UrlKeywords(url)};
  Keywords effective = AmbientKeywords(settings.keywords);
  const auto known = effective | std::views::keys | std::ranges::to<std::vector>();
  for (const auto& [key, value] : settings.keywords) {
    if (!effective.contains(key)) {
      throw Error(ErrorKind::kUsage, "the URL has a parameter that libpq does not know")
          .WithHint(DidYouMean(key, known));
    }
    effective[key] = value;
  }
  settings.names_database = !effective["dbname"].empty();
  settings.local = AllLocal(effective["host"]) && AllLocal(effective["hostaddr"]);

  const auto fall_back = [&](const std::string& key, const std::string& value) {
    if (effective[key].empty()) settings.keywords[key] = value;
  };
  if (effective["sslmode"] == kUnchosen && !settings.local) {
    settings.verifies_by_default = true;
    settings.keywords["sslmode"] = "verify-full";
  }
  const bool has_own_roots = access((Environment("HOME").value_or("") + "/.postgresql/root.crt").c_str(), R_OK) == 0;
  if ((settings.verifies_by_default || effective["sslmode"] == "verify-full") && !has_own_roots) {
    fall_back("sslrootcert", SystemRoots());
  }
  if (effective["sslrootcert"] == "system") {
    settings.keywords["sslrootcert"] = SystemRoots();
    // libpq insists on this with "system", and would not know once that is a path.
    if (effective["sslmode"] != "disable") settings.keywords["sslmode"] = "verify-full";
  }
  fall_back("connect_timeout", "20");
  // A connection that silently dies is noticed in a minute and a half, not in the kernel's two hours.
  fall_back("keepalives_idle", "30");
  fall_back("keepalives_interval", "10");
  fall_back("keepalives_count", "6");
  fall_back("fallback_application_name", "penstock");
  settings.keywords["client_encoding"] = "UTF8";
  return settings;
}

}  // namespace penstock
