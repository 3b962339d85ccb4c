#include "catalog/thrift/json.h"

#include <algorithm>
#include <array>
#include <bit>
#include <nlohmann/json.hpp>

#include "core/error.h"

namespace penstock {
namespace {

using Json = nlohmann::json;

struct Tag {
  ThriftType type;
  std::string_view name;
};

constexpr auto kTags = std::to_array<Tag>({{ThriftType::kBool, "tf"},
                                           {ThriftType::kByte, "i8"},
                                           {ThriftType::kDouble, "dbl"},
                                           {ThriftType::kI16, "i16"},
                                           {ThriftType::kI32, "i32"},
                                           {ThriftType::kI64, "i64"},
                                           {ThriftType::kString, "str"},
                                           {ThriftType::kStruct, "rec"},
                                           {ThriftType::kMap, "map"},
                                           {ThriftType::kSet, "set"},
                                           {ThriftType::kList, "lst"}});

void RequireForm(bool holds) {
  if (!holds) throw Error(ErrorKind::kSource, "it is not in Thrift's JSON protocol");
}

std::string TagOf(ThriftType type) {
  const auto* const tag = std::ranges::find(kTags, type, &Tag::type);
  RequireForm(tag != kTags.end());
  return std::string(tag->name);
}

ThriftType TypeTagged(const std::string& name) {
  const auto* const tag = std::ranges::find(kTags, name, &Tag::name);
  RequireForm(tag != kTags.end());
  return tag->type;
}

ThriftValue ValueFrom(const Json& json, ThriftType type, int depth) {
  RequireForm(depth < kMaxThriftDepth);
  ThriftValue value{type};
  if (type == ThriftType::kString) {
    value.text = json;
  } else if (type == ThriftType::kStruct) {
    RequireForm(json.is_object());
    for (const auto& [id, field] : json.items()) {
      RequireForm(field.is_object() && field.size() == 1);
      value.Set(Json::parse(id), ValueFrom(field.front(), TypeTagged(field.begin().key()), depth + 1));
    }
  } else if (type == ThriftType::kMap) {
    value.key_type = TypeTagged(json.at(0));
    value.item_type = TypeTagged(json.at(1));
    for (const auto& [key, item] : json.at(3).items()) {
      const bool text = value.key_type == ThriftType::kString;
      value.items.push_back(text ? ThriftValue::Text(key) : ValueFrom(Json::parse(key), value.key_type, depth + 1));
      value.items.push_back(ValueFrom(item, value.item_type, depth + 1));
    }
  } else if (type == ThriftType::kList || type == ThriftType::kSet) {
    value.item_type = TypeTagged(json.at(0));
    RequireForm(json.at(1) == json.size() - 2);
    for (size_t i = 2; i < json.size(); ++i) value.items.push_back(ValueFrom(json[i], value.item_type, depth + 1));
  } else {
    value.number = type == ThriftType::kDouble ? std::bit_cast<int64_t>(json.get<double>()) : json.get<int64_t>();
  }
  return value;
}

}  // namespace

Json ThriftToJson(const ThriftValue& value) {
  if (value.type == ThriftType::kString) return value.text;
  if (value.type == ThriftType::kDouble) return std::bit_cast<double>(value.number);
  if (value.type == ThriftType::kList || value.type == ThriftType::kSet) {
    Json list = Json::array({TagOf(value.item_type), value.items.size()});
    for (const ThriftValue& item : value.items) list.push_back(ThriftToJson(item));
    return list;
  }
  Json object = Json::object();
  if (value.type == ThriftType::kMap) {
    for (size_t i = 0; i + 1 < value.items.size(); i += 2) {
      const ThriftValue& key = value.items[i];
      object[key.type == ThriftType::kString ? key.text : ThriftToJson(key).dump()] = ThriftToJson(value.items[i + 1]);
    }
    return Json::array({TagOf(value.key_type), TagOf(value.item_type), object.size(), object});
  }
  if (value.type != ThriftType::kStruct) return value.number;
  for (size_t i = 0; i < value.ids.size(); ++i)
    object[std::to_string(value.ids[i])][TagOf(value.items[i].type)] = ThriftToJson(value.items[i]);
  return object;
}

ThriftValue ThriftFromJson(const Json& json) { return ValueFrom(json, ThriftType::kStruct, 0); }

}  // namespace penstock
