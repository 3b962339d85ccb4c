#include "format/common/spelling.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "core/calendar.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr int64_t kNanosPerSecond = 1'000'000'000;

std::string SpellFraction(Int128 nanos) {
  if (nanos == 0) return "";
  const std::string text = Formatted(".{:09}", static_cast<int64_t>(nanos));
  return text.substr(0, text.find_last_not_of('0') + 1);
}

}  // namespace

std::string SpellTimestamp(Int128 nanos, Calendar calendar) {
  const Int128 day = FloorDivide(nanos, kNanosPerDay);
  return SpellDate(static_cast<int64_t>(day), calendar) + ' ' + SpellTime(nanos - day * kNanosPerDay);
}

std::string SpellTime(Int128 nanos) {
  if (nanos < 0) return '-' + SpellTime(-nanos);
  const auto seconds = static_cast<int64_t>(nanos / kNanosPerSecond);
  return Formatted("{:02}:{:02}:{:02}{}", seconds / 3600, seconds / 60 % 60, seconds % 60,
                   SpellFraction(nanos % kNanosPerSecond));
}

std::string SpellInterval(std::string_view bytes) {
  const auto millis = Load<uint32_t>(&bytes[8]);
  return Formatted("P{}M{}DT{}{}S", Load<uint32_t>(bytes.data()), Load<uint32_t>(&bytes[4]), millis / 1000,
                   SpellFraction(Int128{millis % 1000} * 1'000'000));
}

std::string SpellUuid(std::string_view bytes) {
  std::string text = ToHex(bytes);
  for (const size_t at : {8, 13, 18, 23}) text.insert(at, 1, '-');
  return text;
}

std::string SpellDecimal(std::string_view bytes, int scale) {
  std::vector<uint8_t> number(bytes.begin(), bytes.end());
  const bool negative = !number.empty() && number.front() >= 0x80;
  if (negative) {
    for (unsigned carry = 1; uint8_t& byte : number | std::views::reverse) {
      carry += byte ^ 0xFFU;
      byte = static_cast<uint8_t>(carry);
      carry >>= 8;
    }
  }
  std::string text;  // Last digit first.
  while (std::ssize(text) <= scale || std::ranges::any_of(number, std::identity())) {
    unsigned rest = 0;
    for (uint8_t& byte : number) {
      rest = rest << 8 | byte;
      byte = static_cast<uint8_t>(rest / 10);
      rest %= 10;
    }
    text += static_cast<char>('0' + rest);
  }
  if (scale > 0) text.insert(scale, 1, '.');
  if (negative) text += '-';
  std::ranges::reverse(text);
  return text;
}

}  // namespace penstock
