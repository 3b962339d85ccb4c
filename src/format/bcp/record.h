#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/schema.h"
#include "tsql/types.h"

// How a row lies in one of bcp's files: what a format file says, and what -n, -N, -c and -w imply.
namespace penstock {

inline constexpr size_t kLongestBcpRow = size_t{1} << 30;

enum class FieldForm : uint8_t {
  kNative,  // The binary value of its type, which is not text.
  kChar,    // Characters in a code page, whatever its type.
  kWide,    // The same in UTF-16.
};

// A length prefix, if it has one; then the value; then a terminator, if it has one.
struct BcpField {
  FieldForm form = FieldForm::kNative;
  TsqlType type{};
  size_t prefix_bytes = 0;
  size_t length = 0;  // With no prefix and no terminator, its width. Otherwise a limit that is not enforced, or 0.
  std::string terminator{};
  std::string collation{};  // Gives the code page of a kChar field.
  std::string name{};

  bool has_fixed_width() const { return prefix_bytes == 0 && terminator.empty(); }
  // The size of every value that is not NULL, if its type has one; or 0.
  size_t native_bytes() const;
  // Only its values tell a native decimal's precision and scale.
  bool is_unsized_decimal() const { return type.wire == TdsType::kDecimal && type.precision == 0; }
};

struct BcpRecord {
  std::vector<BcpField> fields;
  Schema schema{};
  std::vector<size_t> sources{};  // For each column, its field. Other fields are skipped.
};

// Those of bcp -n or -N, and of -c or -w. `characters` is kChar or kWide. A type that SQL Server lacks is taken for the
// one that a load would give it, and a nested one for JSON text.
BcpRecord NativeRecord(const Schema& schema, FieldForm characters);
BcpRecord TextRecord(const Schema& schema, FieldForm characters, std::string_view delimiter,
                     std::string_view terminator);

// Throws unless a script's table tells how bcp has laid it out in a native file.
void RequireNativeLayout(const Schema& declared);

}  // namespace penstock
