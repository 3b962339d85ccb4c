#include "format/text/dialect.h"

#include <format>

#include "core/text.h"
#include "format/common/encoding.h"

namespace penstock {
namespace {

TextDialect Usual(const std::string& name) {
  if (name == "csv") return {.name = name, .extension = ".csv", .delimiter = ",", .quote = '"'};
  if (name == "tsv") return {.name = name, .extension = ".tsv", .delimiter = "\t", .quote = '"'};
  if (name == "hive") {
    return {.name = name,
            .extension = ".txt",
            .spelling = Spelling::kHive,
            .delimiter = "\1",
            .null = "\\N",
            .header = false};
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
  throw Error(ErrorKind::kUsage, std::format("the {} is one ASCII character, or none; not {}", key, Excerpt(value)));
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
  } else if (key == "date-order") {
    dialect.date_order =
        RequireName(value, {"dmy", "mdy"}, "date order") == 0 ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  } else if (key == "decimal") {
    dialect.decimal_mark = ".,"[RequireName(value, {".", ","}, "decimal mark")];
  } else {
    throw Error(ErrorKind::kUsage, std::format("{} files have no setting --{}", dialect.name, key));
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
  // Only bcp takes a line end literally.
  dialect.any_line_end |= !dialect.field_by_field() && (dialect.terminator == "\n" || dialect.terminator == "\r\n");
  dialect.any_line_end &= dialect.delimiter.find_first_of("\r\n") == std::string::npos;
  Check(dialect);
  return dialect;
}

FormatSettings SettingsOf(const TextDialect& dialect) {
  const auto character = [](char c) { return c == '\0' ? "none" : std::string(1, c); };
  return {{"delimiter", dialect.delimiter},
          {"terminator", dialect.terminator},
          {"quote", character(dialect.quote)},
          {"escape", character(dialect.escape)},
          {"null", dialect.null},
          {"header", dialect.header.value_or(false) ? "true" : "false"},
          {"encoding", dialect.encoding}};
}

char HiveSeparator(int depth) {
  constexpr int kLevels = 7;
  if (depth < kLevels) return static_cast<char>(2 + depth);
  throw Error(ErrorKind::kData, std::format("Hive text holds nested values only {} deep, a map counting twice", kLevels));
}

}  // namespace penstock
