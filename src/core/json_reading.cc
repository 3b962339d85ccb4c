#include <algorithm>
#include <charconv>

#include "core/json.h"
#include "core/json_text.h"
#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

const Type kAnyType{};

const Type& TypeOfMember(const Type& object, std::string_view name) {
  if (object.id == TypeId::kMap) return object.value();
  const std::optional<size_t> field = FindName(name, object.names);
  return field ? object.children[*field] : kAnyType;
}

int NestingOf(const JsonToken& token) {
  int deepest = 0;
  for (const JsonToken* item = token.begin(); item != token.end(); item = item->end())
    deepest = std::max(deepest, NestingOf(*item));
  return token.kind() >= JsonKind::kArray ? deepest + 1 : 0;
}

class JsonValues {
 public:
  JsonValues(ValueArena& arena, const JsonLeafReader& read_leaf) : arena_(&arena), read_leaf_(&read_leaf) {}

  // The text goes inside an array, since the tokenizer takes no scalar by itself.
  std::optional<Value> Parse(std::string_view text, const Type& type, JsonTokenizer& tokenizer) {
    if (text.size() + 2 > kMaxJsonBytes) return std::nullopt;
    Buffer padded;
    for (const std::string_view part : {std::string_view("["), text, std::string_view("]")}) padded.Append(part);
    const JsonToken* const array = tokenizer.Read(padded.view());
    if (array == nullptr || array->begin() == array->end() || array->begin()->end() != array->end())
      return std::nullopt;
    if (NestingOf(*array->begin()) > kMaxNesting) return std::nullopt;
    return arena_->Copy(Read(*array->begin(), type));
  }

  Value Read(const JsonToken& token, const Type& type) {
    if (token.kind() == JsonKind::kNull) return {};
    if (*read_leaf_ && !type.is_nested()) {
      if (const std::optional<Value> own = (*read_leaf_)(token, type)) return *own;
    }
    if (token.kind() == JsonKind::kBoolean) return Value::Boolean(token.text() == "true");
    if (token.kind() == JsonKind::kNumber) return ReadNumber(token.text(), type);
    if (token.kind() == JsonKind::kString) return ReadString(token.text(), type);
    std::vector<Value> items;
    if (token.kind() == JsonKind::kArray) {
      for (const JsonToken* item = token.begin(); item != token.end(); item = item->end())
        items.push_back(Read(*item, type.is_list() ? type.element() : kAnyType));
      return Value::List(arena_->Keep(std::move(items)));
    }
    ForEachMember(token, [&](std::string_view name, const JsonToken& value) {
      items.push_back(type.id == TypeId::kMap ? ReadKey(name, type.key()) : Value::Text(name));
      items.push_back(Read(value, TypeOfMember(type, name)));
    });
    return Value::Object(arena_->Keep(std::move(items)));
  }

 private:
  Value ReadKey(std::string_view text, const Type& type) {
    if (type.storage() == Storage::kBytes || type.is_temporal())
      return Read(JsonToken::Scalar(JsonKind::kString, text), type);
    JsonTokenizer tokenizer;
    return Parse(text, type, tokenizer).value_or(Value::Text(text));
  }

  Value ReadString(std::string_view text, const Type& type) {
    if (type.id == TypeId::kBinary && text.starts_with("\\x")) {
      if (std::optional<std::string> bytes = FromHex(text.substr(2)))
        return Value::Bytes(arena_->Keep(*std::move(bytes)));
    }
    if (type.id != TypeId::kFloat && type.id != TypeId::kDouble) return Value::Text(text);
    const std::optional<double> real =
        text.find_first_of("0123456789") == std::string_view::npos ? ParseReal<double>(text) : std::nullopt;
    return real ? Value::Real(*real, text) : Value::Text(text);
  }

  static Value ReadNumber(std::string_view text, const Type& type) {
    if (!IsDigit(text.back())) return Value::Real(ParseReal<double>(text).value_or(0), text);
    // No builder can weigh an exponent of billions.
    if (!DecimalText::Parse(text)) return Value::Text(text);
    int64_t integer = 0;
    const bool whole = std::from_chars(text.begin(), text.end(), integer) == std::from_chars_result{text.end(), {}};
    return whole && type.id != TypeId::kDecimal && text != "-0" ? Value::Integer(integer) : Value::Number(text);
  }

  ValueArena* arena_;
  const JsonLeafReader* read_leaf_;
};

}  // namespace

Value JsonValueOf(const JsonToken& token, const Type& type, ValueArena& arena, const JsonLeafReader& read_leaf) {
  return JsonValues(arena, read_leaf).Read(token, type);
}

std::optional<Value> ParseJson(std::string_view text, const Type& type, ValueArena& arena) {
  thread_local JsonTokenizer tokenizer;
  const JsonLeafReader none;
  return JsonValues(arena, none).Parse(text, type, tokenizer);
}

}  // namespace penstock
