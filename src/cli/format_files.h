#pragma once

#include <optional>
#include <string>

#include "format/bcp/format_file.h"
#include "format/format.h"

namespace penstock {

// What `penstock schema --as` names, if that is a format file: one of bcp's formats, and -xml for the XML form.
struct FormatFileStyle {
  std::string format;
  FormatFileForm form;

  // Nothing for the name of a dialect of SQL. Throws a usage error for a misspelled one.
  static std::optional<FormatFileStyle> Named(const std::string& name);

  // The one for the files that `copy` writes with this schema and these settings.
  std::string Print(const Schema& schema, const FormatSettings& settings) const;
};

}  // namespace penstock
