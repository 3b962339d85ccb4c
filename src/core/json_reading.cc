#include <simdjson.h>

#include <algorithm>
#include <charconv>

#include "core/json.h"
#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

namespace ondemand = simdjson::ondemand;

const Type kAnyType{};

const Type& TypeOfMember(const Type& object, std::string_view name) {
  if (object.id == TypeId::kMap) return object.value();
  const std::optional<size_t> field = FindName(name, object.names);
  return field ? object.children[*field] : kAnyType;
}

// Throws simdjson_error.
class JsonValues {
 public:
  explicit JsonValues(ValueArena& arena) : arena_(&arena) {}

  // The text goes inside an array, since simdjson treats a document that is one scalar differently.
  Value ReadAll(std::string_view text, const Type& type, ondemand::parser& parser) {
    std::string padded;
    padded.reserve(text.size() + 2 + simdjson::SIMDJSON_PADDING);
    padded.append("[").append(text).append("]");
    ondemand::document document = parser.iterate(padded);
    std::vector<Value> items;
    for (auto item : document.get_array()) items.push_back(Read(item.value(), type, 0));
    if (items.size() != 1 || !document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
    return items.front();
  }

 private:
  Value Read(ondemand::value value, const Type& type, int depth) {
    if (depth > kMaxNesting) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
    std::vector<Value> items;
    switch (value.type().value()) {
      case ondemand::json_type::array:
        for (auto item : value.get_array()) {
          items.push_back(Read(item.value(), type.is_list() ? type.element() : kAnyType, depth + 1));
        }
        return Value::List(arena_->Keep(std::move(items)));
      case ondemand::json_type::object:
        for (auto member : value.get_object()) {
          const std::string_view name = arena_->Keep(std::string(member.unescaped_key().value()));
          items.push_back(type.id == TypeId::kMap ? ReadKey(name, type.key()) : Value::Text(name));
          items.push_back(Read(member.value().value(), TypeOfMember(type, name), depth + 1));
        }
        return Value::Object(arena_->Keep(std::move(items)));
      case ondemand::json_type::string:
        return ReadString(arena_->Keep(std::string(value.get_string().value())), type);
      case ondemand::json_type::boolean:
        return Value::Boolean(value.get_bool().value());
      default:
        return ReadToken(arena_->Keep(std::string(Trim(value.raw_json_token()))), type);
    }
  }

  Value ReadKey(std::string_view text, const Type& type) {
    if (type.storage() == Storage::kBytes || type.is_temporal()) return ReadString(text, type);
    try {
      ondemand::parser parser;
      return ReadAll(text, type, parser);
    } catch (const simdjson::simdjson_error&) {
      return Value::Text(text);
    }
  }

  Value ReadString(std::string_view text, const Type& type) {
    if (type.id == TypeId::kBinary && text.starts_with("\\x")) {
      if (std::optional<std::string> bytes = FromHex(text.substr(2))) return Value::Bytes(arena_->Keep(*std::move(bytes)));
    }
    if (type.id != TypeId::kFloat && type.id != TypeId::kDouble) return Value::Text(text);
    const std::optional<double> real = DecimalText::Parse(text) ? std::nullopt : ParseReal<double>(text);
    return real ? Value::Real(*real, text) : Value::Text(text);
  }

  // Python and Spark write NaN and Infinity bare.
  static Value ReadToken(std::string_view text, const Type& type) {
    if (text == "null") return {};
    const std::optional<double> real = ParseReal<double>(text);
    if (!real) throw simdjson::simdjson_error(simdjson::NUMBER_ERROR);
    if (!DecimalText::Parse(text)) return Value::Real(*real, text);
    int64_t integer = 0;
    const bool whole = std::from_chars(text.begin(), text.end(), integer) == std::from_chars_result{text.end(), {}};
    return whole && type.id != TypeId::kDecimal && text != "-0" ? Value::Integer(integer) : Value::Number(text);
  }

  ValueArena* arena_;
};

}  // namespace

std::optional<Value> ParseJson(std::string_view text, const Type& type, ValueArena& arena) {
  thread_local ondemand::parser parser;
  try {
    return JsonValues(arena).ReadAll(text, type, parser);
  } catch (const simdjson::simdjson_error&) {
    return std::nullopt;
  }
}

}  // namespace penstock
