#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace penstock {

// scheme://user:password@hosts/path?key=value, with every part but `hosts` percent-decoded.
struct Url {
  std::string scheme;
  std::string user;
  std::optional<std::string> password;
  std::string hosts;  // As typed: host:port, or several with commas between.
  std::string path;   // Without the leading slash.
  std::vector<std::pair<std::string, std::string>> parameters;
};

// The lower-case scheme of "scheme://...", or an empty string.
std::string UrlScheme(std::string_view text);

// Throws a usage error that quotes nothing of `text`, since a mistyped password may be anywhere in it.
Url ParseUrl(std::string_view text);

// Replaces whatever may be a password in one command-line argument with ***.
std::string HidePasswords(std::string_view argument);

// Whether `host` names this machine without any look-up.
bool IsLoopback(std::string_view host);

}  // namespace penstock
