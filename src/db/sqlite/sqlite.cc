#include "db/sqlite/sqlite.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "db/sql.h"
#include "db/sqlite/bounds.h"
#include "db/sqlite/reader.h"
#include "db/sqlite/select.h"

namespace penstock {
namespace {

constexpr int kSplitsPerWorker = 16;
constexpr int64_t kMinParallelBytes = int64_t{2} << 20;
constexpr const char* kBeginReading = "BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1";

class SqliteSource final : public Source {
 public:
  SqliteSource(std::string path, const CancelToken& cancel) : path_(std::move(path)), cancel_(&cancel) { Connect(); }

  std::vector<Listing> List() override { return ListSqliteTables(leader()); }

  SourcePlan Plan(const std::vector<Selection>& selections, const ReadOptions& options) override {
    const bool large =
        leader().QueryInteger("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size") >=
        kMinParallelBytes;
    const Selection& any = selections.front();
    const bool splits = !any.split_by.empty() || (large && any.query.empty());
    SourcePlan plan{.workers = splits ? options.Workers(std::min(UsableCores(), 16)) : 1,
                    .moment = "one version of the database"};
    BeginTogether(options, plan);
    PlanEach(selections, plan, [&](const Selection& selection) { return PlanTable(selection, plan.workers); });
    return plan;
  }

  std::unique_ptr<Reader> OpenReader(int worker, const CancelToken& /*cancel*/) override {
    return MakeSqliteReader(connections_[worker]);
  }

 private:
  ReadPlan PlanTable(const Selection& selection, int workers) {
    ReadPlan plan{.name = "the query", .schema = {}};
    std::string why_one = WhyOneStatement(selection);
    if (why_one.empty() && !selection.split_by.empty()) why_one = WhyNotRepeatable(WordsBehind(selection));
    if (!why_one.empty()) workers = 1;
    const SqliteTable table = selection.query.empty() ? FindSqliteTable(leader(), selection.table) : SqliteTable();
    if (selection.query.empty()) plan.name = plan.table.name = table.name;
    select_ = DescribeSqliteSelect(leader(), selection, table);
    plan.schema = select_.schema;
    std::string list = select_.list;
    const int max_arguments = sqlite3_limit(leader().get(), SQLITE_LIMIT_FUNCTION_ARG, -1);
    // An aggregate would lose a view's or a query's order, and LIMIT would count its one row.
    if (table.stored && why_one.empty() && std::ssize(plan.schema.columns) <= max_arguments) {
      list = Formatted("{}({})", kSqliteRowFunction, list);
    }

    plan.method = "in one piece";
    if (!why_one.empty()) ReadInOnePiece(why_one, selection, plan);
    const std::string limit = selection.limit ? Formatted(" LIMIT {}", *selection.limit) : "";
    for (const KeyRange& range : Cut(selection, table, workers, plan)) {
      plan.splits.push_back(
          {Formatted("SELECT {} FROM {}{}{}", list, select_.from, WhereClause(range.condition, selection.where), limit),
           range.label});
    }
    if (!selection.where.empty() || selection.limit) plan.estimated_rows.reset();
    return plan;
  }

  const SqliteDatabase& leader() const { return *connections_.front(); }

  void Connect() {
    connections_.push_back(std::make_shared<SqliteDatabase>(path_, SqliteDatabase::Access::kRead, *cancel_));
    // A scan uses each page once, and a small cache stays within the processor's.
    connections_.back()->Execute("PRAGMA cache_size = -256; SELECT 1 FROM sqlite_schema LIMIT 1");
  }

