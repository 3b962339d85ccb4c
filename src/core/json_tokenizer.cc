#include <simdjson.h>
#include <simdutf.h>

#include "core/formatted.h"
#include "core/json_text.h"
#include "core/text.h"

namespace penstock {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(simdjson::SIMDJSON_PADDING <= Buffer::kPadding);

bool IsNonFiniteWord(std::string_view word) {
  if (word.starts_with('-')) word.remove_prefix(1);
  return word == "NaN" || word == "Infinity" || word == "nan" || word == "inf";
}

// simdjson's tokens run on to the next one.
std::string_view WithoutTrailingBlanks(std::string_view token) {
  const auto blank = [](char c) { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t'); };
  while (blank(token.back())) token.remove_suffix(1);
  return token;
}

}  // namespace

bool IsJsonNumber(std::string_view text) {
  const char* at = text.data();
  const char* const end = at + text.size();
  const auto skip = [&](char one, char other) { return at != end && (*at == one || *at == other) && (++at, true); };
  const auto skip_digits = [&] {
    const char* const start = at;
    while (at != end && IsDigit(*at)) ++at;
    return at != start;
  };
  skip('-', '-');
  if (!skip('0', '0') && !skip_digits()) return false;
  if (skip('.', '.') && !skip_digits()) return false;
  if (!skip('e', 'E')) return at == end;
  skip('+', '-');
  return skip_digits() && at == end;
}

// simdjson checks only what is asked for, so every value is.
class JsonTokenizer::Parser {
 public:
  const JsonToken* Read(std::string_view text) {
    text_ = text;
    escapes_ = text.contains('\\');
    tokens_.Clear();
    fault_ = nullptr;
    error_ = parser_.iterate(text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING).get(document_);
    if (error_ != simdjson::SUCCESS) return nullptr;
    try {
      ondemand::value root = document_.get_value();
      Add(root, 0);
      if (document_.at_end()) return tokens_.as<JsonToken>().data();
      error_ = simdjson::TRAILING_CONTENT;
    } catch (const simdjson::simdjson_error& error) {
      error_ = error.error();
    }
    if (fault_ == nullptr && document_.current_location().get(fault_) != simdjson::SUCCESS) fault_ = nullptr;
    return nullptr;
  }

  Error WhyNot() const {
    constexpr size_t kShownBefore = 24;
    size_t at = fault_ != nullptr ? std::min<size_t>(fault_ - text_.data(), text_.size()) : text_.size();
    std::string_view why = "is not JSON";
    if (error_ == simdjson::UTF8_ERROR) {
      at = simdutf::validate_utf8_with_errors(text_.data(), text_.size()).count;
      why = "is not UTF-8";
    }
    if (error_ == simdjson::UNESCAPED_CHARS) {
      at = 0;
      why = "has a string with a bare control character";
    }
    if (error_ == simdjson::UNCLOSED_STRING) why = "ends inside a string";
    if (error_ == simdjson::INCOMPLETE_ARRAY_OR_OBJECT) why = "does not end as it begins";
    if (error_ == simdjson::STRING_ERROR) why = "has an escape that is no character";
    if (error_ == simdjson::TRAILING_CONTENT) why = "goes on after its end";
    if (error_ == simdjson::DEPTH_ERROR) return {ErrorKind::kData, Formatted("nests over {} deep", kMaxJsonDepth)};
    size_t from = at - std::min(at, kShownBefore);
    while (from > 0 && (text_[from] & 0xC0) == 0x80) --from;
    Error error(ErrorKind::kData, Formatted("{}, near {}", why, Excerpt(text_.substr(from))));
    if (error_ != simdjson::UTF8_ERROR) return error;
    return std::move(error).WithHint("name the file's encoding with --from-encoding, such as windows-1252");
  }

 private:
  void Push(JsonKind kind, std::string_view text) { tokens_.AppendValue(JsonToken::Scalar(kind, text)); }
  bool Escaped(std::string_view text) const { return escapes_ && text.contains('\\'); }

  [[noreturn]] void Fail(const char* at, simdjson::error_code code) {
    fault_ = at;
    throw simdjson::simdjson_error(code);
  }

  [[gnu::always_inline]] void Add(ondemand::value& value, int depth) {
    const std::string_view raw = value.raw_json_token();
    const char first = *raw.data();
    if (first == '{' || first == '[') return AddContainer(value, raw.data(), depth);
    // The token past the last has no sound size.
    if (first == ',') Fail(raw.data(), simdjson::TAPE_ERROR);
    const std::string_view token = WithoutTrailingBlanks(raw);
    if (first == '"') {
      const std::string_view inner(token.data() + 1, token.size() - 2);
      if (Escaped(inner)) return Push(JsonKind::kString, value.get_string().value());
      value.get_raw_json_string().value();  // A string that is only passed over could be taken for a key.
      return Push(JsonKind::kString, inner);
    }
    if (token == "null") return Push(JsonKind::kNull, token);
    if (token == "true" || token == "false") return Push(JsonKind::kBoolean, token);
    if (!IsJsonNumber(token) && !IsNonFiniteWord(token)) Fail(raw.data(), simdjson::TAPE_ERROR);
    Push(JsonKind::kNumber, token);
  }

  [[gnu::noinline]] void AddContainer(ondemand::value value, const char* start, int depth) {
    if (depth == kMaxJsonDepth) Fail(start, simdjson::DEPTH_ERROR);
    const size_t own = tokens_.size() / sizeof(JsonToken);
    Push(*start == '{' ? JsonKind::kObject : JsonKind::kArray, {start, start});
    if (*start == '{') {
      for (auto next : value.get_object()) {
        ondemand::field member = std::move(next);
        const std::string_view key = member.escaped_key();
        Push(JsonKind::kString, Escaped(key) ? member.unescaped_key().value() : key);
        Add(member.value(), depth + 1);
      }
    } else {
      for (auto item : value.get_array()) Add(item.value(), depth + 1);
    }
    const std::span<JsonToken> tokens = tokens_.as<JsonToken>();
    tokens[own].kind_and_span += static_cast<uint32_t>(tokens.size() - own - 1) * JsonToken::kSpanUnit;
  }

  ondemand::parser parser_;
  ondemand::document document_;
  Buffer tokens_;
  std::string_view text_;
  bool escapes_ = false;
  simdjson::error_code error_ = simdjson::SUCCESS;
  const char* fault_ = nullptr;
};

JsonTokenizer::JsonTokenizer() : parser_(std::make_unique<Parser>()) {}
JsonTokenizer::~JsonTokenizer() = default;

const JsonToken* JsonTokenizer::Read(std::string_view text) { return parser_->Read(text); }
Error JsonTokenizer::WhyNot() const { return parser_->WhyNot(); }

}  // namespace penstock
