#include <algorithm>
#include <map>
#include <utility>

#include "core/formatted.h"
#include "core/text.h"
#include "db/sqlserver/loader.h"
#include "db/sqlserver/locks.h"
#include "db/sqlserver/sqlserver.h"
#include "db/sqlserver/syntax.h"

namespace penstock {
namespace {

constexpr std::string_view kStagingPrefix = "_penstock_staging_";
constexpr const char* kRunsTable = "_penstock_runs";

// It is also the name of the table's lock, which marks the staging table as a live run's. The hash is FNV-1a.
std::string StagingName(const SqlServerTable& table) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char c : Lower(table.sql())) hash = (hash ^ c) * 0x100000001b3;
  return Formatted("{}{:016x}", kStagingPrefix, hash);
}

std::string Beside(const TableName& table, const std::string& name) {
  return SqlServerTable{{table.schema, name}}.sql();
}

// Whether a list of quoted names has this one.
bool Lists(const std::string& columns_sql, const std::string& name) {
  return Formatted(", {}, ", columns_sql).contains(Formatted(", {}, ", QuoteTsqlName(name)));
}

class SqlServerLoadConnection final : public LoadConnection {
 public:
  SqlServerLoadConnection(SqlServerSettings& settings, const PasswordPrompt& prompt, const CancelToken& cancel)
      : connection_(settings, prompt, cancel), catalog_(connection_) {
    MarkAsLoaded(connection_);
    // One that only stages rows may wait for our own transaction, through a DDL trigger, and the server cannot see
    // that.
    connection_.Execute("SET LOCK_TIMEOUT 60000");
  }

  LoadTraits traits() const override {
    return {.schemas = true,
            .text_type = "nvarchar(max)",
            .savepoint = "SAVE TRANSACTION penstock",
            .back_to_savepoint = "ROLLBACK TRANSACTION penstock"};
  }

  HeldTable Hold(const std::string& typed, const std::function<void(const std::string&)>& notify) override {
    if (!std::exchange(holds_, true)) connection_.Execute("SET LOCK_TIMEOUT -1");
    SqlServerTable table = Resolve(typed);
    const std::string staging = StagingName(table);
    if (!TryLockName(connection_, staging, std::chrono::seconds(2))) {
      notify("waiting for another penstock run that is loading " + table.display());
      while (!TryLockName(connection_, staging, std::chrono::minutes(1))) {
      }
    }
    catalog_.Forget();  // That run may have made it.
    table = Resolve(typed);
    if (table.view)
      throw Error(ErrorKind::kDestination, table.display() + " is a view").WithHint("name a table with --to-table");
    const std::vector<std::string> schemas = catalog_.Schemas();
    const std::optional<size_t> schema = FindName(table.name.schema, schemas);
    if (schema) table.name.schema = schemas[*schema];
    HeldTable held{table.name, table.sql(), table.display(), Beside(table.name, kRunsTable),
                   Beside(table.name, staging)};
    held.has_schema = schema.has_value();
    held.has_runs_table = catalog_.Resolve(held.runs_table).exists();
    if (table.exists()) {
      held.existing = (known_[held.table] = SqlServerTarget::OfExisting(connection_, catalog_, table)).ToTargetTable();
      held.existing->key = catalog_.KeysOf(table).primary;
    }
    return held;
  }

  // The transaction has not begun yet, so these commit at once, and another connection can use the name.
  void ClearStaging(const HeldTable& held) override {
    for (const SqlServerTable& table : catalog_.Tables()) {
      const std::string& name = table.name.name;
      const bool staging = name.starts_with(kStagingPrefix) && name.size() == StagingName(table).size();
      if (!staging || table.name.schema != held.name.schema || !TryLockName(connection_, name, {})) continue;
      try {
        connection_.Execute(
            Formatted("IF OBJECT_ID({}) IS NOT NULL DROP TABLE {}", QuoteTsqlText(table.sql()), table.sql()));
      } catch (const Error& error) {
        // A login that may only add rows leaves other tables' remains to one that may drop them.
        if (error.kind() != ErrorKind::kSource) throw;
      }
      UnlockName(connection_, name);
    }
  }

  std::string QuoteName(const std::string& name) const override { return QuoteTsqlName(name); }
  std::string QuoteText(const std::string& text) const override {
    return QuoteTsqlText(text) + " COLLATE Latin1_General_BIN2";
  }

  int64_t Execute(const std::string& statement) override { return Changing().Execute(statement); }

  std::vector<std::string> QueryRow(const std::string& statement) override {
    TdsResult result = connection_.Query(statement);
    return result.rows.empty() ? std::vector<std::string>() : std::move(result.rows.front());
  }

  std::string FirstRowOf(const std::string& select) const override {
    return "SELECT TOP (1)" + select.substr(std::string_view("SELECT").size());
  }

