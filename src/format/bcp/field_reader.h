#pragma once

#include <string>

#include "format/bcp/record.h"
#include "format/text/field_decoder.h"
#include "tsql/cell_decoder.h"
#include "tsql/code_page.h"

namespace penstock {

// How the characters of a kChar field are encoded.
struct FieldEncoding {
  std::string name;
  std::shared_ptr<const CodePage> page{};  // Null for UTF-8.

  // Takes iconv's name. Throws a usage error if it is no code page.
  static FieldEncoding Named(const std::string& name);
};

// Takes the cells of one field to a builder. For one thread at a time; the field and the encoding must outlive it.
class FieldReader {
 public:
  FieldReader(const BcpField& field, const FieldEncoding& encoding);

  // Returns the bytes of the strings. Throws for bytes that are no value of the field's, without saying where.
  size_t Decode(CellColumn cells, ColumnBuilder& out);

 private:
  template <class Native>
  void DecodeNative(CellColumn cells);
  // Gives the cells in UTF-8. They last until the next call.
  CellColumn Transcode(CellColumn cells);
  bool AppendUtf8(std::string_view bytes);
  [[noreturn]] void Refuse(std::string_view bytes) const;

  const BcpField* field_;
  const FieldEncoding* encoding_;
  CellDecoder decoder_;
  FieldDecoder spelled_;
  Buffer gathered_;
  Buffer utf8_;
  Buffer cells_;
};

}  // namespace penstock
