#pragma once

#include <string>

#include "core/table_name.h"

namespace penstock {

// What one of several tables is called in a place that keeps no schemas, so that tables of one name stay apart.
inline std::string JoinedName(const TableName& source) {
  return source.default_schema ? source.name : source.schema + '_' + source.name;
}

}  // namespace penstock
