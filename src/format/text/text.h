#pragma once

#include <memory>

#include "format/format.h"

namespace penstock {

// Delimited text, by the names csv, tsv, hive, bcp and bcp-wide.
std::unique_ptr<Format> MakeTextFormat(const FormatOptions& options);

}  // namespace penstock
