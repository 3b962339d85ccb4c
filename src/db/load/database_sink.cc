#include "db/load/database_sink.h"

#include <algorithm>
#include <set>

#include "core/column_choice.h"
#include "core/formatted.h"
#include "core/text.h"
#include "db/load/column_match.h"
#include "db/load/load_transaction.h"
#include "db/load/load_writer.h"
#include "db/load/merge.h"
#include "db/load/new_table.h"

namespace penstock {
namespace {

// A new table's column of text, where its reader expects times, deserves a word.
std::vector<std::string> NoteTimesAsText(const Schema& schema, const ColumnMatch& match) {
  std::vector<std::string> notes;
  for (size_t i = 0; i < match.targets.size(); ++i) {
    const Column& column = schema.columns[match.positions[i]];
    if (column.type.id != TypeId::kTimestampNanos || match.targets[i].column.type.id != TypeId::kString) continue;
    notes.push_back(Formatted(
        "column {0} is made as text, since this database's timestamps lack its digits; --cast {0}=timestamp cuts them",
        column.name));
  }
  return notes;
}

Schemas SchemasOf(const LoadConnection& connection) {
  return connection.traits().schemas ? Schemas::kKept : Schemas::kNone;
}

class DatabaseSink final : public Sink {
 public:
  DatabaseSink(std::shared_ptr<LoadTransaction> transaction, size_t number)
      : transaction_(std::move(transaction)),
        connection_(&transaction_->connection()),
        options_(transaction_->options()),
        number_(number) {}

  void Hold(const std::string& typed) { table_ = &transaction_->Hold(typed); }
  void HoldExactly(const TableName& name) { table_ = &transaction_->HoldExactly(name); }
  const HeldTable& held() const { return table_->held; }

  void SuggestName(const TableName& name) override {
    if (table_ != nullptr) return;
    if (name.name.empty())
      throw Error(ErrorKind::kUsage, "the new table needs a name").WithHint("give one with --to-table");
    // A copy that was made among several tables is found again.
    const TableName among = NameAmongSeveral(name, SchemasOf(*connection_));
    const bool taken = among.name == name.name || connection_->Has(among, transaction_->destination().notify);
    Hold((taken ? among : NameAlone(name, SchemasOf(*connection_))).quoted());
  }

  bool already_done() const override { return table_ != nullptr && table_->already_done; }

  std::vector<std::optional<Type>> Accept(const Schema& offered) override {
    const Schema schema = Named(offered);
    UndoAttempt();
    key_ = options_.key.empty() ? schema.key : options_.key;
    for (std::string& name : key_) name = schema.columns[schema.IndexOf(name)].name;
    const std::optional<TargetTable>& existing = held().existing;
    if (!existing) {
      if (options_.mode == WriteMode::kUpdate) {
        throw Error(ErrorKind::kDestination, "there is no table " + held().display + " to update")
            .WithHint("--mode upsert would make it");
      }
      if (merges()) RequireKey();
      Definition(schema);
      return KeepSpellings(schema, std::vector<std::optional<Type>>(schema.columns.size()));
    }
    if (options_.mode == WriteMode::kCreate && transaction_->HasRows(held().table)) {
      throw Error(ErrorKind::kDestination, held().display + " already has rows")
          .WithHint("choose --mode append, replace, upsert or update");
    }
    if (options_.mode == WriteMode::kReplace) transaction_->RefuseCascades(*table_);
    if (merges() && key_.empty()) key_ = existing->key;
    std::vector<std::optional<Type>> fixed = KeepSpellings(schema, Match(schema, *existing).fixed_types);
    for (size_t i = 0; i < fixed.size(); ++i)
      may_widen_ |= !fixed[i] && schema.columns[i].typing != Typing::kFirm && !schema.columns[i].cast;
    return fixed;
  }

  BatchLimits batch_limits(int /*lanes*/) const override { return {}; }

