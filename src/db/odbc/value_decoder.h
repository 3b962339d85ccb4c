#pragma once

#include <string_view>

#include "core/column_builder.h"
#include "db/odbc/select.h"

namespace penstock {

// Chooses the C type in which a column is fetched, and takes its values from there to a builder. Decimals and times
// come as text, since drivers round and cut them on the way into ODBC's structures.
class OdbcValueDecoder {
 public:
  OdbcValueDecoder(const OdbcField& field, const OdbcDialect& dialect);

  SQLSMALLINT c_type() const { return c_type_; }
  // The size of every value, or 0 if they vary.
  size_t fixed_bytes() const;
  // The most that a value takes, or 0 if there is no telling.
  size_t max_bytes() const { return max_bytes_; }

  // The columns share `scratch`, so that each does not keep room for its longest value.
  void Decode(std::string_view bytes, ColumnBuilder& out, Buffer& scratch) const;

 private:
  void DecodeReal(double value, ColumnBuilder& out) const;
  void DecodeText(std::string_view text, ColumnBuilder& out) const;

  OdbcKind kind_;
  SQLSMALLINT c_type_ = SQL_C_CHAR;
  size_t max_bytes_ = 0;
};

}  // namespace penstock
