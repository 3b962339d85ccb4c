#include "db/sqlserver/code_page.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <bit>
#include <format>
#include <memory>

namespace penstock {
namespace {

// The one character that the code stands for, or 0. Taken one at a time, no letter is joined with a mark.
char16_t Decode(iconv_t converter, unsigned code) {
  std::array<char, 2> bytes = {static_cast<char>(code >> 8), static_cast<char>(code)};
  std::array<char16_t, 4> decoded{};
  size_t unread = code > 0xFF ? 2 : 1;
  size_t room = sizeof decoded;
  char* from = &bytes[2 - unread];
  auto* to = reinterpret_cast<char*>(decoded.data());
  const bool whole = iconv(converter, &from, &unread, &to, &room) == 0;
  iconv(converter, nullptr, nullptr, &to, &room);
  return whole && decoded[1] == 0 ? decoded[0] : 0;
}

}  // namespace

CodePage::CodePage(int number) : number_(number), codes_(1 << 16) {
  iconv_t opened = iconv_open("UTF-16LE", std::format("CP{}", number).c_str());
  if (std::bit_cast<intptr_t>(opened) == -1) return;
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  const auto learn = [&](unsigned code) {
    const char16_t character = Decode(converter.get(), code);
    if (character != 0 && codes_[character] == 0) codes_[character] = static_cast<uint16_t>(code);
    return character != 0;
  };
  for (unsigned first = 0x80; first <= 0xFF; ++first) {
    if (learn(first)) continue;
    for (unsigned second = 0x40; second <= 0xFF; ++second) learn(first << 8 | second);
  }
}

std::string_view CodePage::Encode(std::string_view utf8, std::string& bytes) const {
  bytes.assign(number_ == kUtf8 ? utf8 : "");
  for (size_t at = 0; number_ != kUtf8 && at < utf8.size();) {
    const int size = std::countl_one(static_cast<uint8_t>(utf8[at]));
    if (size == 0) {
      bytes += utf8[at++];
      continue;
    }
    unsigned character = static_cast<uint8_t>(utf8[at]) & (0x7FU >> size);
    for (const char next : utf8.substr(at + 1, size - 1)) character = character << 6 | (next & 0x3F);
    const uint16_t code = character < codes_.size() ? codes_[character] : 0;
    if (code == 0) return utf8.substr(at, size);
    if (code > 0xFF) bytes += static_cast<char>(code >> 8);
    bytes += static_cast<char>(code);
    at += size;
  }
  return {};
}

}  // namespace penstock
