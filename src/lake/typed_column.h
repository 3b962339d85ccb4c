#pragma once

#include "core/column_builder.h"

namespace penstock {

// Throws if a builder that the engine does not see has met a value that it could not take.
void RequireAllTaken(ColumnBuilder& column);

// A text decoder reads a field as whatever type its builder has. But a field of a known type is a spelling of that
// type, so it is first read as that, and then converted as any typed value is.
class TypedColumn {
 public:
  // Whether reading a field of `own` straight into `out` could give another value.
  static bool IsNeeded(const Column& own, const ColumnBuilder& out);

  // `out` must outlive it.
  TypedColumn(const Column& own, ColumnBuilder& out);

  // For a file of instants, in a table whose timestamps have no zone: gives their times in UTC.
  struct InUtc {};
  TypedColumn(const Column& own, ColumnBuilder& out, InUtc /*tag*/);

  ColumnBuilder& builder() { return own_; }
  // Passes on what was appended to builder().
  void Convert();

 private:
  ColumnBuilder own_;
  ColumnBuilder* out_;
};

}  // namespace penstock
