#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/column_builder.h"
#include "db/mysql/connection.h"

namespace penstock {

// Appends rows of the binary protocol to columns, which must outlive it. It goes by the fields that came with the rows,
// not by those that were planned for.
class MysqlRowDecoder {
 public:
  MysqlRowDecoder(std::vector<MysqlField> fields, std::span<ColumnBuilder> columns);

  // Call it whenever the columns may have other targets.
  void ChooseCodecs();

  // Throws if the packet does not hold exactly one value for each field.
  void Decode(std::string_view packet);

  struct Slot;
  // Appends the value that starts at `at`, and returns where it ends.
  using Codec = const char* (*)(const char* at, const char* end, const Slot& slot);
  struct Slot {
    Codec codec;
    Vector* vector;  // Null if the column takes no value directly.
    ColumnBuilder* column;
    const MysqlField* field;
  };

 private:
  std::vector<MysqlField> fields_;
  std::span<ColumnBuilder> columns_;
  std::vector<Slot> slots_;
};

}  // namespace penstock
