#pragma once

#include <string>

#include "core/source.h"

namespace penstock {

// The database is opened read-only.
SourceOpener SqliteOpener(std::string path);

}  // namespace penstock
