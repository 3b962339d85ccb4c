#include "core/row_key.h"

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {

std::string DescribeKey(const Schema& schema, const Batch& batch, size_t row) {
  std::vector<std::string> parts;
  for (const std::string& name : schema.key) {
    const Vector& key = *batch.columns[schema.IndexOf(name)];
    if (key.valid()[row] == 0) return "";
    const std::string value = key.Format(row);
    parts.push_back(Formatted("{} = {}", name, key.type().is_integer() ? value : Excerpt(value)));
  }
  return Join(parts, " and ");
}

}  // namespace penstock
