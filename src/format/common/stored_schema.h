#pragma once

#include <string_view>

#include "format/format.h"

namespace penstock {

// Takes the schema that penstock stored in a file, as Schema::ToJson(), if it still describes the file's `columns`.
// `ours` says that penstock wrote this very file.
void AdoptStoredSchema(std::string_view json, bool ours, FileColumns& columns);

}  // namespace penstock
