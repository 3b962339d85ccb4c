#include "format/avro/reading.h"

#include <algorithm>
#include <set>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

using Meaning = AvroMeaning;

// What the metadata tells of the writer's dates and times.
struct WriterClock {
  explicit WriterClock(const AvroHeader& header) : old_zone_rules(header.Get(kHiveOldZoneRulesKey) == "true") {
    const auto spark = ParseSparkVersion(header.Get(kSparkVersionKey));
    if (spark ? spark->first < 3 || header.metadata.contains(kSparkLegacyKey)
              : header.Get(kHiveProlepticKey) == "false")
      calendar = Calendar::kHybrid;
    try {
      if (const std::string name = header.Get(kHiveZoneKey); !name.empty()) hive_zone = TimeZone(name);
    } catch (const Error&) {
      hive_zone.reset();  // Only Java knows it. The values are still true as instants.
    }
  }

  Calendar calendar = Calendar::kGregorian;
  std::optional<TimeZone> hive_zone;
  bool old_zone_rules;
};

// From java.sql.Types.
constexpr int64_t kSqlNumeric = 2;
constexpr int64_t kSqlDecimal = 3;
constexpr int64_t kSqlDate = 91;
constexpr int64_t kSqlTime = 92;
constexpr int64_t kSqlTimestamp = 93;

constexpr int64_t kNanosPerMilli = 1'000'000;

class ColumnPlanner {
 public:
  ColumnPlanner(const AvroNode& root, const AvroHeader& header) : root_(&root), clock_(header) {}

  AvroColumn Plan(const AvroNode::Field& field, const AvroNode& node) {
    column_ = {{field.name, {}}, std::nullopt};
    open_ = {root_};
    readable_ = true;
    AvroReading reading = Read(node, field.sql_type, 0);
    if (field.sqoop) Foreign("renamed by Sqoop");
    if (!readable_) return column_;
    Column& column = column_.column;
    column.type = reading.type;
    const Meaning meaning = reading.meaning;
    if (meaning == Meaning::kNull || meaning == Meaning::kBigDecimal || meaning == Meaning::kDecimalText)
      column.typing = Typing::kUnknown;
    column_.reading = std::move(reading);
    return std::move(column_);
  }

 private:
  void Name(const std::string& type) {
    if (column_.column.source_type.empty()) column_.column.source_type = type;
  }

  void Foreign(const std::string& type) {
    Name(type);
    column_.as_default = column_.as_hive = false;
  }

  // The values may not fit the type that is declared.
  void Hinted(const std::string& type) {
    Foreign(type);
    if (readable_) column_.column.source_type = type;
    column_.column.typing = Typing::kHinted;
  }

  AvroReading Refuse(const std::string& what) {
    if (std::exchange(readable_, false)) column_.column.source_type = what;
    column_.as_default = column_.as_hive = false;
    return {};
  }

  // Named types let a short schema stand for a huge one.
  void Spend(size_t types) {
    constexpr size_t kMaxTypes = 100'000;
    if ((types_ += types) <= kMaxTypes) return;
    throw Error(ErrorKind::kSource,
                Formatted("its schema, written out, has more than {} types", FormatCount(kMaxTypes)));
  }

  AvroReading Read(const AvroNode& node, int64_t sql_type, int depth) {
    if (!readable_) return {};
    Spend(1);
    if (depth > kMaxNesting) return Refuse(Formatted("type that nests more than {} deep", kMaxNesting));
    if (node.width >= kMaxAvroRowValues) return Refuse("type with too many fields");
    if (node.kind == AvroKind::kUnion) return ReadUnion(node, sql_type, depth);
    AvroReading reading;
    if (node.kind == AvroKind::kRecord) {
      reading = ReadRecord(node, depth);
    } else if (node.kind == AvroKind::kArray) {
      reading = ReadArray(node, depth);
    } else if (std::optional<AvroReading> logical = ReadLogical(node)) {
      reading = *logical;
    } else if (std::optional<AvroReading> sqoop = ReadSqoop(node, sql_type)) {
      reading = *sqoop;
    } else {
      reading = ReadPlain(node);
    }
    reading.node = &node;
    return reading;
  }

  static void AddField(AvroReading& parent, std::string name, AvroReading field) {
    parent.type.names.push_back(std::move(name));
    parent.type.children.push_back(field.type);
    parent.children.push_back(std::move(field));
  }

  AvroReading ReadRecord(const AvroNode& node, int depth) {
    if (node.fields.empty()) return Refuse(Formatted("record with no fields ({})", Excerpt(node.name)));
    if (!open_.insert(&node).second) return Refuse(Formatted("recursive record ({})", Excerpt(node.name)));
    AvroReading record{Meaning::kStruct, {TypeId::kStruct}};
    std::set<std::string_view> names;
    for (size_t i = 0; i < node.fields.size() && readable_; ++i) {
      const std::string& name = node.fields[i].name;
      if (!names.insert(name).second) return Refuse("record with two fields named " + Excerpt(name));
      Spend(name.size() / 64);
      AddField(record, name, Read(*node.children[i], 0, depth + 1));
    }
    open_.erase(&node);
    return record;
  }

