#pragma once

#include <memory>
#include <vector>

#include "format/common/text_output.h"
#include "format/text/field_encoder.h"

namespace penstock {

std::unique_ptr<Layout> MakeTextLayout(const Schema& schema, const TextDialect& dialect);

// The arguments of these must outlive their results.
std::vector<FieldEncoder> MakeFieldEncoders(const TextDialect& dialect, const Schema& schema);
// Any `ends` gets the size of the output after each row's terminator.
std::unique_ptr<RowWriter> MakeRowWriter(const TextDialect& dialect, const std::vector<FieldEncoder>& fields,
                                         std::vector<size_t>* ends = nullptr);

}  // namespace penstock
