#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/format.h"

namespace penstock {

// The settings of a format whose files say what they hold: Parquet, ORC or Avro.
struct BinarySettings {
  // Throws a usage error for any other setting. `title` names the format there.
  BinarySettings(const FormatSettings& settings, std::string_view title);

  // Those that all of a table's files must share.
  FormatSettings shared() const { return for_hive ? FormatSettings{{"compat", "hive"}} : FormatSettings(); }

  std::optional<std::string> compression;
  bool for_hive = false;
};

}  // namespace penstock
