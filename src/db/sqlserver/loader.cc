#include "db/sqlserver/loader.h"

#include <algorithm>
#include <numeric>

#include "core/formatted.h"
#include "core/text.h"
#include "db/sqlserver/bulk_column.h"
#include "db/sqlserver/syntax.h"

namespace penstock {
namespace {

// Rows are kept until the server has taken them, since it does not say which one it refuses.
constexpr size_t kChunkBytes = size_t{4} << 20;
constexpr const char* kHeap = "[#penstock_heap]";

class SqlServerLoader final : public RowLoader {
 public:
  SqlServerLoader(SqlServerConnection& connection, SqlServerTarget target, const std::vector<TargetColumn>& loaded,
                  const std::vector<Type>& types)
      : connection_(&connection),
        target_(std::move(target)),
        in_transaction_(IsInTransaction()),
        // A trigger should fire once, and a row may refer to a later one.
        all_at_once_(target_.has_insert_trigger || target_.refers_to_itself),
        always_by_heap_(all_at_once_) {
    for (const SqlServerColumn& column : target_.columns) {
      const auto found =
          std::ranges::find(loaded, column.name, [](const TargetColumn& one) { return one.column.name; });
      // Bulk copy leaves no column out, but sends NULL for it.
      always_by_heap_ |= !column.suits_bulk_copy || (found == loaded.end() && column.has_default);
      table_types_.push_back(found == loaded.end() ? std::nullopt : std::optional(column.type.wire));
      if (found == loaded.end()) continue;
      positions_.push_back(found - loaded.begin());
      // FreeTDS says of all bytes that they are in the database's collation.
      const bool takes_code_page =
          EqualsIgnoringCase(column.collation, connection.place().collation) && !target_.table.starts_with("[#");
      columns_.emplace_back(column, types[positions_.back()], takes_code_page);
      keeps_identity_ |= column.identity;
    }
    if (columns_.size() != loaded.size()) {
      throw Error(ErrorKind::kDestination, "the table's columns changed during the load").WithHint("run this again");
    }
  }

  size_t Write(const Batch& batch) override {
    const size_t before = bytes_;
    bytes_ = 0;
    for (size_t i = 0; i < columns_.size(); ++i) {
      try {
        columns_[i].Add(*batch.columns[positions_[i]]);
      } catch (Error& error) {
        error.set_row({.row = end_ + error.row().value_or(RowPlace()).row});
        throw;
      }
      bytes_ += columns_[i].bytes();
    }
    end_ += static_cast<int64_t>(batch.rows());
    const size_t added = bytes_ - before;
    if (bytes_ >= kChunkBytes) Flush();
    return added;
  }

  int64_t Finish() override {
    Flush();
    if (all_at_once_ && end_ > 0) Store(0, BulkRoute::kHeap);
    if (has_heap_) connection_->Execute(Formatted("DROP TABLE {}", kHeap));
    return stored_;
  }

 private:
  bool IsInTransaction() { return connection_->QueryValue("SELECT XACT_STATE()") == "1"; }

  // Rows are numbered within the load.
  void SendRows(int64_t first, int64_t last, BulkRoute route) {
    std::vector<TdsCell> cells(columns_.size() + (route == BulkRoute::kHeap ? 1 : 0));
    for (int64_t row = first; row < last; ++row) {
      if (route == BulkRoute::kHeap) cells.back() = {reinterpret_cast<const char*>(&row), sizeof row};
      for (size_t i = 0; i < columns_.size(); ++i) cells[i] = columns_[i].Cell(row - start_, route);
      connection_->SendRow(cells);
    }
  }

  void FillHeap() {
    std::vector<std::string> definitions;
    std::vector<std::optional<TdsType>> types;
    for (const BulkColumn& column : columns_) {
      definitions.push_back(Formatted("c{} {}", types.size(), column.HeapType()));
      types.emplace_back(column.column().type.wire);
    }
    types.emplace_back(TdsType::kBigint);
    if (!std::exchange(has_heap_, true)) {
      connection_->Execute(Formatted("CREATE TABLE {} ({}, n bigint)", kHeap, Join(definitions, ", ")));
    } else if (!all_at_once_) {
      connection_->Execute(Formatted("TRUNCATE TABLE {}", kHeap));
    }
    connection_->StartBulk(kHeap, "TABLOCK", false, types);
    SendRows(start_, end_, BulkRoute::kHeap);
    connection_->EndBulk();
  }

