#include "format/bcp/format_file.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "format/bcp/format_terms.h"
#include "format/common/encoding.h"

namespace penstock {
namespace {

std::string ReadFormatText(InputFile& file) {
  const std::string mark = ReadHead(FileRange(file, 0, file.size()), 2);
  const std::string encoding(mark == "\xFF\xFE" ? "utf-16le" : (mark == "\xFE\xFF" ? "utf-16be" : kUtf8));
  const auto bytes = file.size();
  std::string text =
      ReadHead(std::move(*DecodeText(std::make_unique<FileRange>(file, 0, bytes), encoding)), 2 * bytes + 1);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

}  // namespace

bool IsFormatFile(InputFile& file) {
  const std::string head = ReadHead(FileRange(file, 0, file.size()), 256);
  // Past blanks, any byte-order mark, and the zeros of UTF-16.
  const size_t first = head.find_first_not_of(std::string_view(" \t\r\n\0\xEF\xBB\xBF\xFF\xFE", 10));
  return first != std::string::npos && (head[first] == '<' || IsDigit(head[first]));
}

BcpRecord ReadFormatFile(InputFile& file) {
  constexpr int64_t kMostBytes = int64_t{8} << 20;
  if (file.size() > kMostBytes) throw Error(ErrorKind::kSource, "it is too large for a format file, at over 8 MiB");
  const std::string text = ReadFormatText(file);
  BcpRecord record = Trim(text).starts_with('<') ? ParseFormatXml(text) : ParseFormatLines(text);
  if (record.sources.empty()) throw Error(ErrorKind::kSource, "none of its fields goes into a column");
  const auto takes_no_room = [](const BcpField& field) { return field.has_fixed_width() && field.length == 0; };
  if (std::ranges::all_of(record.fields, takes_no_room))
    throw Error(ErrorKind::kSource, "none of its fields has a prefix, a length or a terminator");
  record.schema.dialect = kSqlServerDialect;
  return record;
}

std::string PrintFormatFile(const BcpRecord& record, FormatFileForm form) {
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
  for (const BcpField& field : record.fields) {
    if (std::ranges::any_of(field.name, is_control)) {
      throw Error(ErrorKind::kData, Formatted("a format file cannot hold the name {}", Excerpt(field.name)))
          .WithHint("give the column another with --rename");
    }
    if (std::ranges::any_of(EscapeTerm(field.terminator), [&](unsigned char c) { return is_control(c) || c > 0x7F; })) {
      throw Error(ErrorKind::kUsage, Formatted("a format file cannot hold {}", Excerpt(field.terminator)))
          .WithHint("make the --delimiter and the --terminator of tabs, line ends and printable ASCII");
    }
  }
  return form == FormatFileForm::kXml ? PrintFormatXml(record) : PrintFormatLines(record);
}

}  // namespace penstock
