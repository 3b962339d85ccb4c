#include "format/parquet/types.h"

#include <parquet/schema.h>
#include <parquet/types.h>

#include <format>
#include <optional>

#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::Node;
using parquet::schema::NodePtr;
using parquet::schema::PrimitiveNode;
using Physical = parquet::Type;

NodePtr ToParquetNode(const std::string& name, const Type& type, ParquetCompat compat) {
  if (type.is_list()) {
    const NodePtr items =
        GroupNode::Make("list", Repetition::REPEATED, {ToParquetNode("element", type.element(), compat)});
    return GroupNode::Make(name, Repetition::OPTIONAL, {items}, LogicalType::List());
  }
  const auto leaf = [&](Physical::type physical, std::shared_ptr<const LogicalType> logical, int length = -1) {
    return PrimitiveNode::Make(name, Repetition::OPTIONAL, std::move(logical), physical, length);
  };
  const LeafPlan plan = PlanLeaf(type, compat);
  switch (type.id) {
    case TypeId::kBoolean:
      return leaf(Physical::BOOLEAN, LogicalType::None());
    case TypeId::kInt8:
      return leaf(Physical::INT32, LogicalType::Int(8, true));
    case TypeId::kInt16:
      return leaf(Physical::INT32, LogicalType::Int(16, true));
    case TypeId::kInt32:
      return leaf(Physical::INT32, LogicalType::None());
    case TypeId::kInt64:
      return leaf(Physical::INT64, LogicalType::None());
    case TypeId::kFloat:
      return leaf(Physical::FLOAT, LogicalType::None());
    case TypeId::kDouble:
      return leaf(Physical::DOUBLE, LogicalType::None());
    case TypeId::kDecimal: {
      const auto decimal = LogicalType::Decimal(type.precision, type.scale);
      if (plan.big_endian_bytes > 0) return leaf(Physical::FIXED_LEN_BYTE_ARRAY, decimal, plan.big_endian_bytes);
      return leaf(type.storage() == Storage::kInt32 ? Physical::INT32 : Physical::INT64, decimal);
    }
    case TypeId::kString:
      return leaf(Physical::BYTE_ARRAY, LogicalType::String());
    case TypeId::kBinary:
      return leaf(Physical::BYTE_ARRAY, LogicalType::None());
    case TypeId::kDate:
      return leaf(Physical::INT32, LogicalType::Date());
    default:
      if (plan.int96) return leaf(Physical::INT96, LogicalType::None());
      return leaf(Physical::INT64,
                  LogicalType::Timestamp(type.id == TypeId::kTimestampTz, LogicalType::TimeUnit::MICROS));
  }
}

std::optional<Type> FromParquetLeaf(const PrimitiveNode& node) {
  const LogicalType& logical = *node.logical_type();
  if (const auto* decimal = dynamic_cast<const parquet::DecimalLogicalType*>(&logical)) {
    if (decimal->precision() > kMaxDecimalDigits) return std::nullopt;
    return Type::Decimal(decimal->precision(), decimal->scale());
  }
  if (const auto* time = dynamic_cast<const parquet::TimestampLogicalType*>(&logical)) {
    if (time->time_unit() != LogicalType::TimeUnit::MICROS) return std::nullopt;
    return Type{time->is_adjusted_to_utc() ? TypeId::kTimestampTz : TypeId::kTimestamp};
  }
  if (const auto* integer = dynamic_cast<const parquet::IntLogicalType*>(&logical)) {
    if (!integer->is_signed()) return std::nullopt;
    if (integer->bit_width() <= 16) return Type{integer->bit_width() == 8 ? TypeId::kInt8 : TypeId::kInt16};
  } else if (logical.is_date()) {
    return Type{TypeId::kDate};
  } else if (logical.is_string() || logical.is_JSON() || logical.is_enum()) {
    return Type{TypeId::kString};
  } else if (!logical.is_none()) {
    return std::nullopt;
  }
  switch (node.physical_type()) {
    case Physical::BOOLEAN:
      return Type{TypeId::kBoolean};
    case Physical::INT32:
      return Type{TypeId::kInt32};
    case Physical::INT64:
      return Type{TypeId::kInt64};
    case Physical::INT96:
      return Type{TypeId::kTimestamp};
    case Physical::FLOAT:
      return Type{TypeId::kFloat};
    case Physical::DOUBLE:
      return Type{TypeId::kDouble};
    case Physical::BYTE_ARRAY:
      return Type{TypeId::kBinary};
    default:
      return std::nullopt;
  }
}

