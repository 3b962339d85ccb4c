#pragma once

#include <memory>
#include <string>

#include "cli/arguments.h"
#include "format/common/read_log.h"
#include "lake/format_clues.h"

// The one place that knows which file formats there are, and what the options say of them.
namespace penstock {

// The user's settings, with their escapes undone, over those that were recorded.
FormatSettings Combine(const FormatSettings& typed, FormatSettings recorded);

// Throws a usage error if there is none of that name.
std::shared_ptr<const Format> MakeFormat(FormatOptions options);

// Those for writing, with their escapes read.
FormatSettings TypedSettings(const Arguments& arguments);

// Goes by a format file, then by --from-format, then by what the table's state records, then by the files' names and
// first bytes.
FormatChooser SourceFormats(const Arguments& arguments, const std::shared_ptr<ReadLog>& log);

// Goes by --format, then by the name of a file, then by what a table that is added to has. "-" is a pipe.
std::shared_ptr<const Format> DestinationFormat(const Arguments& arguments, Store& store, const std::string& path);

// Appends the rows that were set aside to the file, as JSON lines, and makes them durable.
void SaveRejects(const ReadLog& log, const std::string& path);

}  // namespace penstock
