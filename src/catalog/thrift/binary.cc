#include "catalog/thrift/binary.h"

#include <algorithm>
#include <array>

#include "core/error.h"

namespace penstock {
namespace {

constexpr int64_t kVersionOne = 0x8001;
constexpr size_t kMaxDecodedBytes = size_t{256} << 20;

// Zero for what is not a number.
int WidthOf(ThriftType type) {
  if (type == ThriftType::kBool || type == ThriftType::kByte) return 1;
  if (type == ThriftType::kI16) return 2;
  if (type == ThriftType::kI32) return 4;
  return type == ThriftType::kI64 || type == ThriftType::kDouble ? 8 : 0;
}

void PutNumber(int64_t number, int bytes, std::string& out) {
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
}

void PutValue(const ThriftValue& value, std::string& out) {
  if (const int bytes = WidthOf(value.type)) return PutNumber(value.number, bytes, out);
  if (value.type == ThriftType::kString) {
    PutNumber(std::ssize(value.text), 4, out);
    out += value.text;
  } else if (value.type == ThriftType::kStruct) {
    for (size_t i = 0; i < value.ids.size(); ++i) {
      out += static_cast<char>(value.items[i].type);
      PutNumber(value.ids[i], 2, out);
      PutValue(value.items[i], out);
    }
    out += static_cast<char>(ThriftType::kStop);
  } else {
    const bool map = value.type == ThriftType::kMap;
    if (map) out += static_cast<char>(value.key_type);
    out += static_cast<char>(value.item_type);
    PutNumber(std::ssize(value.items) / (map ? 2 : 1), 4, out);
    for (const ThriftValue& item : value.items) PutValue(item, out);
  }
}

// Memory grows only as bytes arrive, whatever the lengths claim.
class BinaryDecoder {
 public:
  explicit BinaryDecoder(const std::function<void(std::span<char>)>& fill) : fill_(&fill) {}

  int64_t Number(int bytes) {
    std::array<char, 8> buffer{};
    (*fill_)(std::span(buffer).first(bytes));
    uint64_t bits = 0;
    for (const char byte : buffer) bits = bits << 8 | static_cast<uint8_t>(byte);
    return static_cast<int64_t>(bits) >> (64 - 8 * bytes);
  }

  ThriftValue Read(ThriftType type, int depth) {
    Require(depth < kMaxThriftDepth);
    Spend(sizeof(ThriftValue));
    ThriftValue value{type};
    if (const int bytes = WidthOf(type)) {
      value.number = Number(bytes);
    } else if (type == ThriftType::kString) {
      ReadText(value.text);
    } else if (type == ThriftType::kStruct) {
      for (ThriftType field = NextType(); field != ThriftType::kStop; field = NextType()) {
        value.ids.push_back(static_cast<int16_t>(Number(2)));
        value.items.push_back(Read(field, depth + 1));
      }
    } else {
      const bool map = type == ThriftType::kMap;
      Require(map || type == ThriftType::kList || type == ThriftType::kSet);
      if (map) value.key_type = NextType();
      value.item_type = NextType();
      for (size_t left = Length(); left > 0; --left) {
        if (map) value.items.push_back(Read(value.key_type, depth + 1));
        value.items.push_back(Read(value.item_type, depth + 1));
      }
    }
    return value;
  }

  static void Require(bool holds) {
    if (!holds) throw Error(ErrorKind::kConnection, "its answer is not in Thrift's binary protocol");
  }

 private:
  ThriftType NextType() { return static_cast<ThriftType>(Number(1)); }

  size_t Length() {
    const int64_t length = Number(4);
    Require(length >= 0);
    return length;
  }

  void ReadText(std::string& text) {
    const size_t length = Length();
    Spend(length);
    while (text.size() < length) {
      const size_t had = text.size();
      text.resize(std::min(length, had + (size_t{64} << 10)));
      (*fill_)(std::span(text).subspan(had));
    }
  }

  void Spend(size_t bytes) {
    spent_ += bytes;
    if (spent_ > kMaxDecodedBytes) throw Error(ErrorKind::kConnection, "its answer is too large to be right");
  }

  const std::function<void(std::span<char>)>* fill_;
  size_t spent_ = 0;
};

}  // namespace

std::string EncodeThrift(const ThriftMessage& message) {
  std::string out;
  PutNumber(kVersionOne << 16 | static_cast<int64_t>(message.kind), 4, out);
  PutValue(ThriftValue::Text(message.method), out);
  PutNumber(message.sequence, 4, out);
  PutValue(message.body, out);
  return out;
}

ThriftMessage DecodeThrift(const std::function<void(std::span<char>)>& fill) {
  BinaryDecoder decoder(fill);
  BinaryDecoder::Require((decoder.Number(2) & 0xFFFF) == kVersionOne);
  ThriftMessage message{static_cast<ThriftMessageKind>(decoder.Number(2))};
  message.method = decoder.Read(ThriftType::kString, 0).text;
  message.sequence = static_cast<int32_t>(decoder.Number(4));
  message.body = decoder.Read(ThriftType::kStruct, 0);
  return message;
}

}  // namespace penstock
