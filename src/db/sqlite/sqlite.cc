#include "db/sqlite/sqlite.h"

#include <algorithm>
#include <format>

#include "core/parallel.h"
#include "core/text.h"
#include "db/sql.h"
#include "db/sqlite/bounds.h"
#include "db/sqlite/reader.h"
#include "db/sqlite/types.h"

namespace penstock {
namespace {

constexpr int kSplitsPerWorker = 16;
constexpr int64_t kMinParallelBytes = int64_t{2} << 20;
constexpr const char* kBeginReading = "BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1";

std::string QuoteSqliteName(std::string_view name) { return Quote(name, '"'); }

struct SqliteTable {
  std::string name;
  bool stored = false;  // Neither a view nor a virtual table.
  bool has_rowid = false;
  std::vector<std::string> key{};
  std::vector<std::string> not_null{};
};

class SqliteSource final : public Source {
 public:
  SqliteSource(std::string path, const CancelToken& cancel) : path_(std::move(path)), cancel_(&cancel) { Connect(); }

  std::vector<Listing> List() override {
    std::vector<Listing> listings;
    SqliteStatement tables(leader(), R"(SELECT name, type FROM pragma_table_list
                                        WHERE schema = 'main' AND type <> 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
                                        ORDER BY name)");
    while (tables.Step()) listings.push_back({tables.Text(0), tables.Text(1)});
    return listings;
  }

  ReadPlan Plan(const Selection& selection, const ReadOptions& options) override {
    ReadPlan plan{
        .name = "the query", .schema = {.columns = {}, .dialect = "sqlite"}, .moment = "one version of the database"};
    const bool large =
        leader().QueryInteger("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size") >=
        kMinParallelBytes;
    const std::string why_one = WhyOneStatement(selection);
    const bool splits = why_one.empty() && (!selection.split_by.empty() || (large && selection.query.empty()));
    plan.workers = splits ? options.Workers(std::min(UsableCores(), 16)) : 1;
    BeginTogether(options, plan);

    SqliteTable table;
    from_ = Parenthesize(StripTerminator(selection.query));
    if (selection.query.empty()) {
      table = FindTable(selection.table);
      from_ = QuoteSqliteName(table.name);
      plan.name = table.name;
    }
    std::string list = Describe(selection, table, plan.schema);
    const int max_arguments = sqlite3_limit(leader().get(), SQLITE_LIMIT_FUNCTION_ARG, -1);
    // An aggregate would lose a view's or a query's order, and LIMIT would count its one row.
    if (table.stored && why_one.empty() && std::ssize(plan.schema.columns) <= max_arguments) {
      list = std::format("{}({})", kSqliteRowFunction, list);
    }

    plan.method = why_one.empty() ? "in one piece" : "in one piece, because " + why_one;
    const std::string limit = selection.limit ? std::format(" LIMIT {}", *selection.limit) : "";
    for (const KeyRange& range : Cut(selection, table, plan)) {
      plan.splits.push_back(
          {std::format("SELECT {} FROM {}{}{}", list, from_, WhereClause(range.condition, selection.where), limit),
           range.label});
    }
    if (!selection.where.empty() || selection.limit) plan.estimated_rows.reset();
    plan.workers = std::min(plan.workers, static_cast<int>(plan.splits.size()));
    return plan;
  }

  std::unique_ptr<Reader> OpenReader(int worker, const CancelToken& /*cancel*/) override {
    return MakeSqliteReader(connections_[worker]);
  }

 private:
  const SqliteDatabase& leader() const { return *connections_.front(); }

  void Connect() {
    connections_.push_back(std::make_shared<SqliteDatabase>(path_, SqliteDatabase::Access::kRead, *cancel_));
    // A scan uses each page once, and a small cache stays within the processor's.
    connections_.back()->Execute("PRAGMA cache_size = -256; SELECT 1 FROM sqlite_schema LIMIT 1");
  }

