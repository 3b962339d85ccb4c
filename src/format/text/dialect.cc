#include "format/text/dialect.h"

#include "core/formatted.h"
#include "core/text.h"
#include "format/common/encoding.h"

namespace penstock {
namespace {

TextDialect Usual(const std::string& name) {
  if (name == "csv") return {.name = name, .extension = ".csv", .delimiter = ",", .quote = '"'};
  if (name == "tsv") return {.name = name, .extension = ".tsv", .delimiter = "\t", .quote = '"'};
  if (name == "hive" || name == "sequence") {
    return {.name = name,
            .extension = name == "hive" ? ".txt" : ".seq",
            .spelling = Spelling::kHive,
            .delimiter = "\1",
            .null = "\\N",
            .header = false,
            .records = name == "sequence"};
  }
  TextDialect bcp{.name = name, .extension = ".bcp", .spelling = Spelling::kBcp, .delimiter = "\t", .header = false};
  if (name == "bcp-wide") {
    bcp.terminator = "\r\n";
    bcp.encoding = "utf-16le";
  }
  return bcp;
}

char OneCharacter(const std::string& key, const std::string& value) {
  if (value.empty() || value == "none") return '\0';
  if (value.size() == 1) return value.front();
  throw Error(ErrorKind::kUsage, Formatted("the {} is one ASCII character, or none; not {}", key, Excerpt(value)));
}

void Apply(const std::string& key, const std::string& value, TextDialect& dialect) {
  if (key == "delimiter") {
    dialect.delimiter = value;
  } else if (key == "terminator") {
    dialect.terminator = value;
    dialect.any_line_end = false;
  } else if (key == "quote") {
    dialect.quote = OneCharacter(key, value);
  } else if (key == "escape") {
    dialect.escape = OneCharacter(key, value);
  } else if (key == "null") {
    dialect.null = value;
  } else if (key == "header") {
    dialect.header = value == "true";
  } else if (key == "encoding") {
    dialect.encoding = EncodingNamed(value);
  } else if (key == "compression") {
    dialect.compression = CompressionNamed(value);
  } else if (key == "compression-type" && dialect.records) {
    dialect.compress_records = RequireName(value, {"block", "record"}, "compression type") == 1;
  } else if ((key == "collection-delimiter" || key == "map-delimiter") && dialect.spelling == Spelling::kHive) {
    dialect.separators[key == "map-delimiter" ? 1 : 0] = OneCharacter(key, value);
  } else if (key == "lenient" && dialect.spelling == Spelling::kHive) {
    dialect.lenient = value == "true";
  } else if (key == "extra-rows") {
    dialect.extra_rows = RequireName(value, {"keep", "skip"}, "rule") == 0 ? ExtraRows::kKeep : ExtraRows::kSkip;
  } else if (key == "date-order") {
    dialect.date_order =
        RequireName(value, {"dmy", "mdy"}, "date order") == 0 ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  } else if (key == "decimal") {
    dialect.decimal_mark = ".,"[RequireName(value, {".", ","}, "decimal mark")];
  } else {
    throw Error(ErrorKind::kUsage, Formatted("{} files have no setting --{}", dialect.name, key));
  }
}

void Check(const TextDialect& dialect) {
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw Error(ErrorKind::kUsage, message);
  };
  const std::string& delimiter = dialect.delimiter;
  const std::string& terminator = dialect.terminator;
  require(!delimiter.empty() && !terminator.empty(), "a delimiter or terminator cannot be empty");
  require(IsUtf8(delimiter) && IsUtf8(terminator) && IsUtf8(dialect.null),
          "delimiters and NULL's marker must be UTF-8");
  require(
      !dialect.records || (terminator == "\n" && dialect.quote == '\0' && !(delimiter + dialect.null).contains('\r')),
      "the rows of a SequenceFile have no terminator and no quotes");
  require(!dialect.records || !(dialect.encoding.starts_with("utf-") || dialect.encoding.starts_with("ucs")),
          "the rows of a SequenceFile are in UTF-8 or a code page");
  const std::string& inner = dialect.separators;
  for (const size_t at : {0, 1}) {
    const std::string taken = delimiter + terminator + dialect.escape + '\0' + '\r' + inner.substr(at + 1);
    require(inner[at] == kHiveSeparators[at] || !taken.contains(inner[at]),
            "the delimiters of collections and maps must be characters that have no other use");
  }
  require(!delimiter.starts_with(terminator), "the delimiter cannot start with the terminator");
  require(!dialect.null.contains(delimiter) && !dialect.null.contains(terminator),
          "NULL's marker cannot hold the delimiter or the terminator");
  for (const char special : {dialect.quote, dialect.escape}) {
    require(special == '\0' || !(delimiter + terminator).contains(special),
            "the quote and the escape cannot be part of the delimiter or the terminator");
  }
  require(dialect.quote == '\0' || (dialect.quote != dialect.escape && !dialect.null.contains(dialect.quote)),
          "the quote cannot be the escape, or part of NULL's marker");
}

}  // namespace

