#include "core/text.h"

#include <simdutf.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <ranges>

#include "core/formatted.h"

namespace penstock {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";

char LowerChar(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }

// Edits needed to turn `a` into `b`, where swapping two neighbours is one edit.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> old(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(old.begin(), old.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
    std::swap(older, old);
    std::swap(old, row);
  }
  return old.back();
}

}  // namespace

std::string Lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), LowerChar);
  return lower;
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, LowerChar, LowerChar);
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

bool IsUtf8(std::string_view text) { return simdutf::validate_utf8(text.data(), text.size()); }

size_t CountCharacters(std::string_view utf8) { return simdutf::count_utf8(utf8.data(), utf8.size()); }

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  return parts | std::views::join_with(separator) | std::ranges::to<std::string>();
}

std::vector<std::string> SplitAt(std::string_view text, char separator) {
  return text | std::views::split(separator) | std::ranges::to<std::vector<std::string>>();
}

std::vector<std::string> SplitList(std::string_view text) {
  std::vector<std::string> parts;
  size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (c == '(' || c == '[') {
      ++depth;
    } else if (c == ')' || c == ']') {
      --depth;
    } else if (c == ',' && depth == 0) {
      parts.emplace_back(Trim(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  parts.emplace_back(Trim(text.substr(start)));
  return parts;
}

std::string Quote(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

std::string Unquote(std::string_view text, char quote) {
  if (text.size() < 2 || text.front() != quote || text.back() != quote) return std::string(text);
  std::string plain;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] == quote && (i + 2 == text.size() || text[++i] != quote)) return std::string(text);
    plain += text[i];
  }
  return plain;
}

std::string ToHex(std::string_view bytes) {
  std::string hex;
  for (const unsigned char byte : bytes) hex += {kHexDigits[byte >> 4], kHexDigits[byte & 15]};
  return hex;
}

std::optional<std::string> FromHex(std::string_view hex) {
  if (hex.size() % 2 != 0) return std::nullopt;
  std::string bytes(hex.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    const int high = HexDigit(hex[2 * i]);
    const int low = HexDigit(hex[2 * i + 1]);
    if (high < 0 || low < 0) return std::nullopt;
    bytes[i] = static_cast<char>(high << 4 | low);
  }
  return bytes;
}

int HexDigit(char c) { return static_cast<int>(kHexDigits.find(LowerChar(c))); }

std::string PercentDecode(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size() && HexDigit(text[i + 1]) >= 0 && HexDigit(text[i + 2]) >= 0) {
      plain += static_cast<char>(HexDigit(text[i + 1]) * 16 + HexDigit(text[i + 2]));
      i += 2;
    } else {
      plain += text[i];
    }
  }
  return plain;
}

std::string Excerpt(std::string_view value) {
  constexpr size_t kMaxBytes = 80;
  std::string_view shown = value.substr(0, kMaxBytes);
  if (shown.size() < value.size()) shown = shown.substr(0, simdutf::trim_partial_utf8(shown.data(), shown.size()));
  const bool utf8 = IsUtf8(shown);
  std::string excerpt = "'";
  for (const char c : shown) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7f || (byte > 0x7f && !utf8)) {
      excerpt += "\\x" + ToHex({&c, 1});
    } else {
      excerpt += c;
    }
  }
  return excerpt + (shown.size() < value.size() ? "...'" : "'");
}

std::optional<size_t> FindNearest(std::string_view typed, const std::vector<std::string>& known) {
  const std::string lower = Lower(typed);
  std::optional<size_t> nearest;
  size_t limit = std::min(lower.size() / 3 + 2, lower.size());
  for (size_t i = 0; i < known.size(); ++i) {
    if (const size_t distance = EditDistance(lower, Lower(known[i])); distance < limit) {
      nearest = i;
      limit = distance;
    }
  }
  return nearest;
}

std::string DidYouMean(std::string_view typed, const std::vector<std::string>& known) {
  const std::optional<size_t> nearest = FindNearest(typed, known);
  return nearest ? Formatted("did you mean {}?", known[*nearest]) : "";
}

std::optional<size_t> FindName(std::string_view name, const std::vector<std::string>& known) {
  if (const auto exact = std::ranges::find(known, name); exact != known.end()) return exact - known.begin();
  const auto matches = [&](const std::string& other) { return EqualsIgnoringCase(name, other); };
  if (std::ranges::count_if(known, matches) != 1) return std::nullopt;
  return std::ranges::find_if(known, matches) - known.begin();
}

size_t RequireName(std::string_view name, const std::vector<std::string>& known, std::string_view noun,
                   ErrorKind kind) {
  if (const auto index = FindName(name, known)) return *index;
  std::string hint = DidYouMean(name, known);
  if (hint.empty() && !known.empty()) {
    constexpr size_t kMaxListed = 20;
    const auto listed = known | std::views::take(kMaxListed) | std::ranges::to<std::vector>();
    hint = Formatted("choose from {}{}", Join(listed, ", "), known.size() > kMaxListed ? ", ..." : "");
  }
  throw Error(kind, Formatted("there is no {} named {}", noun, Excerpt(name))).WithHint(hint);
}

std::string FormatCount(int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = static_cast<ptrdiff_t>(digits.size()) - 3; at > (count < 0 ? 1 : 0); at -= 3) digits.insert(at, ",");
  return digits;
}

std::string FormatCount(int64_t count, std::string_view singular) {
  return Formatted("{} {}{}", FormatCount(count), singular, count == 1 ? "" : "s");
}

std::string FormatBytes(double bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return Formatted("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, kUnits[unit]);
}

std::string RandomHex(size_t digits) {
  std::random_device random;
  std::string hex;
  while (hex.size() < digits) hex += Formatted("{:08x}", random());
  return hex.substr(0, digits);
}

}  // namespace penstock
