#include "db/odbc/connection_string.h"

#include <algorithm>
#include <array>

#include "core/text.h"

namespace penstock {
namespace {

constexpr size_t kNone = std::string_view::npos;

[[noreturn]] void ThrowMalformed() {
  throw Error(ErrorKind::kUsage, "the ODBC connection string is malformed (it is not shown, as it may hold a password)")
      .WithHint(
          "write 'odbc:DSN=name' or 'odbc:Driver=name;Server=host;UID=me;PWD=...', with braces around a value that "
          "has a semicolon, and }} for a } inside them");
}

bool SpeaksOfSecrets(std::string_view text) {
  const std::string lower = Lower(text);
  return std::ranges::any_of(std::array{"pwd", "password", "secret", "token"},
                             [&](const char* word) { return lower.contains(word); });
}

// Takes a value, and the semicolon after it, off the front of `rest`.
std::string TakeValue(std::string_view& rest) {
  std::string value;
  size_t at = 0;
  const bool braced = rest.starts_with('{');
  for (at = braced ? 1 : 0; braced && (at >= rest.size() || rest[at] != '}' || rest.substr(at).starts_with("}}"));) {
    if (at >= rest.size()) ThrowMalformed();
    value += rest[at];
    at += rest[at] == '}' ? 2 : 1;
  }
  const size_t end = std::min(rest.find(';', at), rest.size());
  if (!braced) value = rest.substr(0, end);
  if (braced && !Trim(rest.substr(at + 1, end - at - 1)).empty()) ThrowMalformed();
  rest.remove_prefix(std::min(end + 1, rest.size()));
  return value;
}

}  // namespace

OdbcConnectionString::OdbcConnectionString(std::string text) : text_(std::move(text)) {
  if (!text_.contains('=') || !IsUtf8(text_)) ThrowMalformed();
  for (std::string_view rest = text_; !(rest = Trim(rest)).empty();) {
    const size_t end = rest.find_first_of("=;");
    if (end == kNone || (rest[end] == ';') != (end == 0)) ThrowMalformed();
    const std::string_view key = rest.substr(0, end);
    rest = Trim(rest.substr(end + 1));
    if (key.empty()) continue;
    const std::string_view typed = rest;
    const std::string value = TakeValue(rest);
    // Some values are lists of settings themselves, and a driver may quote any word of them.
    const bool nested = value.contains('=') && SpeaksOfSecrets(value);
    if (!SpeaksOfSecrets(key) && !nested) continue;
    secrets_.emplace_back(typed.substr(0, typed.size() - rest.size()));
    secrets_.push_back(value);
    for (const std::string& word : nested ? SplitAt(value, ' ') : std::vector<std::string>()) {
      secrets_.push_back(word.substr(word.find('=') + 1));
    }
  }
  std::erase(secrets_, "");
}

std::string OdbcConnectionString::Hide(std::string message) const {
  for (const std::string& secret : secrets_) {
    for (size_t at = message.find(secret); at != kNone; at = message.find(secret, at + 3)) {
      message.replace(at, secret.size(), "***");
    }
  }
  return message;
}

}  // namespace penstock
