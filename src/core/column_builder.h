#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/convert.h"
#include "core/evidence.h"
#include "core/schema.h"
#include "core/value_arena.h"

namespace penstock {

// What becomes of a value that has no place in a column whose type is fixed.
enum class UnfitRule : uint8_t { kError, kNull, kClamp };

// Values that were changed at the user's word.
struct Changes {
  int64_t rounded = 0;
  int64_t nulled = 0;
  int64_t clamped = 0;

  Changes& operator+=(const Changes& other) {
    rounded += other.rounded;
    nulled += other.nulled;
    clamped += other.clamped;
    return *this;
  }
};

struct ValueRules {
  UnfitRule unfit = UnfitRule::kError;
  TimeZone zone{};
};

// A value that stops the run.
struct Refusal {
  size_t row;  // Within the batch.
  std::string value;
  Outcome outcome;
};

// Gathers one column of a batch from a source's values, whatever their type. For one thread at a time.
//
// Until it has a target it holds the values as they are, and they become evidence for the choice of one. Afterwards a
// value that does not fit leaves a NULL in its place, and either adds to the evidence, if the column may widen, or
// becomes the refusal. A batch in which either happened must not be written.
class ColumnBuilder {
 public:
  ColumnBuilder(Column source, ValueRules rules);

  void SetTarget(const Target& target);
  bool has_target() const { return has_target_; }
  const Column& source() const { return source_; }
  const ValueRules& rules() const { return rules_; }

  void Append(const Value& value);
  void AppendEach(const Vector& values);

  // The vector, for a source that sees that a value is exactly of its type and stores it there itself. Strings need
  // not be checked for UTF-8; Seal() does that. Null while every value must go through Append().
  Vector* direct() { return has_target_ && converter_.fit() != Fit::kNothing ? &vector_ : nullptr; }
  Fit fit() const { return converter_.fit(); }

  // For a source whose values are all of one type: a vector of that type to append to, until EndTyped(). It is the
  // column's own where it can be. Strings need not be checked, but a map's keys must not be NULL.
  Vector& BeginTyped(const Type& type);
  void EndTyped();

  // Ends the batch. The vector is then complete until Clear().
  void Seal();
  const Vector& vector() const { return vector_; }
  void Clear();

  const Evidence& evidence() const { return evidence_; }
  bool outgrown() const { return outgrown_; }
  const std::optional<Refusal>& refusal() const { return refusal_; }
  const Changes& changes() const { return changes_; }

 private:
  bool widens() const { return fit() <= Fit::kNatural; }
  // Each returns false if the column must widen for the value.
  bool AppendTo(Vector& vector, const Value& value);
  bool AppendList(Vector& vector, const Value& list);
  bool AppendMap(Vector& vector, const Value& object);
  bool AppendStruct(Vector& vector, const Value& object);
  bool AppendMisfit(Vector& vector, const Value& value, const Converted& converted);
  // Whether the user's rule for unfit values takes NaN and the infinities, even though the column could widen for them.
  bool RuleTakesNonFinite() const;
  void Observe(const Value& value) {
    evidence_.Observe(value, source_, RuleTakesNonFinite() ? NonFinite::kIgnored : NonFinite::kCounted);
  }

  Vector vector_;
  bool has_target_ = false;
  bool outgrown_ = false;
  const Value* whole_ = nullptr;  // The value being appended, and its row.
  size_t row_ = 0;
  Converter converter_;
  Column source_;
  ValueRules rules_;
  Evidence evidence_;
  std::optional<Refusal> refusal_;
  Changes changes_;

  std::vector<Value> held_;
  ValueArena held_arena_;
  std::optional<Vector> typed_;  // Where BeginTyped() has values put that must be converted.
};

}  // namespace penstock
