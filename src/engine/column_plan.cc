#include "engine/column_plan.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>

#include "core/text.h"

namespace penstock {
namespace {

Schema Renamed(const Schema& original, const std::vector<Rename>& renames) {
  Schema schema = original;
  for (const Rename& rename : renames) schema.columns[original.IndexOf(rename.from)].name = rename.to;
  for (std::string& name : schema.key) name = schema.columns[original.IndexOf(name)].name;
  for (const Column& column : schema.columns) {
    if (!column.name.empty() && IsUtf8(column.name)) continue;
    throw Error(ErrorKind::kSource, std::format("the column name {} is empty or not UTF-8", Excerpt(column.name)))
        .WithHint("give it another with --rename, or with AS in a query");
  }
  return schema;
}

// Spells a type as PostgreSQL prints it, if it has a shorter name too.
std::string FullTypeName(std::string_view name) {
  static const std::map<std::string, std::string> kShortNames = {{"bool", "boolean"},
                                                                 {"int2", "smallint"},
                                                                 {"int4", "integer"},
                                                                 {"int8", "bigint"},
                                                                 {"float4", "real"},
                                                                 {"float8", "double precision"},
                                                                 {"varchar", "character varying"},
                                                                 {"char", "character"},
                                                                 {"time", "time without time zone"},
                                                                 {"timetz", "time with time zone"},
                                                                 {"varbit", "bit varying"}};
  const std::string lower = Lower(name);
  const auto full = kShortNames.find(lower);
  return full == kShortNames.end() ? lower : full->second;
}

// A type is named as the source or penstock spells it, with or without its part in parentheses.
bool IsOfType(const Column& column, std::string_view type) {
  return std::ranges::any_of(std::array{column.source_type, column.type.ToString()}, [&](std::string name) {
    if (EqualsIgnoringCase(name, type)) return true;
    if (const size_t open = name.find('('); open != std::string::npos) name.erase(open, name.find(')') - open + 1);
    return FullTypeName(Trim(name)) == FullTypeName(type);
  });
}

size_t CastColumn(const std::string& subject, const ReadPlan& plan, const Schema& renamed) {
  std::vector<std::string> spellings = {subject};
  for (size_t dot = subject.find('.'); dot != std::string::npos; dot = subject.find('.', dot + 1)) {
    if (Lower('.' + plan.name).ends_with(Lower('.' + subject.substr(0, dot))))
      spellings.push_back(subject.substr(dot + 1));
  }
  for (const std::string& spelling : spellings) {
    for (const Schema* schema : {&plan.schema, &renamed}) {
      if (const std::optional<size_t> index = FindName(spelling, schema->names())) return *index;
    }
  }
  return plan.schema.IndexOf(spellings.back());
}

// A cast of a column wins over one of its type.
std::vector<std::optional<Type>> CastTypes(const std::vector<Cast>& casts, const ReadPlan& plan,
                                           const Schema& renamed) {
  std::vector<std::optional<Type>> types(renamed.columns.size());
  for (const Cast& cast : casts) {
    for (size_t i = 0; cast.by_type && i < types.size(); ++i) {
      if (IsOfType(renamed.columns[i], cast.subject)) types[i] = cast.to;
    }
  }
  for (const Cast& cast : casts) {
    if (!cast.by_type) types[CastColumn(cast.subject, plan, renamed)] = cast.to;
  }
  return types;
}

// Whether any value of one type could go into the other.
bool CanConvert(const Type& from, const Type& to, Fit fit) {
  if (to.storage() == Storage::kBytes) return true;
  if (from.is_list() || to.is_list()) return from.is_list() && to.is_list() && CanConvert(from.leaf(), to.leaf(), fit);
  if (from.storage() == Storage::kBytes) return from.id == TypeId::kString;
  if (from.id == TypeId::kTimestampTz && fit != Fit::kCast) return to.id == from.id;
  return from.is_temporal() == to.is_temporal();
}

}  // namespace

ColumnPlan::ColumnPlan(const Job& job, const ReadPlan& plan, Sink* sink)
    : source_(Renamed(plan.schema, job.renames)), known_(source_.columns.size()), unfit_(job.write.unfit) {
  const std::vector<std::optional<Type>> casts = CastTypes(job.casts, plan, source_);
  for (const Cast& cast : job.casts) {
    if (cast.by_type &&
        std::ranges::none_of(source_.columns, [&](const Column& c) { return IsOfType(c, cast.subject); })) {
      warnings_.push_back(std::format("--cast type:{} matches no column", cast.subject));
    }
  }
  const size_t own_columns = casts.size() - job.selection.expressions.size();
  for (const Expression& expression : job.selection.expressions) {
    const auto same = [&](const Column& column) { return EqualsIgnoringCase(column.name, expression.name); };
    if (std::ranges::none_of(std::span(source_.columns).first(own_columns), same)) continue;
    throw Error(ErrorKind::kUsage, std::format("the partition expression {} has the name of a column", expression.name))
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
    if (!cast && !existing && column.typing != Typing::kFirm) continue;
    const Target& target =
        known_[i].emplace(existing.value_or(offered.columns[i].type), cast ? Fit::kCast : Fit::kExact);
    if (cast && *cast != target.type) {
      problems.push_back(
          std::format("{} is cast to {}, but the table has {}", column.name, cast->ToString(), target.type.ToString()));
    } else if (column.typing == Typing::kFirm && !CanConvert(column.type, target.type, target.fit)) {
      problems.push_back(
          std::format("{} is {}, which cannot become {}", column.name, column.type.ToString(), target.type.ToString()));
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

}  // namespace penstock
