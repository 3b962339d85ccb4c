#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/batch.h"
#include "core/value.h"
#include "format/parquet/spark_calendar.h"

namespace parquet {
class ColumnReader;
}

namespace penstock {

// The values of one column chunk, a window at a time. A window lies in one page and holds no NULLs.
class ValueDecoder {
 public:
  struct Window {
    size_t levels = 0;  // 0 at the chunk's end.
    size_t values = 0;
  };

  virtual ~ValueDecoder() = default;

  // Replaces the window. The levels are not written if their maximum is 0.
  virtual Window Read(size_t max_levels, int16_t* definitions, int16_t* repetitions) = 0;

  // The length of these values, if they are strings or bytes.
  virtual size_t Bytes(size_t first, size_t count) const = 0;

  // Appends a slot for each flag: NULL for a 0, and the next value for a 1, of which there are `count`. `out` is of the
  // decoder's type. Returns false, with nothing appended, if a value is not plainly of that type.
  virtual bool Store(size_t first, size_t count, std::span<const uint8_t> valid, Vector& out) = 0;

  // It lasts until `scratch` or the window changes.
  virtual Value At(size_t index, std::string& scratch) const = 0;
};

// `type` is the leaf type that FromParquetSchema() gave the column. For INT96 it may be any kind of timestamp, and
// kTimestampNanos may stand for kTimestamp.
std::unique_ptr<ValueDecoder> MakeValueDecoder(const std::shared_ptr<parquet::ColumnReader>& reader, const Type& type,
                                               Calendar calendar);

}  // namespace penstock
