#include <dirent.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "core/formatted.h"
#include "core/text.h"
#include "db/sqlite/insert_loader.h"
#include "db/sqlite/select.h"
#include "db/sqlite/sqlite.h"
#include "db/sqlite/types.h"

namespace penstock {
namespace {

// Outlives a load's connection, and leaves the file as it was if the load did not commit.
class FileGuard {
 public:
  explicit FileGuard(std::string path)
      : path_(std::move(path)), directory_(opendir(std::filesystem::absolute(path_).parent_path().c_str()), closedir) {
    // Every load shares this lock, so that none removes a file that another has opened. It is on the directory because
    // closing a second descriptor of the file would release SQLite's own locks.
    if (directory_) flock(dirfd(directory_.get()), LOCK_SH);
    made_ = !std::filesystem::exists(path_);
  }
  FileGuard(const FileGuard&) = delete;
  FileGuard& operator=(const FileGuard&) = delete;

  ~FileGuard() {
    try {
      // After a failed write, SQLite leaves the rollback to the next connection that may write.
      if (std::filesystem::exists(path_ + "-journal")) {
        const CancelToken uncancelled;
        const SqliteDatabase database(path_, SqliteDatabase::Access::kCreate, uncancelled);
        database.set_patient(false);
        database.Execute("SELECT 1 FROM sqlite_schema LIMIT 1");
      }
      const bool alone = made_ && directory_ && flock(dirfd(directory_.get()), LOCK_EX | LOCK_NB) == 0;
      if (alone && std::filesystem::is_empty(path_)) std::filesystem::remove(path_);
    } catch (const std::exception&) {  // The next writer rolls back, and empty is valid.
    }
  }

 private:
  std::string path_;
  std::unique_ptr<DIR, int (*)(DIR*)> directory_;
  bool made_ = false;
};

class SqliteLoadConnection final : public LoadConnection {
 public:
  SqliteLoadConnection(const std::string& path, const CancelToken& cancel)
      : guard_(path), database_(path, SqliteDatabase::Access::kCreate, cancel) {}

  LoadTraits traits() const override { return {.text_times_dialect = "sqlite"}; }

  HeldTable Hold(const std::string& typed, const std::function<void(const std::string&)>& /*notify*/) override {
    if (sqlite3_get_autocommit(database_.get()) != 0) {
      // SQLite writes a page at a time. Only a file that is still empty takes the size.
      database_.Execute(
          "PRAGMA page_size = 16384; PRAGMA foreign_keys = ON; PRAGMA cache_size = -32768; "
          "BEGIN IMMEDIATE; PRAGMA defer_foreign_keys = ON");
    }
    // Spilling the cache must not wait for readers, of which the source may be one.
    database_.set_patient(false);
    std::string name = Unquote(typed, '"');
    SqliteStatement found(database_, "SELECT name, type FROM pragma_table_list(?) WHERE schema = 'main'");
    const bool exists = found.Bind(name).Step();
    if (exists) name = found.Text(0);
    if (exists && found.Text(1) == "view") {
      throw Error(ErrorKind::kDestination, name + " is a view").WithHint("name a table with --to-table");
    }
    HeldTable held{TableName{.name = name}, InMain(name), name, "main._penstock_runs"};
    held.has_runs_table = found.Bind("_penstock_runs").Step();
    if (exists) held.existing = Describe(held, held.table);
    if (!exists) new_tables_.emplace(held.table, name);
    return held;
  }

  std::string QuoteName(const std::string& name) const override { return QuoteSqliteName(name); }
  std::string QuoteText(const std::string& text) const override { return Quote(text, '\''); }

  int64_t Execute(const std::string& statement) override {
    // A table's own ON CONFLICT could drop or replace other rows.
    SqliteStatement(database_, statement.starts_with("UPDATE ") ? "UPDATE OR ABORT" + statement.substr(6) : statement)
        .Step();
    return sqlite3_changes64(database_.get());
  }

  std::vector<std::string> QueryRow(const std::string& sql) override {
    SqliteStatement statement(database_, sql);
    std::vector<std::string> row(statement.Step() ? sqlite3_column_count(statement.get()) : 0);
    for (int i = 0; std::string& value : row) value = statement.Text(i++);
    return row;
  }

  // A column's own collation may ignore case.
  std::string Differ(const std::string& a, const std::string& b) const override {
    return LoadConnection::Differ(a, b) + " COLLATE BINARY";
  }

