#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/error.h"
#include "format/bcp/record.h"

// What the two forms of format files have in common. What reads them throws if they make no sense.
namespace penstock {

inline constexpr size_t kMostBcpFields = 10'000;

// A column's type, as a format file gives it.
struct TypeTerms {
  std::string name{};  // Such as SQLINT. If it is empty, the column is the field's characters.
  std::optional<size_t> length{};
  std::optional<size_t> precision{};
  std::optional<size_t> scale{};
};

// Sets the type of a field that has all else.
void SetFieldType(const TypeTerms& terms, BcpField& field);
// The name that the XML form has for it.
std::string_view TermFor(const TsqlType& type);

// Adds the column that a field with its type set gives.
void AddColumnOf(size_t field, bool not_null, BcpRecord& record);

// `what` names it for the error.
size_t ReadFigure(std::string_view digits, std::string_view what, size_t most);
size_t ReadPrefixBytes(std::string_view digits);

std::string EscapeTerm(std::string_view bytes);
std::string UnescapeTerm(std::string_view text);

BcpRecord ParseFormatLines(std::string_view text);
BcpRecord ParseFormatXml(std::string_view text);
std::string PrintFormatLines(const BcpRecord& record);
std::string PrintFormatXml(const BcpRecord& record);

}  // namespace penstock
