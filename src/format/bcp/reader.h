#pragma once

#include <memory>

#include "format/bcp/bcp_file.h"

namespace penstock {

std::unique_ptr<FileDecoder> MakeBcpDecoder(std::unique_ptr<InputFile> input, std::shared_ptr<BcpFile> file);

}  // namespace penstock
