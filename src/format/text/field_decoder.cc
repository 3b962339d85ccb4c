#include "format/text/field_decoder.h"

#include <fast_float/fast_float.h>
#include <simdutf.h>

#include <algorithm>

#include "core/formatted.h"
#include "core/json.h"
#include "core/text.h"
#include "core/type_shape.h"
#include "format/text/plain_values.h"

namespace penstock {
namespace {

std::optional<std::string> FromBase64(std::string_view text) {
  std::string bytes(simdutf::maximal_binary_length_from_base64(text.data(), text.size()), '\0');
  const simdutf::result result = simdutf::base64_to_binary(text.data(), text.size(), bytes.data());
  if (result.error != simdutf::SUCCESS) return std::nullopt;
  bytes.resize(result.count);
  return bytes;
}

int64_t LargestOf(const Type& type) {
  if (type.id == TypeId::kInt8) return INT8_MAX;
  if (type.id == TypeId::kInt16) return INT16_MAX;
  if (type.id == TypeId::kInt32) return INT32_MAX;
  return static_cast<int64_t>(kPowersOfTen[type.id == TypeId::kDecimal ? std::min(type.precision, 18) : 18] - 1);
}

// A double has over 15 digits, so it gives back any number that has no more.
bool ParsePlainDouble(const char* text, size_t size, double& value) {
  const char* const digits = text + (*text == '-' ? 1 : 0);
  if (size == 0 || !IsDigit(*digits) || (*digits == '0' && IsDigit(digits[1])) || !IsDigit(text[size - 1]))
    return false;
  const auto [end, error] = fast_float::from_chars(text, text + size, value, fast_float::chars_format::fixed);
  if (error != std::errc() || end != text + size) return false;
  const std::string_view plain(text, size);
  return size <= 15 || SpellsDouble(plain, value);
}

}  // namespace

template <class T, class Parse>
void FieldDecoder::DecodeFixed(CellColumn cells, ColumnBuilder& out, Parse parse) {
  Vector& vector = *out.direct();
  for (size_t row = 0; row < cells.rows;) {
    const Vector::Tail<T> tail = vector.Prepare<T>(cells.rows - row);
    size_t added = 0;
    size_t nulls = 0;
    for (; row < cells.rows; ++row, ++added) {
      const Cell cell = cells[row];
      T value{};
      if (cell.is_null()) {
        tail.valid[added] = 0;
        ++nulls;
      } else if (!parse(cells.text + cell.start, cell.size, value)) {
        break;
      }
      tail.slots[added] = value;
    }
    vector.Added(added, nulls);
    if (row < cells.rows) Append(cells.text, cells[row++], out);
  }
}

template <class T>
void FieldDecoder::DecodeNumbers(CellColumn cells, ColumnBuilder& out) {
  const int64_t largest = LargestOf(out.vector().type());
  const auto with_scale = [&](auto scale) {
    DecodeFixed<T>(cells, out, [this, scale, largest] [[gnu::always_inline]] (const char* text, size_t size, T& value) {
      int64_t scaled = 0;
      size_t places = 0;
      if (!ParsePlainScaled(text, size, scale, scaled, places)) return false;
      value = static_cast<T>(scaled);
      return std::abs(scaled) <= largest &&
             (scale == 0 || fixed_ || (good_ways_ & SeenPlaces::Way(places, text[size - 1])) != 0);
    });
  };
  // Where the point is not the decimal mark, a number that has one is left to the full rules.
  const size_t scale = out.vector().type().scale;
  if (scale == 0) return with_scale(std::integral_constant<size_t, 0>());
  if (style_.decimal_mark == '.' && !style_.doubtful_mark) return with_scale(scale);
  for (size_t row = 0; row < cells.rows; ++row) Append(cells.text, cells[row], out);
}

size_t FieldDecoder::DecodeStrings(CellColumn cells, ColumnBuilder& out) {
  Vector& vector = *out.direct();
  size_t bytes = 0;
  for (size_t row = 0; row < cells.rows; ++row) bytes += cells[row].is_null() ? 0 : cells[row].size;
  char* const first = vector.bytes().Room(bytes);
  const char* const base = vector.bytes().data();
  const Vector::Tail<uint32_t> tail = vector.Prepare<uint32_t>(cells.rows);
  char* to = first;
  size_t nulls = 0;
  for (size_t row = 0; row < cells.rows; ++row) {
    const Cell cell = cells[row];
    const size_t size = cell.is_null() ? 0 : cell.size;
    CopyPadded(to, cells.text + cell.start, size);
    to += size;
    tail.slots[row] = static_cast<uint32_t>(to - base);
    tail.valid[row] = cell.is_null() ? 0 : 1;
    nulls += cell.is_null() ? 1 : 0;
  }
  // Only now is it known whether any needs more than copying.
  const bool bcp = dialect_->spelling == Spelling::kBcp;
  const auto has = [&](char c) { return std::memchr(first, c, bytes) != nullptr; };
  if ((dialect_->escape != '\0' && has(dialect_->escape)) || (bcp && (has('\0') || has('{')))) {
    std::fill_n(tail.valid, cells.rows, 1);
    for (size_t row = 0; row < cells.rows; ++row) Append(cells.text, cells[row], out);
  } else {
    vector.bytes().EndAt(to);
    vector.Added(cells.rows, nulls);
  }
  return bytes;
}

size_t FieldDecoder::Decode(CellColumn cells, ColumnBuilder& out) {
  column_ = &out.source();
  fixed_ = out.fit() >= Fit::kExact;
  const Type& type = out.vector().type();
  const bool direct = out.direct() != nullptr;
  if (direct && type.id == TypeId::kString && !column_->type.is_nested()) return DecodeStrings(cells, out);
  if (direct && (type.is_integer() || type.id == TypeId::kDecimal)) {
    if (type.storage() == Storage::kInt32) DecodeNumbers<int32_t>(cells, out);
    if (type.storage() == Storage::kInt64) DecodeNumbers<int64_t>(cells, out);
    if (type.storage() == Storage::kInt128) DecodeNumbers<Int128>(cells, out);
  } else if (direct && type.id == TypeId::kDouble && style_.decimal_mark == '.' && !style_.doubtful_mark) {
    DecodeFixed<double>(
        cells, out, [](const char* text, size_t size, double& value) { return ParsePlainDouble(text, size, value); });
  } else if (direct && type.id == TypeId::kDate) {
    DecodeFixed<int32_t>(cells, out,
                         [](const char* text, size_t size, int32_t& day) { return ParsePlainDate({text, size}, day); });
  } else if (direct && (type.id == TypeId::kTimestamp || type.id == TypeId::kTimestampTz)) {
    DecodeFixed<int64_t>(cells, out,
                         [zoned = type.id == TypeId::kTimestampTz](const char* text, size_t size, int64_t& micros) {
                           const std::string_view whole(text, size);
                           const size_t zone = !zoned                      ? 0
                                               : whole.ends_with('Z')      ? 1
                                               : whole.ends_with("+00")    ? 3
                                               : whole.ends_with("+00:00") ? 6
                                                                           : size;
                           return ParsePlainTimestamp(whole.substr(0, size - zone), micros);
                         });
  } else if (direct && type.id == TypeId::kBoolean) {
    DecodeFixed<uint8_t>(cells, out, [fixed = fixed_](const char* text, size_t size, uint8_t& value) {
      const std::string_view word(text, size);
      value = word == "true" || (fixed && word == "1") ? 1 : 0;
      return value != 0 || word == "false" || (fixed && word == "0");
    });
  } else {
    size_t bytes = 0;
    for (size_t row = 0; row < cells.rows; ++row) {
      Append(cells.text, cells[row], out);
      bytes += cells[row].is_null() ? 0 : cells[row].size;
    }
    return bytes;
  }
  return 0;
}

void FieldDecoder::Append(const char* text, Cell cell, ColumnBuilder& out) {
  if (cell.is_null()) return out.Append({});
  const std::string_view field(text + cell.start, cell.size);

  const Type& type = out.vector().type();
  // Hive's text has no names for a struct's fields, so it has the source's shape.
  const bool own_shape =
      column_->type.is_nested() && !SameShape(column_->type, type, [](auto&, auto&) { return true; });
  if ((own_shape || type.is_nested()) && dialect_->spelling == Spelling::kHive) {
    out.Append(InterpretHiveNested(field, own_shape ? column_->type : type, 0));
  } else if (out.direct() != nullptr || column_->typing != Typing::kUnknown) {
    out.Append(Interpret(Unescape(field), type));
  } else {
    const std::string_view plain = Unescape(field);
    // With no type in sight, only what would be spelled the same way again may count as a number.
    const Value number = InterpretNumber(plain, {TypeId::kInt64});
    out.Append(number.Spell(kept_text_.emplace_back()) == plain ? number : Value::Text(plain));
  }
  kept_text_.clear();
  arena_.Clear();
}

std::string_view FieldDecoder::Unescape(std::string_view text) {
  if (dialect_->spelling == Spelling::kBcp && text == std::string_view("\0", 1)) return text.substr(1);
  const char escape = dialect_->escape;
  if (escape == '\0' || !text.contains(escape)) return text;
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool escaped = text[at] == escape && at + 1 < text.size();
    const char c = text[at += escaped ? 1 : 0];
    // Hive reads \t as t. Everyone else who writes it means a tab.
    const size_t known = std::string_view(dialect_->spelling == Spelling::kHive ? "nr" : "nrt").find(c);
    plain += escaped && known != std::string_view::npos ? "\n\r\t"[known] : c;
  }
  return Keep(std::move(plain));
}

