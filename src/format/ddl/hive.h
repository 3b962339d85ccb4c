#pragma once

#include <optional>
#include <string>

#include "core/declaration.h"
#include "core/schema.h"

// Hive's types, names and strings.
namespace penstock {

// Nothing if Hive has no such type. Throws for a struct, a map or a union, and for figures that it does not take.
std::optional<Column> MapHiveDeclaration(const Declaration& declaration);

// The type that holds every value of the column; its own, if `dialect` is Hive's.
std::string HiveTypeFor(const Column& column, const std::string& dialect);

// These throw if Hive takes no such name, in quotes or not.
std::string QuoteHiveColumn(const std::string& name);
std::string QuoteHiveTable(const std::string& name);

std::string QuoteHiveText(std::string_view text);

}  // namespace penstock
