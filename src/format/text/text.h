#pragma once

#include <memory>

#include "format/format.h"

namespace penstock {

// Delimited text, by the names csv, tsv, hive, bcp and bcp-wide.
std::unique_ptr<Format> MakeTextFormat(const FormatOptions& options);

// The settings with which the format `name` writes more files like this one, whose own dialect fills what `given`
// leaves open. Nothing if the file is empty. Throws if there are none such.
std::optional<FormatSettings> SettingsToMatch(InputFile& file, const std::string& path, const std::string& name,
                                              const FormatSettings& given);

}  // namespace penstock
