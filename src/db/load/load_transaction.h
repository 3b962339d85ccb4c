#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "db/load/database_sink.h"
#include "db/load/table_order.h"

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
  // For one of two names that differ only in letter case.
  Table& HoldExactly(const TableName& name);

  // The held tables' numbers, each after those that it has a foreign key to.
  std::vector<size_t> Order();
  bool HasRows(const std::string& from);
  // Throws if emptying the table would change one that is not being replaced too.
  void RefuseCascades(const Table& table);

  // Throws unless a table that was empty, or was emptied, has that many rows. Another's trigger may have filled it.
  void RequireRows(const HeldTable& held, int64_t rows);

  // Comes before the first change, and does nothing after that: tidies up, and empties the tables that are replaced.
  void Begin();

  // Makes a staging table, on a connection whose statements commit by themselves, and returns that connection; or null
  // if the server has none to spare and the table can be loaded without.
  LoadConnection* TryStage(const HeldTable& held, const std::string& definition);

  void RecordRun(const HeldTable& held);
  void Commit();

 private:
  Table& Add(HeldTable held);
  std::vector<size_t> Pending();
  void Empty(const std::vector<size_t>& tables);
  void DropStaging() noexcept;

  DatabaseDestination destination_;
  WriteOptions options_;
  const CancelToken* cancel_;
  std::unique_ptr<LoadConnection> connection_;
  std::unique_ptr<LoadConnection> stager_;  // Other connections must be able to see a staging table.
  std::deque<Table> tables_;
  std::vector<TableName> staged_;
  TableOrder order_;
  bool begun_ = false;
};

}  // namespace penstock
