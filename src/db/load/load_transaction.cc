#include "db/load/load_transaction.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <set>

#include "core/text.h"

namespace penstock {

LoadTransaction::LoadTransaction(DatabaseDestination destination, WriteOptions options, const CancelToken& cancel)
    : destination_(std::move(destination)),
      options_(std::move(options)),
      cancel_(&cancel),
      connection_(destination_.connect(cancel)) {}

LoadTransaction::~LoadTransaction() { DropStaging(); }

LoadTransaction::Table& LoadTransaction::Hold(const std::string& typed) {
  HeldTable held = connection_->Hold(typed, destination_.notify);
  if (std::ranges::any_of(tables_,
                          [&](const Table& other) { return EqualsIgnoringCase(other.held.table, held.table); })) {
    throw Error(ErrorKind::kDestination, "two of the tables would go into " + held.display)
        .WithHint("leave one out with --exclude, and copy it by itself with --to-table");
  }
  const bool done = !options_.run_id.empty() && held.has_runs_table && held.existing &&
                    HasRows(std::format("{} WHERE table_name = {} AND run_id = {}", held.runs_table,
                                        connection_->QuoteText(held.display), connection_->QuoteText(options_.run_id)));
  return tables_.emplace_back(std::move(held), done);
}

std::vector<size_t> LoadTransaction::Order() {
  if (!order_.empty()) return order_;
  std::map<std::string, size_t> numbers;
  for (const Table& table : tables_) numbers.emplace(table.held.table, numbers.size());
  std::vector<std::vector<size_t>> parents(tables_.size());
  for (size_t parent = 0; tables_.size() > 1 && parent < tables_.size(); ++parent) {
    if (!tables_[parent].held.existing) continue;
    for (const Referrer& child : connection_->Referrers(tables_[parent].held)) {
      if (const auto found = numbers.find(child.table); found != numbers.end())
        parents[found->second].push_back(parent);
    }
  }
  // A cycle is cut where it closes. Its keys hold if they are deferrable, and otherwise the server says so.
  std::vector<bool> seen(tables_.size());
  const std::function<void(size_t)> visit = [&](size_t table) {
    if (seen[table]) return;
    seen[table] = true;
    for (const size_t parent : parents[table]) visit(parent);
    order_.push_back(table);
  };
  for (size_t table = 0; table < tables_.size(); ++table) visit(table);
  return order_;
}

std::vector<LoadTransaction::Table*> LoadTransaction::Pending() {
  std::vector<Table*> pending;
  for (const size_t table : Order()) {
    if (!tables_[table].already_done) pending.push_back(&tables_[table]);
  }
  return pending;
}

bool LoadTransaction::HasRows(const std::string& from) {
  return !connection_->QueryRow(connection_->FirstRowOf("SELECT 1 FROM " + from)).empty();
}

void LoadTransaction::RefuseCascades(const Table& table) {
  for (const Referrer& other : connection_->Referrers(table.held)) {
    const auto replaced = [&](const Table& held) { return held.held.table == other.table && !held.already_done; };
    if (!other.cascades || std::ranges::any_of(tables_, replaced) || !HasRows(other.table)) continue;
    throw Error(ErrorKind::kDestination,
                std::format("replacing the rows of {} would delete or change rows of {}, through a foreign key",
                            table.held.display, other.table))
        .WithHint("use --mode upsert, or replace both tables in one run");
  }
}

void LoadTransaction::Begin() {
  if (std::exchange(begun_, true)) return;
  const std::vector<Table*> pending = Pending();
  std::map<std::string, const HeldTable*> schemas;
  for (const Table* table : pending) schemas.emplace(table->held.name.schema, &table->held);
  for (const HeldTable* held : schemas | std::views::values) {
    if (held->has_schema) connection_->ClearStaging(*held);
  }
  // Where these commit, they must come before any row changes.
  for (const HeldTable* held : schemas | std::views::values) {
    if (!held->has_schema) connection_->Execute("CREATE SCHEMA " + connection_->QuoteName(held->name.schema));
    if (options_.run_id.empty() || held->has_runs_table) continue;
    connection_->CreateIfMissing(
        held->runs_table, std::format("table_name {0} NOT NULL, run_id {0} NOT NULL", connection_->traits().text_type));
  }
  if (options_.mode != WriteMode::kReplace) return;
  for (const Table* table : pending | std::views::reverse) {
    if (!table->held.existing) continue;
    try {
      connection_->DeleteAll(table->held);
    } catch (Error& error) {
      throw std::move(error).WithContext("emptying " + table->held.display);
    }
    if (!HasRows(table->held.table)) continue;
    throw Error(ErrorKind::kDestination,
                table->held.display + " cannot be emptied: a trigger keeps its rows, or other tables inherit from it")
        .WithHint("use --mode upsert, or empty it first");
  }
}

LoadConnection* LoadTransaction::TryStage(const HeldTable& held, const std::string& definition) {
  try {
    if (!stager_) stager_ = destination_.connect(*cancel_);
    staged_.push_back(held.name);
    stager_->Execute(std::format("CREATE TABLE {} ({})", held.staging_table, definition));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConnection || connection_->traits().ddl_commits) throw;
    stager_.reset();
  }
  return stager_.get();
}

void LoadTransaction::RecordRun(const HeldTable& held) {
  if (options_.run_id.empty()) return;
  const std::string name = connection_->QuoteText(held.display);
  // What is recorded under the name of a table that was dropped says nothing of the new one.
  if (!held.existing) connection_->Execute(std::format("DELETE FROM {} WHERE table_name = {}", held.runs_table, name));
  connection_->Execute(
      std::format("INSERT INTO {} VALUES ({}, {})", held.runs_table, name, connection_->QuoteText(options_.run_id)));
}

void LoadTransaction::Commit() {
  cancel_->ThrowIfCancelled();
  connection_->Commit();
  staged_.clear();
}

void LoadTransaction::DropStaging() noexcept {
  stager_.reset();
  connection_.reset();
  std::set<std::string> cleared;
  for (const TableName& name : staged_) {
    if (!cleared.insert(name.schema).second) continue;
    try {
      // This is also what Ctrl-C leads to, so it has a token of its own.
      const CancelToken uncancelled;
      const std::unique_ptr<LoadConnection> cleaner = destination_.connect(uncancelled);
      cleaner->ClearStaging(cleaner->Hold(
          name.quoted(), [](const std::string&) { throw Error(ErrorKind::kBusy, "another run has begun"); }));
    } catch (const std::exception&) {  // The next run clears it.
    }
  }
}

}  // namespace penstock
