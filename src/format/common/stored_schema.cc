#include "format/common/stored_schema.h"

#include <algorithm>

#include "core/type_shape.h"

namespace penstock {

void AdoptStoredSchema(std::string_view json, bool ours, FileColumns& columns) {
  // A tool that rewrote the file may have carried this over while it changed the columns, or the rows.
  Schema stored = Schema::FromJson(json);
  const auto same = [&](const Column& written, const Column& found) {
    return written.name == found.name &&
           (written.type == found.type ||
            (std::ranges::contains(columns.zoneless, found.name) && SameButForClocks(written.type, found.type)));
  };
  if (!std::ranges::equal(stored.columns, columns.schema.columns, same)) return;
  columns.own = ours;
  if (!ours) {
    stored.key.clear();
    for (size_t i = 0; Column& column : stored.columns) {
      column.not_null = false;
      column.typing = columns.schema.columns[i++].typing;
    }
  }
  stored.by_position = columns.schema.by_position;
  columns.schema = std::move(stored);
  columns.zoneless.clear();
}

}  // namespace penstock
