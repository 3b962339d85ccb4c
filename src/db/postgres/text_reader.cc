#include "db/postgres/text_reader.h"

#include <charconv>

#include "core/error.h"
#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

[[noreturn]] void ThrowUnreadable(std::string_view text) {
  throw Error(ErrorKind::kSource, "PostgreSQL sent a malformed value, at " + Excerpt(text));
}

bool SkipChar(std::string_view& rest, char c) {
  if (!rest.starts_with(c)) return false;
  rest.remove_prefix(1);
  return true;
}

template <class Real>
Value ReadReal(std::string_view text) {
  const std::optional<Real> real = ParseReal<Real>(text);
  if (!real) ThrowUnreadable(text);
  return Value::Real(*real, text);
}

}  // namespace

Value PgTextReader::Read(std::string_view text, const Type& type) {
  strings_.clear();
  lists_used_ = 0;
  if (!type.is_list()) return ReadScalar(text, type.id);
  if (text.starts_with('[')) return Value::Text(text);
  std::string_view rest = text;
  Value array = ReadArray(rest, type.leaf().id, 0);
  if (!rest.empty()) ThrowUnreadable(rest);
  array.text = text;
  return array;
}

Value PgTextReader::ReadScalar(std::string_view text, TypeId type) {
  switch (type) {
    case TypeId::kBoolean:
      if (text != "t" && text != "f") ThrowUnreadable(text);
      return Value::Boolean(text == "t");
    case TypeId::kInt16:
    case TypeId::kInt32:
    case TypeId::kInt64: {
      int64_t integer = 0;
      if (std::from_chars(text.begin(), text.end(), integer) != std::from_chars_result{text.end(), std::errc()}) {
        ThrowUnreadable(text);
      }
      return Value::Integer(integer);
    }
    case TypeId::kFloat:
      return ReadReal<float>(text);
    case TypeId::kDouble:
      return ReadReal<double>(text);
    case TypeId::kDecimal:
      return Value::Number(text);
    case TypeId::kBinary: {
      std::optional<std::string> bytes = text.starts_with("\\x") ? FromHex(text.substr(2)) : std::nullopt;
      if (!bytes) ThrowUnreadable(text);
      return Value::Bytes(strings_.emplace_back(std::move(*bytes)));
    }
    default:
      return Value::Text(text);
  }
}

Value PgTextReader::ReadArray(std::string_view& rest, TypeId leaf, int depth) {
  if (depth >= kMaxNesting || !SkipChar(rest, '{')) ThrowUnreadable(rest);
  if (lists_used_ == lists_.size()) lists_.emplace_back();
  std::vector<Value>& items = lists_[lists_used_++];
  items.clear();
  if (SkipChar(rest, '}')) return Value::List(items, {});
  do {
    items.push_back(rest.starts_with('{') ? ReadArray(rest, leaf, depth + 1) : ReadElement(rest, leaf));
  } while (SkipChar(rest, ','));
  if (!SkipChar(rest, '}')) ThrowUnreadable(rest);
  return Value::List(items, {});
}

Value PgTextReader::ReadElement(std::string_view& rest, TypeId leaf) {
  if (!SkipChar(rest, '"')) {
    size_t size = 0;
    while (size < rest.size() && rest[size] != ',' && rest[size] != '}') ++size;
    const std::string_view bare = rest.substr(0, size);
    rest.remove_prefix(size);
    return bare == "NULL" ? Value() : ReadScalar(bare, leaf);
  }
  std::string& unescaped = strings_.emplace_back();
  while (!SkipChar(rest, '"')) {
    SkipChar(rest, '\\');
    if (rest.empty()) ThrowUnreadable(rest);
    unescaped += rest.front();
    rest.remove_prefix(1);
  }
  return ReadScalar(unescaped, leaf);
}

}  // namespace penstock
