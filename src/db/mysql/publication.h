#pragma once

#include <string>
#include <vector>

#include "db/load/load_connection.h"
#include "db/mysql/connection.h"

namespace penstock {

// The end of a load: a COMMIT for the tables that existed, then one RENAME for the new ones, which no transaction can
// hold. So all that could make the second fail is tried before the first.
class MysqlPublication {
 public:
  explicit MysqlPublication(MysqlConnection& connection) : connection_(&connection) {}

  // Comes before any change, and before a new table's staging table is made. Throws if that could not get its name.
  void Expect(const HeldTable& held);
  // If it throws after anything was published, the error says what was.
  void Commit();

 private:
  void Rename();

  MysqlConnection* connection_;
  std::vector<std::string> existing_;  // As messages name them.
  std::vector<HeldTable> new_;
};

}  // namespace penstock
