#pragma once

#include "db/odbc/select.h"

namespace penstock {

// Appends the rows of `sql`, which `select` made, to `out`.
void ReadOdbcRows(OdbcConnection& connection, const OdbcSelect& select, const std::string& sql, BatchBuilder& out);

}  // namespace penstock
