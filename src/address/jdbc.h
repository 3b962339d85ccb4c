#pragma once

#include <string>
#include <string_view>

#include "address/address.h"

namespace penstock {

// The place that a JDBC URL names. `url` is what follows "jdbc:". Throws a usage error, which quotes no secret.
Address TranslateJdbc(const std::string& url, Config& config);

// One for each Java driver. `rest` is what follows the driver's prefix and its colon.
Url FromJdbcPostgres(const std::string& rest);
Url FromJdbcMysql(const std::string& rest);
Url FromJdbcMariadb(const std::string& rest);
Url FromJdbcSqlServer(const std::string& rest);
Url FromJdbcJtds(const std::string& rest);
OdbcAddress FromJdbcOracle(const std::string& rest, const std::string& driver);
OdbcAddress FromJdbcDb2(const std::string& rest, const std::string& driver);

// The parts of `text` before and after its first `separator`.
std::pair<std::string, std::string> CutAt(const std::string& text, char separator);

[[noreturn]] void ThrowMalformedJdbc(std::string_view form);

// Reads "//[user[:password]@]hosts[/database]". `form` is the whole URL's, for the error.
Url ParseJdbcServer(const std::string& scheme, const std::string& text, std::string_view form);

}  // namespace penstock
