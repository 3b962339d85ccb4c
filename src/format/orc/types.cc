#include "format/orc/types.h"

#include <algorithm>
#include <set>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock::orc {
namespace {

// What Hive takes a decimal of version 0.11 for, whose type had no precision or scale.
constexpr int kOldDecimalScale = 18;

Kind KindOf(TypeId id, Compat compat) {
  switch (id) {
    case TypeId::kBoolean:
      return Kind::kBoolean;
    case TypeId::kInt8:
      return Kind::kByte;
    case TypeId::kInt16:
      return Kind::kShort;
    case TypeId::kInt32:
      return Kind::kInt;
    case TypeId::kInt64:
      return Kind::kLong;
    case TypeId::kFloat:
      return Kind::kFloat;
    case TypeId::kDouble:
      return Kind::kDouble;
    case TypeId::kDecimal:
      return Kind::kDecimal;
    case TypeId::kString:
      return Kind::kString;
    case TypeId::kBinary:
      return Kind::kBinary;
    case TypeId::kDate:
      return Kind::kDate;
    case TypeId::kTimestamp:
    case TypeId::kTimestampNanos:
      return Kind::kTimestamp;
    case TypeId::kTimestampTz:
      return compat == Compat::kHive ? Kind::kTimestamp : Kind::kInstant;
    case TypeId::kList:
      return Kind::kList;
    case TypeId::kMap:
      return Kind::kMap;
    case TypeId::kStruct:
      return Kind::kStruct;
  }
  std::unreachable();
}

void AppendTypes(const Type& type, Compat compat, std::vector<Message>& types) {
  const size_t own = types.size();
  types.emplace_back();
  std::vector<uint64_t> children;
  for (const Type& inner : InnerTypes(type)) {
    children.push_back(types.size());
    AppendTypes(inner, compat, types);
  }
  const Kind kind = KindOf(type.id, compat);
  Message& message = types[own].Number(TypeField::kKind, kind).Numbers(TypeField::kChildren, children);
  for (const std::string& name : type.names) message.Bytes(TypeField::kNames, name);
  if (kind == Kind::kDecimal)
    message.Number(TypeField::kPrecision, type.precision).Number(TypeField::kScale, type.scale);
  // Without this, Spark cannot parse the name of the type.
  if (kind == Kind::kInstant) {
    message.Inner(TypeField::kAttributes,
                  Message().Bytes(PairField::kKey, kSparkTypeKey).Bytes(PairField::kValue, "timestamp"));
  }
}

Node ReadNode(const Fields& type) {
  Node node{
      .kind = static_cast<Kind>(std::min<uint64_t>(type.Number(TypeField::kKind), std::to_underlying(Kind::kUnknown))),
      .children = type.Numbers(TypeField::kChildren),
      .length = type.Number(TypeField::kLength),
      .precision = type.Number(TypeField::kPrecision),
      .scale = type.Number(TypeField::kScale)};
  for (const std::string_view name : type.Each(TypeField::kNames)) node.names.emplace_back(name);
  for (const std::string_view attribute : type.Each(TypeField::kAttributes)) {
    const Fields pair(attribute);
    if (pair.Bytes(PairField::kKey) == kSparkTypeKey) node.spark_type = pair.Bytes(PairField::kValue);
  }
  const size_t children = node.kind == Kind::kList ? 1 : (node.kind == Kind::kMap ? 2 : node.names.size());
  if (node.kind != Kind::kUnion && node.kind != Kind::kUnknown && node.children.size() != children) {
    ThrowDamaged("a type has the wrong number of parts");
  }
  if (node.kind == Kind::kDecimal && node.precision > 0 &&
      (node.precision > kMaxDecimalDigits || node.scale > node.precision)) {
    ThrowDamaged(Formatted("there is no decimal({},{})", node.precision, node.scale));
  }
  return node;
}

// How one of the table's columns is read.
class ColumnReading {
 public:
  explicit ColumnReading(const std::vector<Node>& nodes) : nodes_(&nodes) {}

  void Add(const std::string& name, size_t node, FileColumns& columns) {
    Type type = TypeOf(node, 0);
    if (!unreadable_.empty()) {
      columns.schema.columns.push_back({.name = name, .type = {}, .source_type = unreadable_});
      columns.unreadable.push_back(name);
    } else {
      // A column that may widen needs the name of a type, for the warning.
      const std::string declared = foreign_.empty() && typing_ == Typing::kHinted ? type.ToString() : foreign_;
      columns.schema.columns.push_back({name, std::move(type), typing_, declared});
    }
    if (!foreign_.empty() || !unreadable_.empty()) columns.unwritable.push_back(name);
    if (zoneless_) columns.zoneless.push_back(name);
  }

