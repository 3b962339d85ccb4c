#include "catalog/thrift/value.h"

#include <algorithm>
#include <numeric>

namespace penstock {

ThriftValue ThriftValue::List(ThriftType item_type, std::vector<ThriftValue> items) {
  return {.type = ThriftType::kList, .item_type = item_type, .items = std::move(items)};
}

ThriftValue ThriftValue::Texts(const std::vector<std::string>& values) {
  ThriftValue list = List(ThriftType::kString, {});
  for (const std::string& value : values) list.items.push_back(Text(value));
  return list;
}

ThriftValue ThriftValue::Map(const std::map<std::string, std::string>& entries) {
  ThriftValue map{.type = ThriftType::kMap, .key_type = ThriftType::kString, .item_type = ThriftType::kString};
  for (const auto& [key, value] : entries) {
    map.items.push_back(Text(key));
    map.items.push_back(Text(value));
  }
  return map;
}

ThriftValue ThriftValue::Struct(std::vector<ThriftValue> fields) {
  ThriftValue value{.ids = std::vector<int16_t>(fields.size()), .items = std::move(fields)};
  std::ranges::iota(value.ids, 1);
  return value;
}

bool ThriftValue::Has(int16_t id) const { return std::ranges::contains(ids, id); }

void ThriftValue::Set(int16_t id, ThriftValue value) {
  if (type != ThriftType::kStruct) *this = {};
  Take(id);
  const auto next = std::ranges::find_if(ids, [&](int16_t other) { return other > id; });
  items.insert(items.begin() + (next - ids.begin()), std::move(value));
  ids.insert(next, id);
}

ThriftValue ThriftValue::Take(int16_t id) {
  const auto found = std::ranges::find(ids, id);
  if (found == ids.end()) return {};
  const auto item = items.begin() + (found - ids.begin());
  ThriftValue value = std::move(*item);
  items.erase(item);
  ids.erase(found);
  return value;
}

std::vector<std::string> ThriftValue::ToTexts() const {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const ThriftValue& item : items) texts.push_back(item.text);
  return texts;
}

std::map<std::string, std::string> ThriftValue::ToMap() const {
  std::map<std::string, std::string> entries;
  for (size_t i = 0; i + 1 < items.size(); i += 2) entries[items[i].text] = items[i + 1].text;
  return entries;
}

}  // namespace penstock
