#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

// The vector loops of delimited text, in the widest instructions that the processor has. All may read up to 64 bytes
// past their text, as a Buffer's padding allows.
namespace penstock {

struct ScanRules {
  char delimiter;
  char quote;  // Or zero.
  char escape;
  bool crlf;  // A CR is to be expected before LF, and nowhere else.
};

struct Scanned {
  size_t rows = 0;
  size_t bytes = 0;      // To the end of the last row.
  bool stopped = false;  // By something that only the full rules can settle.
  bool quotes = false;
  bool doubled_quotes = false;
};

// Finds the LFs and delimiters outside quotes in text that starts a row. `ends` gets the position of each, and
// `row_ends` the index there of each LF; both need room for text.size() + 64. With no `ends`, it only finds the last
// LF.
Scanned ScanRows(std::string_view text, const ScanRules& rules, uint32_t* ends, uint32_t* row_ends);

size_t CountByte(std::string_view text, char byte);

// The position of the first of those bytes, or the text's size.
using ByteSet = std::array<char, 6>;
size_t FindAny(std::string_view text, const ByteSet& bytes);

}  // namespace penstock
