#pragma once

#include "migrate/migration.h"
#include "migrate/source_table.h"

namespace penstock {

// Moves the chosen parts of one table, in waves. Each wave is planned against the target's ledger, claimed there,
// copied, held against the source again, and only then put in place and registered. So it can be killed anywhere, and
// the next run goes on from there. Throws if nothing more of the table can move.
void MoveTable(const Migration& migration, SourceTable& source, MigratedTable& result, CopyProgress& progress,
               const CancelToken& cancel);

}  // namespace penstock
