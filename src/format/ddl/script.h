#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/cancel.h"
#include "core/comments.h"
#include "core/declaration.h"
#include "core/error.h"
#include "core/schema.h"
#include "core/stream.h"
#include "core/table_name.h"

// The tables that a script of SQL statements makes.
namespace penstock {

struct ScriptTable {
  TableName name;
  // A column whose type the script does not give is a string of Typing::kUnknown.
  Schema schema{};
  std::vector<std::string> partition_by{};  // Hive's, which are the schema's last columns.
  bool is_partition = false;                // Of another table.
  std::vector<std::string> warnings{};
  std::optional<Error> error{};  // Why it has no schema. The script's other tables may have theirs.
  Comments comments{};           // Only those in the definitions of its columns.
};

// The column, but for its name, that a dialect's driver would give for such a type. Nothing if it has no type of that
// name, unless `user_type` vouches for it. Throws if the type cannot be had as it is declared.
using DeclarationMapper =
    std::function<std::optional<Column>(std::string_view dialect, const Declaration& declaration, bool user_type)>;

// Gives at least one table, in the script's order, or throws with the line at fault. With an empty `dialect`, that is
// recognised. If several would do, their types must agree, and the schemas name none of them.
std::vector<ScriptTable> ReadScript(InputFile& file, const std::string& dialect, const DeclarationMapper& map,
                                    const CancelToken& cancel);

}  // namespace penstock
