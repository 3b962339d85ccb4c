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
  // The same for many rows, one after another. Gives the text of each to every `stride`th of `out`, and `null` for
  // NULL.
  char* SpellScalars(const Vector& values, size_t first, size_t end, std::string_view null, char* to,
                     std::string_view* out, size_t stride) const;
  // For any type that is not nested.
  std::string Spell(const Vector& values, size_t row) const;

 private:
  // Returns what `use` does with the function of a row and a place that spells this vector's values.
  template <class Use>
  char* WithSpelling(const Vector& values, Use use) const;
  char* SpellDecimal(Int128 scaled, int scale, char* to) const;
  char* SpellTime(int64_t day, int64_t nanos, char* to) const;
  template <class Real>
  char* SpellReal(Real value, char* to) const;

  Spelling spelling_;
  int min_places_ = 0;  // Of a second.
  bool upper_case_ = false;
};

}  // namespace penstock
