#pragma once

#include <charconv>
#include <string>

#include "core/batch.h"
#include "core/calendar.h"
#include "core/schema.h"
#include "format/text/dialect.h"

namespace penstock {

// Writes one column's values as a dialect spells them, before any quoting.
class ValueSpeller {
 public:
  static constexpr size_t kMaxScalarBytes = 48;

  // `sql_dialect` is that of the column's `source_type`.
  ValueSpeller(Spelling spelling, const Column& column, const std::string& sql_dialect);

  // For a type that is neither bytes nor nested. Returns the end.
  char* SpellScalar(const Vector& values, size_t row, char* to) const;
  // For any type that is not nested.
  std::string Spell(const Vector& values, size_t row) const;

 private:
  char* SpellDecimal(Int128 scaled, int scale, char* to) const;
  char* SpellTime(int64_t day, int64_t nanos, char* to) const;
  template <class Real>
  char* SpellReal(Real value, char* to) const;

  Spelling spelling_;
  int min_places_ = 0;  // Of a second.
  bool upper_case_ = false;
};

}  // namespace penstock
