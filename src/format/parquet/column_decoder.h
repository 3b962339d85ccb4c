#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "core/column_builder.h"
#include "format/parquet/value_decoder.h"

namespace penstock {

// Puts the rows of one column chunk together from its levels and values. Each call throws what libparquet does if the
// chunk is damaged.
class ColumnDecoder {
 public:
  // `column` is what the file's summary says of it. `out` must outlive the decoder.
  ColumnDecoder(const std::shared_ptr<parquet::ColumnReader>& reader, const Column& column, Calendar calendar,
                ColumnBuilder& out);

  // Passes over rows. There must be another after them.
  void Skip(int64_t rows);
  // How many of the next `rows` are at hand and take about `bytes` at most. It is at least one.
  size_t Offer(size_t rows, size_t bytes);
  // Appends no more rows than were offered, and returns the bytes of their strings and list items.
  size_t Take(size_t rows);
  void ExpectEnd();

 private:
  // The definition levels at one depth of lists. The deepest is that of the values.
  struct Depth {
    int16_t slot = 0;     // From this level on there is something here, if only a NULL.
    int16_t present = 0;  // From this one on it is not NULL.
  };

  size_t lists() const { return depths_.size() - 1; }
  bool HasValue(size_t level) const { return definitions_[level] == depths_.back().present; }
  bool StartsRow(size_t level) const { return lists() == 0 || repetitions_[level] == 0; }
  size_t CountValues(size_t level, size_t end) const;

  // Reads the next window if this one is used up. Returns false at the chunk's end.
  bool Fill(size_t levels);
  void CheckRepetitions();
  [[noreturn]] void ThrowDamaged(std::string_view what) const;

  // Stores the rows up to that level straight into `out`, or returns false.
  bool Store(size_t end, Vector& out);
  void StoreOffsets(size_t end, size_t depth, Vector& list) const;
  void AppendList();
  Value ReadItem(size_t depth);
  Value NextValue(std::string& scratch);

  std::string name_;
  Type type_;
  ColumnBuilder* out_;
  std::unique_ptr<ValueDecoder> values_;
  std::vector<Depth> depths_;

  std::vector<int16_t> definitions_;
  std::vector<int16_t> repetitions_;
  ValueDecoder::Window window_;
  size_t window_bytes_ = 0;
  size_t max_levels_ = 64;
  size_t level_ = 0;
  size_t value_ = 0;
  int16_t last_definition_ = 0;
  size_t taken_bytes_ = 0;

  std::vector<uint8_t> valid_;
  std::deque<std::string> texts_;
  std::deque<std::vector<Value>> items_;
};

}  // namespace penstock