const Node* OnlyField(const Node& node) {
  const auto* group = dynamic_cast<const GroupNode*>(&node);
  return group != nullptr && group->field_count() == 1 ? group->field(0).get() : nullptr;
}

std::optional<Type> FromParquetNode(const Node& node, int depth) {
  if (node.is_repeated() || depth > kMaxNesting) return std::nullopt;
  if (const auto* leaf = dynamic_cast<const PrimitiveNode*>(&node)) return FromParquetLeaf(*leaf);
  const Node* items = node.logical_type()->is_list() ? OnlyField(node) : nullptr;
  const Node* element = items == nullptr ? nullptr : OnlyField(*items);
  if (element == nullptr) return std::nullopt;
  return FromParquetNode(*element, depth + 1).transform(Type::List);
}

std::pair<Type, std::string> NearestType(const Node& node) {
  const LogicalType& logical = *node.logical_type();
  if (const auto* time = dynamic_cast<const parquet::TimestampLogicalType*>(&logical)) {
    return {{time->is_adjusted_to_utc() ? TypeId::kTimestampTz : TypeId::kTimestamp},
            time->time_unit() == LogicalType::TimeUnit::NANOS ? "timestamp[ns]" : "timestamp[ms]"};
  }
  if (const auto* integer = dynamic_cast<const parquet::IntLogicalType*>(&logical)) {
    return {integer->bit_width() < 64 ? Type{TypeId::kInt64} : Type::Decimal(20, 0),
            std::format("uint{}", integer->bit_width())};
  }
  if (logical.is_none())
    return node.is_group() ? std::pair(Type(), "struct") : std::pair(Type{TypeId::kBinary}, "fixed");
  const std::string name = logical.ToString();
  return {Type(), Lower(name.substr(0, name.find('(')))};
}

}  // namespace

LeafPlan PlanLeaf(const Type& leaf, ParquetCompat compat) {
  const bool hive = compat == ParquetCompat::kHive;
  LeafPlan plan{.type = leaf, .deltas = !hive};
  plan.int96 = hive && (leaf.id == TypeId::kTimestamp || leaf.id == TypeId::kTimestampTz);
  if (leaf.id == TypeId::kDecimal && (hive || leaf.storage() == Storage::kInt128)) {
    // The fewest bytes that hold every value and its sign.
    for (Int128 rest = kPowersOfTen[leaf.precision] >> 7; plan.big_endian_bytes++, rest > 0;) rest >>= 8;
  }
  return plan;
}

NodePtr ToParquetSchema(const Schema& schema, ParquetCompat compat) {
  parquet::schema::NodeVector fields;
  for (const Column& column : schema.columns) fields.push_back(ToParquetNode(column.name, column.type, compat));
  return GroupNode::Make("schema", Repetition::REQUIRED, fields);
}

FileSummary FromParquetSchema(const Node& root) {
  const auto& group = dynamic_cast<const GroupNode&>(root);
  FileSummary summary;
  for (int i = 0; i < group.field_count(); ++i) {
    const Node& field = *group.field(i);
    Column column{.name = field.name(), .type = {}, .not_null = field.is_required()};
    if (const std::optional<Type> type = FromParquetNode(field, 0)) {
      column.type = *type;
    } else {
      std::tie(column.type, column.source_type) = NearestType(field);
      summary.unwritable.push_back(column.name);
    }
    summary.schema.columns.push_back(std::move(column));
  }
  return summary;
}

}  // namespace penstock
