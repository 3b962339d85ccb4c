#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace penstock {

// These know ASCII only, whatever the locale.
std::string Lower(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);
std::string_view Trim(std::string_view text);
inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsUtf8(std::string_view text);
size_t CountCharacters(std::string_view utf8);

std::string Join(const std::vector<std::string>& parts, std::string_view separator);
std::vector<std::string> SplitAt(std::string_view text, char separator);

// Splits at the commas that stand outside quotes and brackets, and trims each part.
std::vector<std::string> SplitList(std::string_view text);

// Puts `text` between two `quote`s, doubling those inside, as SQL does for names and strings.
std::string Quote(std::string_view text, char quote);
// Undoes Quote() if `text` is quoted so, and otherwise leaves it alone.
std::string Unquote(std::string_view text, char quote);

std::string ToHex(std::string_view bytes);
// Nothing unless it is all pairs of hexadecimal digits.
std::optional<std::string> FromHex(std::string_view hex);
// The value of a hexadecimal digit, or -1.
int HexDigit(char c);
// Decodes each %XX, and leaves any other % as it is.
std::string PercentDecode(std::string_view text);

// A value as a message shows it: quoted, shortened, with control characters and broken UTF-8 escaped.
std::string Excerpt(std::string_view value);

// The one of `known` that was most likely meant, if any is near.
std::optional<size_t> FindNearest(std::string_view typed, const std::vector<std::string>& known);
// "did you mean x?" for that one, or an empty string.
std::string DidYouMean(std::string_view typed, const std::vector<std::string>& known);

// Finds `name` as it is, or else as the only match when case is ignored.
std::optional<size_t> FindName(std::string_view name, const std::vector<std::string>& known);
// Like FindName(), but throws an error that suggests what was meant. `noun` is what the names name.
size_t RequireName(std::string_view name, const std::vector<std::string>& known, std::string_view noun,
                   ErrorKind kind = ErrorKind::kUsage);

std::string FormatCount(int64_t count);                             // 1,234,567
std::string FormatCount(int64_t count, std::string_view singular);  // 1 row; 2,000 rows
std::string FormatBytes(double bytes);                              // 1.5 MiB

std::string RandomHex(size_t digits);

}  // namespace penstock
