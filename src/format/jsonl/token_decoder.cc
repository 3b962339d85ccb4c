#include "format/jsonl/token_decoder.h"

#include <simdutf.h>

#include <algorithm>

#include "core/formatted.h"
#include "format/jsonl/scalars.h"
#include "format/text/plain_values.h"

namespace penstock {
namespace {

bool AppendBytesOf(const JsonToken& value, BytesSpelling spelling, Buffer& out) {
  const std::string_view text = value.text();
  if (value.kind() != JsonKind::kString) return false;
  if (spelling == BytesSpelling::kOwn) {
    out.Append(text);
  } else if (text.starts_with("\\x")) {
    const std::optional<std::string> bytes = FromHex(text.substr(2));
    if (!bytes) return false;
    out.Append(*bytes);
  } else {
    // Plain words could pass for base64 that is less strict.
    char* const to = out.Room(text.size());
    const simdutf::result result = simdutf::base64_to_binary(text.data(), text.size(), to, simdutf::base64_default,
                                                             simdutf::last_chunk_handling_options::strict);
    if (result.error != simdutf::SUCCESS || simdutf::base64_length_from_binary(result.count) != text.size())
      return false;
    out.EndAt(to + result.count);
  }
  return true;
}

template <class Real>
std::optional<Real> RealOf(const JsonToken& value) {
  const bool quoted = value.kind() == JsonKind::kString && IsQuotedNonFinite(value.text());
  return quoted || value.kind() == JsonKind::kNumber ? ReadReal<Real>(value.text()) : std::nullopt;
}

// Ends a string that was appended to the vector's bytes.
void EndBytes(Vector& out) { out.AppendString({}); }

}  // namespace

struct TokenDecoder::Appenders {
  static bool Nothing(TokenDecoder& /*self*/, const JsonToken& /*value*/, Vector& /*out*/) { return false; }

  static bool Boolean(TokenDecoder& /*self*/, const JsonToken& value, Vector& out) {
    out.Append<uint8_t>(*value.data == 't' ? 1 : 0);
    return value.kind() == JsonKind::kBoolean;
  }

  template <class T, bool kWhole>
  static bool Scaled(TokenDecoder& self, const JsonToken& value, Vector& out) {
    if (value.kind() != JsonKind::kNumber) return false;
    int64_t small = 0;
    const std::optional<Int128> scaled = ParsePlainScaled(value.data, value.size, kWhole ? 0 : self.scale_, small)
                                             ? small
                                             : ReadScaled(value.text(), self.scale_);
    if (!scaled || *scaled < self.least_ || *scaled > self.most_) return false;
    out.Append(static_cast<T>(*scaled));
    return true;
  }

  template <class T>
  static Appender Scaled(int scale) {
    return scale == 0 ? Scaled<T, true> : Scaled<T, false>;
  }

  template <class T>
  static bool Real(TokenDecoder& /*self*/, const JsonToken& value, Vector& out) {
    const std::optional<T> real = RealOf<T>(value);
    out.Append(real.value_or(0));
    return real.has_value();
  }

  template <class T, TypeId kId>
  static bool Time(TokenDecoder& /*self*/, const JsonToken& value, Vector& out) {
    if (value.kind() != JsonKind::kString) return false;
    PlainTime time = ReadTime(value.text());
    if (kId == TypeId::kTimestampNanos && time.id == TypeId::kTimestamp) time = {kId, time.value * kNanosPerMicro};
    out.Append(static_cast<T>(time.value));
    return time.id == kId;
  }

  static bool String(TokenDecoder& /*self*/, const JsonToken& value, Vector& out) {
    if (value.kind() != JsonKind::kString) return false;
    CopyPadded(out.bytes().Extend(value.size), value.data, value.size);
    EndBytes(out);
    return true;
  }

  // The same whether the column was inferred or given, so that a table's later rows are like its first.
  static bool AnyText(TokenDecoder& self, const JsonToken& value, Vector& out) {
    if (String(self, value, out)) return true;
    AppendJson(value, out.bytes());
    EndBytes(out);
    return true;
  }

  static bool Bytes(TokenDecoder& self, const JsonToken& value, Vector& out) {
    if (!AppendBytesOf(value, self.bytes_, out.bytes())) return false;
    EndBytes(out);
    return true;
  }

  static bool List(TokenDecoder& self, const JsonToken& value, Vector& out) {
    if (value.kind() != JsonKind::kArray) return false;
    for (const JsonToken* item = value.begin(); item != value.end(); item = item->end()) {
      if (!self.children_.front().Append(*item, out.child())) return false;
    }
    out.EndList();
    return true;
  }

  static bool Map(TokenDecoder& self, const JsonToken& value, Vector& out) {
    if (value.kind() != JsonKind::kObject || (self.guessed_ && FindRepeatedKey(value))) return false;
    Vector& entries = out.child();
    const bool quoted = entries.child(0).storage() == Storage::kBytes || entries.child(0).type().is_temporal();
    for (const JsonToken* key = value.begin(); key != value.end(); key = key[1].end()) {
      const JsonKind kind = !quoted && IsJsonNumber(key->text()) ? JsonKind::kNumber : JsonKind::kString;
      if (!self.children_[0].Append(JsonToken::Scalar(kind, key->text()), entries.child(0))) return false;
      if (!self.children_[1].Append(key[1], entries.child(1))) return false;
      entries.EndStruct();
    }
    out.EndList();
    return true;
  }