 private:
  Type TypeOf(size_t number, int depth) {
    const Node& node = (*nodes_)[number];
    if (node.kind == Kind::kList || node.kind == Kind::kMap || node.kind == Kind::kStruct) return Nested(node, depth);
    if (node.is_spark_timestamp()) return Foreign({TypeId::kTimestamp}, node.spark_type);
    switch (node.kind) {
      case Kind::kVarchar:
      case Kind::kChar:
        return Foreign({TypeId::kString}, Formatted("{}char({})", node.kind == Kind::kChar ? "" : "var", node.length));
      case Kind::kDecimal:
        if (node.precision > 0) return Type::Decimal(static_cast<int>(node.precision), static_cast<int>(node.scale));
        typing_ = Typing::kHinted;
        return Foreign(Type::Decimal(kMaxDecimalDigits, kOldDecimalScale), "decimal");
      case Kind::kTimestamp:
      case Kind::kInstant:
        typing_ = Typing::kHinted;  // Any value may have nanoseconds.
        zoneless_ |= node.kind == Kind::kTimestamp;
        return {node.kind == Kind::kTimestamp ? TypeId::kTimestamp : TypeId::kTimestampTz};
      case Kind::kUnion:
        return Unreadable("union");
      case Kind::kUnknown:
        return Unreadable("type from a later version of ORC");
      default:
        break;
    }
    auto id = TypeId::kBoolean;
    while (KindOf(id, Compat::kCurrent) != node.kind) id = static_cast<TypeId>(std::to_underlying(id) + 1);
    const bool interval = node.spark_type.starts_with("interval") && IsUtf8(node.spark_type);
    return interval ? Foreign({id}, node.spark_type) : Type{id};
  }

  Type Nested(const Node& node, int depth) {
    if (depth >= kMaxNesting) return Unreadable(Formatted("type that nests more than {} deep", kMaxNesting));
    std::vector<Type> inner;
    inner.reserve(node.children.size());
    for (const uint64_t child : node.children) inner.push_back(TypeOf(child, depth + 1));
    if (node.kind == Kind::kList) return Type::List(std::move(inner[0]));
    if (node.kind == Kind::kMap) return Type::Map(std::move(inner[0]), std::move(inner[1]));
    if (inner.empty()) return Unreadable("struct with no fields");
    if (std::set(std::from_range, node.names).size() < inner.size() || !std::ranges::all_of(node.names, IsUtf8)) {
      return Unreadable("struct whose names repeat or are not UTF-8");
    }
    return Type::Struct(node.names, std::move(inner));
  }

  Type Foreign(Type type, std::string name) {
    foreign_ = std::move(name);
    return type;
  }

  Type Unreadable(std::string what) {
    unreadable_ = std::move(what);
    return {};
  }

  const std::vector<Node>* nodes_;
  std::string foreign_;  // The name of a type in it that penstock does not write.
  std::string unreadable_;
  Typing typing_ = Typing::kFirm;
  bool zoneless_ = false;
};

}  // namespace

std::vector<Node> ReadNodes(const Fields& footer) {
  std::vector<Node> nodes;
  for (const std::string_view type : footer.Each(FooterField::kTypes)) nodes.push_back(ReadNode(Fields(type)));
  if (nodes.empty()) ThrowDamaged("it has no types");
  std::vector<bool> placed(nodes.size());
  for (size_t parent = 0; parent < nodes.size(); ++parent) {
    for (const uint64_t child : nodes[parent].children) {
      if (child <= parent || child >= nodes.size() || placed[child]) ThrowDamaged("its types do not make a tree");
      placed[child] = true;
    }
  }
  if (nodes.front().kind != Kind::kStruct)
    throw Error(ErrorKind::kSource, "it holds bare values, not rows with columns");
  return nodes;
}

FileColumns ColumnsOf(const std::vector<Node>& nodes) {
  const Node& root = nodes.front();
  FileColumns columns;
  // Hive before 2.0 kept the names only in its metastore.
  columns.schema.by_position = !root.names.empty();
  for (size_t i = 0; i < root.names.size(); ++i) {
    ColumnReading(nodes).Add(root.names[i], root.children[i], columns);
    columns.schema.by_position &= root.names[i] == Formatted("_col{}", i);
  }
  return columns;
}

size_t CountColumns(const Type& type) {
  size_t count = 1;
  for (const Type& inner : InnerTypes(type)) count += CountColumns(inner);
  return count;
}

Type RowType(const Schema& schema) {
  Type row{.id = TypeId::kStruct, .names = schema.names()};
  for (const Column& column : schema.columns) row.children.push_back(column.type);
  return row;
}

void WriteTypes(const Schema& schema, Compat compat, Message& footer) {
  std::vector<Message> types;
  AppendTypes(RowType(schema), compat, types);
  for (const Message& type : types) footer.Inner(FooterField::kTypes, type);
}

}  // namespace penstock::orc
