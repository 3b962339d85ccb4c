#include "db/sqlserver/bulk_column.h"

#include <simdutf.h>

#include <limits>

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr std::string_view kTooLong = "is too long for";
constexpr std::string_view kLosesPadding = "would lose its end, since ANSI_PADDING is off for this";
constexpr int kLongestNvarchar = 4000;
// In the heap, text ends with this, so that it neither ends in a blank nor is one NUL.
constexpr char16_t kEndMark = u'.';

bool IsAscii(std::string_view text) { return simdutf::validate_ascii(text.data(), text.size()); }

}  // namespace

BulkColumn::BulkColumn(SqlServerColumn column, const Type& type, bool takes_code_page)
    : column_(std::move(column)),
      takes_code_page_(takes_code_page),
      unicode_(!column_.type.has_code_page()),
      padded_(column_.type.is_padded()),
      encoder_(FindCellEncoder(column_.type, type)) {
  if (column_.type.name == "sql_variant") column_.type.length = kLongestNvarchar;
  cells_.bytes().Room(1);  // An empty value needs an address.
  if (encoder_ != nullptr || type == column_.type.ours()) return;
  throw Error(ErrorKind::kData, Formatted("column {} is {}, which has no place in {}", column_.name, type.ToString(),
                                          column_.type.ToString()))
      .WithHint(type.is_temporal()
                    ? Formatted("give it an offset with --cast {}=timestamptz and --timezone", column_.name)
                    : "");
}

size_t BulkColumn::longest() const {
  const bool wide = column_.type.wire == TdsType::kText && unicode_;
  return column_.type.length != TsqlType::kMax ? column_.type.length
                                               : std::numeric_limits<int32_t>::max() / (wide ? 2 : 1) - 1;
}

std::string_view BulkColumn::AddText(std::string_view text, bool ascii) {
  // The server would drop the declaration anyway, but first refuses one that names another encoding than UTF-16.
  if (text.starts_with("<?xml ") && column_.type.name == "xml" && text.contains("?>"))
    text.remove_prefix(text.find("?>") + 2);
  if (text.ends_with(' ')) {
    if (!column_.keeps_padding) return kLosesPadding;
    if (padded_) text = text.substr(0, text.find_last_not_of(' ') + 1);
    needs_heap_ |= !padded_;
  }
  needs_heap_ |= text.size() == 1 && text.front() == '\0';
  size_t length = text.size();
  if (unicode_) {
    if (!ascii && length > longest()) length = simdutf::utf16_length_from_utf8(text.data(), text.size());
  } else if (!ascii && !IsAscii(text)) {
    if (!code_page_) code_page_.emplace(column_.code_page);
    if (const std::string_view lacking = code_page_->Encode(text, scratch_); !lacking.empty()) {
      return scratch_ =
                 Formatted("has {}, which is not in code page {}, that of this", Excerpt(lacking), column_.code_page);
    }
    length = scratch_.size();
    needs_heap_ |= !takes_code_page_;
  }
  if (length > longest()) return kTooLong;
  cells_.AppendString(text);
  return {};
}

std::string_view BulkColumn::AddBytes(std::string_view bytes) {
  if (bytes.size() > longest()) return kTooLong;
  if (padded_ && bytes.size() < longest()) return "would be filled up with zeros by";
  if (!column_.keeps_padding && bytes.ends_with('\0')) return kLosesPadding;
  cells_.AppendString(bytes);
  return {};
}

void BulkColumn::Add(const Vector& values) {
  // Bulk copy puts the default in the place of NULL.
  needs_heap_ |= column_.has_default && values.null_count() > 0;
  const bool text = column_.type.wire == TdsType::kText;
  const bool ascii = text && IsAscii(values.bytes().view());
  for (size_t row = 0; row < values.size(); ++row) {
    std::string_view why;
    if (values.valid()[row] == 0) {
      cells_.AppendNull();
    } else if (encoder_ != nullptr) {
      why = encoder_(values, row, column_.type, cells_);
    } else {
      why = text ? AddText(values.StringAt(row), ascii) : AddBytes(values.StringAt(row));
    }
    if (why.empty()) continue;
    Error error(ErrorKind::kData, Formatted("column {} holds {}, which {} {}", column_.name,
                                            Excerpt(values.Format(row)), why, column_.type.ToString()));
    error.set_row({.row = static_cast<int64_t>(row)});
    throw std::move(error).WithHint("mend the value or widen the column, and run this again");
  }
}

void BulkColumn::Clear() {
  cells_.Clear();
  needs_heap_ = false;
}

TdsCell BulkColumn::Cell(size_t row, BulkRoute route) {
  if (cells_.valid()[row] == 0) return {};
  const std::string_view value = cells_.StringAt(row);
  if (column_.type.wire != TdsType::kText) return value;
  if (route == BulkRoute::kDirect && !unicode_) {
    if (!code_page_) return value;
    code_page_->Encode(value, scratch_);
    return scratch_;
  }
  if (wide_.size() <= value.size()) wide_.resize(value.size() + 1);
  size_t units = simdutf::convert_valid_utf8_to_utf16le(value.data(), value.size(), wide_.data());
  if (route == BulkRoute::kHeap) wide_[units++] = kEndMark;
  return {reinterpret_cast<const char*>(wide_.data()), units * sizeof(char16_t)};
}

std::string BulkColumn::HeapType() const {
  const int length = column_.type.length;
  if (column_.type.wire == TdsType::kBinary) return TsqlType{.name = "varbinary", .length = length}.ToString();
  if (column_.type.wire != TdsType::kText) return column_.type.ToString();
  const bool large = length == TsqlType::kMax || length >= kLongestNvarchar;
  return TsqlType{.name = "nvarchar", .length = large ? TsqlType::kMax : length + 1}.ToString();
}

std::string BulkColumn::FromHeap(const std::string& name) const {
  const std::string& type = column_.type.name;
  if (type == "hierarchyid" || type == "geometry" || type == "geography")
    return Formatted("CAST({} AS {})", name, type);
  if (column_.type.wire != TdsType::kText) return name;
  const std::string text = Formatted("LEFT({0}, LEN({0}) - 1)", name);
  if (type == "xml") return Formatted("CONVERT(xml, {}, 1)", text);  // The style keeps white space.
  return type == "sql_variant" ? Formatted("CAST({} AS nvarchar({}))", text, kLongestNvarchar) : text;
}

}  // namespace penstock
