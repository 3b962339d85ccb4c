#pragma once

#include <optional>
#include <string_view>

#include "core/batch.h"
#include "core/buffer.h"
#include "core/value.h"
#include "core/value_arena.h"

// Values as JSON. Numbers keep every digit. What JSON lacks is a string: dates and times, NaN and the infinities, and
// bytes as \x and hexadecimal digits. Structs and maps are objects, and a key that is no string is one that holds the
// key's own JSON.
namespace penstock {

void AppendJsonString(std::string_view text, Buffer& out);
void AppendJson(const Value& value, Buffer& out);
void AppendJson(const Vector& values, size_t row, Buffer& out);

// Reads one value, or nothing if `text` is not JSON or nests deeper than kMaxNesting. Where `type` expects something
// that JSON lacks, a string is read as that; all else is as the text has it, for a ColumnBuilder to fit or refuse. A
// number is a kNumber, unless it is a plain integer of 64 bits that is not meant as a decimal. The result points into
// `arena`.
std::optional<Value> ParseJson(std::string_view text, const Type& type, ValueArena& arena);

}  // namespace penstock