Value FieldDecoder::Interpret(std::string_view text, const Type& type) {
  if (type.id == TypeId::kString) {
    const bool braced = column_->source_type == "uniqueidentifier" && text.starts_with('{') && text.ends_with('}');
    return Value::Text(braced ? text.substr(1, text.size() - 2) : text);
  }
  if (type.id == TypeId::kBinary) return InterpretBytes(text);
  // No number or date is spelled so, and those who quote every field write NULL so.
  if (Trim(text).empty() && (fixed_ || text.empty())) return {};
  if (type.is_nested()) {
    Value nested = ParseJson(text, type, arena_).value_or(Value::Text(text));
    nested.text = text;
    return nested;
  }
  if (type.is_temporal()) return InterpretTime(text, type);
  if (type.id == TypeId::kBoolean) {
    const std::string word = Lower(Trim(text));
    const auto among = [&](std::initializer_list<std::string_view> words) {
      return fixed_ && std::ranges::contains(words, word);
    };
    if (word == "true" || among({"t", "yes", "y"})) return Value::Boolean(true);
    if (word == "false" || among({"f", "no", "n"})) return Value::Boolean(false);
    if (!fixed_) return Value::Text(text);
  }
  return InterpretNumber(text, type);
}

Value FieldDecoder::InterpretNumber(std::string_view text, const Type& type) {
  if (style_.doubtful_mark && text.find_first_of(",.") != std::string_view::npos) {
    throw Error(ErrorKind::kData,
                Formatted("column {} holds {}, whose mark could be a decimal one or set thousands apart", column_->name,
                          Excerpt(text)))
        .WithHint(Formatted("say which with --from-decimal , or --from-decimal . ; or keep it with --cast {}=string",
                            column_->name));
  }
  const std::string_view plain = PlainNumber(text, style_, kept_text_.emplace_back());
  const NumberForm form = FormOf(plain);

  const std::optional<double> real = ParseReal<double>(plain);
  if (!real || (!fixed_ && form == NumberForm::kNone)) return Value::Text(text);
  if (type.id == TypeId::kFloat) {
    const float narrow = ParseReal<float>(plain).value_or(0);
    if (SpellsDouble(plain, narrow)) return Value::Real(narrow, plain);
  }
  if (type.id == TypeId::kDouble || (form == NumberForm::kReal && !fixed_)) {
    if (SpellsDouble(plain, *real)) return Value::Real(*real, plain);
    if (!fixed_) return Value::Text(text);
  }
  if (!fixed_) {
    const uint64_t way = SeenPlaces::WayOf(plain);
    if (places_ != nullptr && !places_->Add(way)) return Value::Text(text);
    good_ways_ |= way;
  }
  if (int64_t integer = 0;
      form == NumberForm::kInteger && std::from_chars(plain.begin(), plain.end(), integer).ec == std::errc())
    return type.id == TypeId::kDecimal ? Value::Number(plain) : Value::Integer(integer);
  return Value::Number(plain);
}

