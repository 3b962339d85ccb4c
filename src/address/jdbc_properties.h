#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "db/properties.h"

namespace penstock {

// The properties of a JDBC URL, each of which must be taken, ignored or refused by name. Case does not matter, and the
// last of a name wins. `names` has spaces between the spellings of one property, or between several properties.
// Errors are usage errors, and quote no value.
class JdbcProperties {
 public:
  explicit JdbcProperties(const Properties& properties);

  std::optional<std::string> Take(std::string_view names);
  // In lower case. `choices` has spaces between them.
  std::optional<std::string> TakeChoice(std::string_view names, std::string_view choices);
  std::optional<bool> TakeFlag(std::string_view names);
  // Adds the property to `to` as `key`, if it is there.
  void Pass(std::string_view names, const std::string& key, Properties& to);
  // Adds each of several under its own name.
  void PassEach(std::string_view names, Properties& to);

  void Ignore(std::string_view names) { Take(names); }
  // Refuses each unless its value is one of `harmless`, which ask for what penstock does anyway.
  void Refuse(std::string_view names, const std::string& hint, std::string_view harmless = "");
  // Refuses any that is left.
  void Finish() const;

  static Error Refusal(std::string_view name, std::string hint);

 private:
  struct Entry {
    std::string name;
    std::string value;
    bool taken = false;
  };

  std::vector<Entry> entries_;
  std::vector<std::string> known_;
};

enum class UrlEncoding : uint8_t { kNone, kForm };

// Throws for such as user=me;password=x, where a server would quote the password as a part of the user's name.
void RefuseStrayPassword(const Properties& query);

// key=value&key=value. A key alone has an empty value.
Properties SplitQuery(std::string_view query, UrlEncoding encoding);

}  // namespace penstock
