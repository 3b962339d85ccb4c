#pragma once

#include <string>

#include "core/text.h"
#include "store/store.h"

namespace penstock {

// A new name in the same directory, which readers of tables pass over.
inline std::string PendingPathBeside(const std::string& path) {
  return JoinPath(ParentPath(path), '.' + RandomHex(16).append(kPendingSuffix));
}

}  // namespace penstock
