#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/json_text.h"
#include "format/jsonl/key_index.h"

namespace penstock {

// What the JSON values in one place have shown: those of the rows, of a key in them, and so on down. Shapes can be
// merged in any order, and stay small however many keys there are.
class JsonShape {
 public:
  // Keys go in the order in which they first appear.
  struct RowStart {
    std::string_view path;
    int64_t offset;
    const JsonToken* token;
  };

  // These three are for the shape of the rows.
  void ObserveRow(const RowStart& row);
  void MergeRows(JsonShape other);
  // Puts the keys in order and makes maps of sparse objects. The rest of the methods come after it.
  void SettleRows();

  // The most useful type that changes no value.
  Type Decide() const;
  // Whether no type holds the values but text, in which those that are no strings are JSON.
  bool is_json_text() const;
  // Whether that is so anywhere inside.
  bool HoldsJsonText() const;
  bool is_null() const { return kinds_ == 0; }
  bool is_map() const { return is_map_; }

  const std::vector<std::string>& names() const { return keys_.names(); }
  // That of a struct's field; or the only one, of an array's elements or a map's values.
  const JsonShape& child(size_t field = 0) const { return children_[field]; }

 private:
  using Rank = std::pair<std::string, int64_t>;

  void Observe(const JsonToken& value, const RowStart& row, int depth);
  void ObserveNumber(std::string_view number);
  void ObserveObject(const JsonToken& object, const RowStart& row, int depth);
  // Returns false if the values are of several kinds, so that what is inside them no longer matters.
  bool Note(uint32_t kinds);
  void Merge(JsonShape other);
  void BecomeMap();
  // Gives up detail until there are few enough shapes, and returns how many.
  size_t Prune(int depth);
  void Settle(int depth);
  std::optional<Type> NumberType() const;

  uint32_t kinds_ = 0;
  bool beyond_double_ = false;
  int64_t integer_digits_ = 0;
  int64_t scale_ = 0;
  int64_t objects_ = 0;
  int64_t members_ = 0;
  bool is_map_ = false;
  KeyIndex keys_;
  std::vector<JsonShape> children_;
  Rank rank_;                 // Of a field.
  int64_t last_object_ = -1;  // Of a field: which of its parent's objects had it last.
  size_t unpruned_tokens_ = 0;
};

}  // namespace penstock