  std::unique_ptr<Writer> OpenWriter(const Schema& typed, int lanes, const CancelToken& cancel) override {
    const Schema schema = Named(typed);
    UndoAttempt();
    transaction_->Begin();
    transaction_->RequireRows(held(), 0);
    const std::optional<TargetTable>& existing = held().existing;
    std::string table = existing ? held().table : Create(schema, lanes);
    LoadConnection& loading = stager_ != nullptr ? *stager_ : *connection_;
    const ColumnMatch match = Match(schema, existing ? *existing : loading.Describe(held(), table));
    if (!existing) notes_ = NoteTimesAsText(schema, match);
    if (existing && merges()) {
      if (scratch_.empty()) {
        scratch_ = connection_->CreateScratch(held(), Formatted("_penstock_rows_{}", number_),
                                              NameList(*connection_, LoadedNames()));
      }
      table = scratch_;
      undo_ = "DELETE FROM " + scratch_;
    } else if (existing && may_widen_) {
      connection_->Execute(std::string(connection_->traits().savepoint));
      undo_ = connection_->traits().back_to_savepoint;
    }
    return MakeLoadWriter({table, schema, match, !existing, &loaded_rows_}, loading,
                          stager_ != nullptr ? transaction_->destination().connect : nullptr, cancel);
  }

  Published Commit(Receipt receipt) override {
    Published published{.files = {}, .warnings = notes_, .table = held().display, .loaded_bytes = receipt.loaded_bytes};
    transaction_->RequireRows(held(), loaded_rows_);
    if (stager_ != nullptr) connection_->PromoteStaging(held(), NameList(*connection_, key_));
    if (!scratch_.empty()) {
      const MergeCounts counts = MergeByKey(*connection_, held(), scratch_, LoadedNames(), key_, options_.mode);
      published.merged = {counts.inserted, counts.updated};
      if (counts.unmatched > 0) {
        published.warnings.push_back(FormatCount(counts.unmatched, "row") + " of the source matched none in the table");
      }
    }
    if (held().existing) published.warnings.append_range(connection_->AdvanceCounters(held(), loaded_));
    transaction_->RecordRun(held());
    return published;
  }

 private:
  // A file with no header may have fields for the generated columns, or not.
  Schema Named(const Schema& schema) const {
    const std::optional<TargetTable>& table = held().existing;
    if (!table) return schema;
    std::vector<std::string> names;
    for (const TargetColumn& target : table->columns) {
      if (!target.generated || schema.columns.size() == table->columns.size()) names.push_back(target.column.name);
    }
    return NamedAfter(schema, names);
  }

  bool merges() const { return options_.mode == WriteMode::kUpsert || options_.mode == WriteMode::kUpdate; }

  // Makes the new table, or a staging table for it, and returns that.
  std::string Create(const Schema& schema, int lanes) {
    const bool ddl_commits = connection_->traits().ddl_commits;
    if ((lanes > 1 || ddl_commits) && !held().staging_table.empty() && held().has_schema)
      stager_ = transaction_->TryStage(held(), Definition(schema) + (ddl_commits ? KeyClause() : ""));
    const std::string& table = stager_ != nullptr ? held().staging_table : held().table;
    if (stager_ == nullptr)
      connection_->Execute(Formatted("CREATE TABLE {} ({}{})", table, Definition(schema), KeyClause()));
    undo_ = "DROP TABLE " + table;
    return table;
  }

  // Takes back what a withdrawn writer had loaded.
  void UndoAttempt() {
    if (!undo_.empty()) (stager_ != nullptr ? stager_ : connection_)->Execute(std::exchange(undo_, ""));
    stager_ = nullptr;
  }

  std::string KeyClause() const {
    return key_.empty() ? "" : Formatted(", PRIMARY KEY ({})", NameList(*connection_, key_));
  }

  std::string Definition(const Schema& schema) const {
    const std::vector<std::string> types = connection_->SqlTypesFor(schema, key_);
    return Join(DefineColumns(schema, key_, types, std::bind_front(&LoadConnection::QuoteName, connection_)), ", ");
  }

