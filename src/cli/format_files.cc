#include "cli/format_files.h"

#include "core/formatted.h"
#include "core/text.h"
#include "format/bcp/bcp.h"
#include "format/text/dialect.h"

namespace penstock {

std::optional<FormatFileStyle> FormatFileStyle::Named(const std::string& name) {
  constexpr std::string_view kXml = "-xml";
  if (!Lower(name).starts_with("bcp")) return std::nullopt;
  std::vector<std::string> names;
  for (const std::string format : {"bcp", "bcp-wide", "bcp-native", "bcp-native-wide"}) {
    names.push_back(format);
    names.push_back(Formatted("{}{}", format, kXml));
  }
  const size_t found = RequireName(name, names, "format file");
  return FormatFileStyle{names[found - found % 2], found % 2 == 0 ? FormatFileForm::kLines : FormatFileForm::kXml};
}

std::string FormatFileStyle::Print(const Schema& schema, const FormatSettings& settings) const {
  const FormatOptions options{.name = format, .use = FormatUse::kWriteFile, .settings = settings};
  if (format.contains("native")) {
    MakeNativeFormat(options);  // It refuses the settings that it does not have.
    return PrintFormatFile(NativeRecord(schema, format.ends_with("wide") ? FieldForm::kWide : FieldForm::kChar), form);
  }
  const TextDialect dialect = MakeDialect(options);
  const bool wide = dialect.encoding == "utf-16le";
  if (!dialect.null.empty() || dialect.quote != '\0' || dialect.escape != '\0' || dialect.encoding == "utf-16be")
    throw Error(ErrorKind::kUsage, "a format file cannot describe a --null, a --quote, an --escape or UTF-16BE");
  return PrintFormatFile(
      TextRecord(schema, wide ? FieldForm::kWide : FieldForm::kChar, dialect.delimiter, dialect.terminator), form);
}

}  // namespace penstock