  int64_t InsertFromHeap(int64_t first, int64_t last) {
    std::vector<std::string> names;
    std::vector<std::string> values;
    for (const BulkColumn& column : columns_) {
      names.push_back(QuoteTsqlName(column.column().name));
      values.push_back(column.FromHeap(Formatted("c{}", values.size())));
    }
    // The order is that in which the rows get their identity values.
    const bool numbered = target_.identity() != nullptr && !keeps_identity_;
    return target_.Insert(*connection_, Join(names, ", "),
                          Formatted("SELECT {} FROM {} WHERE n >= {} AND n < {}{}", Join(values, ", "), kHeap, first,
                                    last, numbered ? " ORDER BY n" : ""),
                          keeps_identity_);
  }

  // Stores the rows from `first` up to `last`, or none of them and gives the server's reason.
  std::optional<std::string> TryRows(int64_t first, int64_t last, BulkRoute route) {
    if (route == BulkRoute::kDirect) {
      // Unasked, bulk copy checks no constraint. Connections that ask for TABLOCK can fill one heap side by side.
      connection_->StartBulk(target_.table, target_.existed ? "CHECK_CONSTRAINTS" : "TABLOCK", keeps_identity_,
                             table_types_);
      SendRows(first, last, route);
    }
    try {
      stored_ += route == BulkRoute::kDirect ? connection_->EndBulk() : InsertFromHeap(first, last);
      return std::nullopt;
    } catch (const Error& error) {
      // Those whose cause is known, such as a full disk, are not about a row.
      if (error.kind() != ErrorKind::kSource || !error.hint().empty()) throw;
      return error.what();
    }
  }

  // Halving finds the first row that the server refuses. Some errors end the transaction, and that ends the search,
  // since rows would from then on be committed.
  [[noreturn]] void Refuse(int64_t first, BulkRoute route, std::string reason) {
    int64_t last = end_;
    bool certain = true;  // That `reason` is about just those rows.
    while (!target_.refers_to_itself && (last - first > 1 || !certain) && (!in_transaction_ || IsInTransaction())) {
      const int64_t middle = std::max(std::midpoint(first, last), first + 1);
      std::optional<std::string> refusal = TryRows(first, middle, route);
      certain = refusal.has_value();
      (refusal ? last : first) = middle;
      if (refusal) reason = std::move(*refusal);
      if (first == last) break;  // No row is at fault by itself.
    }
    if (last - first > 1)
      reason += Formatted(" (the row at fault is this or one of the {} after it)", FormatCount(last - first - 1));
    Error error(ErrorKind::kData, std::move(reason));
    if (first < last) error.set_row({.row = first});
    throw std::move(error).WithHint("mend the row or the table, and run this again");
  }

  void Store(int64_t first, BulkRoute route) {
    if (std::optional<std::string> reason = TryRows(first, end_, route)) Refuse(first, route, std::move(*reason));
  }

  void Flush() {
    if (start_ == end_) return;
    const bool by_heap = always_by_heap_ || std::ranges::any_of(columns_, &BulkColumn::needs_heap);
    if (by_heap) FillHeap();
    if (!all_at_once_) Store(start_, by_heap ? BulkRoute::kHeap : BulkRoute::kDirect);
    for (BulkColumn& column : columns_) column.Clear();
    start_ = end_;
    bytes_ = 0;
  }

  SqlServerConnection* connection_;
  SqlServerTarget target_;
  bool in_transaction_;
  bool all_at_once_;
  bool always_by_heap_;
  bool keeps_identity_ = false;
  bool has_heap_ = false;
  std::vector<std::optional<TdsType>> table_types_;
  std::vector<BulkColumn> columns_;  // In the table's order.
  std::vector<size_t> positions_;    // Of each of them in a batch.
  int64_t start_ = 0;                // The rows from here to `end_` wait to be sent.
  int64_t end_ = 0;
  size_t bytes_ = 0;
  int64_t stored_ = 0;
};

}  // namespace

std::unique_ptr<RowLoader> StartSqlServerLoad(SqlServerConnection& connection, SqlServerTarget target,
                                              const std::vector<TargetColumn>& loaded, const std::vector<Type>& types) {
  return std::make_unique<SqlServerLoader>(connection, std::move(target), loaded, types);
}

}  // namespace penstock
