#include "db/mysql/column_type.h"

#include <algorithm>
#include <charconv>

#include "core/text.h"

namespace penstock {
namespace {

bool Skip(std::string_view& rest, std::string_view prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

std::string_view TakeAny(std::string_view& rest, std::string_view characters) {
  const std::string_view taken = rest.substr(0, rest.find_first_not_of(characters));
  rest.remove_prefix(taken.size());
  return taken;
}

// Only the catalog's own escapes pass. None of them is of a quote, so the string ends at one place in every sql_mode.
std::optional<std::string> TakeMember(std::string_view& rest) {
  constexpr std::string_view kEscapes = "\\nr0";
  constexpr std::string_view kEscaped("\\\n\r\0", 4);
  if (!Skip(rest, "'")) return std::nullopt;
  std::string member;
  for (; !rest.empty(); rest.remove_prefix(1)) {
    if (Skip(rest, "'") && !rest.starts_with('\'')) return member;
    if (!Skip(rest, "\\")) {
      member += rest.front();
    } else if (!rest.empty() && kEscapes.contains(rest.front())) {
      member += kEscaped[kEscapes.find(rest.front())];
    } else {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<MysqlColumnType> MysqlColumnType::Parse(std::string_view text) {
  constexpr std::string_view kWord = "abcdefghijklmnopqrstuvwxyz0123456789_";
  std::string_view rest = text;
  MysqlColumnType type{.name = std::string(TakeAny(rest, kWord)), .sql = ""};
  if (Skip(rest, "(")) {
    const std::string_view figures = TakeAny(rest, "0123456789,");
    std::from_chars(figures.data(), figures.data() + figures.size(), type.length);
    for (bool more = figures.empty(); more; more = Skip(rest, ",")) {
      std::optional<std::string> member = TakeMember(rest);
      if (!member) return std::nullopt;
      type.members.push_back(std::move(*member));
    }
    if (!Skip(rest, ")")) return std::nullopt;
  }
  Skip(rest, " unsigned");
  Skip(rest, " zerofill");
  type.sql = text.substr(0, text.size() - rest.size());
  if (Skip(rest, " COLLATE ")) type.collation = TakeAny(rest, kWord);
  return rest.empty() ? std::optional(std::move(type)) : std::nullopt;
}

int MysqlColumnType::character_bytes() const {
  const auto among = [&](std::string_view names) { return std::ranges::contains(SplitAt(names, ' '), charset()); };
  if (collation.empty() || among("utf8mb4 utf16 utf16le utf32 gb18030")) return 4;
  if (among("utf8 utf8mb3 ujis eucjpms")) return 3;
  return among("ucs2 big5 sjis cp932 gbk gb2312 euckr") ? 2 : 1;
}

}  // namespace penstock
