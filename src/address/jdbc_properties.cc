#include "address/jdbc_properties.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "core/url.h"

namespace penstock {
namespace {

bool IsOneOf(std::string_view word, std::string_view words) {
  return !words.empty() && std::ranges::contains(SplitAt(Lower(words), ' '), Lower(word));
}

}  // namespace

JdbcProperties::JdbcProperties(const Properties& properties) {
  for (const auto& [name, value] : properties) entries_.push_back({name, value});
}

std::optional<std::string> JdbcProperties::Take(std::string_view names) {
  known_.append_range(SplitAt(names, ' '));
  std::optional<std::string> value;
  for (Entry& entry : entries_) {
    if (!IsOneOf(entry.name, names)) continue;
    entry.taken = true;
    value = entry.value;
  }
  return value;
}

std::optional<std::string> JdbcProperties::TakeChoice(std::string_view names, std::string_view choices) {
  const std::optional<std::string> value = Take(names);
  if (!value || IsOneOf(*value, choices)) return value.transform(Lower);
  throw Error(ErrorKind::kUsage,
              Formatted("the JDBC property {} has a value that penstock does not know", SplitAt(names, ' ').front()))
      .WithHint("it is one of " + Join(SplitAt(choices, ' '), ", "));
}

std::optional<bool> JdbcProperties::TakeFlag(std::string_view names) {
  return TakeChoice(names, "true false yes no 1 0").transform([](const std::string& word) {
    return IsOneOf(word, "true yes 1");
  });
}

void JdbcProperties::Pass(std::string_view names, const std::string& key, Properties& to) {
  if (const std::optional<std::string> value = Take(names)) to.emplace_back(key, *value);
}

void JdbcProperties::PassEach(std::string_view names, Properties& to) {
  for (const std::string& name : SplitAt(names, ' ')) Pass(name, name, to);
}

void JdbcProperties::Refuse(std::string_view names, const std::string& hint, std::string_view harmless) {
  for (const std::string& name : SplitAt(names, ' ')) {
    if (const auto value = Take(name); value && !IsOneOf(*value, harmless)) throw Refusal(name, hint);
  }
}

void JdbcProperties::Finish() const {
  bool after_secret = false;
  for (size_t number = 1; const Entry& entry : entries_) {
    if (!entry.taken) {
      // What follows a password may be more of it.
      const std::string which = after_secret ? Formatted("number {}", number) : Excerpt(HidePasswords(entry.name));
      const std::string near = DidYouMean(entry.name, known_);
      throw Error(ErrorKind::kUsage, "penstock does not know the JDBC URL's property " + which)
          .WithHint(near.empty() ? "take it out if it only tunes the Java driver" : near);
    }
    after_secret |= HidePasswords(entry.name + '=') != entry.name + '=';
    ++number;
  }
}

Error JdbcProperties::Refusal(std::string_view name, std::string hint) {
  return Error(ErrorKind::kUsage, Formatted("penstock cannot obey the JDBC property {}", name))
      .WithHint(std::move(hint));
}

void RefuseStrayPassword(const Properties& query) {
  const auto has_secret_key = [](std::string text) {
    std::erase(text, '@');  // A login is no key.
    return HidePasswords(text) != text;
  };
  for (const auto& [name, value] : query) {
    const size_t separator = value.find_first_of(";,?");
    if (separator == std::string::npos || has_secret_key(name + '=') || !has_secret_key(value.substr(separator)))
      continue;
    throw Error(ErrorKind::kUsage, "the URL has a password inside another property's value")
        .WithHint("put & between the properties");
  }
}

Properties SplitQuery(std::string_view query, UrlEncoding encoding) {
  Properties properties;
  for (const std::string& pair : SplitAt(query, '&')) {
    if (pair.empty()) continue;
    const size_t equals = std::min(pair.find('='), pair.size());
    std::string value = pair.substr(std::min(equals + 1, pair.size()));
    if (encoding == UrlEncoding::kForm) {
      std::ranges::replace(value, '+', ' ');
      value = PercentDecode(value);
    }
    properties.emplace_back(pair.substr(0, equals), std::move(value));
  }
  RefuseStrayPassword(properties);
  return properties;
}

}  // namespace penstock
