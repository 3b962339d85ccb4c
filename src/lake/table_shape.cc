#include "lake/table_shape.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

void RefuseTwinNames(const Schema& source) {
  std::map<std::string, std::string> seen;
  for (const Column& column : source.columns) {
    const auto [twin, added] = seen.emplace(Lower(column.name), column.name);
    if (added) continue;
    throw Error(ErrorKind::kUsage, Formatted("columns {} and {} have one name to Spark, Hive and DuckDB",
                                             Excerpt(twin->second), Excerpt(column.name)))
        .WithHint("give one of them another name, with --rename OLD=NEW or with AS in the query");
  }
}

std::string DescribePartitioning(const std::vector<std::string>& columns) {
  return columns.empty() ? "not partitioned" : "partitioned by " + Join(columns, ", ");
}

// For a table whose files have no names, gives those that it has made up to the columns that are not partitions.
void NumberColumns(std::vector<std::string>& names, const ExistingTable& existing) {
  std::vector<std::string*> in_files;
  for (std::string& name : names) {
    if (!FindName(name, existing.partition_by)) in_files.push_back(&name);
  }
  const size_t wanted = existing.schema.columns.size() - existing.partition_by.size();
  if (in_files.size() != wanted) {
    throw Error(ErrorKind::kDestination,
                Formatted("the table has no header, so columns go by position, but it has {} and the source {}", wanted,
                          in_files.size()))
        .WithHint("choose them with --columns, or give the table's --delimiter");
  }
  for (size_t i = 0; i < wanted; ++i) *in_files[i] = existing.schema.columns[i].name;
}

}  // namespace

TableShape::TableShape(const Schema& source, const std::vector<std::string>& partition_by,
                       const std::optional<ExistingTable>& existing)
    : existing_(existing), names_(source.names()), fixed_types_(names_.size()), order_(names_.size()) {
  RefuseTwinNames(source);
  std::iota(order_.begin(), order_.end(), 0);
  if (existing && !partition_by.empty() &&
      !std::ranges::equal(partition_by, existing->partition_by, EqualsIgnoringCase)) {
    throw Error(ErrorKind::kDestination,
                Formatted("the table is {}, but this copy is {}", DescribePartitioning(existing->partition_by),
                          DescribePartitioning(partition_by)))
        .WithHint("keep the table's partitioning, or write it anew with --mode replace");
  }
  if (existing) Match(source, *existing);

  file_columns_ = order_;
  for (const std::string& name : existing ? existing->partition_by : partition_by) {
    const size_t index = source.IndexOf(name);
    if (std::erase(file_columns_, index) == 0)
      throw Error(ErrorKind::kUsage, "--partition-by names " + name + " twice");
    if (names_[index].empty() || names_[index].starts_with('_') || names_[index].starts_with('.')) {
      throw Error(ErrorKind::kUsage, Formatted("readers skip directories that start as {}= does", names_[index]))
          .WithHint("give the partition column another name with --rename");
    }
    partition_columns_.push_back({index, names_[index]});
  }
  if (file_columns_.empty()) {
    throw Error(ErrorKind::kUsage, "no column is left for the files")
        .WithHint("a table needs at least one column that it is not partitioned by");
  }
}

void TableShape::Match(const Schema& source, const ExistingTable& existing) {
  std::vector<std::string> source_names = source.names();
  if (existing.schema.by_position) NumberColumns(source_names, existing);
  std::vector<std::string> problems;
  order_.clear();
  for (const Column& column : existing.schema.columns) {
    const std::optional<size_t> index = FindName(column.name, source_names);
    if (!index) {
      problems.push_back("the source lacks " + column.name);
      continue;
    }
    order_.push_back(*index);
    names_[*index] = column.name;
    const bool text_for_number = column.typing == Typing::kHinted && !column.type.is_temporal() &&
                                 source.columns[*index].type.id == TypeId::kString;
    if (column.typing == Typing::kFirm || text_for_number) fixed_types_[*index] = column.type;
  }
  for (size_t index = 0; index < names_.size(); ++index) {
    if (!std::ranges::contains(order_, index)) problems.push_back("the table lacks " + names_[index]);
  }
  if (problems.empty()) return;
  throw Error(ErrorKind::kDestination, "the columns differ from the table's: " + Join(problems, "; "))
      .WithHint("match them with --columns, --rename or --partition-by NAME=SQL, or write it anew with --mode replace");
}

Schema TableShape::Adopt(Schema typed) const {
  for (std::string& name : typed.key) name = names_[typed.IndexOf(name)];
  for (size_t i = 0; i < names_.size(); ++i) typed.columns[i].name = names_[i];
  for (const PartitionColumn& column : partition_columns_) {
    const Type& type = typed.columns[column.index].type;
    if (!type.is_nested() && type.id != TypeId::kBinary) continue;
    throw Error(ErrorKind::kUsage,
                Formatted("column {} is {}, which cannot name a partition", column.name, type.ToString()))
        .WithHint("partition by an expression that gives text or a number: --partition-by \"NAME=SQL\"");
  }
  return typed;
}

Schema TableShape::KeepDeclarations(Schema adopted) const {
  const bool same_dialect = !existing_ || existing_->schema.dialect == adopted.dialect;
  for (size_t i = 0; i < order_.size(); ++i) {
    Column& column = adopted.columns[order_[i]];
    // The table's state does not record that a column was cast.
    if (std::exchange(column.cast, false) || !same_dialect) column.source_type.clear();
    if (!existing_ || !std::ranges::contains(file_columns_, order_[i])) continue;
    column.source_type = existing_->schema.columns[i].source_type;
    column.not_null = existing_->schema.columns[i].not_null;
  }
  if (existing_) adopted.dialect = existing_->schema.dialect;
  return adopted;
}

Schema TableShape::TableSchema(const Schema& adopted) const {
  if (existing_ && existing_->untyped) return {};
  Schema table{.columns = {}, .key = adopted.key, .dialect = adopted.dialect};
  for (const size_t index : order_) table.columns.push_back(adopted.columns[index]);
  if (!existing_) return table;
  const Schema& before = existing_->schema;
  if (before.key != table.key) table.key.clear();
  for (size_t i = 0; i < table.columns.size(); ++i) {
    Column& column = table.columns[i];
    column.not_null &= before.columns[i].not_null;
    if (before.dialect != table.dialect || before.columns[i].source_type != column.source_type)
      column.source_type.clear();
  }
  return table;
}

}  // namespace penstock
