#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/format.h"
#include "lake/table_state.h"

namespace penstock {

// What tells the format of the files at a path.
struct FormatClues {
  std::string path;
  std::optional<TableState> state{};  // Of the table that they are in.
  std::vector<std::string> names{};   // Of the files in the first directory that has any.
  std::string head{};                 // The first bytes of one of those.
};

// Takes a file, a directory or a glob; if there is nothing there, there are no clues.
FormatClues FindFormatClues(Store& store, const std::string& path);

using FormatChooser = std::function<std::shared_ptr<const Format>(const FormatClues&)>;

}  // namespace penstock