Value FieldDecoder::InterpretTime(std::string_view text, const Type& type) {
  IsoTime iso = ToIsoTime(text, style_.date_order);
  if (iso.ambiguous) {
    throw Error(ErrorKind::kData, Formatted("column {} holds {}, whose day and month could be either way round",
                                            column_->name, Excerpt(text)))
        .WithHint(Formatted("say which is first with --from-date-order dmy or mdy, or keep it with --cast {}=string",
                            column_->name));
  }
  if (iso.text.empty()) return Value::Text(text);
  // Hive's text has no zones, so an instant is there as in UTC.
  const bool instant =
      dialect_->spelling == Spelling::kHive && type.id == TypeId::kTimestampTz && column_->type.Holds(type.id);
  if (instant && !ParseDateTime(iso.text).value_or(DateTime()).utc_offset_seconds) iso.text += 'Z';
  return Value::Text(Keep(std::move(iso.text)));
}

Value FieldDecoder::InterpretBytes(std::string_view text) {
  // Text that is cast to bytes, or has widened to them, is its own bytes.
  if (!column_->type.Holds(TypeId::kBinary) && (column_->cast || !fixed_)) return Value::Bytes(text);
  const bool prefixed = text.starts_with("\\x") || text.starts_with("0x");
  std::optional<std::string> bytes;
  if (dialect_->spelling == Spelling::kHive) {
    bytes = FromBase64(text).value_or(std::string(text));
  } else if (prefixed || dialect_->spelling == Spelling::kBcp) {
    bytes = FromHex(text.substr(prefixed ? 2 : 0));
  } else {
    return Value::Bytes(text);
  }
  if (bytes) return Value::Bytes(Keep(std::move(*bytes)));
  throw Error(ErrorKind::kData,
              Formatted("column {} holds {}, which is not hexadecimal", column_->name, Excerpt(text)));
}

