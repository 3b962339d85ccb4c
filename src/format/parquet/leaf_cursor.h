#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "format/parquet/types.h"
#include "format/parquet/value_decoder.h"

namespace penstock {

// What an item of a list is reckoned to take in a batch.
inline constexpr size_t kItemBytes = 8;

// A place in the levels and values of one column chunk. Each call throws what libparquet does if the chunk is damaged.
class LeafCursor {
 public:
  // `slots` has, for each repetition level, the definition level from which the innermost list has an item.
  LeafCursor(std::string column, std::unique_ptr<ValueDecoder> values, std::vector<int16_t> slots, int16_t present);

  // Passes over rows. There must be another after them.
  void Skip(int64_t rows);
  // How many of the next `rows` are at hand and take about `bytes` at most. It is at least one.
  size_t Offer(size_t rows, size_t bytes);
  void ExpectEnd();
  [[noreturn]] void ThrowDamaged(std::string_view what) const;

  // Up to `rows` rows that are at hand and known to be whole.
  struct Run {
    size_t rows = 0;
    size_t levels = 0;
  };
  Run WholeRows(size_t rows) const;
  // Appends the values of the next levels and returns true; or nothing, if one is not plainly of the vector's type.
  bool StoreValues(size_t levels, Vector& out);
  // Appends the next levels' lists, maps or structs around this leaf, without what is in them.
  void StoreShape(size_t levels, const FieldLevels& field, Vector& out) const;
  void Advance(size_t levels);

  // One level at a time.
  int16_t Definition();
  bool Repeats(int16_t repetition);
  Value Next(std::string& scratch);

 private:
  bool repeated() const { return slots_.size() > 1; }
  bool StartsRow(size_t level) const { return !repeated() || repetitions_[level] == 0; }
  size_t CountValues(size_t level, size_t end) const;
  // Reads the next window if this one is used up. Returns false at the chunk's end.
  bool Fill(size_t levels);
  void CheckRepetitions();

  std::string column_;
  std::unique_ptr<ValueDecoder> values_;
  std::vector<int16_t> slots_;
  int16_t present_;

  std::vector<int16_t> definitions_;
  std::vector<int16_t> repetitions_;
  ValueDecoder::Window window_;
  size_t window_bytes_ = 0;
  size_t max_levels_ = 64;
  size_t level_ = 0;
  size_t value_ = 0;
  int16_t last_definition_ = 0;
  std::vector<uint8_t> valid_;
};

}  // namespace penstock