  // Starts a read transaction on each worker's connection. They see one version if an onlooker saw no commit meanwhile.
  // Only in WAL mode can there be one: otherwise the first reader's lock keeps writers out.
  void BeginTogether(const ReadOptions& options, ReadPlan& plan) {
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

  SqliteTable FindTable(const std::string& typed) {
    std::vector<std::string> names;
    for (const Listing& listing : List()) names.push_back(listing.name);
    std::string wanted = typed;
    if (!FindName(wanted, names)) wanted = Unquote(wanted.starts_with("main.") ? wanted.substr(5) : wanted, '"');
    SqliteStatement found(leader(), "SELECT name, type, wr FROM pragma_table_list(?) WHERE schema = 'main'");
    if (!found.Bind(wanted).Step()) {
      const std::string hint = DidYouMean(wanted, names);
      throw Error(ErrorKind::kSource, std::format("there is no table or view named {} in {}", Excerpt(wanted), path_))
          .WithHint(hint.empty() ? "`penstock ls` lists the tables" : hint);
    }
    SqliteTable table{found.Text(0), found.Text(1) == "table" || found.Text(1) == "shadow"};
    table.has_rowid = table.stored && found.Integer(2) == 0;
    SqliteStatement columns(leader(), R"(SELECT name, "notnull", pk FROM pragma_table_xinfo(?) ORDER BY pk)");
    for (columns.Bind(table.name); columns.Step();) {
      if (columns.Integer(1) != 0) table.not_null.push_back(columns.Text(0));
      if (columns.Integer(2) != 0) table.key.push_back(columns.Text(0));
    }
    return table;
  }

  // Fills in the schema, and returns the select list.
  std::string Describe(const Selection& selection, const SqliteTable& table, Schema& schema) {
    if (!selection.query.empty()) {
      // As a subquery, its second column of one name would quietly be given another.
      ChooseColumns(ColumnNames(SqliteStatement(leader(), std::string(StripTerminator(selection.query)))),
                    selection.columns);
    }
    // Here the condition has no parentheses of ours, so one that would break out of them is a syntax error.
    const std::string where = selection.where.empty() ? "" : std::format(" WHERE 1 AND {}\n", selection.where);
    const SqliteStatement all(leader(), std::format("SELECT * FROM {}{}", from_, where));
    names_ = ColumnNames(all);
    std::vector<std::string> items;
    for (const size_t position : ChooseColumns(names_, selection.columns)) {
      const char* declared = sqlite3_column_decltype(all.get(), static_cast<int>(position));
      schema.columns.push_back(MapSqliteColumn(names_[position], declared == nullptr ? "" : declared));
      schema.columns.back().not_null = std::ranges::contains(table.not_null, names_[position]);
      items.push_back(QuoteSqliteName(names_[position]));
    }
    SetKey(schema, table.key);
    for (const Expression& expression : selection.expressions) {
      schema.columns.push_back(MapSqliteColumn(expression.name, ""));
      items.push_back(Parenthesize(expression.sql));
      // With an aggregate in it, the statement would give one row and no error. WHERE allows none.
      if (WhyOneStatement(selection).empty())
        SqliteStatement(leader(), std::format("SELECT 1 FROM {} WHERE {}", from_, items.back()));
    }
    return Join(items, ", ");
  }

  static std::vector<std::string> ColumnNames(const SqliteStatement& statement) {
    std::vector<std::string> names(sqlite3_column_count(statement.get()));
    for (int i = 0; std::string& name : names) name = sqlite3_column_name(statement.get(), i++);
    return names;
  }

  // Whether --where leads to an index, so that each range would repeat the same search.
  bool UsesIndex(const std::string& where) const {
    SqliteStatement steps(leader(),
                          std::format("EXPLAIN QUERY PLAN SELECT * FROM {}{}", from_, WhereClause("", where)));
    return steps.Step() && !steps.Text(3).starts_with("SCAN") && !steps.Text(3).contains("PRIMARY KEY");
  }

  std::vector<KeyRange> Cut(const Selection& selection, const SqliteTable& table, ReadPlan& plan) const {
    std::string column;
    if (!selection.split_by.empty())
      column = names_[RequireName(selection.split_by, names_, "column", ErrorKind::kSource)];
    const bool automatic = column.empty() && table.stored && !UsesIndex(selection.where);
    if (automatic && table.has_rowid) {
      for (const char* rowid : {"rowid", "_rowid_", "oid"}) {
        if (FindName(rowid, names_)) continue;
        const SqliteBounds bounds =
            FindRowidBounds(leader(), from_, rowid, plan.workers == 1 ? 1 : plan.workers * kSplitsPerWorker);
        plan.estimated_rows = bounds.estimated_rows;
        if (plan.workers == 1 || bounds.literals.empty()) break;
        plan.method = "by ranges of row IDs";
        return KeyRanges(rowid, bounds.literals, false);
      }
    }
    if (automatic && !table.has_rowid) column = table.key.front();
    if (column.empty() || plan.workers == 1) return {KeyRange{}};
    // Without an index, each range reads the whole of the table or runs the whole of the query.
    const bool indexed = !table.key.empty() && table.key.front() == column;
    const SqliteBounds bounds = FindKeyBounds(leader(), from_, QuoteSqliteName(column), selection.where,
                                              plan.workers * (indexed ? kSplitsPerWorker : 1));
    plan.estimated_rows = bounds.estimated_rows;
    plan.method = "by ranges of " + column;
    return KeyRanges(QuoteSqliteName(column), bounds.literals, !std::ranges::contains(table.not_null, column));
  }

  std::string path_;
  const CancelToken* cancel_;
  std::vector<std::shared_ptr<SqliteDatabase>> connections_;
  std::string from_;
  std::vector<std::string> names_;  // Of all the table's or query's columns.
};

}  // namespace

SourceOpener SqliteOpener(std::string path) {
  return [path = std::move(path)](const CancelToken& cancel) { return std::make_unique<SqliteSource>(path, cancel); };
}

}  // namespace penstock
