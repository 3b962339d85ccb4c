#include "format/parquet/types.h"

#include <parquet/schema.h>
#include <parquet/types.h>

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "core/formatted.h"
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

NodePtr ToParquetNode(const std::string& name, const Type& type, ParquetCompat compat,
                      Repetition::type repetition = Repetition::OPTIONAL) {
  if (type.is_list()) {
    const NodePtr items =
        GroupNode::Make("list", Repetition::REPEATED, {ToParquetNode("element", type.element(), compat)});
    return GroupNode::Make(name, repetition, {items}, LogicalType::List());
  }
  if (type.id == TypeId::kMap) {
    const NodePtr key = ToParquetNode("key", type.key(), compat, Repetition::REQUIRED);
    const NodePtr value = ToParquetNode("value", type.value(), compat);
    const NodePtr entries = GroupNode::Make("key_value", Repetition::REPEATED, {key, value});
    return GroupNode::Make(name, repetition, {entries}, LogicalType::Map());
  }
  if (type.id == TypeId::kStruct) {
    parquet::schema::NodeVector fields;
    for (size_t i = 0; i < type.names.size(); ++i)
      fields.push_back(ToParquetNode(type.names[i], type.children[i], compat));
    return GroupNode::Make(name, repetition, fields);
  }
  const auto leaf = [&](Physical::type physical, std::shared_ptr<const LogicalType> logical, int length = -1) {
    return PrimitiveNode::Make(name, repetition, std::move(logical), physical, length);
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

// How a field is read.
struct Reading {
  Type type{};
  std::string foreign{};  // The name of the field's own type, if penstock does not write that.
  Typing typing = Typing::kFirm;
  bool readable = true;
  FieldLevels levels{};
};

constexpr std::string_view kInt96 = "int96";

std::string NameOf(const LogicalType& logical) {
  const std::string name = logical.ToString();
  return Lower(name.substr(0, name.find('(')));
}

Reading FromDecimal(const parquet::DecimalLogicalType& decimal) {
  if (decimal.precision() <= kMaxDecimalDigits) return {Type::Decimal(decimal.precision(), decimal.scale())};
  return {Type::Decimal(kMaxDecimalDigits, std::min(decimal.scale(), kMaxDecimalDigits)),
          Formatted("decimal({},{})", decimal.precision(), decimal.scale()), Typing::kHinted};
}

Reading FromTimestamp(const parquet::TimestampLogicalType& time) {
  const Type type{time.is_adjusted_to_utc() ? TypeId::kTimestampTz : TypeId::kTimestamp};
  if (time.time_unit() == LogicalType::TimeUnit::NANOS) return {type, "timestamp[ns]", Typing::kHinted};
  return {type, time.time_unit() == LogicalType::TimeUnit::MILLIS ? "timestamp[ms]" : ""};
}

Reading FromInteger(const parquet::IntLogicalType& integer) {
  const std::array<Type, 5> widths = {
      {{TypeId::kInt8}, {TypeId::kInt16}, {TypeId::kInt32}, {TypeId::kInt64}, Type::Decimal(20, 0)}};
  const int width = std::countr_zero(static_cast<unsigned>(integer.bit_width() / 8));
  if (integer.is_signed()) return {widths.at(width)};
  return {widths.at(width + 1), Formatted("uint{}", integer.bit_width())};
}

Reading FromPhysical(Physical::type physical) {
  switch (physical) {
    case Physical::BOOLEAN:
      return {{TypeId::kBoolean}};
    case Physical::INT32:
      return {{TypeId::kInt32}};
    case Physical::INT64:
      return {{TypeId::kInt64}};
    case Physical::INT96:
      return {{TypeId::kTimestamp}, std::string(kInt96), Typing::kHinted};
    case Physical::FLOAT:
      return {{TypeId::kFloat}};
    case Physical::DOUBLE:
      return {{TypeId::kDouble}};
    case Physical::BYTE_ARRAY:
      return {{TypeId::kBinary}};
    default:
      return {{TypeId::kBinary}, "fixed"};
  }
}

// libparquet has checked that the annotation suits the physical type.
Reading FromLeaf(const PrimitiveNode& node) {
  const LogicalType& logical = *node.logical_type();
  if (logical.is_decimal()) return FromDecimal(dynamic_cast<const parquet::DecimalLogicalType&>(logical));
  if (logical.is_timestamp()) return FromTimestamp(dynamic_cast<const parquet::TimestampLogicalType&>(logical));
  if (logical.is_int()) return FromInteger(dynamic_cast<const parquet::IntLogicalType&>(logical));
  if (logical.is_date()) return {{TypeId::kDate}};
  if (logical.is_string() || logical.is_JSON() || logical.is_enum()) return {{TypeId::kString}};
  if (logical.is_time() || logical.is_UUID() || logical.is_interval()) return {{TypeId::kString}, NameOf(logical)};
  if (logical.is_float16()) return {{TypeId::kFloat}, NameOf(logical)};
  if (logical.is_null()) return {{TypeId::kString}, NameOf(logical), Typing::kUnknown};
  Reading reading = FromPhysical(node.physical_type());
  if (!logical.is_none()) reading.foreign = NameOf(logical);
  return reading;
}

const Node* OnlyField(const Node& node) {
  const auto* group = dynamic_cast<const GroupNode*>(&node);
  return group != nullptr && group->field_count() == 1 ? group->field(0).get() : nullptr;
}

// The levels of the items of a list or map.
FieldLevels Inside(const FieldLevels& list) {
  const auto slot = static_cast<int16_t>(list.present + 1);
  return {slot, slot, static_cast<int16_t>(list.repetition + 1)};
}

Reading ListOf(Reading element, FieldLevels levels) {
  if (!element.readable) return element;
  element.type = Type::List(std::move(element.type));
  levels.children.push_back(std::move(element.levels));
  element.levels = std::move(levels);
  return element;
}

Reading FromField(const Node& field, FieldLevels levels, int depth);

Reading FromFields(const GroupNode& group, const FieldLevels& levels, int depth) {
  Reading reading{.type = {TypeId::kStruct}, .levels = levels};
  std::set<std::string_view> names;
  for (int i = 0; i < group.field_count(); ++i) {
    const std::string& name = group.field(i)->name();
    Reading field = FromField(*group.field(i), levels, depth + 1);
    if (!field.readable) return field;
    if (!names.insert(name).second || !IsUtf8(name)) {
      return {.foreign = "struct whose fields lack names of their own", .readable = false};
    }
    if (field.typing == Typing::kHinted) reading.typing = Typing::kHinted;
    if (!field.foreign.empty() && reading.foreign != kInt96) reading.foreign = field.foreign;
    reading.type.names.push_back(name);
    reading.type.children.push_back(std::move(field.type));
    reading.levels.children.push_back(std::move(field.levels));
  }
  return reading;
}

// Leaves the node's own repetition aside. The older forms of lists and maps follow the backward-compatibility rules of
// Parquet's LogicalTypes.md.
Reading FromNode(const Node& node, const FieldLevels& levels, int depth) {
  if (depth > kMaxNesting) return {.foreign = Formatted("type nested over {} deep", kMaxNesting), .readable = false};
  if (const auto* leaf = dynamic_cast<const PrimitiveNode*>(&node)) {
    Reading reading = FromLeaf(*leaf);
    reading.levels = levels;
    return reading;
  }
  const LogicalType& logical = *node.logical_type();
  const auto& group = dynamic_cast<const GroupNode&>(node);
  if (logical.is_none() && group.field_count() > 0) return FromFields(group, levels, depth);
  const Node* items = logical.is_list() || logical.is_map() ? OnlyField(node) : nullptr;
  if (items == nullptr || !items->is_repeated()) {
    return {.foreign = logical.is_none() ? "struct with no fields" : NameOf(logical), .readable = false};
  }
  const auto* entry = dynamic_cast<const GroupNode*>(items);
  if (logical.is_map() && entry != nullptr && entry->field_count() == 2) {
    Reading map = ListOf(FromFields(*entry, Inside(levels), depth), levels);
    if (map.readable) map.type = Type::Map(map.type.key(), map.type.value());
    return map;
  }
  const Node* inner = OnlyField(*items);
  const bool two_levels =
      inner == nullptr || inner->is_repeated() || items->name() == "array" || items->name() == node.name() + "_tuple";
  return ListOf(two_levels ? FromNode(*items, Inside(levels), depth + 1) : FromField(*inner, Inside(levels), depth + 1),
                levels);
}

// `levels` are those of what the field is in.
Reading FromField(const Node& field, FieldLevels levels, int depth) {
  if (field.is_repeated()) return ListOf(FromNode(field, Inside(levels), depth + 1), levels);
  if (field.is_optional()) ++levels.present;
  return FromNode(field, levels, depth);
}

}  // namespace

LeafPlan PlanLeaf(const Type& leaf, ParquetCompat compat) {
  const bool hive = compat == ParquetCompat::kHive;
  LeafPlan plan{.type = leaf, .deltas = !hive};
  // TIMESTAMP(NANOS) has only the years 1677 to 2262, and Spark rejects it.
  plan.int96 = leaf.id == TypeId::kTimestampNanos ||
               (hive && (leaf.id == TypeId::kTimestamp || leaf.id == TypeId::kTimestampTz));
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

FieldLevels LevelsOf(const Node& column) { return FromField(column, {}, 0).levels; }

FileColumns FromParquetSchema(const Node& root) {
  const auto& group = dynamic_cast<const GroupNode&>(root);
  FileColumns columns;
  for (int i = 0; i < group.field_count(); ++i) {
    const Node& field = *group.field(i);
    const Reading reading = FromField(field, {}, 0);
    columns.schema.columns.push_back({field.name(), reading.type, reading.typing, reading.foreign});
    if (!reading.readable) columns.unreadable.push_back(field.name());
    if (!reading.foreign.empty())
      (reading.foreign == kInt96 ? columns.zoneless : columns.unwritable).push_back(field.name());
  }
  return columns;
}

}  // namespace penstock
