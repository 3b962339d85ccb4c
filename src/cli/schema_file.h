#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "core/schema.h"
#include "core/source.h"
#include "format/bcp/record.h"
#include "format/ddl/script.h"

// Files that describe tables and hold no rows. An empty `dialect` or `table` is one that was not given.
namespace penstock {

// A script of SQL, or one of bcp's format files, which has one table.
struct SchemaFile {
  std::vector<ScriptTable> tables;    // Their errors name the file.
  std::optional<BcpRecord> record{};  // Of a format file.

  // Goes by what the file holds, and by the dialect and the formats that the arguments name.
  static SchemaFile Read(const std::string& path, const Arguments& arguments, const CancelToken& cancel);

  // The one that is named as --table names it, or the only one. Throws if there is none such, or if it has no schema.
  const ScriptTable& Table(const std::string& name) const;
};

// The tables of a script that is already open. `name` is for errors.
std::vector<ScriptTable> ReadScriptFile(InputFile& file, const std::string& name, const std::string& dialect,
                                        const CancelToken& cancel);

// Those tables as a source, so that their columns can be chosen, renamed and cast as any others are.
SourceOpener ScriptOpener(std::vector<ScriptTable> tables);

// Nothing unless the path is that of a script that makes just one.
std::optional<ScriptTable> OnlyTableOfScript(const std::string& path, const std::string& dialect);

}  // namespace penstock
