#pragma once

#include <memory>

#include "format/bcp/record.h"
#include "format/format.h"

namespace penstock {

// bcp's native files, by the names bcp-native (-n) and bcp-native-wide (-N).
std::unique_ptr<Format> MakeNativeFormat(const FormatOptions& options);

// Reads any files that a format file describes. Of the options it takes the settings and the log.
std::unique_ptr<Format> MakeDescribedFormat(const FormatOptions& options, const BcpRecord& record);

}  // namespace penstock
