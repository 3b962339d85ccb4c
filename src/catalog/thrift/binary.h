#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "catalog/thrift/value.h"

// Thrift's strict binary protocol.
namespace penstock {

enum class ThriftMessageKind : uint8_t { kCall = 1, kReply = 2, kException = 3 };

struct ThriftMessage {
  ThriftMessageKind kind = ThriftMessageKind::kCall;
  std::string method{};
  int32_t sequence = 0;
  ThriftValue body{};
};

std::string EncodeThrift(const ThriftMessage& message);

// `fill` fills its argument or throws. Throws a connection error for what is no such message, or is absurdly large.
ThriftMessage DecodeThrift(const std::function<void(std::span<char>)>& fill);

}  // namespace penstock
