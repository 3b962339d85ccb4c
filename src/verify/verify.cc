#include "verify/verify.h"

#include <algorithm>
#include <deque>

#include "core/joined_name.h"
#include "core/text.h"
#include "engine/engine.h"
#include "engine/refusal.h"
#include "verify/reading_sink.h"
#include "verify/table_pair.h"

namespace penstock {
namespace {

// By the names that a copy gives it.
std::optional<TableName> FindTwin(const TableName& table, const std::vector<Listing>& listings) {
  std::vector<TableName> tables;
  std::vector<std::string> names;
  for (const Listing& listing : listings) {
    if (listing.table) names.push_back(tables.emplace_back(*listing.table).display());
  }
  for (const std::string& name : {table.display(), JoinedName(table)}) {
    if (const std::optional<size_t> found = FindName(name, names)) return tables[*found];
  }
  return std::nullopt;
}

class VerificationRun {
 public:
  VerificationRun(const Verification& verification, Progress& progress, const CancelToken& cancel)
      : given_(verification), progress_(progress), cancel_(cancel) {}

  std::vector<Verdict> Run() {
    do {
      if (!ReadA()) continue;
      for (TablePair& pair : pairs_) {
        if (pair.wants_rows()) pair.ReadB(progress_, cancel_);
      }
    } while (std::ranges::any_of(pairs_, &TablePair::wants_rows));
    std::vector<Verdict> verdicts;
    for (TablePair& pair : pairs_) verdicts.push_back(std::move(pair.verdict()));
    return verdicts;
  }

 private:
  // Returns false if one table stopped it, and so has its verdict.
  bool ReadA() {
    Job job = given_.a;
    job.sink = [this](const std::vector<TableName>& tables, const WriteOptions&, const CancelToken&) {
      return OpenSinks(tables);
    };
    try {
      const Report report = RunJob(job, progress_, cancel_);
      for (size_t i = 0; i < pairs_.size(); ++i) {
        if (!report.tables[i].skipped) pairs_[i].verdict().names[0] = report.tables[i].plan.name;
      }
      return true;
    } catch (const UnfitValue& unfit) {
      pairs_.at(tables_.empty() ? 0 : std::ranges::find(tables_, unfit.table()) - tables_.begin()).verdict().unfit =
          unfit;
      return false;
    }
  }

  Sinks OpenSinks(const std::vector<TableName>& tables) {
    if (pairs_.empty()) {
      tables_ = tables;
      pairs_.resize(std::max<size_t>(tables.size(), 1),
                    {given_.b, given_.a.write.key, !given_.a.selection.columns.empty()});
      for (size_t i = 0; i < tables.size(); ++i) Name(pairs_[i], tables[i]);
    } else if (tables != tables_) {
      throw Error(ErrorKind::kSource, "tables came or went during the comparison").WithHint("run this again");
    }
    const size_t open = std::max<size_t>(std::ranges::count_if(pairs_, &TablePair::wants_rows), 1);
    Sinks sinks;
    for (TablePair& pair : pairs_) {
      pair.set_room(given_.a.write.memory_bytes / 8 / open);
      ReadingSink::Steps steps{.accept = [&](const Schema& schema) { return pair.AcceptA(schema, cancel_); },
                               .open = std::bind_front(&TablePair::OpenA, &pair),
                               .skipped = !pair.wants_rows()};
      if (tables.empty()) steps.name = [&](const TableName& name) { NameOnly(pair, name); };
      sinks.tables.push_back(std::make_unique<ReadingSink>(std::move(steps)));
    }
    return sinks;
  }

  void Name(TablePair& pair, const TableName& table) {
    if (!b_tables_) b_tables_ = given_.b.source(cancel_)->ListTables();
    const std::optional<TableName> twin = FindTwin(table, *b_tables_);
    pair.verdict().names = {table.display(), table.display()};
    pair.verdict().missing = !twin;
    if (twin) pair.set_b_table(twin->quoted());
  }

  void NameOnly(TablePair& pair, const TableName& table) {
    if (!given_.b_has_tables || !given_.b.selection.table.empty() || !given_.b.selection.query.empty()) return;
    if (table.name.empty()) throw Error(ErrorKind::kUsage, "nothing names the table of B").WithHint("give --to-table");
    Name(pair, table);
    // One table of another schema is copied under its own name.
    if (pair.verdict().missing) Name(pair, {.name = table.name});
    if (pair.verdict().missing)
      throw Error(ErrorKind::kSource, "B has no table " + table.display()).WithHint("name it with --to-table");
  }

  const Verification& given_;
  Progress& progress_;
  const CancelToken& cancel_;
  std::vector<TableName> tables_;  // Empty unless A has several.
  std::deque<TablePair> pairs_;
  std::optional<std::vector<Listing>> b_tables_;
};

}  // namespace

std::vector<Verdict> RunVerification(const Verification& verification, Progress& progress, const CancelToken& cancel) {
  return VerificationRun(verification, progress, cancel).Run();
}

}  // namespace penstock
