#pragma once

#include <cstdint>
#include <format>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/cancel.h"
#include "core/text.h"
#include "db/load/target.h"

// What a database must offer for rows to be loaded into it. The modes, and all that makes them atomic, are built on
// this by OpenDatabaseSink(). Strings called `table` are SQL, quoted and qualified.
namespace penstock {

// One bulk load, which has its connection to itself until Finish(). For one thread at a time.
// If the server names the row that it refuses, the error has its number within this load as its row.
class RowLoader {
 public:
  virtual ~RowLoader() = default;

  // Returns the bytes that it sent.
  virtual size_t Write(const Batch& batch) = 0;
  // Returns the rows that the server says it stored.
  virtual int64_t Finish() = 0;
};

struct HeldTable {
  std::string table;
  std::string display;
  std::string runs_table;       // Where run IDs are kept, in the same schema.
  std::string staging_table{};  // Where it would be loaded in parallel, if the database can do that.
  std::optional<TargetTable> existing{};
  bool has_runs_table = false;
  // CREATE TABLE ends the transaction. A new table is then always staged, and has its key from the start.
  bool ddl_commits = false;
};

// Every wait ends when the connection's token is cancelled. Destroying it rolls back. For one thread at a time.
class LoadConnection {
 public:
  virtual ~LoadConnection() = default;

  // Begins the transaction, and finds the table that `typed` names or would name. Keeps other penstock runs away from
  // that name for as long as the connection lives, waiting for any that has it.
  virtual HeldTable Hold(const std::string& typed, const std::function<void(const std::string&)>& notify) = 0;
  // Drops the staging tables beside the held one whose runs have died. Call it before any change.
  virtual void ClearStaging() {}

  // Whether this database and a source of that dialect both keep times as text.
  virtual bool SharesTextTimes(const std::string& /*dialect*/) const { return false; }

  virtual std::string QuoteName(const std::string& name) const = 0;
  virtual std::string QuoteText(const std::string& text) const = 0;
  // Returns the rows that it changed. Before Hold(), each statement commits by itself.
  virtual int64_t Execute(const std::string& statement) = 0;
  // The first row as text, or nothing.
  virtual std::vector<std::string> QueryRow(const std::string& statement) = 0;

  virtual TargetTable Describe(const std::string& table) = 0;

  // The closest type that holds every value of the column; its own, if that is from this `dialect`. Throws if none
  // does.
  virtual std::string SqlTypeFor(const Column& column, const std::string& dialect) = 0;

  // The same for a column of the primary key.
  virtual std::string SqlKeyTypeFor(const Column& column, const std::string& dialect) {
    return SqlTypeFor(column, dialect);
  }

  // `targets` and `types` describe the columns of the batches.
  virtual std::unique_ptr<RowLoader> StartLoad(const std::string& table, const std::vector<TargetColumn>& targets,
                                               const std::vector<Type>& types) = 0;

  // Gives the staging table the held one's name and this primary key, which may be empty. Only databases that offer a
  // staging table need it.
  virtual void PromoteStaging(const std::string& /*key_sql*/) {}

  // Makes an empty temporary table with these columns of the held one, and returns it.
  virtual std::string CreateScratch(const std::string& columns_sql) = 0;
  // Lets the planner know what the scratch table holds.
  virtual void Analyze(const std::string& scratch) { Execute("ANALYZE " + scratch); }
  // Sets columns of `table`, as t, in the rows that match one of `scratch`, as s. Returns how many did.
  virtual int64_t UpdateFrom(const std::string& table, const std::string& scratch,
                             const std::vector<std::string>& assignments, const std::string& match) {
    return Execute(
        std::format("UPDATE {} AS t SET {} FROM {} AS s WHERE {}", table, Join(assignments, ", "), scratch, match));
  }
  // Inserts the query's rows into those columns of the held table, whatever counters they have.
  virtual int64_t InsertFrom(const std::string& columns_sql, const std::string& query) = 0;
  // The tables, other than the held one, whose rows would be deleted or changed with its rows.
  virtual std::vector<std::string> CascadesTo() = 0;
  virtual void DeleteAll() = 0;
  // Makes the counters of these columns go on from their highest values. Returns warnings.
  virtual std::vector<std::string> AdvanceCounters(const std::vector<TargetColumn>& /*loaded*/) { return {}; }

  // Cannot be cancelled. If the answer is lost, it finds out what happened before it throws, or says that the server
  // cannot tell.
  virtual void Commit() = 0;
};

// Connects anew each time, on any thread once the first call has returned. The token must outlive the connection.
using LoadConnector = std::function<std::unique_ptr<LoadConnection>(const CancelToken&)>;

}  // namespace penstock