TextDialect MakeDialect(const FormatOptions& options) {
  TextDialect dialect = Usual(options.name);
  // Only a table directory keeps a record of its escape, without which a reader would misread the backslashes.
  if (dialect.spelling == Spelling::kHive && options.use == FormatUse::kWriteTable) dialect.escape = '\\';
  if (options.use != FormatUse::kRead) dialect.header = dialect.header.value_or(true);
  dialect.guess_delimiter = options.use == FormatUse::kRead && dialect.spelling == Spelling::kCommon &&
                            !options.settings.contains("delimiter");
  for (const auto& [key, value] : options.settings) Apply(key, value, dialect);
  dialect.guess_null = options.use == FormatUse::kRead && !options.settings.contains("null");
  dialect.quoted_null = options.use == FormatUse::kRead && dialect.null == std::string(2, dialect.quote);
  if (dialect.quoted_null) dialect.null.clear();
  // Only bcp takes a line end literally.
  dialect.any_line_end |= !dialect.field_by_field() && (dialect.terminator == "\n" || dialect.terminator == "\r\n");
  dialect.any_line_end &= dialect.delimiter.find_first_of("\r\n") == std::string::npos;
  Check(dialect);
  return dialect;
}

FormatSettings SettingsOf(const TextDialect& dialect) {
  const auto character = [](char c) { return c == '\0' ? "none" : std::string(1, c); };
  FormatSettings settings = {{"delimiter", dialect.delimiter},
                             {"terminator", dialect.terminator},
                             {"quote", character(dialect.quote)},
                             {"escape", character(dialect.escape)},
                             {"null", dialect.null},
                             {"header", dialect.header.value_or(false) ? "true" : "false"},
                             {"encoding", dialect.encoding}};
  if (dialect.separators[0] != kHiveSeparators[0]) settings["collection-delimiter"] = character(dialect.separators[0]);
  if (dialect.separators[1] != kHiveSeparators[1]) settings["map-delimiter"] = character(dialect.separators[1]);
  return settings;
}

char HiveSeparator(const TextDialect& dialect, int depth) {
  constexpr int kLevels = kHiveSeparators.size();
  if (depth < kLevels) return dialect.separators[depth];
  throw Error(ErrorKind::kData, Formatted("Hive text holds nested values only {} deep, a map counting twice", kLevels));
}

std::vector<std::string_view> SplitHiveNested(const TextDialect& dialect, std::string_view text, int depth,
                                              size_t most) {
  std::vector<std::string_view> parts;
  const char separator = HiveSeparator(dialect, depth);
  size_t start = 0;
  for (size_t at = 0; at < text.size() && parts.size() + 1 < most; ++at) {
    if (text[at] == separator) {
      parts.push_back(text.substr(start, at - start));
      start = at + 1;
    } else if (text[at] == dialect.escape && text[at] != '\0') {
      ++at;
    }
  }
  parts.push_back(text.substr(start));
  return parts;
}

}  // namespace penstock
