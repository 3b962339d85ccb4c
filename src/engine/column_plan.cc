#include "engine/column_plan.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "core/type_shape.h"

namespace penstock {
namespace {

Schema Renamed(const Schema& original, const std::vector<Rename>& renames) {
  Schema schema = original;
  schema.by_position &= renames.empty();
  for (const Rename& rename : renames) schema.columns[original.IndexOf(rename.from)].name = rename.to;
  for (std::string& name : schema.key) name = schema.columns[original.IndexOf(name)].name;
  for (const Column& column : schema.columns) {
    if (!column.name.empty() && IsUtf8(column.name)) continue;
    throw Error(ErrorKind::kSource, Formatted("the column name {} is empty or not UTF-8", Excerpt(column.name)))
        .WithHint("give it another with --rename, or with AS in a query");
  }
  return schema;
}

// Whether any value of one type could go into the other.
bool CanConvert(const Type& from, const Type& to, Fit fit) {
  if (to.storage() == Storage::kBytes) return true;
  if (from.storage() == Storage::kBytes) return from.id == TypeId::kString;
  if (from.is_list() || to.is_list()) return from.is_list() && to.is_list() && CanConvert(from.leaf(), to.leaf(), fit);
  if (from.is_nested() || to.is_nested()) return from.is_nested() && to.is_nested();
  if (from.id == TypeId::kTimestampTz && fit != Fit::kCast) return to.id == from.id;
  return from.is_temporal() == to.is_temporal();
}

}  // namespace

ColumnPlan::ColumnPlan(const Job& job, const ReadPlan& plan, CastChoice& choice, Sink* sink)
    : source_(Renamed(plan.schema, job.renames)), known_(source_.columns.size()), unfit_(job.write.unfit) {
  const std::vector<std::optional<Type>> casts = choice.TypesFor(plan, source_);
  const size_t own_columns = casts.size() - job.selection.expressions.size();
  for (const Expression& expression : job.selection.expressions) {
    const auto same = [&](const Column& column) { return EqualsIgnoringCase(column.name, expression.name); };
    if (std::ranges::none_of(std::span(source_.columns).first(own_columns), same)) continue;
    throw Error(ErrorKind::kUsage, Formatted("the partition expression {} has the name of a column", expression.name))
        .WithHint("give the expression a new name, or leave that column out with --columns");
  }
  for (size_t i = 0; i < casts.size(); ++i) source_.columns[i].cast = casts[i].has_value();
  Schema offered = source_;
  for (size_t i = 0; i < casts.size(); ++i) offered.columns[i].type = casts[i].value_or(source_.columns[i].type);
  const std::vector<std::optional<Type>> fixed =
      sink != nullptr ? sink->Accept(offered) : decltype(fixed)(casts.size());

  std::vector<std::string> problems;
  for (size_t i = 0; i < known_.size(); ++i) {
    const Column& column = source_.columns[i];
    const std::optional<Type>& cast = casts[i];
    const std::optional<Type>& existing = fixed[i];
    fixed_.push_back(existing.has_value());
    if (!cast && !existing && column.typing != Typing::kFirm) continue;
    const Target& target =
        known_[i].emplace(existing.value_or(offered.columns[i].type), cast ? Fit::kCast : Fit::kExact);
    if (cast && *cast != target.type) {
      problems.push_back(
          Formatted("{} is cast to {}, but the table has {}", column.name, cast->ToString(), target.type.ToString()));
    } else if (column.typing == Typing::kFirm && !CanConvert(column.type, target.type, target.fit)) {
      problems.push_back(
          Formatted("{} is {}, which cannot become {}", column.name, column.type.ToString(), target.type.ToString()));
    }
  }
  if (problems.empty()) return;
  throw Error(ErrorKind::kData, "the types do not match: " + Join(problems, "; "))
      .WithHint("--cast COLUMN=TYPE allows a change between like types, and a --query can make any other");
}

bool ColumnPlan::needs_values() const { return !std::ranges::all_of(known_, &std::optional<Target>::has_value); }

std::vector<std::optional<Target>> ColumnPlan::Decide(const std::vector<Evidence>& evidence) const {
  std::vector<std::optional<Target>> targets = known_;
  for (size_t i = 0; i < targets.size(); ++i) {
    if (!targets[i]) targets[i] = evidence[i].Decide(source_.columns[i]);
  }
  return targets;
}

Schema ColumnPlan::Typed(const std::vector<std::optional<Target>>& targets) const {
  Schema schema = source_;
  for (size_t i = 0; i < targets.size(); ++i) {
    Column& column = schema.columns[i];
    if (const std::optional<Target>& target = targets[i]) column.type = target->type;
    if (known_[i]) column.typing = Typing::kFirm;
    if (unfit_ == UnfitRule::kNull) column.not_null = false;
  }
  return schema;
}

std::vector<std::string> ColumnPlan::Widenings(const Schema& typed, const std::vector<Evidence>& evidence) const {
  std::vector<std::string> warnings;
  for (size_t i = 0; i < source_.columns.size(); ++i) {
    const Column& from = source_.columns[i];
    const Type& to = typed.columns[i].type;
    if (typed.columns[i].typing == Typing::kFirm) continue;
    const bool same_leaf = SameButForClocks(from.type.leaf(), to.leaf());
    const bool as_declared = same_leaf && from.type.is_list() == to.is_list();
    const bool as_text = to.leaf().storage() == Storage::kBytes;
    if (from.source_type.empty() && from.typing == Typing::kHinted) continue;  // It was only a guess.
    if ((from.typing == Typing::kHinted && !as_declared) || (from.type.leaf().id == TypeId::kDecimal && as_text)) {
      warnings.push_back(Formatted("column {} is declared {}, but is written as {} to keep every value", from.name,
                                   from.source_type, to.ToString()));
    } else if (as_text && evidence[i].saw_numbers()) {
      warnings.push_back(Formatted("column {} is written as {} to keep every value, so its numbers are spelled out",
                                   from.name, to.ToString()));
    }
  }
  return warnings;
}

}  // namespace penstock
