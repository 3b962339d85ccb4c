#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "db/load/load_connection.h"
#include "db/mysql/connection.h"

namespace penstock {

// The foreign keys around the tables of one load, as far as the catalog shows them to the login. MySQL checks a key row
// by row and cannot defer it, so where no order of the rows would do, the checks are off and this makes up for them.
class MysqlForeignKeys {
 public:
  explicit MysqlForeignKeys(MysqlConnection& connection) : connection_(&connection) {}

  std::vector<Referrer> Referrers(const HeldTable& held);

  // Takes over the checks of the table's keys, if it is in a cycle or refers to itself.
  void Consider(const HeldTable& held, const LoadIntent& intent);
  // Comes before each change to a table.
  void BeforeChanging(const std::string& table);
  // Throws, naming a row, if a key that the server has not checked is broken.
  void Verify();

 private:
  struct Key {
    std::string name;
    TableName child;
    TableName parent;
    std::vector<std::string> columns{};
    std::vector<std::string> parent_columns{};
    bool cascades = true;  // Unless the catalog says otherwise.

    bool operator==(const Key&) const = default;
  };

  std::vector<Key> Find(const std::string& condition);
  std::vector<Key> KeysTo(const TableName& parent);
  void Verify(const Key& key);

  MysqlConnection* connection_;
  std::map<std::string, std::vector<Key>> by_parent_database_;
  std::set<std::string> unchecked_tables_;
  std::vector<Key> unchecked_keys_;
  bool checking_ = true;
};

}  // namespace penstock
