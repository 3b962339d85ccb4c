#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/buffer.h"

namespace penstock {

// One of the Windows code pages in which varchar is stored. The server itself would put a question mark, or a
// character that looks alike, in the place of one that the page lacks.
class CodePage {
 public:
  static constexpr int kUtf8 = 65001;

  // A page that is not known here holds only ASCII.
  explicit CodePage(int number);
  // By iconv's name for it.
  explicit CodePage(const std::string& name);

  // Whether iconv knows it, and its first 128 codes are ASCII, as Encode() and Decode() take for granted.
  bool extends_ascii() const { return extends_ascii_; }

  // Sets `bytes` to the text's. Returns the first character that the page lacks, if there is one.
  std::string_view Encode(std::string_view utf8, std::string& bytes) const;
  // Appends the text as UTF-8, or returns false at a code that the page lacks. Not for UTF-8 itself.
  bool Decode(std::string_view bytes, Buffer& utf8) const;

 private:
  bool utf8_;
  bool extends_ascii_ = false;
  std::vector<uint16_t> codes_;       // For each character of 16 bits, its one or two bytes; or 0.
  std::vector<char16_t> characters_;  // The other way round.
};

// The page in which a collation stores varchar, going by its name. Nothing if it has none, or none that we know.
std::optional<int> CodePageOfCollation(std::string_view collation);

}  // namespace penstock
