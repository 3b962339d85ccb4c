#include "db/odbc/loader.h"

#include <algorithm>
#include <numeric>

#include "core/formatted.h"
#include "db/odbc/parameter.h"

namespace penstock {
namespace {

constexpr size_t kArrayBytes = size_t{2} << 20;
constexpr size_t kArrayRows = 2048;

class OdbcLoader final : public RowLoader {
 public:
  OdbcLoader(OdbcConnection& connection, OdbcInsert insert, const std::vector<TargetColumn>& targets,
             const std::vector<Type>& types)
      : connection_(&connection),
        commits_(!connection.in_transaction()),
        after_(std::move(insert.after)),

        statuses_(kArrayRows) {
    std::vector<std::string> markers;
    for (size_t i = 0; i < targets.size(); ++i) {
      parameters_.emplace_back(connection, insert.table, targets[i], types[i]);
      const OdbcTypeRule* rule = FindOdbcRule(targets[i].column.source_type, connection.dialect());
      markers.emplace_back(rule != nullptr ? rule->parameter : "?");
    }
    connection.Begin();
    connection.Execute(insert.before);
    statement_ = std::make_unique<OdbcStatement>(connection);
    statement_->Prepare(Formatted("{} VALUES ({})", insert.start, Join(markers, ", ")));
    statement_->Set(SQL_ATTR_PARAM_STATUS_PTR, statuses_.data());
  }

  size_t Write(const Batch& batch) override {
    size_t bytes = 0;
    for (size_t first = 0; first < batch.rows();) {
      std::vector<size_t> widths(parameters_.size());
      const size_t rows = Measure(batch, first, widths);
      try {
        for (size_t i = 0; i < widths.size(); ++i)
          bytes += parameters_[i].Take(*batch.columns[i], first, rows, widths[i]);
      } catch (Error& error) {
        if (const auto place = error.row()) error.set_row({.row = sent_ + place->row - static_cast<int64_t>(first)});
        throw;
      }
      try {
        stored_ += Insert(0, rows);
      } catch (Error& error) {
        if (const std::optional<size_t> row = FindFailedRow(error, rows))
          error.set_row({.row = sent_ + static_cast<int64_t>(*row)});
        throw;
      }
      first += rows;
      sent_ += static_cast<int64_t>(rows);
    }
    return bytes;
  }

  int64_t Finish() override {
    statement_.reset();
    connection_->Execute(after_);
    if (commits_) connection_->Commit();
    return stored_;
  }

 private:
  // Returns how many rows fit in one array, and gives the widths of their slots. One always does.
  size_t Measure(const Batch& batch, size_t first, std::vector<size_t>& widths) const {
    std::vector<size_t> wider = widths;
    size_t rows = 0;
    for (; rows < kArrayRows && first + rows < batch.rows(); ++rows, widths = wider) {
      for (size_t i = 0; i < wider.size(); ++i)
        wider[i] = std::max(wider[i], parameters_[i].SlotBytes(*batch.columns[i], first + rows));
      if (rows > 0 && (rows + 1) * std::reduce(wider.begin(), wider.end()) > kArrayBytes) break;
    }
    return rows;
  }

  int64_t Insert(size_t skipped, size_t rows) {
    std::fill_n(statuses_.begin(), rows, SQL_PARAM_UNUSED);
    statement_->Set(SQL_ATTR_PARAMSET_SIZE, OdbcValue(rows));
    for (SQLUSMALLINT number = 1; OdbcParameter& parameter : parameters_)
      parameter.Bind(*statement_, number++, skipped);
    statement_->ExecutePrepared();
    const std::optional<int64_t> changes = statement_->CountChanges();
    if (std::ranges::contains(std::span(statuses_).first(rows), SQL_PARAM_ERROR))
      throw Error(ErrorKind::kData, "the ODBC driver reports that a row failed, and gives no reason");
    // What triggers change may be counted too. A driver that gives no count has at least reported no failure.
    return std::min(changes.value_or(rows), static_cast<int64_t>(rows));
  }

  // Drivers that send rows in groups blame a whole group, or none. The transaction is lost anyway, so the rows are
  // then sent again one by one, until one fails in the same words.
  std::optional<size_t> FindFailedRow(const Error& failure, size_t rows) {
    if (failure.kind() == ErrorKind::kCancelled || failure.kind() == ErrorKind::kConnection) return std::nullopt;
    const std::span statuses = std::span(statuses_).first(rows);
    const auto first = static_cast<size_t>(std::ranges::find(statuses, SQL_PARAM_ERROR) - statuses.begin());
    if (failure.kind() == ErrorKind::kData && rows == 1) return 0;
    if (failure.kind() == ErrorKind::kData && std::ranges::count(statuses, SQL_PARAM_ERROR) == 1) return first;
    for (size_t row = 0; row < rows; ++row) {
      try {
        statement_->Call(Odbc().FreeStmt, SQL_CLOSE);
        Insert(row, 1);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kCancelled || error.kind() == ErrorKind::kConnection) break;
        if (std::string_view(error.what()) == failure.what()) return row;
      }
    }
    return std::nullopt;
  }

  OdbcConnection* connection_;
  bool commits_;
  std::string after_;

  std::vector<OdbcParameter> parameters_;
  std::vector<SQLUSMALLINT> statuses_;
  std::unique_ptr<OdbcStatement> statement_;
  int64_t sent_ = 0;
  int64_t stored_ = 0;
};

}  // namespace

OdbcInsert::OdbcInsert(const OdbcDialect& dialect, const std::string& into, const std::string& columns_sql,
                       bool has_counter)
    : table(into),
      before(has_counter ? Fill(dialect.allow_counters, table, "ON") : ""),
      start(Formatted("INSERT INTO {} ({}){}", table, columns_sql, has_counter ? dialect.override_counters : "")),
      after(has_counter ? Fill(dialect.allow_counters, table, "OFF") : "") {}

std::unique_ptr<RowLoader> StartOdbcLoad(OdbcConnection& connection, OdbcInsert insert,
                                         const std::vector<TargetColumn>& targets, const std::vector<Type>& types) {
  return std::make_unique<OdbcLoader>(connection, std::move(insert), targets, types);
}

}  // namespace penstock
