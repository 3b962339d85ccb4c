#pragma once

#include <optional>
#include <string_view>

#include "core/json_text.h"
#include "core/type.h"

// What a token plainly is. Inference and decoding both ask here, so a type that was inferred takes every value it saw.
namespace penstock {

// A number token with no exponent and at most `scale` places, times 10^scale. Negative zero is none.
std::optional<Int128> ReadScaled(std::string_view number, int scale);

// The real that a number token spells, if no digit is lost in it.
template <class Real>
std::optional<Real> ReadReal(std::string_view number);

// Spark writes these numbers as strings.
inline bool IsQuotedNonFinite(std::string_view text) {
  return text == "NaN" || text == "Infinity" || text == "-Infinity";
}

struct PlainTime {
  TypeId id = TypeId::kString;  // If it is no time.
  Int128 value = 0;
};
// YYYY-MM-DD, alone or with HH:MM:SS[.F], and with no zone or that of UTC. Any other offset would be lost.
PlainTime ReadTime(std::string_view text);

// A key that an object has twice.
std::optional<std::string_view> FindRepeatedKey(const JsonToken& object);

}  // namespace penstock
