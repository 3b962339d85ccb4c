#pragma once

#include <cstdint>

#include "core/batch_builder.h"
#include "core/source.h"
#include "engine/column_plan.h"

namespace penstock {

// "row 7 of ...", for a row counted from 0.
std::string DescribeRow(const Split& split, int64_t row);

// A value that its column's type does not hold.
class UnfitValue : public Error {
 public:
  UnfitValue(Error error, TableName table) : Error(std::move(error)), table_(std::move(table)) {}

  const TableName& table() const { return table_; }

 private:
  TableName table_;
};

// Throws if any column of a sealed batch has refused a value, naming the column, the value, its row and the options
// that would settle it. `rows_before` counts the split's rows before this batch.
void ThrowIfRefused(BatchBuilder& builder, const Batch& batch, const ColumnPlan& columns, const Split& split,
                    int64_t rows_before);

// The error as it is for one of several tables, where the options that its hint offers may be refused.
Error AmongSeveral(Error error);

// One error that tells of several, each of which has its table as its context.
Error Together(const std::vector<Error>& errors);

// Calls `work`, and adds to any error the table, and the row if it has one.
template <class Work>
auto NamingSource(const ReadPlan& plan, Work work) {
  try {
    return work();
  } catch (Error& error) {
    if (const std::optional<RowPlace> place = error.row())
      error.AddContext(DescribeRow(plan.splits[place->split], place->row));
    error.AddContext("copying " + plan.name);
    throw;
  }
}

}  // namespace penstock
