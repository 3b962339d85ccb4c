#include "lake/constant_column.h"

#include "core/formatted.h"
#include "core/text.h"
#include "lake/partition_name.h"

namespace penstock {

ConstantColumn::ConstantColumn(const std::optional<std::string>& value, ColumnBuilder& out) : out_(&out) {
  if (!value) return;
  const Column& column = out.source();
  if (column.type.storage() == Storage::kBytes) {
    // The builder decides what becomes of text that is not UTF-8.
    parsed_.emplace(column.type).AppendString(text_ = *value);
    return;
  }
  parsed_ = ParsePartitionValue(*value, column.type, out.rules().zone);
  if (!parsed_) {
    throw Error(ErrorKind::kData, Formatted("its directory gives column {} the value {}, which does not fit {}",
                                            column.name, Excerpt(*value), column.type.ToString()))
        .WithHint("rename the directory, or leave the column out with --columns");
  }
  text_ = parsed_->Format(0);
}

void ConstantColumn::Append(size_t rows) {
  Vector* const direct = out_->direct();
  if (!parsed_ || direct == nullptr || direct->type() != parsed_->type()) {
    ValueArena arena;
    const Value value = parsed_ ? arena.At(*parsed_, 0) : Value();
    for (; rows > 0; --rows) out_->Append(value);
  } else if (direct->has_offsets()) {
    for (; rows > 0; --rows) direct->AppendString(text_);
  } else {
    const size_t width = direct->slot_bytes();
    char* const slots = direct->Prepare<char>(rows).slots;
    for (size_t row = 0; row < rows; ++row) Copy(slots + row * width, parsed_->values<char>(), width);
    direct->Added(rows, 0);
  }
}

}  // namespace penstock
