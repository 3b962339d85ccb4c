#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/text.h"

namespace penstock {

// Numbers the keys of objects, which mostly come in the same order.
class KeyIndex {
 public:
  static constexpr size_t kNone = SIZE_MAX;

  KeyIndex() = default;
  explicit KeyIndex(const std::vector<std::string>& names) {
    for (const std::string& name : names) Add(name);
  }

  const std::vector<std::string>& names() const { return names_; }

  size_t Add(std::string_view name) {
    numbers_.emplace(name, names_.size());
    names_.emplace_back(name);
    return names_.size() - 1;
  }

  size_t Find(std::string_view key, size_t expected) const {
    if (expected < names_.size() && names_[expected] == key) return expected;
    const auto found = numbers_.find(key);
    return found == numbers_.end() ? kNone : found->second;
  }

  // For a key that Find() lacks: the one name that differs only in case, which Find() gives from then on.
  size_t FindIgnoringCase(std::string_view key) {
    constexpr size_t kMostSpellings = 4;
    const size_t number = FindName(key, names_).value_or(kNone);
    if (number != kNone && numbers_.size() < kMostSpellings * names_.size()) numbers_.emplace(key, number);
    return number;
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };

  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t, Hash, std::equal_to<>> numbers_;
};

}  // namespace penstock
