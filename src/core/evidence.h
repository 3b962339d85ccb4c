#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/convert.h"
#include "core/schema.h"
#include "core/value.h"

namespace penstock {

// The type that a column's values are brought into, and how.
struct Target {
  Type type;
  Fit fit = Fit::kExact;

  // Whether a value that does not fit widens the column, rather than being refused.
  bool widens() const { return fit <= Fit::kNatural; }
  bool operator==(const Target&) const = default;
};

enum class NonFinite : uint8_t { kCounted, kIgnored };

// What the values of a column that is not firmly typed have shown. The order in which they are seen does not matter,
// so a table gets the same types however it is split.
class Evidence {
 public:
  void Observe(const Value& value, const Column& column, NonFinite non_finite = NonFinite::kCounted, int depth = 0);
  void Merge(const Evidence& other);

  // The most useful type that holds every value observed: the declared one if it can, and text or bytes at worst.
  Target Decide(const Column& column) const;

  bool saw_numbers() const { return Saw(ValueKind::kInteger) || Saw(ValueKind::kReal) || Saw(ValueKind::kNumber); }

 private:
  void ObserveObject(const Value& object, const Column& column, NonFinite non_finite);
  Evidence& Field(std::string_view name);
  Type DecideLeaf(const Column& column) const;
  Type DecideObject(const Column& column) const;
  bool Saw(ValueKind kind) const { return (kinds_ >> static_cast<int>(kind) & 1) != 0; }

  uint32_t kinds_ = 0;   // A bit for each kind of leaf value. Text that is not UTF-8 counts as bytes.
  uint64_t depths_ = 0;  // A bit for each number of lists around a leaf value.
  int deepest_list_ = 0;
  bool breaks_declaration_ = false;
  bool breaks_nanos_ = false;  // A value that breaks the declaration is not just a finer timestamp.
  bool beyond_double_ = false;
  int64_t integer_digits_ = 0;
  int64_t scale_ = 0;
  // Of the fields of objects, in the order of their names; or of a map's keys and values.
  std::vector<std::string> field_names_;
  std::vector<Evidence> fields_;
};

}  // namespace penstock
