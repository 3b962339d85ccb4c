#pragma once

#include <string>
#include <vector>

#include "db/load/target.h"
#include "db/mysql/value_check.h"

namespace penstock {

enum class MysqlRoute : uint8_t { kLoadData, kInsert };

// Spells rows as the lines of LOAD DATA, or as the values of INSERT.
class MysqlRowEncoder {
 public:
  MysqlRowEncoder(MysqlRoute route, const std::string& table, std::vector<TargetColumn> targets);

  MysqlRoute route() const { return route_; }
  // LOAD DATA's statement, or what comes before the rows of an INSERT.
  const std::string& statement() const { return statement_; }

  // Ends the row with a line feed, or with a comma. Throws for a value that the server would take for another.
  void Append(const Batch& batch, size_t row, std::string& out) const;

 private:
  void AppendValue(const Vector& values, size_t row, const TargetColumn& target, std::string& out) const;

  MysqlRoute route_;
  std::vector<TargetColumn> targets_;
  std::vector<MysqlValueCheck> checks_;
  std::string statement_;
};

}  // namespace penstock