Value FieldDecoder::InterpretHiveNested(std::string_view text, const Type& type, int depth) {
  if (depth > 0 && text == dialect_->null) return {};
  if (!type.is_nested()) return Interpret(Unescape(text), type);
  std::vector<Value> items;
  std::vector<std::string_view> parts;
  if (!text.empty() || type.id == TypeId::kStruct) parts = SplitHiveNested(*dialect_, text, depth, SIZE_MAX);
  if (type.id == TypeId::kStruct && parts.size() > type.names.size()) return Value::Text(text);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (type.is_list()) {
      items.push_back(InterpretHiveNested(parts[i], type.element(), depth + 1));
    } else if (type.id == TypeId::kStruct) {
      items.push_back(Value::Text(type.names[i]));
      items.push_back(InterpretHiveNested(parts[i], type.children[i], depth + 1));
    } else {
      const std::vector<std::string_view> entry = SplitHiveNested(*dialect_, parts[i], depth + 1, 2);
      items.push_back(InterpretHiveNested(entry.front(), type.key(), depth + 2));
      items.push_back(entry.size() > 1 ? InterpretHiveNested(entry.back(), type.value(), depth + 2) : Value());
    }
  }
  return (type.is_list() ? Value::List : Value::Object)(arena_.Keep(std::move(items)), {});
}

}  // namespace penstock
