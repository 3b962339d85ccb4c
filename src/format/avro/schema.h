#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace penstock {

// Properties of ours, which other readers ignore: a field's name where Avro forbids it, and a type that Avro lacks.
inline constexpr const char* kAvroOwnName = "penstock.name";
inline constexpr const char* kAvroOwnType = "penstock.type";

// The primitive kinds come first.
enum class AvroKind : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kFixed,
  kEnum,
  kRecord,
  kArray,
  kUnion,
};

// The most values that one row may hold.
inline constexpr int64_t kMaxAvroRowValues = int64_t{1} << 26;

// One type of a schema. A map is an array of records of a key and a value, as it is in the file's bytes, with the
// logical type "map".
struct AvroNode {
  struct Field {
    std::string name;      // As it was before Avro's rules changed it, if the schema tells.
    bool sqoop = false;    // Sqoop changed it.
    int64_t sql_type = 0;  // Sqoop's note of the column's java.sql.Types.
  };

  AvroKind kind = AvroKind::kNull;
  bool empty = false;                       // Its values take no bytes.
  std::vector<const AvroNode*> children{};  // A record's fields, an array's items or a union's branches.
  int64_t size = 0;                         // Of a fixed.
  // About how many values one of its own makes, without the items of arrays; at most kMaxAvroRowValues.
  int64_t width = 1;
  std::vector<Field> fields{};
  std::vector<std::string> symbols{};
  std::string name{};
  std::string logical{};
  std::string own_type{};
  int64_t precision = 0;
  int64_t scale = 0;
};

// A schema as a graph, which may have cycles. The nodes stay where they are when it is moved.
class AvroSchema {
 public:
  // Throws if it is not valid, in a way that leaves the meaning of the bytes in doubt.
  explicit AvroSchema(std::string_view json);
  AvroSchema(AvroSchema&&) noexcept = default;

  // Always a record. A schema that is anything else becomes its one field, "value".
  const AvroNode& root() const { return *root_; }

 private:
  std::deque<AvroNode> nodes_;
  const AvroNode* root_ = nullptr;
};

}  // namespace penstock
