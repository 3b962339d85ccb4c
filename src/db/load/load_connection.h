#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/cancel.h"
#include "core/formatted.h"
#include "core/table_name.h"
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
  TableName name;
  std::string table;
  std::string display;
  std::string runs_table;       // Where run IDs are kept, in the same schema.
  std::string staging_table{};  // Where it would be loaded in parallel, if the database can do that.
  std::optional<TargetTable> existing{};
  bool has_runs_table = false;
  bool has_schema = true;  // If not, CREATE SCHEMA must come first.
};

struct LoadTraits {
  bool schemas = false;  // A copy keeps its source's schema, and CREATE SCHEMA can be rolled back.
  // CREATE TABLE ends the transaction. A new table is then always staged, and has its key from the start.
  bool ddl_commits = false;
  std::optional<std::string_view> text_times_dialect{};  // Its own, if it keeps times as text.
  std::string_view text_type = "text";                   // For the names in the table of run IDs.
  // For a load into an existing table that starts again because a column's values outgrew their type.
  std::string_view savepoint = "SAVEPOINT penstock";
  std::string_view back_to_savepoint = "ROLLBACK TO SAVEPOINT penstock";
  bool tells_case_apart = false;  // It can hold both T and t, and has HoldExactly().
};

// A table with a foreign key to another.
struct Referrer {
  std::string table;        // Spelled as its own HeldTable would spell it.
  bool cascades;            // Deleting rows of the other would delete or change rows of it.
  bool deferrable = false;  // Its keys to the other are checked only at the commit.
};

// What is about to be done to a held table.
struct LoadIntent {
  bool only_adds;  // No row is deleted or updated.
  bool in_cycle;   // Foreign keys lead from it, through other held tables, back to it.
};

// Every wait ends when the connection's token is cancelled. Destroying it rolls back. For one thread at a time.
class LoadConnection {
 public:
  virtual ~LoadConnection() = default;

  virtual LoadTraits traits() const = 0;

  // Finds the table that `typed` names or would name. Keeps other penstock runs away from that name for as long as the
  // connection lives, waiting for any that has it. The first call begins the transaction, which all held tables share.
  virtual HeldTable Hold(const std::string& typed, const std::function<void(const std::string&)>& notify) = 0;
  // The same, but a table whose name is in another letter case is another table.
  virtual HeldTable HoldExactly(const TableName& name, const std::function<void(const std::string&)>& notify) {
    return Hold(name.quoted(), notify);
  }
  // Whether there is such a table. It may keep other runs from that name too.
  virtual bool Has(const TableName& name, const std::function<void(const std::string&)>& notify) {
    return Hold(name.quoted(), notify).existing.has_value();
  }
  // Drops the staging tables beside the held one whose runs have died. It is called before any change, once for each
  // schema, and after every Hold().
  virtual void ClearStaging(const HeldTable& /*held*/) {}
  // Follows that, for each table, and is still before any change. Throws if it can tell that the load would fail.
  virtual void Prepare(const HeldTable& /*held*/, const LoadIntent& /*intent*/) {}
  // After a failure or a cancellation, drops this run's staging tables without waiting for its rollback. Returns false
  // if that is left to ClearStaging() on a later connection.
  virtual bool DropOwnStaging() { return false; }

  virtual std::string QuoteName(const std::string& name) const = 0;
  virtual std::string QuoteText(const std::string& text) const = 0;
  // Returns the rows that it changed. Before Hold(), each statement commits by itself.
  virtual int64_t Execute(const std::string& statement) = 0;
  // The first row as text, or nothing.
  virtual std::vector<std::string> QueryRow(const std::string& statement) = 0;

