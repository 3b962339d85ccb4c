#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "format/common/read_log.h"
#include "format/jsonl/json_file.h"

namespace penstock {

// The columns of some rows: those of a given schema, and then one for each other key.
struct JsonColumns : FileColumns {
  JsonColumns(JsonShape rows, const std::optional<Schema>& given, const std::vector<std::string>& partition_keys);

  // Null for a column that was given.
  const JsonShape* ShapeOf(size_t column) const {
    if (whole_rows) return &shape;
    return column < given_columns ? nullptr : &shape.child(fields[column - given_columns]);
  }

  JsonShape shape;
  size_t given_columns = 0;
  std::vector<size_t> fields;  // In the shape, for each of the other columns.
  bool whole_rows = false;     // There are too many keys, so each row is the value of one column.
};

// What all the files of a table have shown. Safe to share between threads.
class JsonTable {
 public:
  JsonTable(std::optional<Schema> given, std::shared_ptr<ReadLog> log)
      : given_(std::move(given)), log_(std::move(log)) {}

  const std::optional<Schema>& given() const { return given_; }
  ReadLog& log() const { return *log_; }

  void Add(JsonShape rows);
  // Nothing that is added later counts.
  const JsonColumns& Conclude(const std::vector<std::string>& partition_keys = {});

 private:
  std::optional<Schema> given_;
  std::shared_ptr<ReadLog> log_;
  std::mutex mutex_;
  JsonShape rows_;
  std::optional<JsonColumns> columns_;
};

}  // namespace penstock