  AvroReading ReadArray(const AvroNode& node, int depth) {
    const AvroNode& item = *node.children.front();
    const bool map = node.logical == "map" && item.fields.size() == 2 && item.children[0]->kind != AvroKind::kUnion &&
                     item.children[0]->kind != AvroKind::kNull;
    AvroReading list{Meaning::kList};
    const Type& items = list.children.emplace_back(Read(item, 0, map ? depth : depth + 1)).type;
    if (readable_) list.type = map ? Type::Map(items.children[0], items.children[1]) : Type::List(items);
    return list;
  }

  // As Spark does.
  AvroReading ReadUnion(const AvroNode& node, int64_t sql_type, int depth) {
    std::vector<const AvroNode*> members = node.children;
    const auto null = std::ranges::find(members, AvroKind::kNull, &AvroNode::kind);
    const int64_t null_tag = null == members.end() ? -1 : null - members.begin();
    if (null_tag >= 0) members.erase(null);
    const auto has_plain = [&](AvroKind kind) {
      return members.size() == 2 && std::ranges::any_of(members, [&](const AvroNode* member) {
               return member->kind == kind && member->logical.empty();
             });
    };
    AvroReading reading;
    if (members.size() != 1) Foreign(members.empty() ? "null" : "union");
    if (members.size() == 1) {
      reading = Read(*members.front(), sql_type, depth);
    } else if (has_plain(AvroKind::kInt) && has_plain(AvroKind::kLong)) {
      reading = {Meaning::kInteger, {TypeId::kInt64}};
    } else if (has_plain(AvroKind::kFloat) && has_plain(AvroKind::kDouble)) {
      reading = {Meaning::kReals, {TypeId::kDouble}, &node};
    } else if (!members.empty()) {
      reading = {Meaning::kMembers, {TypeId::kStruct}};
      for (const AvroNode* member : members)
        AddField(reading, Formatted("member{}", reading.children.size()), Read(*member, 0, depth + 1));
    }
    reading.tagged = true;
    reading.null_tag = null_tag;
    return reading;
  }

  AvroReading ReadPlain(const AvroNode& node) {
    switch (node.kind) {
      case AvroKind::kBoolean:
        return {Meaning::kBoolean, {TypeId::kBoolean}};
      case AvroKind::kInt:
        return {Meaning::kInteger, OwnType(node, {TypeId::kInt32, TypeId::kInt16, TypeId::kInt8})};
      case AvroKind::kLong:
        return {Meaning::kInteger, {TypeId::kInt64}};
      case AvroKind::kFloat:
        return {Meaning::kFloat, {TypeId::kFloat}};
      case AvroKind::kDouble:
        return {Meaning::kDouble, {TypeId::kDouble}};
      case AvroKind::kString: {
        const Type type = OwnType(node, {TypeId::kString, TypeId::kTimestampNanos});
        column_.as_hive &= type.id == TypeId::kString;
        return {type.id == TypeId::kString ? Meaning::kBytes : Meaning::kTimestampText, type};
      }
      case AvroKind::kFixed:
        Foreign("fixed");
        [[fallthrough]];
      case AvroKind::kBytes:
        return {Meaning::kBytes, {TypeId::kBinary}};
      case AvroKind::kEnum:
        Foreign("enum");
        return {Meaning::kEnum};
      default:
        Foreign("null");
        return {};
    }
  }

  // The one of `choices` that the node's own property names, or else the first.
  static Type OwnType(const AvroNode& node, std::initializer_list<TypeId> choices) {
    const auto* const named =
        std::ranges::find_if(choices, [&](TypeId id) { return Type{id}.ToString() == node.own_type; });
    return {named == choices.end() ? *choices.begin() : *named};
  }

  // The specification has readers ignore a logical type that is unknown, or not valid where it is.
  std::optional<AvroReading> ReadLogical(const AvroNode& node) {
    const auto is = [&](std::string_view logical, AvroKind kind) {
      return node.logical == logical && node.kind == kind;
    };
    const auto spelled = [&](Meaning meaning, int64_t unit_nanos = 0) {
      Foreign(node.logical);
      return AvroReading{.meaning = meaning, .unit_nanos = unit_nanos};
    };
    // The third is Spark's.
    if (is("decimal", AvroKind::kBytes) || is("decimal", AvroKind::kFixed) || is("custom-decimal", AvroKind::kLong))
      return ReadDecimal(node);
    if (is("big-decimal", AvroKind::kBytes)) return AnyDecimal(Meaning::kBigDecimal, node.logical);
    if (is("date", AvroKind::kInt))
      return AvroReading{.meaning = Meaning::kDate, .type = {TypeId::kDate}, .calendar = clock_.calendar};
    if (is("time-millis", AvroKind::kInt)) return spelled(Meaning::kTime, kNanosPerMilli);
    if (is("time-micros", AvroKind::kLong)) return spelled(Meaning::kTime, kNanosPerMicro);
    if (is("uuid", AvroKind::kFixed) && node.size == 16) return spelled(Meaning::kUuid);
    if (is("duration", AvroKind::kFixed) && node.size == 12) return spelled(Meaning::kDuration);
    return node.kind == AvroKind::kLong ? ReadTimestamp(node) : std::nullopt;
  }

