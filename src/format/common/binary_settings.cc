#include "format/common/binary_settings.h"

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {

BinarySettings::BinarySettings(const FormatSettings& settings, std::string_view title) {
  for (const auto& [key, value] : settings) {
    if (key == "compression") {
      compression = value;
    } else if (key == "compat") {
      RequireName(value, {"hive"}, "--compat target");
      for_hive = true;
    } else {
      throw Error(ErrorKind::kUsage, Formatted("{} files have no {}", title, key))
          .WithHint("for text, name its format too, as with --format csv or --from-format csv");
    }
  }
}

}  // namespace penstock
