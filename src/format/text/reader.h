#pragma once

#include <memory>

#include "format/text/text_file.h"

namespace penstock {

std::unique_ptr<FileDecoder> MakeTextDecoder(std::unique_ptr<InputFile> input, std::shared_ptr<TextFile> file);

}  // namespace penstock
