#include "db/sqlserver/settings.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>

#include "core/formatted.h"
#include "core/text.h"
#include "db/login.h"

namespace penstock {
namespace {

constexpr unsigned kUsualPort = 1433;

// The URL's parameters, under the names that Microsoft's JDBC driver has for them.
class Parameters {
 public:
  explicit Parameters(const Url& url) {
    static const std::vector<std::string> kKnown = SplitAt(
        "encrypt trustServerCertificate hostNameInCertificate sslrootcert instanceName integratedSecurity serverSpn "
        "authentication applicationIntent applicationName loginTimeout lockTables user password databaseName",
        ' ');
    for (const auto& [key, value] : url.parameters) {
      const bool directory_login = EqualsIgnoringCase(key, "authentication") &&
                                   !EqualsIgnoringCase(value, "SqlPassword") &&
                                   !EqualsIgnoringCase(value, "NotSpecified");
      if (directory_login || EqualsIgnoringCase(key, "accessToken")) {
        throw Error(ErrorKind::kUsage, "sqlserver:// has no Microsoft Entra logins or access tokens")
            .WithHint(
                "use Microsoft's ODBC driver, as in 'odbc:Driver=ODBC Driver 18 for SQL Server;Server=HOST;"
                "Database=DB;Authentication=ActiveDirectoryMsi'");
      }
      const std::optional<size_t> known = FindName(key, kKnown);
      if (!known) {
        const std::string near = DidYouMean(key, kKnown);
        throw Error(ErrorKind::kUsage, "the URL has a parameter that penstock does not know for SQL Server")
            .WithHint(near.empty() ? "it knows " + Join(kKnown, ", ") : near);
      }
      values_[kKnown[*known]] = value;
    }
  }

  std::string Text(const std::string& name, const std::string& otherwise = "") const {
    return values_.contains(name) ? values_.at(name) : otherwise;
  }

  // In lower case; empty if it is not given.
  std::string Choice(const std::string& name, const std::vector<std::string>& choices) const {
    if (!values_.contains(name)) return "";
    if (const std::optional<size_t> chosen = FindName(Text(name), choices)) return Lower(choices[*chosen]);
    throw Error(ErrorKind::kUsage, Formatted("the URL's {} is not one that penstock knows", name))
        .WithHint("it is " + Join(choices, " or "));
  }

  bool Flag(const std::string& name) const { return Choice(name, {"true", "false"}) == "true"; }

 private:
  std::map<std::string, std::string> values_;
};

unsigned ParseNumber(std::string_view text, unsigned least, std::string_view what) {
  unsigned number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  if (failure == std::errc() && end == text.end() && number >= least && number <= 65535) return number;
  throw Error(ErrorKind::kUsage, Formatted("the URL's {} is not between {} and 65535", what, least));
}

// These go into a configuration of FreeTDS's, which has no way to quote, squeezes blanks and cuts long lines.
void RequirePlain(std::string_view value, std::string_view what, std::string_view also_barred = "") {
  const bool plain = std::ranges::none_of(value, [&](unsigned char c) {
    return c < ' ' || c == ';' || c == '#' || also_barred.contains(static_cast<char>(c));
  });
  if (plain && value.size() <= 220 && !value.contains("  ") && Trim(value) == value) return;
  throw Error(ErrorKind::kUsage, Formatted("the URL's {} is too long, or has a character that it may not have", what))
      .WithHint("write sqlserver://user@host:1433/db?name=value&name=value, or sqlserver://user@host\\instance/db");
}

// host[\instance][:port]
void SetAddress(std::string_view typed, const Parameters& parameters, SqlServerSettings& settings) {
  const size_t bracket = typed.starts_with('[') && typed.contains(']') ? typed.find(']') : 0;
  const size_t colon = std::min(typed.find(':', bracket), typed.size());
  if (colon + 1 < typed.size()) settings.port = ParseNumber(typed.substr(colon + 1), 1, "port");
  const std::string server = PercentDecode(typed.substr(0, colon));
  const size_t backslash = std::min(server.find('\\'), server.size());
  const std::string host = server.substr(0, backslash);
  if (!host.empty())
    settings.host = host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
  settings.instance = parameters.Text("instanceName", server.substr(std::min(backslash + 1, server.size())));
  if (settings.port == 0 && settings.instance.empty()) settings.port = kUsualPort;
  RequirePlain(settings.host, "host", " ,=/[]");
  RequirePlain(settings.instance, "instance");
}

void SetTls(const Parameters& parameters, SqlServerSettings& settings) {
  const std::string encrypt = parameters.Choice("encrypt", {"true", "false", "strict"});
  const bool trusted = parameters.Flag("trustServerCertificate");
  const std::string own_roots = parameters.Text("sslrootcert");
  const std::string own_name = parameters.Text("hostNameInCertificate");
  if (!own_roots.empty() && (trusted || encrypt == "false")) {
    throw Error(ErrorKind::kUsage, "the URL has sslrootcert, but also says that no certificate is to be checked")
        .WithHint("take out trustServerCertificate=true and encrypt=false");
  }
  const bool asks_for_check =
      !own_roots.empty() || !own_name.empty() || (!trusted && !parameters.Text("trustServerCertificate").empty());
  if (encrypt == "strict") settings.encryption = TdsEncryption::kStrict;
  if (encrypt == "false" || (encrypt.empty() && settings.local() && !asks_for_check)) {
    settings.encryption = TdsEncryption::kLoginOnly;
  }
  if (trusted || settings.encryption == TdsEncryption::kLoginOnly) return;

  settings.certificate_name = own_name.empty() ? settings.host : own_name;
  RequirePlain(settings.certificate_name, "hostNameInCertificate");
  if (own_roots.empty()) {
    settings.roots = SystemRootsFile().value_or("system");
    return;
  }
  settings.roots = std::filesystem::absolute(own_roots);
  RequirePlain(settings.roots, "sslrootcert");
  if (access(settings.roots.c_str(), R_OK) != 0) {
    throw Error(ErrorKind::kUsage, "the file that the URL's sslrootcert names cannot be read");
  }
}

}  // namespace

std::string SqlServerSettings::address() const {
  const std::string name = host.contains(':') ? '[' + host + ']' : host;
  return port == 0 ? name + '\\' + instance : Formatted("{}:{}", name, port);
}

SqlServerSettings ResolveSqlServerSettings(const Url& url) {
  const Parameters parameters(url);
  SqlServerSettings settings{.database = parameters.Text("databaseName", url.path),
                             .service_principal = parameters.Text("serverSpn")};
  SetAddress(url.hosts, parameters, settings);
  SetTls(parameters, settings);
  settings.application = parameters.Text("applicationName", settings.application);
  settings.read_only_intent = parameters.Choice("applicationIntent", {"ReadOnly", "ReadWrite"}) == "readonly";
  settings.lock_tables = parameters.Flag("lockTables");
  settings.login_seconds =
      ParseNumber(parameters.Text("loginTimeout", std::to_string(settings.login_seconds)), 0, "loginTimeout");
  if (!parameters.Flag("integratedSecurity")) settings.user = parameters.Text("user", url.user);
  if (settings.user.empty()) return settings;
  settings.password = parameters.Text("password").empty() ? url.password : parameters.Text("password");
  if (!settings.password) settings.password = Environment("SQLCMDPASSWORD");
  return settings;
}

}  // namespace penstock
