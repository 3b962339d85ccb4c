#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/declaration.h"
#include "format/ddl/cursor.h"

namespace penstock {

inline constexpr size_t kMaxTypeBytes = size_t{1} << 20;
inline constexpr size_t kMaxKeyColumns = 1000;

struct DeclaredType {
  Declaration declaration{};
  std::vector<std::string> path{};  // The parts of its first name, by which the script may define it.
};

struct PrimaryKey {
  std::vector<std::string> columns{};
  std::string constraint{};  // Its name, if it has one.
  int64_t line = 0;
};

struct DeclaredColumn {
  std::string name{};
  int64_t line = 0;
  DeclaredType type{};
  std::optional<bool> not_null{};  // If the script says.
  bool computed = false;           // And so without a type.
  std::optional<PrimaryKey> key{};
};

DeclaredType ParseType(Cursor& cursor);

// Reads a COLLATE or a CHARACTER SET, if one is next.
bool ParseTextSetting(Cursor& cursor, Declaration& declaration);

// Reads what follows a column's type, and stops at the first thing that the dialect does not have there.
void ParseAttributes(Cursor& cursor, DeclaredColumn& column);

// A name, a type and attributes.
DeclaredColumn ParseColumn(Cursor& cursor);

// Reads what follows PRIMARY KEY, up to the end of its list of columns. It has no columns if there is no list.
PrimaryKey ParseKey(Cursor& cursor, std::string constraint);

}  // namespace penstock
