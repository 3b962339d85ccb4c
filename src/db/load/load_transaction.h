#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "db/load/database_sink.h"

namespace penstock {

// What the tables of one job share: the connection that holds them all and commits them together, their order, and the
// care of their staging tables. Destroying it uncommitted undoes everything. For one thread at a time.
class LoadTransaction {
 public:
  struct Table {
    HeldTable held;
    bool already_done = false;  // The run ID was committed before.
  };

  LoadTransaction(DatabaseDestination destination, WriteOptions options, const CancelToken& cancel);
  LoadTransaction(const LoadTransaction&) = delete;
  LoadTransaction& operator=(const LoadTransaction&) = delete;
  ~LoadTransaction();

  const DatabaseDestination& destination() const { return destination_; }
  const WriteOptions& options() const { return options_; }
  LoadConnection& connection() { return *connection_; }

  // The result lasts as long as this does.
  Table& Hold(const std::string& typed);
  // The held tables' numbers, each after those that it has a foreign key to.
  std::vector<size_t> Order();
  bool HasRows(const std::string& from);
  // Throws if emptying the table would change one that is not being replaced too.
  void RefuseCascades(const Table& table);

  // Comes before the first change, and does nothing after that: tidies up, and empties the tables that are replaced.
  void Begin();

  // Makes a staging table, on a connection whose statements commit by themselves, and returns that connection; or null
  // if the server has none to spare and the table can be loaded without.
  LoadConnection* TryStage(const HeldTable& held, const std::string& definition);

  void RecordRun(const HeldTable& held);
  void Commit();

 private:
  std::vector<Table*> Pending();
  void DropStaging() noexcept;

  DatabaseDestination destination_;
  WriteOptions options_;
  const CancelToken* cancel_;
  std::unique_ptr<LoadConnection> connection_;
  std::unique_ptr<LoadConnection> stager_;  // Other connections must be able to see a staging table.
  std::deque<Table> tables_;
  std::vector<TableName> staged_;
  std::vector<size_t> order_;
  bool begun_ = false;
};

}  // namespace penstock
