#include "db/load/load_transaction.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {

LoadTransaction::LoadTransaction(DatabaseDestination destination, WriteOptions options, const CancelToken& cancel)
    : destination_(std::move(destination)),
      options_(std::move(options)),
      cancel_(&cancel),
      connection_(destination_.connect(cancel)) {}

LoadTransaction::~LoadTransaction() { DropStaging(); }

LoadTransaction::Table& LoadTransaction::Hold(const std::string& typed) {
  return Add(connection_->Hold(typed, destination_.notify));
}

LoadTransaction::Table& LoadTransaction::HoldExactly(const TableName& name) {
  return connection_->traits().tells_case_apart ? Add(connection_->HoldExactly(name, destination_.notify))
                                                : Hold(name.quoted());
}

LoadTransaction::Table& LoadTransaction::Add(HeldTable held) {
  const auto same = [&, exactly = connection_->traits().tells_case_apart](const Table& other) {
    const bool both_staged = !held.existing && !other.held.existing && !held.staging_table.empty();
    if (both_staged && other.held.staging_table == held.staging_table) return true;
    return exactly ? other.held.table == held.table : EqualsIgnoringCase(other.held.table, held.table);
  };
  if (std::ranges::any_of(tables_, same)) {
    throw Error(ErrorKind::kDestination, "two of the tables would go into " + held.display)
        .WithHint("leave one out with --exclude, and copy it by itself with --to-table");
  }
  const bool done = !options_.run_id.empty() && held.has_runs_table && held.existing &&
                    HasRows(Formatted("{} WHERE table_name = {} AND run_id = {}", held.runs_table,
                                      connection_->QuoteText(held.display), connection_->QuoteText(options_.run_id)));
  return tables_.emplace_back(std::move(held), done);
}

std::vector<size_t> LoadTransaction::Order() {
  if (!order_.order.empty()) return order_.order;
  std::map<std::string, size_t> numbers;
  for (const Table& table : tables_) numbers.emplace(table.held.table, numbers.size());
  std::vector<TableLink> links;
  for (size_t parent = 0; tables_.size() > 1 && parent < tables_.size(); ++parent) {
    if (!tables_[parent].held.existing) continue;
    for (const Referrer& child : connection_->Referrers(tables_[parent].held)) {
      if (const auto found = numbers.find(child.table); found != numbers.end())
        links.push_back({found->second, parent, child.deferrable});
    }
  }
  order_ = OrderTables(tables_.size(), links);
  return order_.order;
}

std::vector<size_t> LoadTransaction::Pending() {
  std::vector<size_t> pending = Order();
  std::erase_if(pending, [&](size_t table) { return tables_[table].already_done; });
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
                Formatted("replacing the rows of {} would delete or change rows of {}, through a foreign key",
                          table.held.display, other.table))
        .WithHint("use --mode upsert, or replace both tables in one run");
  }
}

void LoadTransaction::RequireRows(const HeldTable& held, int64_t rows) {
  const bool from_empty = options_.mode == WriteMode::kCreate || options_.mode == WriteMode::kReplace;
  if (tables_.size() == 1 || !from_empty || !held.existing) return;
  const int64_t found = std::stoll(connection_->QueryRow("SELECT count(*) FROM " + connection_->OwnRows(held)).at(0));
  if (found == rows) return;
  throw Error(
      ErrorKind::kDestination,
      Formatted("{} has {} after {} loaded into it, so a trigger or another session writes to it", held.display,
                FormatCount(found, "row"), rows == 0 ? "none was" : FormatCount(rows) + (rows == 1 ? " was" : " were")))
      .WithHint("if another table's trigger fills it, leave it out with --exclude");
}

void LoadTransaction::Begin() {
  if (std::exchange(begun_, true)) return;
  const std::vector<size_t> pending = Pending();
  std::map<std::string, const HeldTable*> schemas;
  for (const size_t table : pending) schemas.emplace(tables_[table].held.name.schema, &tables_[table].held);
  for (const HeldTable* held : schemas | std::views::values) {
    if (held->has_schema) connection_->ClearStaging(*held);
  }
  const bool only_adds = options_.mode == WriteMode::kCreate || options_.mode == WriteMode::kAppend;
  for (const size_t table : pending) connection_->Prepare(tables_[table].held, {only_adds, order_.in_cycle[table]});
  // Where these commit, they must come before any row changes.
  for (const HeldTable* held : schemas | std::views::values) {
    if (!held->has_schema) connection_->Execute("CREATE SCHEMA " + connection_->QuoteName(held->name.schema));
    if (options_.run_id.empty() || held->has_runs_table) continue;
    connection_->CreateIfMissing(
        held->runs_table, Formatted("table_name {0} NOT NULL, run_id {0} NOT NULL", connection_->traits().text_type));
  }
  if (options_.mode == WriteMode::kReplace) Empty(pending);
}

void LoadTransaction::Empty(const std::vector<size_t>& tables) {
  std::vector<const HeldTable*> existing;
  for (const size_t table : tables | std::views::reverse) {
    if (tables_[table].held.existing) existing.push_back(&tables_[table].held);
  }
  for (const HeldTable* held : existing) {
    try {
      connection_->DeleteAll(*held);
    } catch (Error& error) {
      throw std::move(error).WithContext("emptying " + held->display);
    }
  }
  // Only now, since a table shows the rows of those that inherit from it.
  for (const HeldTable* held : existing) {
    if (!HasRows(held->table)) continue;
    throw Error(
        ErrorKind::kDestination,
        held->display +
            " cannot be emptied: a trigger or another session keeps rows in it, or other tables inherit from it")
        .WithHint(tables_.size() > 1 ? "use --mode upsert, or leave it out with --exclude"
                                     : "use --mode upsert, or empty it first");
  }
}

LoadConnection* LoadTransaction::TryStage(const HeldTable& held, const std::string& definition) {
  try {
    if (!stager_) stager_ = destination_.connect(*cancel_);
    staged_.push_back(held.name);
    stager_->Execute(Formatted("CREATE TABLE {} ({})", held.staging_table, definition));
  } catch (Error& error) {
    if (error.kind() == ErrorKind::kSource) {
      error.AddContext("making " + held.display);
      if (error.hint().empty())
        throw std::move(error).WithHint("create the table first, or change a column's type with --cast");
    }
    if (error.kind() != ErrorKind::kConnection || connection_->traits().ddl_commits) throw;
    stager_.reset();
  }
  return stager_.get();
}

void LoadTransaction::RecordRun(const HeldTable& held) {
  if (options_.run_id.empty()) return;
  const std::string name = connection_->QuoteText(held.display);
  // What is recorded under the name of a table that was dropped says nothing of the new one.
  if (!held.existing) connection_->Execute(Formatted("DELETE FROM {} WHERE table_name = {}", held.runs_table, name));
  connection_->Execute(Formatted("INSERT INTO {} (table_name, run_id) VALUES ({}, {})", held.runs_table, name,
                                 connection_->QuoteText(options_.run_id)));
}

void LoadTransaction::Commit() {
  cancel_->ThrowIfCancelled();
  connection_->Commit();
  staged_.clear();
}

void LoadTransaction::DropStaging() noexcept {
  stager_.reset();
  try {
    if (!staged_.empty() && connection_->DropOwnStaging()) staged_.clear();
  } catch (const std::exception&) {  // The other way may work.
  }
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
