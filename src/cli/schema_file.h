#pragma once

#include <string>
#include <vector>

#include "core/schema.h"
#include "core/source.h"
#include "format/ddl/script.h"

// Files that describe tables and hold no rows. An empty `dialect` or `table` is one that was not given.
namespace penstock {

// The schema of `table`, which is named as --table names it, or of the file's only one. Throws if there is no such
// table.
Schema ReadSchemaFile(const std::string& path, const std::string& dialect, const std::string& table);

// All of its tables. Their errors name the file.
std::vector<ScriptTable> ReadScriptFile(const std::string& path, const std::string& dialect, const CancelToken& cancel);

// The same of a script that is already open. `name` is for errors.
std::vector<ScriptTable> ReadScriptFile(InputFile& file, const std::string& name, const std::string& dialect,
                                        const CancelToken& cancel);

// Those tables as a source, so that their columns can be chosen, renamed and cast as any others are.
SourceOpener ScriptOpener(std::vector<ScriptTable> tables);

}  // namespace penstock
