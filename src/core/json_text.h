#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "core/buffer.h"
#include "core/error.h"
#include "core/value_arena.h"

// JSON before it has types: what core/json.h is made of, for loops that cannot afford a Value.
namespace penstock {

inline constexpr int kMaxJsonDepth = 1000;
inline constexpr size_t kMaxJsonBytes = (size_t{1} << 30) - 1;

enum class JsonKind : uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

// A value or a key. Tokens lie in the order of the text, so a container's items follow it, and a value its key. A
// Buffer's padding can be read past the text of each.
struct JsonToken {
  const char* data;  // A string's has no quotes or escapes, and a container has none.
  uint32_t size;
  uint32_t kind_and_span;

  static JsonToken Scalar(JsonKind kind, std::string_view text) {
    return {text.data(), static_cast<uint32_t>(text.size()), kSpanUnit | static_cast<uint32_t>(kind)};
  }

  JsonKind kind() const { return static_cast<JsonKind>(kind_and_span % kSpanUnit); }
  std::string_view text() const { return {data, size}; }
  const JsonToken* begin() const { return this + 1; }
  // Past all that is inside it.
  const JsonToken* end() const { return this + kind_and_span / kSpanUnit; }

  static constexpr uint32_t kSpanUnit = 8;
};

// Calls `visit(key, value)` for each member of an object.
template <class Visit>
void ForEachMember(const JsonToken& object, Visit visit) {
  for (const JsonToken *key = object.begin(), *end = object.end(); key != end; key = key[1].end())
    visit(key->text(), key[1]);
}

// Takes strict JSON, and the bare NaN and Infinity that Python and DuckDB write. For one thread at a time.
class JsonTokenizer {
 public:
  JsonTokenizer();
  JsonTokenizer(const JsonTokenizer&) = delete;
  JsonTokenizer& operator=(const JsonTokenizer&) = delete;
  ~JsonTokenizer();

  // `text` is one array or object of at most kMaxJsonBytes, with a Buffer's padding after it. The result points into
  // it, and lasts until the next call. Null if it is not JSON.
  const JsonToken* Read(std::string_view text);
  // Why the last text was not, which must still be there.
  Error WhyNot() const;

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

bool IsJsonNumber(std::string_view text);

// May read a value or key that is not NULL as a type that is not nested, where a format has spellings of its own.
using JsonLeafReader = std::function<std::optional<Value>(const JsonToken&, const Type&)>;

// As ParseJson() does. The result points into the arena and to what the tokens do.
Value JsonValueOf(const JsonToken& token, const Type& type, ValueArena& arena, const JsonLeafReader& read_leaf = {});

// With no blanks, and numbers as they were spelled.
void AppendJson(const JsonToken& token, Buffer& out);

// The position of the first byte that a JSON string must escape, or the text's size.
size_t FindJsonSpecial(std::string_view text);
// Enough for WriteJsonString(), but for the quotes.
size_t EscapedJsonBytes(std::string_view text);
// With its quotes. Returns the end.
char* WriteJsonString(std::string_view text, char* to);

}  // namespace penstock
