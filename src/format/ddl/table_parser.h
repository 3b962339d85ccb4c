#pragma once

#include "format/ddl/catalog.h"

// Each of these starts after the word TABLE, and leaves the end of its statement to the caller.
namespace penstock {

enum class IfExists : uint8_t { kRefuse, kReplace };

void ParseCreateTable(Cursor& cursor, ScriptCatalog& catalog, IfExists if_exists);
void ParseAlterTable(Cursor& cursor, ScriptCatalog& catalog);

// Whether a statement ends here, or the next one plainly begins.
bool AtStatementBoundary(Cursor& cursor);

}  // namespace penstock
