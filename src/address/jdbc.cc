#include "address/jdbc.h"

#include "address/config.h"
#include "address/jdbc_properties.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

SqliteAddress FromJdbcSqlite(const std::string& rest) {
  auto [path, query] = CutAt(rest, '?');
  if (path.starts_with("file:")) path = PercentDecode(path.substr(path.starts_with("file:///") ? 7 : 5));
  if (path.empty() || path.starts_with(':')) ThrowMalformedJdbc("jdbc:sqlite:PATH");
  JdbcProperties properties(SplitQuery(query, UrlEncoding::kNone));
  properties.Ignore(
      "busy_timeout cache cache_size journal_mode mmap_size shared_cache synchronous temp_store transaction_mode");
  properties.Refuse("foreign_keys", "a load always enforces foreign keys", "true on 1");
  properties.Refuse("date_class", "times are read and written as ISO 8601 text", "text");
  properties.Finish();
  return {path};
}

}  // namespace

std::pair<std::string, std::string> CutAt(const std::string& text, char separator) {
  const size_t at = text.find(separator);
  return {text.substr(0, at), at == std::string::npos ? "" : text.substr(at + 1)};
}

void ThrowMalformedJdbc(std::string_view form) {
  throw Error(ErrorKind::kUsage,
              "the JDBC URL is not of a form that penstock knows (it is not shown, as it may hold a password)")
      .WithHint(Formatted("write {}", form));
}

Url ParseJdbcServer(const std::string& scheme, const std::string& text, std::string_view form) {
  // Properties in the wrong place would become part of a name, which errors show.
  if (!text.starts_with("//") || text.find_first_of("=;?&") != std::string::npos) ThrowMalformedJdbc(form);
  return ParseUrl(scheme + ':' + text);
}

Address TranslateJdbc(const std::string& url, Config& config) {
  const auto [prefix, rest] = CutAt(url, ':');
  const std::string driver = Lower(prefix);
  if (driver == "postgresql") return FromJdbcPostgres(rest);
  if (driver == "mysql") return FromJdbcMysql(rest);
  if (driver == "mariadb") return FromJdbcMariadb(rest);
  if (driver == "sqlserver") return FromJdbcSqlServer(rest);
  if (driver == "jtds") return FromJdbcJtds(rest);
  if (driver == "sqlite") return FromJdbcSqlite(rest);
  if (driver == "oracle") return FromJdbcOracle(rest, config.FindOdbcDriver(driver));
  if (driver == "db2") return FromJdbcDb2(rest, config.FindOdbcDriver(driver));
  const std::vector<std::string> known = SplitAt("postgresql mysql mariadb sqlserver jtds sqlite oracle db2", ' ');
  const std::string near = DidYouMean(driver, known);
  const bool word = driver.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  throw Error(ErrorKind::kUsage, Formatted("penstock does not know URLs like jdbc:{}...", word ? driver + ':' : ""))
      .WithHint(near.empty() ? Formatted("it knows {}; other databases go through odbc:STRING", Join(known, ", "))
                             : near);
}

}  // namespace penstock
