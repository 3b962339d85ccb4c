#pragma once

#include <memory>
#include <optional>
#include <string>

#include "format/text/dialect.h"

namespace penstock {

// Looks at the first rows. The summary's notes are what makes a decoder.
FileSummary InspectText(InputFile& file, const std::string& path, const TextDialect& dialect,
                        const std::optional<Schema>& schema, const std::shared_ptr<ReadLog>& log);

std::unique_ptr<FileDecoder> MakeTextDecoder(std::unique_ptr<InputFile> file, const std::shared_ptr<FileNotes>& notes);

}  // namespace penstock
