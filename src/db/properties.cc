#include "db/properties.h"

#include "core/text.h"

namespace penstock {
namespace {

constexpr size_t kNone = std::string_view::npos;

[[noreturn]] void ThrowMalformed() {
  throw Error(ErrorKind::kUsage, "the connection string is malformed (it is not shown, as it may hold a password)")
      .WithHint("write KEY=value;KEY=value, with braces around a value that has a ; in it, and }} for a } in those");
}

// Leaves `text` at the semicolon that ends the value, or empty.
std::string TakeValue(std::string_view& text) {
  text = Trim(text);
  if (!text.starts_with('{')) {
    const std::string_view value = text.substr(0, text.find(';'));
    text.remove_prefix(value.size());
    return std::string(Trim(value));
  }
  std::string value;
  for (text.remove_prefix(1); !text.starts_with('}') || text.starts_with("}}");) {
    if (text.empty()) ThrowMalformed();
    value += text.front();
    text.remove_prefix(text.front() == '}' ? 2 : 1);
  }
  text = Trim(text.substr(1));
  if (!text.empty() && !text.starts_with(';')) ThrowMalformed();
  return value;
}

}  // namespace

Properties SplitProperties(std::string_view text) {
  Properties properties;
  while (!(text = Trim(text)).empty()) {
    if (text.starts_with(';')) {
      text.remove_prefix(1);
      continue;
    }
    const size_t equals = text.find_first_of("=;");
    if (equals == 0 || equals == kNone || text[equals] != '=') ThrowMalformed();
    const std::string_view key = Trim(text.substr(0, equals));
    text.remove_prefix(equals + 1);
    properties.emplace_back(key, TakeValue(text));
  }
  return properties;
}

std::string JoinProperties(const Properties& properties) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : properties) {
    // Not every driver takes braces everywhere, so only a value that could be misread gets them. Some drivers decode
    // % and + outside them.
    const bool plain = value.find_first_of(";{}%+'\"") == kNone && Trim(value) == value;
    parts.push_back(key + '=' + (plain ? value : '{' + Quote(value, '}').substr(1)));
  }
  return Join(parts, ";");
}

}  // namespace penstock
