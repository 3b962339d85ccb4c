#include "core/url.h"

#include <arpa/inet.h>

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool IsWord(std::string_view text, const std::string& also = "") {
  return !text.empty() && Lower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_+" + also) == kNone;
}

[[noreturn]] void ThrowMalformedUrl() {
  throw Error(ErrorKind::kUsage, "the URL is malformed (it is not shown, as it may hold a password)")
      .WithHint(
          "write scheme://user:password@host:port/database?key=value, with @ : / ? # and % in a name or password "
          "as %40 %3A %2F %3F %23 and %25");
}

// Text that is no port, where a port belongs, is most likely a password that lost its host.
bool HasNumericPorts(std::string_view hosts) {
  return std::ranges::all_of(SplitAt(hosts, ','), [](const std::string& host) {
    const size_t colon = host.find(':', host.starts_with('[') ? host.find(']') : 0);
    return colon == kNone || std::ranges::all_of(host.substr(colon + 1), IsDigit);
  });
}

// Where the value of the first key such as password, PWD or accessToken starts.
size_t FindKeyedSecret(std::string_view lower) {
  for (size_t equals = lower.find('='); equals != kNone; equals = lower.find('=', equals + 1)) {
    const std::string_view before = Trim(lower.substr(0, equals));
    for (const std::string_view key : {"password", "passwd", "pwd", "secret", "token", "apikey"}) {
      if (before.ends_with(key)) return equals + 1;
    }
  }
  return kNone;
}

// Where the password would start in user:password@ or user/password@.
size_t FindLoginSecret(std::string_view lower) {
  if (lower.starts_with("file:///") || lower.starts_with("sqlite:")) return kNone;
  const size_t slashes = lower.find("://");
  const std::string_view scheme = lower.substr(0, slashes);
  size_t separator = lower.find(':');
  if (lower.starts_with("jdbc:oracle:thin:")) {
    separator = lower.find_first_of(":/", std::string_view("jdbc:oracle:thin:").size());
  } else if (slashes != kNone && IsWord(scheme, scheme.starts_with("jdbc:") ? ":" : "")) {
    separator = lower.find_first_of(":/", slashes + 3);
  }
  return separator == kNone ? kNone : separator + 1;
}

}  // namespace

std::string UrlScheme(std::string_view text) {
  const size_t end = text.find("://");
  return end != kNone && IsWord(text.substr(0, end)) ? Lower(text.substr(0, end)) : "";
}

Url ParseUrl(std::string_view text) {
  Url url;
  url.scheme = UrlScheme(text);
  if (url.scheme.empty()) ThrowMalformedUrl();
  text.remove_prefix(url.scheme.size() + 3);

  if (const size_t query = text.find('?'); query != kNone) {
    for (const std::string& parameter : SplitAt(text.substr(query + 1), '&')) {
      if (parameter.empty()) continue;
      const size_t equals = parameter.find('=');
      if (equals == kNone || !IsWord(parameter.substr(0, equals), "-")) ThrowMalformedUrl();
      url.parameters.emplace_back(parameter.substr(0, equals), PercentDecode(parameter.substr(equals + 1)));
    }
    text = text.substr(0, query);
  }
  if (const size_t slash = text.find('/'); slash != kNone) {
    if (text.find('@', slash) != kNone) ThrowMalformedUrl();
    url.path = PercentDecode(text.substr(slash + 1));
    text = text.substr(0, slash);
  }
  if (const size_t at = text.rfind('@'); at != kNone) {
    const std::string_view login = text.substr(0, at);
    const size_t colon = login.find(':');
    url.user = PercentDecode(login.substr(0, colon));
    if (colon != kNone) url.password = PercentDecode(login.substr(colon + 1));
    text.remove_prefix(at + 1);
  }
  if (!HasNumericPorts(text)) ThrowMalformedUrl();
  url.hosts = text;
  return url;
}

std::string HidePasswords(std::string_view argument) {
  const std::string lower = Lower(argument);
  // A password in a parameter may itself hold any separator, so all that follows it goes too.
  const size_t keyed = FindKeyedSecret(lower);
  const size_t login = FindLoginSecret(lower);
  const size_t at = lower.rfind('@');
  const std::string tail = keyed == kNone ? "" : "***";
  if (at == kNone || login > at || login >= keyed) return std::string(argument.substr(0, keyed)) + tail;
  const std::string head = std::string(argument.substr(0, login)) + "***";
  return at >= keyed ? head : head + std::string(argument.substr(at, keyed - at)) + tail;
}

bool IsLoopback(std::string_view host) {
  const std::string name = Lower(host);
  in_addr v4{};
  in6_addr v6{};
  if (inet_pton(AF_INET, name.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, name.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return name == "localhost";
}

}  // namespace penstock
