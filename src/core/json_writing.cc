#include <algorithm>
#include <array>

#include "core/convert.h"
#include "core/json.h"
#include "core/json_text.h"
#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

// For one byte, or a vector of them.
template <class Bytes>
auto NeedsJsonEscape(Bytes bytes) {
  return (bytes < 0x20) | (bytes == '"') | (bytes == '\\');
}

void AppendJsonNumber(const Value& value, Buffer& out) {
  std::string scratch;
  const std::string_view text = value.Spell(scratch);
  if (IsNonFinite(value)) return AppendJsonString(text, out);
  if (IsJsonNumber(text)) return out.Append(text);
  // Other dialects write +1, 007, .5 and 5.
  if (value.kind == ValueKind::kReal) return out.Append(FormatReal(value.real));
  const auto number = DecimalText::Parse(text);
  const int scale = number ? static_cast<int>(std::min<int64_t>(number->scale(), kMaxDecimalDigits)) : 0;
  const auto scaled = number ? number->ToScaled(kMaxDecimalDigits, scale) : std::nullopt;
  if (!scaled || scaled->rounded) return AppendJsonString(text, out);
  out.Append(FormatDecimal(scaled->value, scale));
}

// Makes a string of the JSON from `start` on, unless it is one, and adds the colon.
void EndKey(size_t start, Buffer& out) {
  if (out.view()[start] != '"') {
    const std::string key(out.view().substr(start));
    out.Resize(start);
    AppendJsonString(key, out);
  }
  out.AppendValue(':');
}

}  // namespace

size_t FindJsonSpecial(std::string_view text) {
  using Bytes = uint8_t __attribute__((vector_size(16)));
  size_t at = 0;
  for (; at + sizeof(Bytes) <= text.size(); at += sizeof(Bytes)) {
    const auto found = std::bit_cast<std::array<uint64_t, 2>>(NeedsJsonEscape(Load<Bytes>(text.data() + at)));
    if ((found[0] | found[1]) != 0)
      return at + (found[0] != 0 ? std::countr_zero(found[0]) : 64 + std::countr_zero(found[1])) / 8;
  }
  while (at < text.size() && NeedsJsonEscape<uint8_t>(text[at]) == 0) ++at;
  return at;
}

size_t EscapedJsonBytes(std::string_view text) {
  constexpr size_t kWorthCounting = size_t{1} << 20;
  return text.size() +
         5 * (text.size() < kWorthCounting ? text.size() : std::ranges::count_if(text, NeedsJsonEscape<uint8_t>));
}

char* WriteJsonString(std::string_view text, char* to) {
  *to++ = '"';
  while (true) {
    const size_t plain = FindJsonSpecial(text);
    Copy(to, text.data(), plain);
    to += plain;
    if (plain == text.size()) break;
    *to++ = '\\';
    constexpr std::string_view kNamed = "\"\\\n\r\t";
    if (const auto* const named = std::ranges::find(kNamed, text[plain]); named != kNamed.end()) {
      *to++ = "\"\\nrt"[named - kNamed.begin()];
    } else {
      to = std::ranges::copy("u00" + ToHex(text.substr(plain, 1)), to).out;
    }
    text.remove_prefix(plain + 1);
  }
  *to = '"';
  return to + 1;
}

void AppendJsonString(std::string_view text, Buffer& out) {
  out.EndAt(WriteJsonString(text, out.Room(EscapedJsonBytes(text) + 2)));
}

void AppendJson(const JsonToken& token, Buffer& out) {
  if (token.kind() == JsonKind::kString) return AppendJsonString(token.text(), out);
  if (token.kind() < JsonKind::kArray) return out.Append(token.text());
  const bool object = token.kind() == JsonKind::kObject;
  out.AppendValue(object ? '{' : '[');
  size_t count = 0;
  for (const JsonToken* item = token.begin(); item != token.end(); item = item->end(), ++count) {
    if (count > 0) out.AppendValue(object && count % 2 == 1 ? ':' : ',');
    AppendJson(*item, out);
  }
  out.AppendValue(object ? '}' : ']');
}

void AppendJson(const Value& value, Buffer& out) {
  switch (value.kind) {
    case ValueKind::kNull:
      return out.Append("null");
    case ValueKind::kBoolean:
      return out.Append(value.integer != 0 ? "true" : "false");
    case ValueKind::kText:
      return AppendJsonString(value.text, out);
    case ValueKind::kBytes:
      return AppendJsonString("\\x" + ToHex(value.text), out);
    case ValueKind::kList:
    case ValueKind::kObject: {
      const bool object = value.kind == ValueKind::kObject;
      out.AppendValue(object ? '{' : '[');
      for (size_t i = 0; i < value.items.size(); ++i) {
        if (i > 0 && !(object && i % 2 == 1)) out.AppendValue(',');
        const size_t start = out.size();
        AppendJson(value.items[i], out);
        if (object && i % 2 == 0) EndKey(start, out);
      }
      return out.AppendValue(object ? '}' : ']');
    }
    default:
      return AppendJsonNumber(value, out);
  }
}

void AppendJson(const Vector& values, size_t row, Buffer& out) {
  thread_local ValueArena arena;
  AppendJson(arena.At(values, row), out);
  arena.Clear();
}

}  // namespace penstock
