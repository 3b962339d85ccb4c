#include <algorithm>
#include <format>

#include "core/convert.h"
#include "core/json.h"
#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

// Other dialects write +1, 007, .5 and 5.
bool IsJsonNumber(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const size_t point = text.find('.');
  return !text.empty() && IsDigit(text[0]) && !(text[0] == '0' && text.size() > 1 && IsDigit(text[1])) &&
         (point == std::string_view::npos || (point + 1 < text.size() && IsDigit(text[point + 1])));
}

void AppendJsonNumber(const Value& value, Buffer& out) {
  std::string scratch;
  const std::string_view text = value.Spell(scratch);
  if (IsNonFinite(value)) return AppendJsonString(text, out);
  if (IsJsonNumber(text)) return out.Append(text);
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

void AppendJsonString(std::string_view text, Buffer& out) {
  out.AppendValue('"');
  while (!text.empty()) {
    const auto special = std::ranges::find_if(text, [](unsigned char c) { return c < 0x20 || c == '"' || c == '\\'; });
    out.Append({text.begin(), special});
    if (special == text.end()) break;
    if (const size_t named = std::string_view("\"\\\n\r\t").find(*special); named != std::string_view::npos) {
      out.AppendValue('\\');
      out.AppendValue("\"\\nrt"[named]);
    } else {
      out.Append(std::format("\\u{:04x}", static_cast<int>(*special)));
    }
    text = {special + 1, text.end()};
  }
  out.AppendValue('"');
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
