#pragma once

#include <optional>
#include <vector>

#include "catalog/model.h"
#include "format/format.h"
#include "lake/table_state.h"

namespace penstock {

struct HiveType {
  Type type;
  // For each type in it that is not nested, depth first: the most characters of a char or varchar, or else 0.
  std::vector<int> lengths{};
};

// Nothing if penstock has no such type, as for a union.
std::optional<HiveType> ParseHiveType(const std::string& text);

// The table's columns and then its partition keys. `recorded` is what penstock wrote there, if that is to be believed:
// where it agrees with the catalog, it knows more.
FileColumns ColumnsOf(const CatalogTable& table, const Schema* recorded);

}  // namespace penstock
