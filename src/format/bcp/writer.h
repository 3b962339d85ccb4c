#pragma once

#include <memory>

#include "format/bcp/field_reader.h"
#include "format/common/compression.h"
#include "format/format.h"

namespace penstock {

// The record is one that NativeRecord() gave.
std::unique_ptr<Layout> MakeNativeLayout(BcpRecord record, FieldEncoding encoding, Compression compression);

}  // namespace penstock
