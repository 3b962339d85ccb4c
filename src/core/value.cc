#include "core/value.h"

#include "core/json.h"
#include "core/number.h"

namespace penstock {

std::string_view Value::Spell(std::string& scratch) const {
  if (kind == ValueKind::kBoolean) return integer != 0 ? "true" : "false";
  if (kind == ValueKind::kInteger) return scratch = std::to_string(integer);
  if (kind == ValueKind::kReal && text.empty()) return scratch = FormatReal(real);
  if (!is_nested() || !text.empty()) return text;
  Buffer json;
  AppendJson(*this, json);
  return scratch = json.view();
}

}  // namespace penstock
