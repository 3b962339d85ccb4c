#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "format/format.h"
#include "format/orc/protobuf.h"
#include "format/orc/wire.h"

namespace penstock::orc {

enum class Compat : uint8_t {
  kCurrent,
  kHive,  // Only the types of Hive 2 and 3, which have no instants.
};

// One of a file's columns, at any depth. They are numbered from the root, each before its children.
struct Node {
  Kind kind = Kind::kUnknown;
  std::vector<uint64_t> children{};
  std::vector<std::string> names{};
  uint64_t length = 0;
  uint64_t precision = 0;
  uint64_t scale = 0;
  std::string spark_type{};

  // Spark stores its TIMESTAMP_NTZ as microseconds.
  bool is_spark_timestamp() const { return kind == Kind::kLong && spark_type == "timestamp_ntz"; }
};

// Throws Error unless they make a tree, whose root is a struct.
std::vector<Node> ReadNodes(const Fields& footer);
FileColumns ColumnsOf(const std::vector<Node>& nodes);

// Adds the types of a schema's columns to a footer.
void WriteTypes(const Schema& schema, Compat compat, Message& footer);

// The types of the columns that ORC has inside one of this type.
inline const std::vector<Type>& InnerTypes(const Type& type) {
  return type.id == TypeId::kMap ? type.element().children : type.children;
}

// Its own, and all those inside it.
size_t CountColumns(const Type& type);

// The struct of all the columns.
Type RowType(const Schema& schema);

}  // namespace penstock::orc
