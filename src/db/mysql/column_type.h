#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace penstock {

// TIMESTAMP ends in 2038, so instants go into a DATETIME with this comment.
inline constexpr std::string_view kMysqlInstantComment = "penstock: UTC";

// A column's `source_type`: the type as the catalog spells it, then for text " COLLATE name".
struct MysqlColumnType {
  std::string name;
  std::string sql;                     // All but the collation.
  int length = 0;                      // Its first figure, if it has any.
  std::vector<std::string> members{};  // Of an ENUM or a SET.
  std::string collation{};

  // The text may come from a file, so this gives nothing unless it is a type and no more.
  static std::optional<MysqlColumnType> Parse(std::string_view text);

  std::string charset() const { return collation.substr(0, collation.find('_')); }
  // The most that one of its characters takes.
  int character_bytes() const;
  // The catalog shows a character of four bytes as a question mark, so the members may not be the real ones.
  bool hides_members() const { return character_bytes() == 4 && sql.contains('?'); }
};

}  // namespace penstock
