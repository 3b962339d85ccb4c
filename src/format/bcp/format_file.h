#pragma once

#include <cstdint>
#include <string>

#include "core/stream.h"
#include "format/bcp/record.h"

// bcp's format files, in both forms.
namespace penstock {

enum class FormatFileForm : uint8_t { kLines, kXml };

// Whether it starts as one does, and as no script of SQL does.
bool IsFormatFile(InputFile& file);

// Takes UTF-8 or UTF-16. Throws with the line at fault.
BcpRecord ReadFormatFile(InputFile& file);

// Throws for a name or a terminator that cannot be written there.
std::string PrintFormatFile(const BcpRecord& record, FormatFileForm form);

}  // namespace penstock
