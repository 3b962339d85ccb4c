#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace penstock {

// One of the Windows code pages in which varchar is stored. The server itself would put a question mark, or a
// character that looks alike, in the place of one that the page lacks.
class CodePage {
 public:
  static constexpr int kUtf8 = 65001;

  // A page that is not known here holds only ASCII.
  explicit CodePage(int number);

  // Sets `bytes` to the text's. Returns the first character that the page lacks, if there is one.
  std::string_view Encode(std::string_view utf8, std::string& bytes) const;

 private:
  int number_;
  std::vector<uint16_t> codes_;  // For each character of 16 bits, its one or two bytes; or 0.
};

}  // namespace penstock
