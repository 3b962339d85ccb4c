#include "verify/table_pair.h"

#include <algorithm>
#include <numeric>

#include "core/column_choice.h"
#include "core/text.h"
#include "engine/engine.h"
#include "engine/refusal.h"
#include "lake/common_type.h"
#include "verify/reading_sink.h"

namespace penstock {
namespace {

// Nothing leaves it to A, whose type B's values must then fit.
std::optional<Type> TypeForBoth(const Column& a, const Column& b) {
  if (a.cast || b.typing != Typing::kFirm) return std::nullopt;
  // That is how a copy would have read them.
  if (a.typing != Typing::kFirm || (a.type.id == TypeId::kString && b.type.storage() != Storage::kBytes)) {
    return a.type.is_nested() && !b.type.is_nested() ? std::nullopt : std::optional(b.type);
  }
  if (a.type.is_temporal() && b.type.id == TypeId::kTimestampTz) return b.type;
  if (a.type.id == TypeId::kDate && b.type.is_temporal()) return b.type;
  return a.type.is_nested() ? std::nullopt : CommonType(a.type, b.type);
}

}  // namespace

void TablePair::Match(const Schema& a) {
  const Schema& b = b_schema_.value();
  const bool by_position = a.by_position || b.by_position;
  const std::vector<std::string> b_names = b.names();
  names_ = {};
  a_places_ = b_places_ = {};
  verdict_.own_columns = {};
  for (size_t i = 0; i < a.columns.size(); ++i) {
    const std::optional<size_t> twin = by_position ? std::optional(i) : FindName(a.columns[i].name, b_names);
    if (!twin || *twin >= b_names.size() || std::ranges::contains(b_places_, *twin)) {
      verdict_.own_columns[0].push_back(a.columns[i].name);
      continue;
    }
    names_.push_back(a.by_position ? b_names[*twin] : a.columns[i].name);
    a_places_.push_back(i);
    b_places_.push_back(*twin);
  }
  for (size_t i = 0; i < b_names.size() && !only_chosen_; ++i) {
    if (!std::ranges::contains(b_places_, i)) verdict_.own_columns[1].push_back(b_names[i]);
  }
}

void TablePair::ChooseKey(const Schema& a) {
  const auto is_shared = [&](const std::vector<std::string>& key) {
    return !key.empty() &&
           std::ranges::all_of(key, [&](const std::string& name) { return FindName(name, names_).has_value(); });
  };
  std::vector<std::string> key = key_;
  for (const Schema* side : {&a, &std::as_const(b_schema_).value()}) {
    if (key.empty() && is_shared(side->key)) key = side->key;
  }
  key_places_.clear();
  verdict_.key.clear();
  for (const std::string& name : key)
    verdict_.key.push_back(names_[key_places_.emplace_back(RequireName(name, names_, "key column"))]);
}

std::vector<std::optional<Type>> TablePair::AcceptA(const Schema& offered, const CancelToken& cancel) {
  if (!b_schema_) {
    Job look = b_;
    look.read.workers = 1;
    const ReadPlan plan = PreviewJob(look, cancel).tables.at(0).plan;
    b_schema_ = plan.schema;
    verdict_.names[1] = plan.name;
  }
  Match(offered);
  ChooseKey(offered);
  std::vector<std::optional<Type>> fixed(offered.columns.size());
  for (size_t i = 0; i < names_.size(); ++i) {
    // The second reading must hash as the first did.
    fixed[a_places_[i]] = step_ == Step::kRows
                              ? types_.at(i)
                              : TypeForBoth(offered.columns[a_places_[i]], b_schema_->columns[b_places_[i]]);
  }
  return fixed;
}

std::unique_ptr<Writer> TablePair::Open(size_t side, Compared compared) {
  for (const size_t place : key_places_) compared.key.push_back(compared.columns[place]);
  return step_ == Step::kTally ? MakeTallyWriter(std::move(compared), tallies_.at(side))
                               : MakeKeepingWriter(std::move(compared), kept_.at(side));
}

std::unique_ptr<Writer> TablePair::OpenA(const Schema& typed) {
  types_.clear();
  for (const size_t place : a_places_) types_.push_back(typed.columns[place].type);
  return Open(0, {a_places_});
}

void TablePair::ReadB(Progress& progress, const CancelToken& cancel) {
  Job job = b_;
  for (size_t i = 0; i < names_.size(); ++i) {
    // An instant is compared as its time in the job's zone, as a copy with a cast would have written it.
    const Column& column = b_schema_.value().columns[b_places_[i]];
    if (column.type.id == TypeId::kTimestampTz && types_[i].id == TypeId::kTimestampNanos)
      job.casts.push_back({column.name, false, types_[i]});
  }
  const auto accept = [&](const Schema& schema) {
    if (schema.names() != b_schema_->names())
      throw Error(ErrorKind::kSource, "its columns changed while it was compared");
    std::vector<std::optional<Type>> fixed(schema.columns.size());
    for (size_t i = 0; i < names_.size(); ++i) fixed[b_places_[i]] = types_[i];
    return fixed;
  };
  job.sink = [&](const std::vector<TableName>&, const WriteOptions&, const CancelToken&) {
    return Sinks(
        std::make_unique<ReadingSink>(ReadingSink::Steps{accept, [&](const Schema&) { return Open(1, {b_places_}); }}));
  };
  kept_[1].wanted = kept_[0].wanted;
  try {
    RunJob(job, progress, cancel);
  } catch (const UnfitValue& unfit) {
    verdict_.unfit = unfit;
    return;
  }
  if (step_ == Step::kTally) {
    kept_[0].wanted = differing_ = CompareTallies(tallies_, names_, verdict_);
    tallies_ = {};
    step_ = verdict_.rows_differ ? Step::kRows : Step::kDone;
    return;
  }
  verdict_.counted_all = kept_[1].wanted == differing_;
  CompareRows(kept_, names_, verdict_);
  kept_ = {};
  step_ = Step::kDone;
}

}  // namespace penstock
