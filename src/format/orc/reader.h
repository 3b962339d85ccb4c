#pragma once

#include <memory>

#include "format/format.h"

namespace penstock::orc {

std::unique_ptr<FileDecoder> MakeDecoder(std::unique_ptr<InputFile> file);

}  // namespace penstock::orc
