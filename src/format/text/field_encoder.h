#pragma once

#include <string>
#include <string_view>

#include "format/text/scan.h"
#include "format/text/value_speller.h"

namespace penstock {

// Makes one column's values into fields that read back as those values: quoted, escaped or refused.
class FieldEncoder {
 public:
  // The dialect must outlive it.
  FieldEncoder(const TextDialect& dialect, const Schema& schema, size_t column);

  const ValueSpeller& speller() const { return speller_; }
  // Whether every value of this type is its own field, as the speller has it.
  bool plain_scalars() const { return plain_scalars_; }
  // Whether a string is its own field, if it has none of special_bytes() and is not as long as NULL's marker or empty.
  bool plain_strings() const { return plain_strings_; }
  const ByteSet& special_bytes() const { return special_; }

  // Appends the field of a value that is not NULL.
  void Encode(const Vector& values, size_t row, Buffer& out) const;
  void EncodeText(std::string_view text, Buffer& out) const;

 private:
  void EncodeHiveNested(const Vector& values, size_t row, int depth, Buffer& out) const;
  // `more` are bytes that need care beside the dialect's own.
  void Escape(std::string_view text, std::string_view more, Buffer& out) const;
  bool Splits(std::string_view text) const;
  [[noreturn]] void Refuse(std::string_view text, std::string_view why) const;

  const TextDialect* dialect_;
  std::string name_;
  ValueSpeller speller_;
  bool first_;
  bool last_;
  ByteSet special_;
  bool plain_scalars_;
  bool plain_strings_;
};

}  // namespace penstock