  // There is no staging table, so this is only ever the held one.
  TargetTable Describe(const HeldTable& held, const std::string& /*table*/) override {
    TargetTable described{.columns = {}, .key = FindSqliteTable(database_, QuoteSqliteName(held.name.name)).key};
    SqliteStatement columns(
        database_,
        R"(SELECT name, type, "notnull", dflt_value IS NOT NULL, hidden FROM pragma_table_xinfo(?) WHERE hidden <> 1)");
    for (columns.Bind(held.name.name); columns.Step();) {
      TargetColumn& target = described.columns.emplace_back(MapSqliteTarget(columns.Text(0), columns.Text(1)));
      // This is the row ID, which would take a NULL for "the next number".
      const bool counter =
          described.key == std::vector{columns.Text(0)} && EqualsIgnoringCase(columns.Text(1), "integer");
      target.column.not_null = columns.Integer(2) != 0 || counter;
      target.has_default = columns.Integer(3) != 0 || counter;
      target.generated = columns.Integer(4) != 0;
    }
    return described;
  }

  std::string SqlTypeFor(const Column& column, const std::string& dialect) override {
    return SqliteTypeFor(column, dialect);
  }

  std::unique_ptr<RowLoader> StartLoad(const std::string& table, const std::vector<TargetColumn>& targets,
                                       const std::vector<Type>& /*types*/) override {
    // A new table with no key only grows at its end, and a large cache would be memory to fault in for nothing.
    const auto made = new_tables_.find(table);
    const bool appends =
        made != new_tables_.end() && FindSqliteTable(database_, QuoteSqliteName(made->second)).key.empty();
    database_.Execute(appends ? "PRAGMA cache_size = -4096" : "PRAGMA cache_size = -32768");
    return StartInserts(database_, table, targets);
  }

  std::string CreateScratch(const HeldTable& held, const std::string& name, const std::string& columns_sql) override {
    // Its columns get the table's collations too, so that it counts the same keys as equal.
    std::vector<std::string> definitions;
    for (const std::string& quoted : SplitList(columns_sql)) {
      const char* type = nullptr;
      const char* collation = nullptr;
      if (sqlite3_table_column_metadata(database_.get(), "main", held.name.name.c_str(), Unquote(quoted, '"').c_str(),
                                        &type, &collation, nullptr, nullptr, nullptr) != SQLITE_OK) {
        database_.ThrowLastError();
      }
      definitions.push_back(Formatted("{} {} COLLATE {}", quoted, type == nullptr ? "" : QuoteSqliteName(type),
                                      QuoteSqliteName(collation)));
    }
    Execute(Formatted("CREATE TEMP TABLE {} ({})", name, Join(definitions, ", ")));
    return "temp." + name;
  }

  int64_t InsertFrom(const HeldTable& held, const std::string& columns_sql, const std::string& query) override {
    return Execute(Formatted("INSERT OR ABORT INTO {} ({}) {}", held.table, columns_sql, query));
  }

  std::vector<Referrer> Referrers(const HeldTable& held) override {
    SqliteStatement found(database_, R"(
SELECT t.name, max(k.on_delete NOT IN ('NO ACTION', 'RESTRICT')) FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
WHERE t.type = 'table' AND t.name <> ?1 AND k."table" = ?1 COLLATE NOCASE GROUP BY 1)");
    std::vector<Referrer> referrers;
    for (found.Bind(held.name.name); found.Step();)
      referrers.emplace_back(InMain(found.Text(0)), found.Integer(1) != 0);
    return referrers;
  }

  void Commit() override {
    database_.set_patient(true);
    RefuseBrokenKeys();
    database_.Execute("COMMIT");
  }

 private:
  // COMMIT would fail too, but name nothing.
  void RefuseBrokenKeys() {
    int broken = 0;
    int highest = 0;
    sqlite3_db_status(database_.get(), SQLITE_DBSTATUS_DEFERRED_FKS, &broken, &highest, 0);
    if (broken == 0) return;
    SqliteStatement found(database_, R"(
SELECT c."table", c.rowid, c.parent,
       (SELECT group_concat("from", ', ') FROM pragma_foreign_key_list(c."table") WHERE id = c.fkid)
FROM pragma_foreign_key_check c)");
    if (!found.Step()) return;
    const std::string row = found.Text(1).empty() ? "a row" : "the row with rowid " + found.Text(1);
    throw BrokenForeignKey(found.Text(0), Formatted("{} of {}", found.Text(3), row), found.Text(2));
  }

  static std::string InMain(const std::string& name) { return "main." + QuoteSqliteName(name); }

  FileGuard guard_;
  SqliteDatabase database_;
  std::map<std::string, std::string> new_tables_;  // Their names, by their SQL.
};

}  // namespace

LoadConnector SqliteConnector(std::string path) {
  return [path = std::move(path)](const CancelToken& cancel) {
    return std::make_unique<SqliteLoadConnection>(path, cancel);
  };
}

}  // namespace penstock
