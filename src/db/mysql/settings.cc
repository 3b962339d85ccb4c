#include "db/mysql/settings.h"

#include <openssl/x509.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>

#include "core/text.h"
#include "db/login.h"

namespace penstock {
namespace {

// ssl-mode, ssl_mode and sslMode are one name.
std::string Fold(std::string_view name) {
  std::string folded = Lower(name);
  std::erase_if(folded, [](char c) { return c == '-' || c == '_'; });
  return folded;
}

MysqlTls ParseTlsMode(std::string_view text) {
  static const std::map<std::string, MysqlTls> kModes = {{"disabled", MysqlTls::kDisabled},
                                                         {"preferred", MysqlTls::kPreferred},
                                                         {"required", MysqlTls::kRequired},
                                                         {"verifyca", MysqlTls::kVerifyCa},
                                                         {"verifyidentity", MysqlTls::kVerifyIdentity}};
  if (const auto mode = kModes.find(Fold(text)); mode != kModes.end()) return mode->second;
  throw Error(ErrorKind::kUsage, "the URL's ssl-mode is not one that penstock knows")
      .WithHint("it is DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY");
}

void SetAddress(std::string_view address, MysqlSettings& settings) {
  const bool bracketed = address.starts_with('[') && address.contains(']');
  const size_t colon = std::min(address.find(':', bracketed ? address.find(']') : 0), address.size());
  const std::string host =
      PercentDecode(bracketed ? address.substr(1, address.find(']') - 1) : address.substr(0, colon));
  // The client library would take such a name for a list of hosts, or for settings.
  if (address.contains(',') || host.find_first_of(",;=/") != std::string::npos) {
    throw Error(ErrorKind::kUsage, "a MySQL URL names one host")
        .WithHint("write mysql://user@host:3306/db, or mysql://user@/db?socket=PATH");
  }
  if (!host.empty()) settings.host = host;
  if (colon + 1 >= address.size()) return;
  const auto parsed = std::from_chars(&address[colon + 1], address.data() + address.size(), settings.port);
  if (parsed.ec != std::errc() || settings.port == 0 || settings.port > 65535) {
    throw Error(ErrorKind::kUsage, "the URL's port is not between 1 and 65535");
  }
}

void TrustSystemRoots(MysqlSettings& settings) {
  settings.ca_file = SystemRootsFile().value_or(Environment("SSL_CERT_FILE").value_or(""));
  settings.ca_directory =
      Environment("SSL_CERT_DIR").value_or(settings.ca_file.empty() ? X509_get_default_cert_dir() : "");
}

}  // namespace

MysqlSettings ResolveMysqlSettings(const Url& url) {
  MysqlSettings settings{.user = url.user, .password = url.password, .database = url.path};
  SetAddress(url.hosts, settings);
  std::string mode;
  std::string password;
  std::string zero_dates = "unfit";
  const std::map<std::string, std::string*> known = {{"ssl-mode", &mode},
                                                     {"ssl-ca", &settings.ca_file},
                                                     {"ssl-capath", &settings.ca_directory},
                                                     {"ssl-cert", &settings.certificate_file},
                                                     {"ssl-key", &settings.key_file},
                                                     {"socket", &settings.socket},
                                                     {"zero-dates", &zero_dates},
                                                     {"user", &settings.user},
                                                     {"password", &password}};
  const auto names = known | std::views::keys | std::ranges::to<std::vector>();
  for (const auto& [key, value] : url.parameters) {
    const auto name = std::ranges::find(names, Fold(key), Fold);
    if (name == names.end()) {
      const std::string near = DidYouMean(key, names);
      throw Error(ErrorKind::kUsage, "the URL has a parameter that penstock does not know for MySQL")
          .WithHint(near.empty() ? "it knows " + Join(names, ", ") : near);
    }
    *known.at(*name) = value;
  }
  if (!password.empty()) settings.password = password;
  if (!settings.password) settings.password = Environment("MYSQL_PWD");

  if (zero_dates != "unfit" && zero_dates != "null")
    throw Error(ErrorKind::kUsage, "the URL's zero-dates is unfit or null");
  settings.zero_dates_are_null = zero_dates == "null";

  const bool own_roots = !settings.ca_file.empty() || !settings.ca_directory.empty();
  if (!mode.empty()) {
    settings.tls = ParseTlsMode(mode);
  } else if (own_roots || !settings.local()) {
    settings.tls = MysqlTls::kVerifyIdentity;
  } else if (!settings.certificate_file.empty()) {
    settings.tls = MysqlTls::kRequired;
  }
  if (settings.verifies() && !own_roots) TrustSystemRoots(settings);
  return settings;
}

}  // namespace penstock
