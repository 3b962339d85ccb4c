#include "core/value_arena.h"

namespace penstock {

Value ValueArena::Copy(const Value& value) {
  Value kept = value;
  if (!value.text.empty()) kept.text = Keep(std::string(value.text));
  if (!value.items.empty()) {
    std::vector<Value> items;
    items.reserve(value.items.size());
    for (const Value& item : value.items) items.push_back(Copy(item));
    kept.items = Keep(std::move(items));
  }
  return kept;
}

Value ValueArena::At(const Vector& values, size_t row) {
  if (values.valid()[row] == 0) return {};
  std::vector<Value> items;
  switch (const Type& type = values.type(); type.id) {
    case TypeId::kBoolean:
      return Value::Boolean(values.values<uint8_t>()[row] != 0);
    case TypeId::kInt8:
    case TypeId::kInt16:
    case TypeId::kInt32:
      return Value::Integer(values.values<int32_t>()[row]);
    case TypeId::kInt64:
      return Value::Integer(values.values<int64_t>()[row]);
    case TypeId::kFloat:
      return Value::Real(values.values<float>()[row], Keep(values.Format(row)));
    case TypeId::kDouble:
      return Value::Real(values.values<double>()[row]);
    case TypeId::kDecimal:
      return Value::Number(Keep(values.Format(row)));
    case TypeId::kString:
      return Value::Text(values.StringAt(row));
    case TypeId::kBinary:
      return Value::Bytes(values.StringAt(row));
    case TypeId::kList:
      for (size_t i = values.offsets()[row]; i < values.offsets()[row + 1]; ++i) items.push_back(At(values.child(), i));
      return Value::List(Keep(std::move(items)));
    case TypeId::kMap:
      for (size_t i = values.offsets()[row]; i < values.offsets()[row + 1]; ++i) {
        for (const Vector& part : values.child().children()) items.push_back(At(part, i));
      }
      return Value::Object(Keep(std::move(items)));
    case TypeId::kStruct:
      for (size_t field = 0; field < type.names.size(); ++field) {
        items.push_back(Value::Text(type.names[field]));
        items.push_back(At(values.child(field), row));
      }
      return Value::Object(Keep(std::move(items)));
    default:
      return Value::Text(Keep(values.Format(row)));
  }
}

}  // namespace penstock
