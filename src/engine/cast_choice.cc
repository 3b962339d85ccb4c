#include "engine/cast_choice.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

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
    name = name.substr(0, name.rfind(" COLLATE "));
    if (EqualsIgnoringCase(name, type)) return true;
    if (const size_t open = name.find('('); open != std::string::npos) name.erase(open, name.find(')') - open + 1);
    return FullTypeName(Trim(name)) == FullTypeName(type);
  });
}

std::optional<size_t> FindColumn(const std::string& subject, const ReadPlan& plan, const Schema& renamed) {
  std::vector<std::string> spellings = {subject};
  for (size_t dot = subject.find('.'); dot != std::string::npos; dot = subject.find('.', dot + 1)) {
    const std::string table = Lower('.' + subject.substr(0, dot));
    if (Lower('.' + plan.name).ends_with(table) || Lower('.' + plan.table.display()).ends_with(table))
      spellings.push_back(subject.substr(dot + 1));
  }
  for (const std::string& spelling : spellings) {
    for (const Schema* schema : {&plan.schema, &renamed}) {
      if (const std::optional<size_t> index = FindName(spelling, schema->names())) return index;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::optional<Type>> CastChoice::TypesFor(const ReadPlan& plan, const Schema& renamed) {
  for (const Column& column : plan.schema.columns) {
    names_.push_back(column.name);
    names_.push_back(plan.table.display() + '.' + column.name);
  }
  std::vector<std::optional<Type>> types(renamed.columns.size());
  // The narrower cast wins: that of a table's column over a column's, and either over a type's.
  const auto narrowness = [](const Cast& cast) { return cast.by_type ? 0 : cast.subject.contains('.') ? 2 : 1; };
  for (const int round : {0, 1, 2}) {
    for (size_t number = 0; number < casts_->size(); ++number) {
      const Cast& cast = (*casts_)[number];
      if (narrowness(cast) != round) continue;
      const std::optional<size_t> named = cast.by_type ? std::nullopt : FindColumn(cast.subject, plan, renamed);
      for (size_t i = 0; i < types.size(); ++i) {
        if (cast.by_type ? !IsOfType(renamed.columns[i], cast.subject) : named != i) continue;
        types[i] = cast.to;
        used_[number] = true;
      }
    }
  }
  return types;
}

void CastChoice::CheckAllUsed(std::vector<std::string>& warnings) const {
  for (size_t number = 0; number < casts_->size(); ++number) {
    const Cast& cast = (*casts_)[number];
    if (used_[number]) continue;
    if (!cast.by_type) {
      const std::string near = DidYouMean(cast.subject, names_);
      throw Error(ErrorKind::kSource, Formatted("there is no column named {} for --cast", Excerpt(cast.subject)))
          .WithHint(near.empty() ? "`penstock schema` lists the columns" : near);
    }
    warnings.push_back(Formatted("--cast type:{} matches no column", cast.subject));
  }
}

}  // namespace penstock
