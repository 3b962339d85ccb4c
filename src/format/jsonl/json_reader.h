#pragma once

#include <memory>

#include "format/jsonl/json_table.h"

namespace penstock {

std::unique_ptr<FileDecoder> MakeJsonDecoder(std::unique_ptr<InputFile> input, std::shared_ptr<JsonFile> file,
                                             std::shared_ptr<JsonTable> table);

}  // namespace penstock