  // As bytes, since text that differs in case or in blanks at its end compares as equal.
  std::string Differ(const std::string& a, const std::string& b) const override {
    const auto legacy = [&](const SqlServerColumn& column) {
      return column.type.name.ends_with("text") && a.ends_with('.' + QuoteName(column.name));
    };
    const auto bytes = [&](const std::string& sql) {
      return Formatted("CAST({} AS varbinary(max))", std::ranges::any_of(merged_columns_, legacy)
                                                         ? Formatted("CAST({} AS nvarchar(max))", sql)
                                                         : sql);
    };
    return Formatted("EXISTS (SELECT {} EXCEPT SELECT {})", bytes(a), bytes(b));
  }

  void CreateIfMissing(const std::string& table, const std::string& definition) override {
    // By itself if it can, so that other runs need not wait for this one to commit.
    connection_.Execute(
        Formatted("IF OBJECT_ID({}) IS NULL CREATE TABLE {} ({})", QuoteTsqlText(table), table, definition));
  }

  TargetTable Describe(const HeldTable& /*held*/, const std::string& table) override {
    return Find(table).ToTargetTable();
  }

  std::string SqlTypeFor(const Column& column, const std::string& dialect) override {
    return Declare(column, dialect, TsqlColumnUse::kValue);
  }
  std::string SqlKeyTypeFor(const Column& column, const std::string& dialect) override {
    return Declare(column, dialect, TsqlColumnUse::kKey);
  }

  std::unique_ptr<RowLoader> StartLoad(const std::string& table, const std::vector<TargetColumn>& targets,
                                       const std::vector<Type>& types) override {
    return StartSqlServerLoad(Changing(), Find(table), targets, types);
  }

  void PromoteStaging(const HeldTable& held, const std::string& key_sql) override {
    Execute(
        Formatted("EXEC sp_rename {}, {}, 'OBJECT'", QuoteTsqlText(held.staging_table), QuoteTsqlText(held.name.name)));
    if (!key_sql.empty()) Execute(Formatted("ALTER TABLE {} ADD PRIMARY KEY ({})", held.table, key_sql));
  }

  std::string CreateScratch(const HeldTable& held, const std::string& name, const std::string& columns_sql) override {
    SqlServerTarget scratch{.table = QuoteName('#' + name), .columns = {}};
    std::vector<std::string> definitions;
    for (const SqlServerColumn& column : known_.at(held.table).columns) {
      if (!Lists(columns_sql, column.name)) continue;
      SqlServerColumn& copy = scratch.columns.emplace_back(column);
      copy.identity = copy.has_default = false;
      // The temporary database has a collation of its own, and none of this one's CLR types.
      if (!TsqlType::Parse(copy.type.ToString()))
        copy.type.name = copy.type.wire == TdsType::kText ? "nvarchar" : "varbinary";
      definitions.push_back(Formatted("{} {}{}", QuoteName(copy.name), copy.type.ToString(),
                                      copy.collation.empty() ? "" : " COLLATE " + copy.collation));
    }
    Execute(Formatted("CREATE TABLE {} ({})", scratch.table, Join(definitions, ", ")));
    return (known_[scratch.table] = scratch).table;
  }

  // The server gathers statistics when it needs them.
  void Analyze(const std::string& scratch) override { merged_columns_ = known_.at(scratch).columns; }

  int64_t UpdateFrom(const std::string& table, const std::string& scratch, const std::vector<std::string>& assignments,
                     const std::string& match) override {
    const SqlServerTarget& target = known_.at(table);
    const std::string joined = Formatted("{} AS t JOIN {} AS s ON {}", table, scratch, match);
    RefuseLookalikeKeys(joined, match);
    std::vector<std::string> possible = assignments;
    // An identity column cannot be set, even to the value that it has.
    const std::string identity = target.identity() == nullptr ? "" : QuoteName(target.identity()->name);
    if (std::erase(possible, Formatted("{0} = s.{0}", identity)) > 0 &&
        !QueryRow(Formatted("SELECT TOP (1) 1 FROM {0} WHERE t.{1} <> s.{1}", joined, identity)).empty()) {
      throw Error(ErrorKind::kData,
                  Formatted("column {} is an identity, which cannot be updated, and the source has other values in it",
                            target.identity()->name))
          .WithHint("leave it out with --columns");
    }
    if (possible.empty()) return 0;
    const int64_t updated = Execute(Formatted("UPDATE t SET {} FROM {}", Join(possible, ", "), joined));
    // The server counts the rows that it gave to such a trigger. With none counted, the caller compares them all.
    return target.instead_of_update ? 0 : updated;
  }

  int64_t InsertFrom(const HeldTable& held, const std::string& columns_sql, const std::string& query) override {
    const SqlServerTarget& target = known_.at(held.table);
    return target.Insert(Changing(), columns_sql, query,
                         target.identity() != nullptr && Lists(columns_sql, target.identity()->name));
  }

  std::vector<Referrer> Referrers(const HeldTable& held) override { return known_.at(held.table).referrers; }

  void DeleteAll(const HeldTable& held) override {
    if (const std::string& why = known_.at(held.table).why_not_emptied; !why.empty()) {
      throw Error(ErrorKind::kDestination, why).WithHint("use --mode upsert, or empty it first and use --mode append");
    }
    Execute("DELETE FROM " + held.table);
  }

