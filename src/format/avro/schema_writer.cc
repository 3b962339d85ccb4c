#include "format/avro/schema_writer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/formatted.h"
#include "core/json.h"
#include "core/text.h"
#include "format/avro/schema.h"

namespace penstock {
namespace {

// Letters beyond ASCII are spelled out, so that names in other scripts stay apart whatever the columns' order.
std::string LegalName(std::string_view name) {
  std::string legal = name.empty() || IsDigit(name.front()) ? "_" : "";
  for (const char& c : name) {
    if ((c & 0x80) != 0) {
      legal += ((c & 0x40) != 0 ? "_x" : "") + ToHex({&c, 1});
    } else {
      legal += IsDigit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') ? c : '_';
    }
  }
  return legal;
}

// Those that are legal already stay as they are. Hive and Spark ignore case.
std::vector<std::string> LegalNames(std::vector<std::string> names) {
  std::set<std::string> taken;
  for (const std::string& name : names) {
    if (LegalName(name) == name) taken.insert(Lower(name));
  }
  for (std::string& name : names) {
    const std::string stem = LegalName(name);
    if (stem == name) continue;
    name = stem;
    for (int number = 2; !taken.insert(Lower(name)).second; ++number) name = Formatted("{}_{}", stem, number);
  }
  return names;
}

std::string JsonString(std::string_view text) {
  Buffer json;
  AppendJsonString(text, json);
  return std::string(json.view());
}

class SchemaWriter {
 public:
  explicit SchemaWriter(AvroCompat compat) : compat_(compat) {}

  std::string Record(const Type& type, const std::string& name) {
    std::vector<std::string> fields = LegalNames(type.names);
    for (size_t i = 0; i < fields.size(); ++i) {
      const std::string own =
          fields[i] == type.names[i] ? "" : Formatted(R"(,"{}":{})", kAvroOwnName, JsonString(type.names[i]));
      fields[i] =
          Formatted(R"({{"name":"{}","type":{},"default":null{}}})", fields[i], Nullable(type.children[i]), own);
    }
    return Formatted(R"({{"type":"record","name":"{}","fields":[{}]}})", name, Join(fields, ","));
  }

 private:
  std::string Nullable(const Type& type) { return Formatted(R"(["null",{}])", Plain(type)); }
  std::string NextName() { return Formatted("record_{}", ++records_); }

  std::string Plain(const Type& type) {
    const auto own = [&](std::string_view stored) {
      return Formatted(R"({{"type":{},"{}":"{}"}})", stored, kAvroOwnType, type.ToString());
    };
    if (compat_ == AvroCompat::kHive && type.is_temporal() && type.id != TypeId::kDate)
      return own(R"("long","logicalType":"timestamp-millis")");
    switch (type.id) {
      case TypeId::kInt8:
      case TypeId::kInt16:
        return own(R"("int")");
      case TypeId::kBoolean:
      case TypeId::kInt32:
      case TypeId::kFloat:
      case TypeId::kDouble:
      case TypeId::kString:
        return JsonString(type.ToString());
      case TypeId::kInt64:
        return R"("long")";
      case TypeId::kBinary:
        return R"("bytes")";
      case TypeId::kDecimal:
        return Formatted(R"({{"type":"bytes","logicalType":"decimal","precision":{},"scale":{}}})", type.precision,
                         type.scale);
      case TypeId::kDate:
        return R"({"type":"int","logicalType":"date"})";
      case TypeId::kTimestamp:
        return R"({"type":"long","logicalType":"local-timestamp-micros"})";
      case TypeId::kTimestampTz:
        return R"({"type":"long","logicalType":"timestamp-micros"})";
      case TypeId::kTimestampNanos:
        // local-timestamp-nanos has only the years 1677 to 2262.
        return own(R"("string")");
      case TypeId::kList:
        return Formatted(R"({{"type":"array","items":{}}})", Nullable(type.element()));
      case TypeId::kMap:
        return Map(type);
      case TypeId::kStruct:
        return Record(type, NextName());
    }
    std::unreachable();
  }

  // Avro's own keys are strings. Iceberg spells other maps this way too, and the bytes are laid out alike.
  std::string Map(const Type& type) {
    if (type.key().id == TypeId::kString) return Formatted(R"({{"type":"map","values":{}}})", Nullable(type.value()));
    const std::string name = NextName();
    const std::string key = Plain(type.key());
    return Formatted(R"({{"type":"array","logicalType":"map","items":{{"type":"record","name":"{}","fields":[)"
                     R"({{"name":"key","type":{}}},{{"name":"value","type":{},"default":null}}]}}}})",
                     name, key, Nullable(type.value()));
  }

  AvroCompat compat_;
  int records_ = 0;
};

}  // namespace

std::string ToAvroSchema(const Schema& schema, AvroCompat compat) {
  Type row = Type::Struct(schema.names(), {});
  for (const Column& column : schema.columns) row.children.push_back(column.type);
  return SchemaWriter(compat).Record(row, "row");
}

}  // namespace penstock
