#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/calendar.h"
#include "core/type.h"
#include "core/value.h"

namespace penstock {

// What may happen to a value on its way into a column.
enum class Fit : uint8_t {
  kNothing,  // The column's type is a stand-in until a value is seen: every value widens it.
  kNatural,  // The type is our guess, so a value must be of its kind: 2.0 is no integer, nor '7' a number.
  kExact,    // The type is fixed, and takes any value that it holds exactly.
  kCast,     // The user named the type: text is parsed, and fractional digits may go.
};

enum class Outcome : uint8_t {
  kExact,
  kRounded,    // The result is the nearest value; for dates and times, the one below.
  kBeyond,     // Out of range, or infinite. The result is the type's nearest limit.
  kUnfit,      // There is no result.
  kAmbiguous,  // Nor here: the zone's clocks skipped that time, or showed it twice.
};

struct Converted {
  Outcome outcome = Outcome::kUnfit;
  Int128 integer = 0;  // For every type that is stored as an integer.
  double real = 0;
  std::string_view bytes{};
};

// The one place where values change type. For one thread at a time.
class Converter {
 public:
  Converter(Fit fit, TimeZone zone) : fit_(fit), zone_(zone) {}

  Fit fit() const { return fit_; }

  // Takes a value that is not NULL to a type that is not nested. The result's bytes last until the next call.
  Converted Convert(const Value& value, const Type& type);

 private:
  Converted ToBytes(const Value& value, TypeId id);
  Converted ToBoolean(const Value& value);
  Converted ToScaled(const Value& value, const Type& type);
  template <class Real>
  Converted ToReal(const Value& value);
  Converted ToTemporal(const Value& value, TypeId id) const;
  // The value's spelling as a number, or an empty string if it may not count as one.
  std::string_view SpellNumber(const Value& value);

  Fit fit_;
  TimeZone zone_;
  std::string scratch_;
};

// Whether a number, date or time is NaN or infinite.
bool IsNonFinite(const Value& value);

}  // namespace penstock