  // For a merge, also gives the key the table's spelling. NULL would match nothing, so it may not be in the key.
  ColumnMatch Match(const Schema& schema, const TargetTable& table) {
    ColumnMatch match(schema, table, options_.mode);
    loaded_ = match.targets;

    if (!merges()) return match;
    RequireKey();
    for (std::string& name : key_) {
      Column& column = match.targets[RequireName(name, LoadedNames(), "key column", ErrorKind::kDestination)].column;
      column.not_null = true;
      name = column.name;
    }
    return match;
  }

  std::vector<std::string> LoadedNames() const {
    std::vector<std::string> names;
    names.reserve(loaded_.size());
    for (const TargetColumn& target : loaded_) names.push_back(target.column.name);
    return names;
  }

  void RequireKey() const {
    if (!key_.empty()) return;
    throw Error(ErrorKind::kUsage, "neither the source nor the table has a primary key to match rows by")
        .WithHint("name the columns with --key");
  }

  // Between two databases that keep times as text, the text is the value: another spelling would be another key.
  std::vector<std::optional<Type>> KeepSpellings(const Schema& schema, std::vector<std::optional<Type>> types) const {
    for (size_t i = 0; i < types.size(); ++i) {
      const Column& column = schema.columns[i];
      const bool time_as_text = column.typing == Typing::kHinted && column.type.is_temporal() && !column.cast;
      if (time_as_text && connection_->traits().text_times_dialect == schema.dialect &&
          types[i].value_or(column.type).is_temporal())
        types[i] = Type();
    }
    return types;
  }

  std::shared_ptr<LoadTransaction> transaction_;
  LoadConnection* connection_;
  LoadConnection* stager_ = nullptr;  // Set while there is a staging table.
  WriteOptions options_;
  size_t number_;
  const LoadTransaction::Table* table_ = nullptr;
  std::vector<std::string> key_;
  std::vector<TargetColumn> loaded_;

  int64_t loaded_rows_ = 0;
  bool may_widen_ = false;
  std::vector<std::string> notes_;
  std::string scratch_;
  std::string undo_;
};

}  // namespace

Sinks OpenDatabaseSinks(const DatabaseDestination& destination, const std::vector<TableName>& tables,
                        const WriteOptions& options, const CancelToken& cancel) {
  if (!options.partition_by.empty() || options.mode == WriteMode::kReplacePartitions) {
    throw Error(ErrorKind::kUsage, "partitions are for table directories, not databases");
  }
  // Connecting comes first even without a name, so that a wrong password costs the source nothing.
  const auto transaction = std::make_shared<LoadTransaction>(destination, options, cancel);
  std::vector<TableName> names;
  std::multiset<std::string> folded;
  for (const TableName& table : tables)
    folded.insert(Lower(names.emplace_back(NameAmongSeveral(table, SchemasOf(transaction->connection()))).quoted()));
  Sinks sinks;
  for (size_t i = 0; i < std::max<size_t>(tables.size(), 1); ++i) {
    auto sink = std::make_unique<DatabaseSink>(transaction, i);
    if (!tables.empty() && folded.count(Lower(names[i].quoted())) > 1) {
      sink->HoldExactly(names[i]);
    } else if (!tables.empty()) {
      sink->Hold(names[i].quoted());
    } else if (!destination.table.empty()) {
      sink->Hold(destination.table);
      if (!sink->held().has_schema) {
        throw Error(ErrorKind::kDestination, "there is no schema named " + Excerpt(sink->held().name.schema))
            .WithHint("mend --to-table, or create the schema first");
      }
    }
    sinks.tables.push_back(std::move(sink));
  }
  sinks.order = tables.empty() ? std::vector<size_t>{0} : transaction->Order();
  sinks.commit = [transaction] { transaction->Commit(); };
  return sinks;
}

}  // namespace penstock
