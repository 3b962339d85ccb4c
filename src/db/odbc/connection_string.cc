#include "db/odbc/connection_string.h"

#include <algorithm>
#include <array>

#include "core/text.h"
#include "db/properties.h"

namespace penstock {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool SpeaksOfSecrets(std::string_view text) {
  const std::string lower = Lower(text);
  return std::ranges::any_of(std::array{"pwd", "password", "secret", "token"},
                             [&](const char* word) { return lower.contains(word); });
}

// Whether a few letters are there by chance. A gap in a known word would spell them out.
bool IsPartOfWord(std::string_view text, size_t at, size_t size) {
  constexpr size_t kLongestByChance = 7;
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  return size <= kLongestByChance && std::ranges::all_of(text.substr(at, size), is_letter) &&
         ((at > 0 && is_letter(text[at - 1])) || (at + size < text.size() && is_letter(text[at + size])));
}

}  // namespace

OdbcConnectionString::OdbcConnectionString(std::string text) : text_(std::move(text)) {
  if (!text_.contains('=') || !IsUtf8(text_)) {
    throw Error(ErrorKind::kUsage,
                "the ODBC connection string is malformed (it is not shown, as it may hold a password)")
        .WithHint("write 'odbc:DSN=name' or 'odbc:Driver=name;Server=host;UID=me;PWD=...'");
  }
  for (const auto& [key, value] : SplitProperties(text_)) {
    // Some values are lists of settings themselves, and a driver may quote any word of them.
    const bool nested = value.contains('=') && SpeaksOfSecrets(value);
    if (!SpeaksOfSecrets(key) && !nested) continue;
    secrets_.push_back('{' + Quote(value, '}').substr(1));  // As it may have been typed.
    secrets_.push_back(value);
    for (const std::string& word : nested ? SplitAt(value, ' ') : std::vector<std::string>()) {
      secrets_.push_back(word.substr(word.find('=') + 1));
    }
  }
  std::erase(secrets_, "");
}

std::string OdbcConnectionString::Hide(std::string message) const {
  for (const std::string& secret : secrets_) {
    for (size_t at = message.find(secret); at != kNone; at = message.find(secret, at)) {
      if (IsPartOfWord(message, at, secret.size())) {
        ++at;
      } else {
        message.replace(at, secret.size(), "***");
        at += 3;
      }
    }
  }
  return message;
}

}  // namespace penstock
