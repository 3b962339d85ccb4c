#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// As much of Protocol Buffers as ORC's footers use.
namespace penstock::orc {

// A message that is being written.
class Message {
 public:
  template <class T>
  Message& Number(int field, T value) {
    Varint(static_cast<uint64_t>(field) << 3);
    Varint(static_cast<uint64_t>(value));
    return *this;
  }
  Message& Signed(int field, int64_t value);
  Message& Real(int field, double value);
  Message& Bytes(int field, std::string_view bytes);
  Message& Inner(int field, const Message& message) { return Bytes(field, message.bytes_); }
  Message& Numbers(int field, std::span<const uint64_t> values);

  const std::string& bytes() const { return bytes_; }

 private:
  void Varint(uint64_t value);

  std::string bytes_;
};

// A message that was read, which it points into. A field that is absent is zero or empty.
class Fields {
 public:
  // Throws Error if it is no message.
  explicit Fields(std::string_view message);

  bool Has(int field) const { return Last(field) != nullptr; }
  uint64_t Number(int field) const;
  std::string_view Bytes(int field) const;
  // Of repeated fields.
  std::vector<uint64_t> Numbers(int field) const;
  std::vector<std::string_view> Each(int field) const;

 private:
  struct Field {
    uint64_t key;
    uint64_t number = 0;
    std::string_view bytes{};
  };
  const Field* Last(int field) const;

  std::vector<Field> fields_;
};

}  // namespace penstock::orc
