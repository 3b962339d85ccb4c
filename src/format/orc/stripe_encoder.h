#pragma once

#include <cstdint>
#include <vector>

#include "format/format.h"
#include "format/orc/column_writer.h"

namespace penstock::orc {

// The rows of a group in a stripe's index.
inline constexpr size_t kGroupRows = 10'000;

class StripeEncoder final : public BlockEncoder {
 public:
  // `row` is the struct of all the columns, and must outlive it.
  StripeEncoder(const Type& row, CodecKind codec, Compat compat, size_t working_bytes);

  void Add(const Batch& batch) override;
  void Seal() override;

  int64_t rows() const override { return static_cast<int64_t>(rows_); }
  size_t bytes() const override { return context_.store.bytes.size() + open_bytes_; }
  size_t enough_bytes() const override { return context_.full ? 0 : SIZE_MAX; }

  // Writes the sealed stripe, and adds its sizes to its entry in the file's footer. Returns its size.
  size_t WriteTo(OutputStream& out, Message& entry) const;
  const ColumnWriters& columns() const { return columns_; }
  void Clear();

 private:
  const Type* row_;
  Type root_{TypeId::kStruct};  // It has no fields, since a batch is no vector.
  StripeContext context_;
  ColumnWriters columns_;
  std::vector<ColumnWriter*> top_;  // The table's own columns.
  StreamWriter footer_;
  std::vector<const StreamWriter*> streams_;  // In the order of the sealed stripe.
  std::vector<uint32_t> slots_;
  size_t rows_ = 0;
  size_t open_bytes_ = 0;
};

}  // namespace penstock::orc
