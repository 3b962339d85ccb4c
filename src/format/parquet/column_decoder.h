#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/column_builder.h"
#include "format/parquet/leaf_cursor.h"

namespace penstock {

// Puts the rows of one column together from the chunks of its leaves. Each call throws what libparquet does if a chunk
// is damaged.
class ColumnDecoder {
 public:
  struct Chunk {
    std::shared_ptr<parquet::ColumnReader> reader;
    Calendar calendar;
    int64_t skip_rows;
  };

  // `column` is what the file's summary says of it. `open` gives each leaf in turn. `out` must outlive the decoder.
  ColumnDecoder(const Column& column, const FieldLevels& levels, const std::function<Chunk()>& open,
                ColumnBuilder& out);

  // How many of the next `rows` are at hand and take about `bytes` at most. It is at least one.
  size_t Offer(size_t rows, size_t bytes);
  // Appends no more rows than were offered, and returns the bytes of their strings and list items.
  size_t Take(size_t rows);
  void ExpectEnd();

 private:
  struct Leaf {
    LeafCursor cursor;
    std::optional<Vector> trial;  // For a leaf among several whose values may not be plainly of their type.
    bool in_key = false;
    size_t levels = 0;  // Of the rows being stored.
  };
  struct Opening {
    const Column& column;
    const std::function<Chunk()>& open;
    std::vector<int16_t> slots{0};
  };

  // Also settles which kind of timestamp each leaf is read as. `table` and `target` are null if they have another
  // shape.
  void OpenLeaves(Type& type, const FieldLevels& levels, const Type* table, const Type* target, bool key,
                  Opening& opening);

  // Stores whole rows straight into `out`, and returns how many.
  size_t Store(size_t rows, Vector& out);
  bool StoreField(const FieldLevels& field, size_t& leaf, Vector& out);
  Value ReadField(const Type& type, const FieldLevels& field, size_t& leaf);

  Type type_;
  FieldLevels levels_;
  ColumnBuilder* out_;
  std::vector<Leaf> leaves_;
  size_t taken_bytes_ = 0;
  ValueArena arena_;
};

}  // namespace penstock
