#pragma once

#include "db/odbc/select.h"

namespace penstock {

// Cuts the selection into about `parts` ranges of its `split_by` column. The server sorts that column once for it.
void CutOdbcSelection(OdbcConnection& connection, const OdbcSelect& select, const OdbcField& split_by, int parts,
                      ReadPlan& plan);

}  // namespace penstock
