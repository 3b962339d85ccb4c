#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/common/compression.h"
#include "format/format.h"

namespace penstock {

// Whose way of writing booleans, numbers, bytes and arrays.
enum class Spelling : uint8_t { kCommon, kHive, kBcp };

enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

// What becomes of rows of units, of totals, and of only delimiters.
enum class ExtraRows : uint8_t { kAsk, kKeep, kSkip };

inline constexpr std::string_view kHiveSeparators = "\2\3\4\5\6\7\10";

// A kind of delimited text, as data.
struct TextDialect {
  std::string name;
  std::string extension;
  Spelling spelling = Spelling::kCommon;
  std::string delimiter{};
  std::string terminator = "\n";
  char quote = '\0';   // Inside a quoted field it is doubled.
  char escape = '\0';  // Makes the next character plain, but n and r line breaks.
  std::string null{};
  std::string separators{kHiveSeparators};  // Inside Hive's nested values, by depth.
  std::optional<bool> header{};             // Unknown until the file has been looked at.
  std::string encoding = "UTF-8";
  Compression compression = Compression::kNone;
  bool records = false;           // Each row is a SequenceFile's record, and so may hold line breaks.
  bool compress_records = false;  // One by one, and not in blocks.

  // For reading only.
  bool any_line_end = true;  // CRLF ends a row too, and but for bcp so does CR.
  bool guess_delimiter = false;
  bool guess_null = false;
  bool skip_blanks = false;  // After a delimiter.
  bool quoted_null = false;  // "" is NULL too.
  bool lenient = false;      // Rows are read as Hive reads them, whatever is wrong with them.
  ExtraRows extra_rows = ExtraRows::kAsk;
  DateOrder date_order = DateOrder::kUnknown;
  char decimal_mark = '\0';

  // bcp looks only for the terminator that is due, so one of a row inside an earlier field is data.
  bool field_by_field() const { return spelling == Spelling::kBcp; }
};

// Throws a usage error for a setting that makes no sense.
TextDialect MakeDialect(const FormatOptions& options);
// Settings that give this very dialect again.
FormatSettings SettingsOf(const TextDialect& dialect);

// Hive's separator for the elements of a list that lies within so many others.
char HiveSeparator(const TextDialect& dialect, int depth);
// Cuts a nested value at that separator. The last of the `most` parts takes the rest.
std::vector<std::string_view> SplitHiveNested(const TextDialect& dialect, std::string_view text, int depth,
                                              size_t most);

}  // namespace penstock
