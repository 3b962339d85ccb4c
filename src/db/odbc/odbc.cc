#include "db/odbc/odbc.h"

#include <algorithm>
#include <map>

#include "core/formatted.h"
#include "core/text.h"
#include "db/login.h"
#include "db/odbc/reader.h"
#include "db/odbc/splits.h"
#include "db/sql.h"

namespace penstock {
namespace {

constexpr int kSplitsPerWorker = 4;
constexpr int kMostSplits = 64;

// By the statement of each of its splits.
using OdbcSelects = std::map<std::string, std::shared_ptr<const OdbcSelect>>;

void SetZone(OdbcConnection& connection, const TimeZone& zone) {
  if (zone.name() == TimeZone().name()) return;
  connection.Execute(Fill(connection.dialect().set_zone, connection.QuoteText(zone.name())));
}

// Returns whether the transaction has a snapshot. It is never committed, so nothing that a query changes lasts.
bool BeginReading(OdbcConnection& connection) {
  const OdbcDialect& dialect = connection.dialect();
  const bool offered = !dialect.before_snapshot.empty() || !dialect.begin_snapshot.empty();
  const bool snapshot =
      offered && (dialect.snapshot_allowed.empty() || !connection.Query(dialect.snapshot_allowed).empty());
  if (snapshot) connection.Execute(dialect.before_snapshot);
  if (connection.Info<SQLUSMALLINT>(SQL_TXN_CAPABLE) != SQL_TC_NONE) connection.Begin();
  if (snapshot) connection.Execute(dialect.begin_snapshot);
  return snapshot;
}

std::string WhyNotSplit(const Selection& selection, const ReadOptions& options) {
  if (std::string why = WhyOneStatement(selection); !why.empty()) return why;
  std::set<std::string> words = WordsOf(selection.query);
  for (const auto& [word, like] : {std::pair{"top", "limit"},
                                   {"fetch", "limit"},
                                   {"rownum", "limit"},
                                   {"sample", "limit"},
                                   {"tablesample", "limit"},
                                   {"rand", "random"},
                                   {"newid", "random"},
                                   {"dbms_random", "random"},
                                   {"getdate", "now"},
                                   {"sysdate", "now"}}) {
    if (words.contains(word)) words.insert(like);
  }
  if (std::string why = WhyNotRepeatable(words); !why.empty()) return why;
  if (WordsOf(selection.where).contains("rownum")) return "ROWNUM would count each split's rows by themselves";
  return options.snapshot ? "ODBC connections cannot share one moment; --no-snapshot reads in parallel all the same"
                          : "";
}

class OdbcReader final : public Reader {
 public:
  OdbcReader(std::shared_ptr<OdbcConnection> connection, const OdbcSelects& selects)
      : connection_(std::move(connection)), selects_(&selects) {}

  void Read(const Split& split, BatchBuilder& out) override {
    ReadOdbcRows(*connection_, *selects_->at(split.statement), split.statement, out);
  }

 private:
  std::shared_ptr<OdbcConnection> connection_;
  const OdbcSelects* selects_;
};

class OdbcSource final : public Source {
 public:
  OdbcSource(const OdbcConnectionString& target, const CancelToken& cancel)
      : leader_(std::make_shared<OdbcConnection>(target, cancel)), catalog_(*leader_) {}

  std::vector<Listing> List() override { return catalog_.List(); }

  SourcePlan Plan(const std::vector<Selection>& selections, const ReadOptions& options) override {
    SourcePlan plan;
    zone_ = options.zone;
    SetZone(*leader_, zone_);
    if (zone_.name() != TimeZone().name() && leader_->dialect().set_zone.empty() &&
        std::ranges::any_of(
            selections, [](const Selection& s) { return !(s.where + s.query).empty() || !s.expressions.empty(); })) {
      plan.warnings.push_back(leader_->dbms() + " runs your SQL in its own time zone, whatever --timezone says");
    }
    std::vector<std::shared_ptr<OdbcSelect>> selects;
    selects.reserve(selections.size());
    for (const Selection& selection : selections) {
      try {
        selects.push_back(std::make_shared<OdbcSelect>(DescribeOdbcSelection(*leader_, catalog_, selection)));
      } catch (Error& error) {
        if (selections.size() > 1) error.AddContext("reading " + selection.table);
        throw;
      }
    }
    if (selects.size() > 1) LeaveOutHeirs(selects, plan.warnings);
    const bool snapshot = Begin(selects);
    const int workers = options.Workers(UsualConnections(/*local=*/true));
    PlanEach(selections, plan, [&](const Selection& selection) {
      const std::shared_ptr<OdbcSelect>& select = selects[plan.tables.size()];
      ReadPlan table = PlanTable(*select, selection, options, workers);
      for (const Split& split : table.splits) selects_[split.statement] = select;
      if (table.splits.size() > 1) plan.workers = workers;
      return table;
    });
    plan.moment = Moment(plan, snapshot);

    return plan;
  }

