#include "tsql/code_page.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <memory>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

// The one character that the code stands for, or 0. Taken one at a time, no letter is joined with a mark.
char16_t CharacterOf(iconv_t converter, unsigned code) {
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

CodePage::CodePage(int number) : CodePage(number == kUtf8 ? "UTF-8" : Formatted("CP{}", number)) {}

CodePage::CodePage(const std::string& name) : utf8_(name == "UTF-8"), codes_(1 << 16), characters_(1 << 16) {
  iconv_t opened = iconv_open("UTF-16LE", name.c_str());
  if (std::bit_cast<intptr_t>(opened) == -1) return;
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  const auto learn = [&](unsigned code) {
    const char16_t character = CharacterOf(converter.get(), code);
    if (character != 0 && codes_[character] == 0) codes_[character] = static_cast<uint16_t>(code);
    characters_[code] = character;
    return character != 0;
  };
  extends_ascii_ = true;
  for (unsigned code = 1; code < 0x80; ++code) extends_ascii_ &= CharacterOf(converter.get(), code) == code;
  for (unsigned first = 0x80; !utf8_ && first <= 0xFF; ++first) {
    if (learn(first)) continue;
    for (unsigned second = 0x40; second <= 0xFF; ++second) learn(first << 8 | second);
  }
}

std::string_view CodePage::Encode(std::string_view utf8, std::string& bytes) const {
  bytes.assign(utf8_ ? utf8 : "");
  for (size_t at = 0; !utf8_ && at < utf8.size();) {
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

bool CodePage::Decode(std::string_view bytes, Buffer& utf8) const {
  char* to = utf8.Room(3 * bytes.size());
  for (size_t at = 0; at < bytes.size();) {
    unsigned code = static_cast<uint8_t>(bytes[at++]);
    if (code < 0x80) {
      *to++ = static_cast<char>(code);
      continue;
    }
    if (characters_[code] == 0 && at < bytes.size()) code = code << 8 | static_cast<uint8_t>(bytes[at++]);
    const unsigned character = characters_[code];
    if (character < 0x80) return false;
    if (character >= 0x800) *to++ = static_cast<char>(0xE0 | character >> 12);
    *to++ = static_cast<char>(character >= 0x800 ? 0x80 | (character >> 6 & 0x3F) : 0xC0 | character >> 6);
    *to++ = static_cast<char>(0x80 | (character & 0x3F));
  }
  utf8.EndAt(to);
  return true;
}

std::optional<int> CodePageOfCollation(std::string_view collation) {
  // How the names start.
  static constexpr auto kLanguages = std::to_array<std::pair<int, std::string_view>>({
      {874, "thai"},
      {932, "japanese"},
      {936, "chinese_prc chinese_simplified"},
      {949, "korean"},
      {950, "chinese_taiwan chinese_traditional chinese_hong_kong"},
      {1250, "albanian bosnian_latin croatian czech hungarian polish romanian serbian_latin slovak slovenian turkmen"},
      {1251,
       "azeri_cyrillic bashkir bosnian_cyrillic cyrillic kazakh macedonian serbian_cyrillic tatar ukrainian yakut"},
      {1252,
       "breton corsican danish finnish french frisian georgian german icelandic latin1 mapudungan modern_spanish "
       "mohawk "
       "norwegian romansh sami tamazight traditional_spanish upper_sorbian welsh"},
      {1253, "greek"},
      {1254, "azeri_latin turkish uzbek_latin"},
      {1255, "hebrew"},
      {1256, "arabic dari persian uighur urdu"},
      {1257, "estonian latvian lithuanian"},
      {1258, "vietnamese"},
  });
  const std::string name = Lower(collation);
  if (name.ends_with("_utf8")) return CodePage::kUtf8;
  // The older collations give the number, but 1 for 1252.
  if (const size_t at = name.find("_cp"); name.starts_with("sql_") && at != std::string::npos) {
    int number = 0;
    std::from_chars(&name[at + 3], name.data() + name.size(), number);
    return number == 0 ? std::nullopt : std::optional(number == 1 ? 1252 : number);
  }
  for (const auto& [number, languages] : kLanguages) {
    if (std::ranges::any_of(SplitAt(languages, ' '),
                            [&](const std::string& one) { return name.starts_with(one + '_'); }))
      return number;
  }
  return std::nullopt;
}

}  // namespace penstock
