#pragma once

#include <set>
#include <string>
#include <string_view>

#include "db/load/target.h"

namespace penstock {

// Finds the values that the server would store as others, with no warning.
class MysqlValueCheck {
 public:
  explicit MysqlValueCheck(const TargetColumn& target);

  bool needed() const { return kind_ != Kind::kNone; }
  // Throws for such a value. It must not be NULL.
  void Require(const Vector& values, size_t row) const;

 private:
  enum class Kind : uint8_t { kNone, kYear, kTime, kEnum, kSet, kNumber, kJson };

  bool Fits(const Vector& values, size_t row) const;
  bool IsMember(std::string_view text) const;

  Column column_;
  Kind kind_ = Kind::kNone;
  std::set<std::string, std::less<>> members_;
  bool hides_members_ = false;
};

}  // namespace penstock
