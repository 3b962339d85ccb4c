#include "format/avro/schema.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

using nlohmann::json;

[[noreturn]] void ThrowInvalidSchema(std::string_view why) {
  throw Error(ErrorKind::kData, Formatted("its Avro schema is not valid: {}", why));
}

const json& Required(const json& object, const char* key, json::value_t type = json::value_t::discarded) {
  const auto found = object.find(key);
  if (found == object.end() || (type != json::value_t::discarded && found->type() != type)) {
    ThrowInvalidSchema(Formatted("a \"{}\" is missing, or is of the wrong kind", key));
  }
  return *found;
}

std::string TextProperty(const json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

// Hive and Sqoop put some numbers in quotes. What is no integer gives -1.
int64_t NumberProperty(const json& object, const char* key, int64_t absent) {
  const auto found = object.find(key);
  if (found == object.end()) return absent;
  if (found->is_number_integer()) return found->get<int64_t>();
  const std::string text = TextProperty(object, key);
  int64_t number = -1;
  return std::from_chars(text.data(), text.data() + text.size(), number).ptr == text.data() + text.size() ? number : -1;
}

void AddChild(AvroNode& parent, const AvroNode& child) {
  parent.children.push_back(&child);
  if (parent.kind != AvroKind::kArray) parent.width = std::min(parent.width + child.width, kMaxAvroRowValues);
}

class SchemaParser {
 public:
  explicit SchemaParser(std::deque<AvroNode>& nodes) : nodes_(&nodes) {}

  const AvroNode& Parse(const json& schema, const std::string& space, int depth) {
    constexpr int kMaxDepth = 200;
    if (depth > kMaxDepth) ThrowInvalidSchema(Formatted("it nests more than {} deep", kMaxDepth));
    if (schema.is_array()) return ParseUnion(schema, space, depth);
    const json& type = schema.is_string() ? schema : Required(schema, "type");
    if (!type.is_string()) return Parse(type, space, depth + 1);

    // In the order of AvroKind.
    constexpr auto kNames = std::to_array<std::string_view>(
        {"null", "boolean", "int", "long", "float", "double", "bytes", "string", "fixed", "enum", "record", "array"});
    const auto& name = type.get_ref<const std::string&>();
    const std::string_view like = name == "map" ? "array" : (name == "error" ? "record" : std::string_view(name));
    const auto kind = static_cast<AvroKind>(std::ranges::find(kNames, like) - kNames.begin());
    if (kind == AvroKind::kUnion || (schema.is_string() && kind > AvroKind::kString)) return Find(name, space);

    AvroNode& node = nodes_->emplace_back(kind, kind == AvroKind::kNull);
    node.logical = TextProperty(schema, "logicalType");
    node.own_type = TextProperty(schema, kAvroOwnType);
    node.precision = NumberProperty(schema, "precision", 0);
    node.scale = NumberProperty(schema, "scale", 0);
    if (name == "map") {
      node.logical = "map";
      const AvroNode& key = nodes_->emplace_back(AvroKind::kString);
      AddChild(node, Record({{"key", &key}, {"value", &Parse(Required(schema, "values"), space, depth + 1)}}));
    } else if (kind == AvroKind::kArray) {
      AddChild(node, Parse(Required(schema, "items"), space, depth + 1));
    } else if (kind > AvroKind::kString) {
      ParseNamed(schema, Define(schema, space, node), depth, node);
    }
    return node;
  }

  const AvroNode& Record(std::initializer_list<std::pair<const char*, const AvroNode*>> fields) {
    AvroNode& record = nodes_->emplace_back(AvroKind::kRecord);
    for (const auto& [name, type] : fields) {
      record.fields.push_back({name});
      AddChild(record, *type);
    }
    record.empty = std::ranges::all_of(record.children, &AvroNode::empty);
    return record;
  }

 private:
  const AvroNode& ParseUnion(const json& branches, const std::string& space, int depth) {
    AvroNode& node = nodes_->emplace_back(AvroKind::kUnion);
    for (const json& branch : branches) AddChild(node, Parse(branch, space, depth + 1));
    if (std::ranges::contains(node.children, AvroKind::kUnion, &AvroNode::kind) ||
        std::ranges::count(node.children, AvroKind::kNull, &AvroNode::kind) > 1) {
      ThrowInvalidSchema("a union holds another, or null twice");
    }
    return node;
  }

  void ParseNamed(const json& schema, const std::string& space, int depth, AvroNode& node) {
    if (node.kind == AvroKind::kFixed) {
      node.size = NumberProperty(schema, "size", -1);
      if (node.size < 0) ThrowInvalidSchema(Excerpt(node.name) + " has no size");
      node.empty = node.size == 0;
    } else if (node.kind == AvroKind::kEnum) {
      for (const json& symbol : Required(schema, "symbols", json::value_t::array)) {
        node.symbols.push_back(symbol.get<std::string>());
        node.width = std::max<int64_t>(node.width, std::ssize(node.symbols.back()) / 8);
      }
    } else {
      for (const json& field : Required(schema, "fields", json::value_t::array)) {
        node.fields.push_back(ParseField(field));
        AddChild(node, Parse(Required(field, "type"), space, depth + 1));
      }
      node.empty = std::ranges::all_of(node.children, &AvroNode::empty);
    }
  }

  static AvroNode::Field ParseField(const json& field) {
    const std::string name = Required(field, "name", json::value_t::string);
    if (field.contains(kAvroOwnName)) return {TextProperty(field, kAvroOwnName)};
    const std::string column = field.contains("sqlType") ? TextProperty(field, "columnName") : "";
    return {column.empty() ? name : column, !column.empty() && column != name, NumberProperty(field, "sqlType", 0)};
  }

  // Returns the namespace of what lies inside. Names are not held to Avro's rules: Polars' record has an empty one.
  std::string Define(const json& schema, const std::string& outer, AvroNode& node) {
    constexpr size_t kMaxNameBytes = 4096;
    node.name = Required(schema, "name", json::value_t::string);
    const auto own = schema.find("namespace");
    const std::string space = own != schema.end() && own->is_string() ? own->get<std::string>() : outer;
    if (!node.name.contains('.') && !space.empty()) node.name = space + '.' + node.name;
    if (node.name.size() > kMaxNameBytes) ThrowInvalidSchema("the name " + Excerpt(node.name) + " is too long");
    // Some writers define a name again wherever they use it. That does no harm unless they also refer to it.
    if (const auto [known, added] = named_.emplace(node.name, &node); !added) known->second = nullptr;
    return node.name.contains('.') ? node.name.substr(0, node.name.rfind('.')) : "";
  }

  const AvroNode& Find(const std::string& name, const std::string& space) const {
    auto found = name.contains('.') ? named_.end() : named_.find(space + '.' + name);
    if (found == named_.end()) found = named_.find(name);
    if (found == named_.end()) ThrowInvalidSchema("it does not define the type " + Excerpt(name));
    if (found->second == nullptr) ThrowInvalidSchema("it defines " + Excerpt(name) + " twice");
    return *found->second;
  }

  std::deque<AvroNode>* nodes_;
  std::map<std::string, const AvroNode*> named_;
};

}  // namespace

AvroSchema::AvroSchema(std::string_view json) {
  try {
    SchemaParser parser(nodes_);
    root_ = &parser.Parse(nlohmann::json::parse(json, nullptr, true, /*ignore_comments=*/true), "", 0);
    if (root_->kind != AvroKind::kRecord) root_ = &parser.Record({{"value", root_}});
  } catch (const nlohmann::json::parse_error& error) {
    ThrowInvalidSchema(Formatted("it stops being JSON at its byte {}", error.byte));
  } catch (const nlohmann::json::exception& error) {
    ThrowInvalidSchema(Excerpt(error.what()));
  }
}

}  // namespace penstock