  std::optional<AvroReading> ReadDecimal(const AvroNode& node) {
    if (node.precision < 1 || node.scale < 0 || node.scale > node.precision) return std::nullopt;
    const std::string name = Formatted("decimal({},{})", node.precision, node.scale);
    if (node.kind != AvroKind::kBytes) Foreign(node.kind == AvroKind::kFixed ? "fixed " + name : node.logical);
    if (node.precision > kMaxDecimalDigits) Hinted(name);
    const auto held = [](int64_t digits) { return static_cast<int>(std::min<int64_t>(digits, kMaxDecimalDigits)); };
    return AvroReading{Meaning::kDecimal, Type::Decimal(held(node.precision), held(node.scale))};
  }

  AvroReading AnyDecimal(Meaning meaning, const std::string& name) {
    Hinted(name);
    return {meaning, Type::Decimal(kMaxDecimalDigits, 0)};
  }

  std::optional<AvroReading> ReadTimestamp(const AvroNode& node) {
    std::string_view name = node.logical;
    const bool local = name.starts_with("local-");
    if (local) name.remove_prefix(std::string_view("local-").size());
    AvroReading time{Meaning::kTimestamp, {local ? TypeId::kTimestamp : TypeId::kTimestampTz}};
    // Those with no zone came after the change of calendar.
    if (!local) time.calendar = clock_.calendar;
    if (name == "timestamp-nanos") {
      time.unit_nanos = 1;
      Hinted(node.logical);
    } else if (name == "timestamp-micros") {
      time.unit_nanos = kNanosPerMicro;
      column_.as_hive = false;
    } else if (name == "timestamp-millis") {
      time.unit_nanos = kNanosPerMilli;
      Name(node.logical);
      column_.as_default = false;
      column_.as_hive &= !local;
    } else {
      return std::nullopt;
    }
    if (!node.own_type.empty()) {
      time.type = OwnType(node, {time.type.id, TypeId::kTimestamp, TypeId::kTimestampNanos});
    } else if (!local && time.unit_nanos == kNanosPerMilli && clock_.hive_zone) {
      // Hive's timestamps have no zone. It stores the instant at which its own clock showed them.
      time.type = {TypeId::kTimestamp};
      if (!clock_.hive_zone->name().ends_with("UTC")) time.zone = clock_.hive_zone;
      time.old_zone_rules = clock_.old_zone_rules;
    }
    return time;
  }

  // Sqoop writes no logical types. Its times are Java's milliseconds, in Java's calendar.
  std::optional<AvroReading> ReadSqoop(const AvroNode& node, int64_t sql_type) {
    if (node.kind == AvroKind::kString && (sql_type == kSqlNumeric || sql_type == kSqlDecimal))
      return AnyDecimal(Meaning::kDecimalText, "sqoop-decimal");
    if (node.kind != AvroKind::kLong) return std::nullopt;
    const auto time = [&](const char* name, Meaning meaning, TypeId type) {
      Foreign(name);
      return AvroReading{
          .meaning = meaning, .type = {type}, .unit_nanos = kNanosPerMilli, .calendar = Calendar::kHybrid};
    };
    if (sql_type == kSqlDate) return time("sqoop-date", Meaning::kSqoopDate, TypeId::kDate);
    if (sql_type == kSqlTime) return time("sqoop-time", Meaning::kSqoopTime, TypeId::kString);
    if (sql_type == kSqlTimestamp) return time("sqoop-timestamp", Meaning::kTimestamp, TypeId::kTimestampTz);
    return std::nullopt;
  }

  const AvroNode* root_;
  WriterClock clock_;
  size_t types_ = 0;
  AvroColumn column_;
  bool readable_ = true;
  std::set<const AvroNode*> open_;  // The records around the type that is being read.
};

}  // namespace

std::vector<AvroColumn> PlanAvroColumns(const AvroSchema& schema, const AvroHeader& header) {
  const AvroNode& root = schema.root();
  ColumnPlanner planner(root, header);
  std::vector<AvroColumn> columns;
  for (size_t i = 0; i < root.fields.size(); ++i) columns.push_back(planner.Plan(root.fields[i], *root.children[i]));
  return columns;
}

}  // namespace penstock
