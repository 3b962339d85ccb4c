#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/type.h"

namespace penstock {

// How far a source stands behind a column's type.
enum class Typing : uint8_t {
  kFirm,     // The source enforces it.
  kHinted,   // It is declared, but values may break it; the column then widens.
  kUnknown,  // The values decide. The type that is given serves only if there are none.
};

struct Column {
  std::string name;
  Type type;
  Typing typing = Typing::kFirm;
  std::string source_type{};  // As the source's dialect spells it, so that the way back is exact.
  bool not_null = false;
  bool cast = false;  // The user chose the type in this run, so the source's is not to be restored.

  bool operator==(const Column&) const = default;
};

struct Schema {
  std::vector<Column> columns;
  std::vector<std::string> key{};  // The primary key, if all of it is among the columns.
  std::string dialect{};           // That of each `source_type`.
  bool by_position = false;        // The names are made up, so the columns go into a table's in their order.

  std::vector<std::string> names() const;
  // Throws, with a suggestion, if there is no such column.
  size_t IndexOf(std::string_view name) const;

  // The form that is stored in files and table directories. FromJson() throws if it is damaged.
  std::string ToJson() const;
  static Schema FromJson(std::string_view json);

  bool operator==(const Schema&) const = default;
};

}  // namespace penstock
