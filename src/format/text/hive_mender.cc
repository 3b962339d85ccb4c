#include "format/text/hive_mender.h"

#include <charconv>
#include <set>

#include "core/text.h"
#include "format/text/plain_values.h"
#include "format/text/spellings.h"

namespace penstock {
namespace {

// Nothing is NULL. The result is the same text if that is plainly what Hive reads.
using Reading = std::optional<std::string_view>;

Reading HiveInteger(std::string_view text, const Type& type) {
  const size_t point = std::min(text.find('.'), text.size());
  const std::string_view whole = text.substr(0, point);
  const std::string_view digits = whole.substr(whole.starts_with('+') && !whole.starts_with("+-") ? 1 : 0);
  int64_t value = 0;
  if (std::from_chars(digits.begin(), digits.end(), value) != std::from_chars_result{digits.end(), std::errc()} ||
      !std::ranges::all_of(text.substr(std::min(point + 1, text.size())), IsDigit))
    return std::nullopt;
  const int bits = 8 << (std::to_underlying(type.id) - std::to_underlying(TypeId::kInt8));
  return value >> (bits - 1) == value >> 63 ? Reading(whole) : std::nullopt;
}

Reading HiveDecimal(std::string_view text, const Type& type, std::string& scratch) {
  const std::optional<DecimalText> number = DecimalText::Parse(Trim(text));
  const std::optional<DecimalText::Scaled> scaled =
      number ? number->ToScaled(type.precision, type.scale) : std::nullopt;
  if (!scaled) return std::nullopt;
  return scaled->rounded ? scratch = FormatDecimal(scaled->value, type.scale) : text;
}

Reading HiveReal(std::string_view text) {
  const std::string_view word = Trim(text);
  return DecimalText::Parse(word) || word == "NaN" || word == "Infinity" || word == "-Infinity" ? Reading(text)
                                                                                                : std::nullopt;
}

Reading HiveTime(std::string_view text, const Type& type) {
  int32_t day = 0;
  int64_t micros = 0;
  const bool date = type.id == TypeId::kDate;
  if (date ? ParsePlainDate(text, day) : text.contains(' ') && ParsePlainTimestamp(text, micros)) return text;
  const bool shaped = text.find('-') == 4 && text.find_first_not_of("0123456789-:. ") == std::string_view::npos &&
                      std::ranges::count(text, ':') == (date ? 0 : 2);
  const std::optional<DateTime> time = shaped ? ParseDateTime(ToIsoTime(text, DateOrder::kUnknown).text) : std::nullopt;
  return time && !time->finer_than_nanos && !time->utc_offset_seconds ? Reading(text) : std::nullopt;
}

Reading HiveScalar(std::string_view text, const Type& type, std::string& scratch) {
  if (type.is_integer()) return HiveInteger(text, type);
  if (type.is_temporal()) return HiveTime(text, type);
  if (type.id == TypeId::kDecimal) return HiveDecimal(text, type, scratch);
  if (type.id != TypeId::kBoolean) return HiveReal(text);
  return EqualsIgnoringCase(text, "true") || EqualsIgnoringCase(text, "false") ? Reading(text) : std::nullopt;
}

// Extra fields go, and so do entries whose key is NULL or was there before.
std::optional<std::string> MendNested(std::string_view field, const Type& type, const TextDialect& dialect, int depth,
                                      size_t most_parts) {
  const bool fields = type.id == TypeId::kStruct;
  if (field.empty() && !fields) return std::nullopt;
  const std::vector<std::string_view> parts = SplitHiveNested(dialect, field, depth, most_parts);
  std::vector<std::string> kept;
  std::set<std::string> keys;
  for (size_t i = 0; i < parts.size() && (!fields || i < type.children.size()); ++i) {
    const bool entry = type.id == TypeId::kMap;
    std::string part = (entry ? MendNested(parts[i], type.element(), dialect, depth + 1, 2)
                              : MendAsHive(parts[i], type.children[fields ? i : 0], dialect, depth + 1))
                           .value_or(std::string(parts[i]));
    const std::string_view key = entry ? SplitHiveNested(dialect, part, depth + 1, 2).front() : "";
    if (!entry || (key != dialect.null && keys.emplace(key).second)) kept.push_back(std::move(part));
  }
  std::string mended = Join(kept, std::string(1, HiveSeparator(dialect, depth)));
  return mended == field ? std::nullopt : std::optional(std::move(mended));
}

}  // namespace

std::optional<std::string> MendAsHive(std::string_view field, const Type& type, const TextDialect& dialect, int depth) {
  if (type.storage() == Storage::kBytes || field == dialect.null) return std::nullopt;
  if (type.is_nested()) return MendNested(field, type, dialect, depth, SIZE_MAX);
  // The decoder too takes an empty field for NULL, and undoes escapes.
  if (field.empty()) return std::nullopt;
  std::string plain;
  if (dialect.escape != '\0' && field.contains(dialect.escape)) {
    plain.reserve(field.size() + 8);  // As the parsers need.
    std::erase(plain = field, dialect.escape);
    field = plain;
  }
  std::string scratch;
  const Reading reading = HiveScalar(field, type, scratch);
  return reading == field ? std::nullopt : std::optional<std::string>(reading.value_or(dialect.null));
}

}  // namespace penstock