  // A field has had its value if it is longer than the struct.
  static bool Struct(TokenDecoder& self, const JsonToken& value, Vector& out) {
    if (value.kind() != JsonKind::kObject) return false;
    size_t field = KeyIndex::kNone;
    size_t filled = 0;
    for (const JsonToken* key = value.begin(); key != value.end(); key = key[1].end(), ++filled) {
      field = self.fields_.Find(key->text(), field + 1);
      if (field == KeyIndex::kNone && !self.guessed_) field = self.fields_.FindIgnoringCase(key->text());
      if (field == KeyIndex::kNone || out.child(field).size() > out.size()) return false;
      if (!self.children_[field].Append(key[1], out.child(field))) return false;
    }
    for (size_t i = 0; filled < self.children_.size() && i < self.children_.size(); ++i) {
      if (out.child(i).size() == out.size()) out.child(i).AppendNull();
    }
    out.EndStruct();
    return true;
  }

  static Appender For(const Type& type) {
    switch (type.id) {
      case TypeId::kBoolean:
        return Boolean;
      case TypeId::kFloat:
        return Real<float>;
      case TypeId::kDouble:
        return Real<double>;
      case TypeId::kString:
        return String;
      case TypeId::kBinary:
        return Bytes;
      case TypeId::kDate:
        return Time<int32_t, TypeId::kDate>;
      case TypeId::kTimestamp:
        return Time<int64_t, TypeId::kTimestamp>;
      case TypeId::kTimestampTz:
        return Time<int64_t, TypeId::kTimestampTz>;
      case TypeId::kTimestampNanos:
        return Time<Int128, TypeId::kTimestampNanos>;
      case TypeId::kList:
        return List;
      case TypeId::kMap:
        return Map;
      case TypeId::kStruct:
        return Struct;
      default:
        if (type.storage() == Storage::kInt32) return Scaled<int32_t>(type.scale);
        return type.storage() == Storage::kInt64 ? Scaled<int64_t>(type.scale) : Scaled<Int128>(type.scale);
    }
  }
};

TokenDecoder::TokenDecoder(const Type& type, const JsonShape* guess, BytesSpelling bytes)
    : append_(Appenders::For(type)),
      guessed_(guess != nullptr),
      bytes_(bytes),
      scale_(type.scale),
      fields_(type.names) {
  if (guessed_ && guess->is_null()) append_ = Appenders::Nothing;
  if (guessed_ ? guess->is_json_text() : type.id == TypeId::kString) append_ = Appenders::AnyText;
  if (type.is_integer()) {
    most_ = (Int128{1} << ((8 << (std::to_underlying(type.id) - std::to_underlying(TypeId::kInt8))) - 1)) - 1;
    least_ = -most_ - 1;
  } else if (type.id == TypeId::kDecimal) {
    most_ = kPowersOfTen[type.precision] - 1;
    least_ = -most_;
  } else if (type.id == TypeId::kMap) {
    children_.emplace_back(type.key(), nullptr, bytes);
    children_.emplace_back(type.value(), guessed_ ? &guess->child() : nullptr, bytes);
  } else {
    for (size_t i = 0; i < type.children.size(); ++i)
      children_.emplace_back(type.children[i], guessed_ ? &guess->child(i) : nullptr, bytes);
  }
}

Value TokenDecoder::Read(const JsonToken& value, const Type& type, ValueArena& arena) const {
  return JsonValueOf(value, type, arena, [&](const JsonToken& leaf, const Type& wanted) -> std::optional<Value> {
    const auto as_value = [&](double real) { return Value::Real(real, leaf.text()); };
    if (wanted.id == TypeId::kFloat) return RealOf<float>(leaf).transform(as_value);
    if (wanted.id == TypeId::kDouble) return RealOf<double>(leaf).transform(as_value);
    if (wanted.storage() != Storage::kBytes || (wanted.id == TypeId::kString && leaf.kind() == JsonKind::kString))
      return std::nullopt;
    Buffer bytes;
    if (wanted.id == TypeId::kBinary && AppendBytesOf(leaf, bytes_, bytes))
      return Value::Bytes(arena.Keep(std::string(bytes.view())));
    AppendJson(leaf, bytes);
    if (wanted.id == TypeId::kString) return Value::Text(arena.Keep(std::string(bytes.view())));
    throw Error(ErrorKind::kData,
                Formatted("holds {}, which is neither base64 nor \\x and hexadecimal digits", Excerpt(bytes.view())));
  });
}

void Truncate(Vector& vector, size_t rows) {
  const size_t extra = vector.size() - rows;
  uint8_t* const valid = vector.Prepare<char>(0).valid - extra;
  const auto nulls = static_cast<size_t>(std::count(valid, valid + extra, 0));
  std::fill_n(valid, extra, 1);
  vector.Added(0 - extra, 0 - nulls);
  const size_t inner = vector.has_offsets() ? vector.offsets()[rows] : rows;
  if (vector.storage() == Storage::kBytes) vector.bytes().Resize(inner);
  for (size_t i = 0; i < vector.children().size(); ++i) Truncate(vector.child(i), inner);
}

}  // namespace penstock
