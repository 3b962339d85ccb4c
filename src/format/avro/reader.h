#pragma once

#include <memory>

#include "format/avro/avro.h"
#include "format/format.h"

namespace penstock {

// Reads only the start of the file. The summary's blocks are ranges of bytes, each with many of Avro's.
FileSummary InspectAvro(InputFile& file, AvroCompat compat);

std::unique_ptr<FileDecoder> MakeAvroDecoder(std::unique_ptr<InputFile> file, AvroCompat compat);

}  // namespace penstock
