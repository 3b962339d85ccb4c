#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/schema.h"
#include "lake/partitioner.h"

namespace penstock {

// The columns of a table that rows are being added to.
struct ExistingTable {
  Schema schema;  // A column that is not Typing::kFirm has no fixed type yet.
  std::vector<std::string> partition_by;
  std::vector<std::string> unwritable{};  // As in FileSummary.
  bool untyped = false;                   // It is another tool's text, which a stored schema would give other values.
};

// Where the source's columns go in a table directory.
class TableShape {
 public:
  // Throws with everything that keeps these columns out of the table. An empty `partition_by` takes the table's own.
  TableShape(const Schema& source, const std::vector<std::string>& partition_by,
             const std::optional<ExistingTable>& existing);

  // For each column of the source.
  const std::vector<std::optional<Type>>& fixed_types() const { return fixed_types_; }

  // Columns of the source, in the files' order.
  const std::vector<size_t>& file_columns() const { return file_columns_; }
  const std::vector<PartitionColumn>& partition_columns() const { return partition_columns_; }

  // Takes the source's schema with its final types, and names the columns as the table does. Throws if a partition
  // column has come to be of a type that cannot be one.
  Schema Adopt(Schema typed) const;
  // That schema with the declarations that the table's earlier files were laid out by; see FileTypes::kAssumed.
  Schema KeepDeclarations(Schema adopted) const;
  // That schema in the table's order, claiming nothing that the table's earlier rows break.
  Schema TableSchema(const Schema& adopted) const;

 private:
  void Match(const Schema& source, const ExistingTable& existing);

  std::optional<ExistingTable> existing_;
  std::vector<std::string> names_;  // For each column of the source.
  std::vector<std::optional<Type>> fixed_types_;
  std::vector<size_t> order_;
  std::vector<size_t> file_columns_;
  std::vector<PartitionColumn> partition_columns_;
};

}  // namespace penstock
