#pragma once

#include <vector>

#include "core/batch.h"
#include "format/jsonl/shape.h"

namespace penstock {

// How a string becomes bytes.
enum class BytesSpelling : uint8_t {
  kEncoded,  // base64, as Spark and Hive have it; or \x and hexadecimal digits, as PostgreSQL has.
  kOwn,      // Its own UTF-8, for a string that the user casts.
};

// Turns the tokens of one column, or of a place inside it, into values of one type.
class TokenDecoder {
 public:
  // `guess` is the shape that the type was inferred from, or null if it is fixed. A guess takes only values that would
  // have led to it.
  TokenDecoder(const Type& type, const JsonShape* guess, BytesSpelling bytes);

  // Takes NULL, and what is plainly of the type. If it returns false, `out` may have part of the value; see Truncate().
  bool Append(const JsonToken& value, Vector& out) {
    if (value.kind() == JsonKind::kNull) {
      out.AppendNull();
      return true;
    }
    return append_(*this, value, out);
  }

  // Any value, for a builder to fit or refuse. Throws if bytes are not spelled as such.
  Value Read(const JsonToken& value, const Type& type, ValueArena& arena) const;

 private:
  using Appender = bool (*)(TokenDecoder&, const JsonToken&, Vector&);
  struct Appenders;

  Appender append_;
  bool guessed_;
  BytesSpelling bytes_;
  int scale_;
  Int128 least_ = 0;
  Int128 most_ = 0;
  KeyIndex fields_;
  std::vector<TokenDecoder> children_;
};

// Takes back all but the first rows, and any part of a value after them.
void Truncate(Vector& vector, size_t rows);

}  // namespace penstock
