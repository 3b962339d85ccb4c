#include "format/orc/protobuf.h"

#include <array>
#include <ranges>
#include <utility>

#include "format/orc/wire.h"

namespace penstock::orc {
namespace {

// The low three bits of a field's key.
enum WireType : uint8_t { kVarintField = 0, kEightByteField = 1, kSizedField = 2, kFourByteField = 5 };

}  // namespace

void Message::Varint(uint64_t value) {
  std::array<char, kMaxVarintBytes<uint64_t>> bytes{};
  bytes_.append(bytes.data(), PutVarint(value, bytes.data()));
}

Message& Message::Signed(int field, int64_t value) { return Number(field, Zigzag(value)); }

Message& Message::Real(int field, double value) {
  Varint(field << 3 | kEightByteField);
  bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  return *this;
}

Message& Message::Bytes(int field, std::string_view bytes) {
  Varint(field << 3 | kSizedField);
  Varint(bytes.size());
  bytes_ += bytes;
  return *this;
}

Message& Message::Numbers(int field, std::span<const uint64_t> values) {
  Message packed;
  for (const uint64_t value : values) packed.Varint(value);
  return values.empty() ? *this : Inner(field, packed);
}

Fields::Fields(std::string_view message) {
  while (!message.empty()) {
    Field& field = fields_.emplace_back(TakeVarint(message));
    uint64_t size = 0;
    switch (field.key & 7) {
      case kVarintField:
        field.number = TakeVarint(message);
        break;
      case kEightByteField:
        size = 8;
        break;
      case kSizedField:
        size = TakeVarint(message);
        break;
      case kFourByteField:
        size = 4;
        break;
      default:
        ThrowDamaged("a footer is malformed");
    }
    if (field.key < 8 || size > message.size()) ThrowDamaged("a footer is malformed");
    field.bytes = message.substr(0, size);
    message.remove_prefix(size);
  }
}

const Fields::Field* Fields::Last(int field) const {
  for (const Field& found : fields_ | std::views::reverse) {
    if (std::cmp_equal(found.key >> 3, field)) return &found;
  }
  return nullptr;
}

uint64_t Fields::Number(int field) const {
  const Field* found = Last(field);
  return found != nullptr ? found->number : 0;
}

std::string_view Fields::Bytes(int field) const {
  const Field* found = Last(field);
  return found != nullptr ? found->bytes : "";
}

std::vector<uint64_t> Fields::Numbers(int field) const {
  std::vector<uint64_t> numbers;
  for (const Field& found : fields_) {
    if (std::cmp_not_equal(found.key >> 3, field)) continue;
    if ((found.key & 7) == kVarintField) numbers.push_back(found.number);
    for (std::string_view packed = found.bytes; !packed.empty();) numbers.push_back(TakeVarint(packed));
  }
  return numbers;
}

std::vector<std::string_view> Fields::Each(int field) const {
  std::vector<std::string_view> items;
  for (const Field& found : fields_) {
    if (std::cmp_equal(found.key >> 3, field)) items.push_back(found.bytes);
  }
  return items;
}

}  // namespace penstock::orc
