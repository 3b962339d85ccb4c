#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/source.h"
#include "db/sqlserver/connection.h"

namespace penstock {

// What a job reads.
struct ReadNeeds {
  std::vector<std::string> tables{};  // As SQL.
  std::string unlockable{};           // Names anything else, such as "a subquery".
  bool dirty = false;                 // A hint such as NOLOCK overrides whatever isolation we ask for.
  bool memory_optimized = false;      // Such a table takes neither SNAPSHOT isolation nor locks.
};

// The connections that read one job's tables, and the moment that they see. The settings and the token must outlive it.
class ReadConnections {
 public:
  ReadConnections(SqlServerSettings& settings, const PasswordPrompt& prompt, const CancelToken& cancel);

  SqlServerConnection& leader() { return *connections_.front(); }

  // Finds the best that the database offers. Returns why there can be only one connection, or an empty string.
  std::string ChooseMoment(ReadNeeds needs, const ReadOptions& options);

  // Opens the plan's workers, and sets its `moment`. Returns false if they could not share one after all, so that only
  // the leader reads.
  bool FixMoment(SourcePlan& plan);

  // As Source::OpenReader().
  std::unique_ptr<Reader> OpenReader(int worker);

 private:
  enum class Moment : uint8_t {
    kNone,
    kStatement,  // READ_COMMITTED_SNAPSHOT
    kSnapshot,
    kLocked,
    kUnchanging,  // The database is read-only, or is a database snapshot.
  };

  std::unique_ptr<SqlServerConnection> ConnectAgain();
  void OpenWorkers(SourcePlan& plan);
  void LockTables(SqlServerConnection& locker, double most_seconds) const;
  void KeepTablesLocked(const ReadOptions& options);
  bool ShareSnapshot(SourcePlan& plan);
  std::string DescribeMoment(int workers) const;

  SqlServerSettings* settings_;
  const CancelToken* cancel_;
  std::vector<std::unique_ptr<SqlServerConnection>> connections_;  // One for each worker.
  ReadNeeds needs_;
  Moment moment_ = Moment::kNone;
  std::mutex locker_mutex_;
  std::unique_ptr<SqlServerConnection> locker_;  // For kLocked.
};

}  // namespace penstock
