#pragma once

#include <memory>

#include "format/format.h"

namespace penstock {

// Its blocks are the row groups. It holds one page of each column at a time, whatever their size.
std::unique_ptr<FileDecoder> MakeParquetDecoder(std::unique_ptr<InputFile> file);

}  // namespace penstock