  std::unique_ptr<Reader> OpenReader(int worker, const CancelToken& cancel) override {
    if (worker == 0) return std::make_unique<OdbcReader>(leader_, selects_);
    auto connection = std::make_shared<OdbcConnection>(leader_->target(), cancel);
    SetZone(*connection, zone_);
    BeginReading(*connection);
    return std::make_unique<OdbcReader>(std::move(connection), selects_);
  }

 private:
  // Read with its heirs, a table would give the rows of a selected one a second time.
  void LeaveOutHeirs(const std::vector<std::shared_ptr<OdbcSelect>>& selects, std::vector<std::string>& warnings) {
    std::set<std::string> selected;
    for (const auto& select : selects) selected.insert(select->from);
    for (const auto& select : selects) {
      if (!select->table) continue;
      std::vector<std::string> heirs;
      for (const OdbcRow& row : catalog_.Ask(leader_->dialect().heirs, select->table->name)) {
        heirs.push_back(leader_->QuoteTable({row.at(0), row.at(1)}));
      }
      if (std::erase_if(heirs, [&](const std::string& heir) { return selected.contains(heir); }) == 0) continue;
      if (!heirs.empty())
        warnings.push_back(Formatted("{} is copied without the rows of {}", select->from, Join(heirs, ", ")));
      select->from = "ONLY " + select->from;
    }
  }

  // A login that may read only some of a table's columns may not guard it. That failure can end the transaction.
  bool Begin(const std::vector<std::shared_ptr<OdbcSelect>>& selects) {
    std::vector<std::string> tables;
    for (const auto& select : selects) {
      if (select->table && (select->table->is_stored() || select->table->kind == "view"))
        tables.push_back(select->from);
    }
    while (true) {
      const bool snapshot = BeginReading(*leader_);
      auto table = tables.begin();
      try {
        for (; table != tables.end(); ++table) leader_->Execute(Fill(leader_->dialect().guard_table, *table));
        return snapshot;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kSource) throw;
        tables.erase(table);
        leader_->Rollback();
      }
    }
  }

  ReadPlan PlanTable(const OdbcSelect& select, const Selection& selection, const ReadOptions& options, int workers) {
    ReadPlan plan{.name = "the query", .schema = select.schema, .method = "in one piece"};
    if (select.table) {
      plan.name = select.table->display();
      plan.table = select.table->name;
      if (!catalog_.Ask(leader_->dialect().row_security, select.table->name).empty()) {
        plan.warnings.push_back(
            Formatted("row security applies to {}, so only the rows that this login may see are copied", plan.name));
      }
    }
    if (!select.split_by) {
      plan.method = "in one piece, as everything through ODBC is without --split-by";
    } else if (const std::string why = WhyNotSplit(selection, options); !why.empty()) {
      ReadInOnePiece(why, selection, plan);
    } else if (workers > 1) {
      CutOdbcSelection(*leader_, select, *select.split_by, std::min(kSplitsPerWorker * workers, kMostSplits), plan);
    }
    if (plan.splits.empty()) plan.splits = {{select.ToSql()}};
    return plan;
  }

  std::string Moment(const SourcePlan& plan, bool snapshot) const {
    if (plan.workers > 1) return "no shared snapshot: rows that change meanwhile may be missed or repeated";
    if (snapshot) return "one snapshot";
    return Formatted(
        "one statement{}, but no snapshot that is known to ODBC: rows that change meanwhile may be missed or repeated",
        plan.tables.size() > 1 ? " for each table" : "");
  }

  std::shared_ptr<OdbcConnection> leader_;
  OdbcCatalog catalog_;
  TimeZone zone_;
  OdbcSelects selects_;
};

}  // namespace

SourceOpener OdbcOpener(std::string connection_string) {
  return [target = OdbcConnectionString(std::move(connection_string))](const CancelToken& cancel) {
    return std::make_unique<OdbcSource>(target, cancel);
  };
}

}  // namespace penstock
