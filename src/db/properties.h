#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

// KEY=value;KEY={value with ; and }}}, as ODBC and SQL Server's JDBC driver spell their settings.
namespace penstock {

using Properties = std::vector<std::pair<std::string, std::string>>;

// Drops the blanks around keys and values. Throws a usage error that quotes nothing, since a mistyped password may be
// anywhere in the text.
Properties SplitProperties(std::string_view text);

std::string JoinProperties(const Properties& properties);

}  // namespace penstock
