#pragma once

#include "format/ddl/catalog.h"

namespace penstock {

// Reads every statement that makes, changes or drops a table or a type, and skips the others.
void ParseStatements(Cursor& cursor, ScriptCatalog& catalog);

}  // namespace penstock