  // An identity moves by itself. A sequence may serve other tables too, so it is left alone.
  std::vector<std::string> AdvanceCounters(const HeldTable& held, const std::vector<TargetColumn>& loaded) override {
    std::vector<std::string> warnings;
    const std::vector<std::string> key = held.existing.value_or(TargetTable()).key;
    for (const SqlServerColumn& column : known_.at(held.table).columns) {
      const bool given =
          std::ranges::contains(loaded, column.name, [](const TargetColumn& one) { return one.column.name; });
      if (!given || !column.has_default || column.type.wire == TdsType::kBit || column.type.wire > TdsType::kDecimal)
        continue;
      // The login may not be allowed to see it.
      const std::string definition =
          connection_.QueryValue(Formatted("SELECT OBJECT_DEFINITION({})", column.default_id));
      if (definition.empty() ? !std::ranges::contains(key, column.name) : !Lower(definition).contains("next value for"))
        continue;
      warnings.push_back(
          Formatted("if the default of column {} is a sequence, that was not moved past the loaded values; ALTER "
                    "SEQUENCE ... RESTART does so",
                    column.name));
    }
    return warnings;
  }

  void Commit() override {
    if (!began_) return;
    connection_.IgnoreCancel();
    try {
      connection_.Execute("COMMIT");
    } catch (Error& error) {
      if (error.kind() != ErrorKind::kConnection) throw;
      // The server keeps no record of a transaction's fate that could be asked for.
      throw std::move(error)
          .WithContext("committing, so either all of the rows are loaded or none is")
          .WithHint("look at the table before you run this again; with --run-id, a second run finds out by itself");
    }
  }

 private:
  // The transaction begins with the first change.
  SqlServerConnection& Changing() {
    if (holds_ && !std::exchange(began_, true)) connection_.Execute("BEGIN TRANSACTION");
    return connection_;
  }

  // Where letter case counts, a name that differs in it is another table's.
  SqlServerTable Resolve(const std::string& typed) {
    SqlServerTable table = catalog_.Resolve(typed);
    SqlServerTable as_typed{{table.name.schema, SplitTsqlName(typed).back(), table.name.default_schema}};
    if (as_typed.name == table.name) return table;
    return connection_.QueryValue(Formatted("SELECT OBJECT_ID({})", QuoteTsqlText(as_typed.sql()))).empty() ? as_typed
                                                                                                            : table;
  }

  // A varchar whose collation goes unsaid came from the Western code page.
  std::string Declare(const Column& column, const std::string& dialect, TsqlColumnUse use) {
    const std::string type = TsqlTypeFor(column, dialect, use);
    const bool needs_page = TsqlType::Parse(type).value_or(TsqlType()).has_code_page() &&
                            catalog_.CodePageOf(connection_.place().collation) != kWesternCodePage;
    return needs_page ? type + " COLLATE SQL_Latin1_General_CP1_CI_AS" : type;
  }

  // The server matches text that differs in blanks at its end in every collation, so such keys cannot be kept apart.
  void RefuseLookalikeKeys(const std::string& joined, const std::string& match) {
    for (const SqlServerColumn& column : merged_columns_) {
      const std::string name = QuoteName(column.name);
      if (column.type.wire != TdsType::kText || !match.contains(Formatted("t.{0} = s.{0}", name))) continue;
      const std::vector<std::string> pair = QueryRow(
          Formatted("SELECT TOP (1) s.{0}, t.{0} FROM {1} WHERE {2}", name, joined, Differ("t." + name, "s." + name)));
      if (pair.empty()) continue;
      throw Error(ErrorKind::kData, Formatted("the source has {} = {}, which the server takes for the table's {}",
                                              column.name, Excerpt(pair[0]), Excerpt(pair[1])))
          .WithHint("if they are one row, spell its key alike on both sides");
    }
  }

  SqlServerTarget Find(const std::string& table) {
    if (known_.contains(table)) return known_.at(table);
    SqlServerTarget made{table, catalog_.ColumnsOf(table)};
    for (SqlServerColumn& column : made.columns) column.keeps_padding = true;  // Under our own settings.
    return made;
  }

  SqlServerConnection connection_;
  SqlServerCatalog catalog_;
  std::map<std::string, SqlServerTarget> known_;  // The held tables that existed, and the scratch tables.
  std::vector<SqlServerColumn> merged_columns_;   // Those that Differ() is asked about.
  bool holds_ = false;
  bool began_ = false;
};

}  // namespace

LoadConnector SqlServerConnector(const Url& url, PasswordPrompt prompt) {
  PrepareFreeTds();
  // The settings are shared, so that a password is asked for only once.
  return [settings = std::make_shared<SqlServerSettings>(ResolveSqlServerSettings(url)),
          prompt = std::move(prompt)](const CancelToken& cancel) {
    return std::make_unique<SqlServerLoadConnection>(*settings, prompt, cancel);
  };
}

}  // namespace penstock
