#include "db/sqlserver/sqlserver.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "db/sql.h"
#include "db/sqlserver/read_connections.h"
#include "db/sqlserver/splits.h"

namespace penstock {
namespace {

std::set<std::string> UserWords(const Selection& selection) {
  std::set<std::string> words = WordsOf(selection.where + ' ' + selection.query);
  for (const Expression& expression : selection.expressions) words.merge(WordsOf(expression.sql));
  return words;
}

// Adds the words by which WhyNotRepeatable() knows the same things.
std::set<std::string> InCommonWords(std::set<std::string> words) {
  const auto translate = [&](std::initializer_list<const char*> ours, const char* common) {
    if (std::ranges::any_of(ours, [&](const char* word) { return words.contains(word); })) words.insert(common);
  };
  translate({"top", "offset", "tablesample"}, "limit");
  translate({"rand", "newid", "crypt_gen_random"}, "random");
  translate({"getdate", "getutcdate", "sysdatetime", "sysutcdatetime", "sysdatetimeoffset"}, "now");
  return words;
}

class SqlServerSource final : public Source {
 public:
  SqlServerSource(std::shared_ptr<SqlServerSettings> settings, const PasswordPrompt& prompt, const CancelToken& cancel)
      : settings_(std::move(settings)), connections_(*settings_, prompt, cancel), catalog_(connections_.leader()) {}

  std::vector<Listing> List() override {
    return settings_->database.empty() ? catalog_.ListDatabases() : catalog_.ListTables();
  }
  std::vector<Listing> ListTables() override { return catalog_.ListTables(); }

  SourcePlan Plan(const std::vector<Selection>& selections, const ReadOptions& options) override {
    SourcePlan plan;
    ReadNeeds needs;
    PlanEach(selections, plan, [&](const Selection& selection) {
      ReadPlan table = Describe(selection);
      AddNeeds(selects_.back(), selection, needs);
      return table;
    });
    // Sampling a key is work, so first comes the question whether the splits could be used.
    const std::string why_one = connections_.ChooseMoment(std::move(needs), options);
    plan.workers = options.Workers(UsualConnections(settings_->local()));
    for (size_t i = 0; plan.workers > 1 && i < selections.size(); ++i) {
      PlanSplits(selects_[i], selections[i], plan.workers, why_one, plan.tables[i]);
    }
    plan.FitWorkers();
    if (!why_one.empty()) plan.workers = 1;
    if (connections_.FixMoment(plan)) return plan;
    for (size_t i = 0; i < selections.size(); ++i) {
      plan.tables[i].splits = {{selects_[i].ToSql()}};
      ReadInOnePiece("the table could not be locked", selections[i], plan.tables[i]);
    }
    return plan;
  }

  std::unique_ptr<Reader> OpenReader(int worker, const CancelToken& /*cancel*/) override {
    return connections_.OpenReader(worker);
  }

 private:
  SqlServerConnection& leader() { return connections_.leader(); }

  ReadPlan Describe(const Selection& selection) {
    const SqlServerSelect& select =
        selects_.emplace_back(DescribeSqlServerSelection(catalog_, leader().place(), selection));
    ReadPlan plan{.name = "the query",
                  .schema = select.schema,
                  .splits = {{select.ToSql()}},
                  .method = "in one piece",
                  .warnings = select.warnings};
    if (select.table) {
      plan.name = select.table->display();
      plan.table = select.table->name;
    }
    if (select.is_stored()) plan.estimated_rows = catalog_.EstimateRows(*select.table);
    if (plan.estimated_rows && selection.limit) plan.estimated_rows = std::min(*plan.estimated_rows, *selection.limit);
    return plan;
  }

  // Empty unless it is a view whose definition the login may see.
  std::string DefinitionOf(const SqlServerSelect& select) {
    if (!select.table || !select.table->view) return "";
    return leader().QueryValue(Formatted("SELECT OBJECT_DEFINITION({})", select.table->id));
  }

  void AddNeeds(const SqlServerSelect& select, const Selection& selection, ReadNeeds& needs) {
    needs.tables.push_back(select.from);
    std::set<std::string> words = UserWords(selection);
    if (words.contains("select")) needs.unlockable = "a subquery";
    if (!select.is_stored()) needs.unlockable = "a view or query";
    words.merge(WordsOf(DefinitionOf(select)));
    needs.dirty |= words.contains("nolock") || words.contains("readuncommitted") || words.contains("readpast");
    needs.memory_optimized |= select.is_stored() && catalog_.TraitsOf(*select.table).memory_optimized;
  }

  // Why the selection may not be run once for each split; or an empty string.
  std::string WhyNotSplittable(const SqlServerSelect& select, const Selection& selection) {
    if (std::string why = WhyOneStatement(selection); !why.empty()) return why;
    std::set<std::string> words = UserWords(selection);
    if (select.table && select.table->view && !selection.split_by.empty()) {
      const std::string definition = DefinitionOf(select);
      if (definition.empty())
        return "the login may not see whether the view gives the same rows each time (VIEW DEFINITION)";
      words.merge(WordsOf(definition));
    }
    return WhyNotRepeatable(InCommonWords(std::move(words)));
  }

  void PlanSplits(const SqlServerSelect& select, const Selection& selection, int workers, const std::string& why_one,
                  ReadPlan& plan) {
    std::vector<SqlServerColumn> key = SqlServerRangeKey(select);
    int parts = CountSqlServerParts(plan.estimated_rows.value_or(0), workers);
    if (!selection.split_by.empty()) {
      const SqlServerColumn& column = select.Find(selection.split_by);
      if (!column.type.is_plain()) {
        throw Error(ErrorKind::kSource, Formatted("--split-by {} has a type that makes no ranges", column.name))
            .WithHint("a number, a date or text suits it best");
      }
      // Without an index, each range reads the whole of the table or runs the whole of the query.
      if (parts == 1 || key.empty() || key.front().name != column.name) {
        key = {column};
        parts = workers;
      }
    } else if (!select.is_stored()) {
      plan.method = "in one piece, as a view or query is without --split-by";
    }
    if (parts == 1) return;
    std::string why = key.empty() ? "it has no clustered key to go by" : WhyNotSplittable(select, selection);
    const auto masked = [&](const SqlServerColumn& column) {
      return std::ranges::contains(select.masked, column.name);
    };
    if (why.empty() && std::ranges::any_of(key, masked)) why = "its key may be masked";
    if (why.empty()) why = why_one;
    if (!why.empty()) return ReadInOnePiece(why, selection, plan);
    CutSqlServerSelect(leader(), select, key, parts, plan);
  }

  std::shared_ptr<SqlServerSettings> settings_;
  ReadConnections connections_;
  SqlServerCatalog catalog_;
  std::vector<SqlServerSelect> selects_;
};

}  // namespace

SourceOpener SqlServerOpener(const Url& url, PasswordPrompt prompt) {
  PrepareFreeTds();
  // The settings are shared, so that a password is asked for only once.
  return [settings = std::make_shared<SqlServerSettings>(ResolveSqlServerSettings(url)), prompt = std::move(prompt)](
             const CancelToken& cancel) { return std::make_unique<SqlServerSource>(settings, prompt, cancel); };
}

}  // namespace penstock
