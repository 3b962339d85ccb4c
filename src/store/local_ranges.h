#pragma once

#include <memory>
#include <string>

#include "store/store.h"

namespace penstock {

// Each range is read back once it is written. The process's umask applies to `permissions`.
std::unique_ptr<RangedFile> CreateLocalInRanges(const std::string& path, int permissions);

}  // namespace penstock