  // Makes "SELECT ..." give no more than its first row.
  virtual std::string FirstRowOf(const std::string& select) const { return select + " LIMIT 1"; }
  // Makes "SELECT ..." wait for the rows that other transactions are adding, where the database can.
  virtual std::string Locking(const std::string& select) const { return select; }
  // What to select from, or delete from, to reach the table's rows but not those of tables that inherit from it.
  virtual std::string OwnRows(const HeldTable& held) const { return held.table; }
  virtual std::string IsNull(const std::string& column) const { return column + " IS NULL"; }
  // The condition that two columns of one type differ, of which either may be NULL.
  virtual std::string Differ(const std::string& a, const std::string& b) const {
    return Formatted("CAST({} AS text) IS DISTINCT FROM CAST({} AS text)", a, b);
  }
  // Another run may be making the same table of run IDs.
  virtual void CreateIfMissing(const std::string& table, const std::string& definition) {
    Execute(Formatted("CREATE TABLE IF NOT EXISTS {} ({})", table, definition));
  }

  // `table` is the held one's own, or its staging table.
  virtual TargetTable Describe(const HeldTable& held, const std::string& table) = 0;

  // The closest type that holds every value of the column; its own, if that is from this `dialect`. Throws if none
  // does.
  virtual std::string SqlTypeFor(const Column& column, const std::string& dialect) = 0;

  // The same for a column of the primary key.
  virtual std::string SqlKeyTypeFor(const Column& column, const std::string& dialect) {
    return SqlTypeFor(column, dialect);
  }

  // The types of all the columns of a new table, for a database whose limits are on their sum.
  virtual std::vector<std::string> SqlTypesFor(const Schema& schema, const std::vector<std::string>& key) {
    std::vector<std::string> types;
    types.reserve(schema.columns.size());
    for (const Column& column : schema.columns) {
      types.push_back(std::ranges::contains(key, column.name) ? SqlKeyTypeFor(column, schema.dialect)
                                                              : SqlTypeFor(column, schema.dialect));
    }
    return types;
  }

  // `targets` and `types` describe the columns of the batches.
  virtual std::unique_ptr<RowLoader> StartLoad(const std::string& table, const std::vector<TargetColumn>& targets,
                                               const std::vector<Type>& types) = 0;

  // Gives the staging table the held one's name and this primary key, which may be empty. Only databases that offer a
  // staging table need it.
  virtual void PromoteStaging(const HeldTable& /*held*/, const std::string& /*key_sql*/) {}

  // Makes an empty temporary table with these columns of the held one, and returns it. `name` is a plain word.
  virtual std::string CreateScratch(const HeldTable& held, const std::string& name, const std::string& columns_sql) = 0;
  // Lets the planner know what the scratch table holds.
  virtual void Analyze(const std::string& scratch) { Execute("ANALYZE " + scratch); }
  // Sets columns of `table`, as t, in the rows that match one of `scratch`, as s. Returns how many did.
  virtual int64_t UpdateFrom(const std::string& table, const std::string& scratch,
                             const std::vector<std::string>& assignments, const std::string& match) {
    return Execute(
        Formatted("UPDATE {} AS t SET {} FROM {} AS s WHERE {}", table, Join(assignments, ", "), scratch, match));
  }
  // Inserts the query's rows into those columns of the held table, whatever counters they have.
  virtual int64_t InsertFrom(const HeldTable& held, const std::string& columns_sql, const std::string& query) = 0;
  // The tables, other than the held one, that have a foreign key to it.
  virtual std::vector<Referrer> Referrers(const HeldTable& held) = 0;
  virtual void DeleteAll(const HeldTable& held) { Execute("DELETE FROM " + OwnRows(held)); }
  // Makes the counters of these columns go on from their highest values. Returns warnings.
  virtual std::vector<std::string> AdvanceCounters(const HeldTable& /*held*/,
                                                   const std::vector<TargetColumn>& /*loaded*/) {
    return {};
  }

  // Cannot be cancelled. If the answer is lost, it finds out what happened before it throws, or says that the server
  // cannot tell.
  virtual void Commit() = 0;
};

// Connects anew each time, on any thread once the first call has returned. The token must outlive the connection.
using LoadConnector = std::function<std::unique_ptr<LoadConnection>(const CancelToken&)>;

}  // namespace penstock
