#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/batch.h"
#include "core/value.h"

namespace penstock {

// Owns what values point to, until Clear().
class ValueArena {
 public:
  std::string_view Keep(std::string text) { return texts_.emplace_back(std::move(text)); }
  std::span<const Value> Keep(std::vector<Value> items) { return items_.emplace_back(std::move(items)); }

  // The same value, pointing to nothing outside the arena.
  Value Copy(const Value& value);
  // A row of a vector. It also points into the vector.
  Value At(const Vector& values, size_t row);

  void Clear() {
    texts_.clear();
    items_.clear();
  }

 private:
  std::deque<std::string> texts_;
  std::deque<std::vector<Value>> items_;
};

}  // namespace penstock
