#pragma once

#include <memory>
#include <string>

#include "format/text/text_file.h"

namespace penstock {

// Looks at the first rows. What `options` leave open is as penstock recorded it in the file, if it did.
std::shared_ptr<TextFile> OpenSequenceFile(InputFile& file, const std::string& path, FormatOptions options);

std::unique_ptr<Layout> MakeSequenceLayout(const Schema& schema, const TextDialect& dialect);

}  // namespace penstock