  // Starts a read transaction on each worker's connection. They see one version if an onlooker saw no commit meanwhile.
  // Only in WAL mode can there be one: otherwise the first reader's lock keeps writers out.
  void BeginTogether(const ReadOptions& options, SourcePlan& plan) {
    while (std::ssize(connections_) < plan.workers) Connect();
    const auto execute_on_all = [&](const char* sql) {
      for (const auto& connection : connections_) connection->Execute(sql);
    };
    if (plan.workers == 1 || leader().QueryColumn("PRAGMA journal_mode").front() != "wal")
      return execute_on_all(kBeginReading);
    if (!options.snapshot) {
      plan.moment = "no shared snapshot: rows that change meanwhile may be missed or repeated";
      return execute_on_all(kBeginReading);
    }
    const SqliteDatabase onlooker(path_, SqliteDatabase::Access::kRead, *cancel_);
    for (int attempt = 0; attempt < 200; ++attempt) {
      const int64_t before = onlooker.QueryInteger("PRAGMA data_version");
      execute_on_all(kBeginReading);
      if (onlooker.QueryInteger("PRAGMA data_version") == before) return;
      execute_on_all("ROLLBACK");
    }
    plan.workers = 1;
    plan.warnings.emplace_back(
        "one connection was used, since the database changes too often to open several on one version");
    leader().Execute(kBeginReading);
  }

  // The words of the query, and of each view that the selection may lead to.
  std::set<std::string> WordsBehind(const Selection& selection) const {
    std::set<std::string> names = WordsOf(selection.table + ' ' + selection.query);
    std::set<std::string> words = WordsOf(selection.query);
    SqliteStatement views(leader(), "SELECT name, sql FROM sqlite_schema WHERE type = 'view'");
    for (size_t known = 0; std::exchange(known, names.size()) != names.size();) {
      for (views.Bind(std::initializer_list<int64_t>()); views.Step();) {
        if (std::ranges::includes(names, WordsOf(views.Text(0)))) words.merge(WordsOf(views.Text(1)));
      }
      names.insert_range(words);
    }
    return words;
  }

  // Whether --where leads to an index, so that each range would repeat the same search.
  bool UsesIndex(const std::string& where) const {
    SqliteStatement steps(leader(),
                          Formatted("EXPLAIN QUERY PLAN SELECT * FROM {}{}", select_.from, WhereClause("", where)));
    return steps.Step() && !steps.Text(3).starts_with("SCAN") && !steps.Text(3).contains("PRIMARY KEY");
  }

  std::vector<KeyRange> Cut(const Selection& selection, const SqliteTable& table, int workers, ReadPlan& plan) const {
    std::string column;
    if (!selection.split_by.empty())
      column = select_.sql_names[RequireName(selection.split_by, select_.names, "column", ErrorKind::kSource)];
    const bool automatic = column.empty() && table.stored && !UsesIndex(selection.where);
    if (automatic && table.has_rowid) {
      for (const char* rowid : {"rowid", "_rowid_", "oid"}) {
        if (FindName(rowid, select_.names)) continue;
        const SqliteBounds bounds =
            FindRowidBounds(leader(), select_.from, rowid, workers == 1 ? 1 : workers * kSplitsPerWorker);
        plan.estimated_rows = bounds.estimated_rows;
        if (workers == 1 || bounds.literals.empty()) break;
        plan.method = "by ranges of row IDs";
        return KeyRanges(rowid, bounds.literals, false);
      }
    }
    if (automatic && !table.has_rowid) column = table.key.front();
    if (column.empty() || workers == 1) return {KeyRange{}};
    // Without an index, each range reads the whole of the table or runs the whole of the query.
    const bool indexed = !table.key.empty() && table.key.front() == column;
    // A view's column may have one affinity and values of another, which would change the bounds; + takes it away.
    const std::string key = (table.stored ? "" : "+") + QuoteSqliteName(column);
    const SqliteBounds bounds =
        FindKeyBounds(leader(), select_.from, key, selection.where, workers * (indexed ? kSplitsPerWorker : 1));
    plan.estimated_rows = bounds.estimated_rows;
    plan.method = "by ranges of " + column;
    return KeyRanges(key, bounds.literals, !std::ranges::contains(table.not_null, column));
  }

  std::string path_;
  const CancelToken* cancel_;
  std::vector<std::shared_ptr<SqliteDatabase>> connections_;
  SqliteSelect select_;
};

}  // namespace

SourceOpener SqliteOpener(std::string path) {
  return [path = std::move(path)](const CancelToken& cancel) { return std::make_unique<SqliteSource>(path, cancel); };
}

}  // namespace penstock
