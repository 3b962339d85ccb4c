#include "db/load/column_match.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

std::optional<Type> FixedType(const Column& source, const TargetColumn& into) {
  const Column& target = into.column;
  // The writer spells it as JSON.
  if (source.type.is_nested() && target.type.id == TypeId::kString) return std::nullopt;
  if (into.takes_spellings && source.typing != Typing::kFirm && !source.cast) return Type{TypeId::kString};
  if (target.typing == Typing::kUnknown) return std::nullopt;
  // A timestamp column that is not firm takes finer values too.
  const bool may_be_finer = source.type.id == TypeId::kTimestampNanos ||
                            (source.type.id == TypeId::kTimestamp && source.typing == Typing::kHinted && !source.cast);
  if (may_be_finer && target.typing == Typing::kHinted && target.type.id == TypeId::kTimestamp) {
    return Type{TypeId::kTimestampNanos};
  }
  if (!target.type.is_list()) return target.type;
  // An array column takes any number of dimensions, and its own spelling as text.
  if (source.type.id == TypeId::kString || source.type.leaf() == target.type.leaf()) return std::nullopt;
  Type type = target.type;
  for (int depth = 1; depth < source.type.list_depth(); ++depth) type = Type::List(std::move(type));
  return type;
}

// The server takes an array's spelling apart itself, so we cannot see what it does to the elements.
bool ParsesElements(const Column& source, const TargetColumn& into) {
  const Type& type = into.column.type;
  return source.type.id == TypeId::kString && type.is_list() &&
         (type.leaf().id != TypeId::kString || into.limits.fraction_digits);
}

}  // namespace

ColumnMatch::ColumnMatch(const Schema& source, const TargetTable& table, WriteMode mode)
    : fixed_types(source.columns.size()) {
  std::vector<std::string> names;
  names.reserve(table.columns.size());
  for (const TargetColumn& target : table.columns) names.push_back(target.column.name);
  std::vector<bool> matched(names.size());
  std::vector<std::string> problems;
  for (size_t position = 0; position < source.columns.size(); ++position) {
    const Column& column = source.columns[position];
    const std::optional<size_t> index = FindName(column.name, names);
    if (!index) {
      const std::string guess = DidYouMean(column.name, names);
      problems.push_back(Formatted("the table lacks {}{}", column.name, guess.empty() ? "" : " (" + guess + ")"));
    } else if (matched[*index]) {
      problems.push_back("two columns would go into " + names[*index]);
    } else if (matched[*index] = true; !table.columns[*index].generated) {
      positions.push_back(position);
      targets.push_back(table.columns[*index]);
      targets.back().limits.drops_sign_of_zero &= !column.cast;
      const Column& target = targets.back().column;
      targets.back().loaded_from = source.dialect;
      fixed_types[position] = FixedType(column, targets.back());
      const bool parsed = ParsesElements(column, targets.back());
      if ((parsed || targets.back().reads_loosely) && column.source_type != target.source_type && !column.cast) {
        problems.push_back(
            Formatted("{0} is {1}, which may drop parts of another type's values (allow it with --cast '{0}={2}')",
                      column.name, target.source_type, (parsed ? column : target).type.ToString()));
      }
    }
  }
  // Rows that are only updated need no value for the other columns.
  const bool inserts_all = mode != WriteMode::kUpdate && mode != WriteMode::kUpsert;
  for (size_t index = 0; inserts_all && index < names.size(); ++index) {
    const TargetColumn& target = table.columns[index];
    if (matched[index] || !target.column.not_null || target.has_default || target.generated) continue;
    problems.push_back(Formatted("the source lacks {}, which has no default and may not be NULL", names[index]));
  }
  if (problems.empty() && positions.empty()) problems.emplace_back("every column is generated");
  if (problems.empty()) return;
  throw Error(ErrorKind::kDestination, "the columns do not match the table's: " + Join(problems, "; "))
      .WithHint("match them with --columns and --rename");
}

}  // namespace penstock
