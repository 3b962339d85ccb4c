#include "format/text/scan.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "format/text/scan.cc"
// Each target is another copy of this file, and these add nothing to their neighbours.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE)
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace penstock::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// A bit for each of the 64 bytes at `at` that is `byte`.
HWY_INLINE uint64_t Where(const char* at, char byte) {
  const hn::CappedTag<uint8_t, 64> tag;
  const auto wanted = hn::Set(tag, static_cast<uint8_t>(byte));
  uint64_t bits = 0;
  for (size_t i = 0; i < 64; i += hn::Lanes(tag))
    bits |= hn::BitsFromMask(tag, hn::Eq(hn::LoadU(tag, reinterpret_cast<const uint8_t*>(at) + i), wanted)) << i;
  return bits;
}

HWY_INLINE uint64_t FirstBits(size_t count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

// Each bit becomes the parity of those up to it.
HWY_INLINE uint64_t RunningParity(uint64_t bits) {
  for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
  return bits;
}

Scanned ScanRowsWide(std::string_view text, const ScanRules& given, uint32_t* HWY_RESTRICT ends,
                     uint32_t* HWY_RESTRICT row_ends) {
  const ScanRules rules = given;
  Scanned result;
  size_t count = 0;
  uint64_t open = 0;      // All ones while a quote is open.
  uint64_t may_open = 1;  // Whether the byte before this block ends a field or closes a quote.
  for (size_t base = 0; base < text.size() && !result.stopped; base += 64) {
    const char* const at = text.data() + base;
    uint64_t within = FirstBits(text.size() - base);
    uint64_t lines = Where(at, '\n');
    uint64_t marks = lines | Where(at, rules.delimiter);
    const uint64_t returns = Where(at, '\r');
    const uint64_t quotes = rules.quote == '\0' ? 0 : Where(at, rules.quote) & within;
    const uint64_t escapes = rules.escape == '\0' ? 0 : Where(at, rules.escape);
    uint64_t closing = 0;
    if ((quotes | open | returns | escapes) != 0) {
      const auto before = [&](uint64_t bits, bool next) { return bits >> 1 | uint64_t{next} << 63; };
      const char next = at[64];
      const uint64_t inside = RunningParity(quotes) ^ open;
      open = 0 - (inside >> 63);
      closing = quotes & ~inside;
      const uint64_t before_quote = before(quotes, rules.quote != '\0' && next == rules.quote);
      const uint64_t before_mark =
          before(marks, next == '\n' || next == rules.delimiter) | (rules.crlf ? before(returns, next == '\r') : 0);
      uint64_t odd = quotes & inside & ~((marks | closing) << 1 | may_open);
      odd |= closing & ~(before_mark | before_quote);
      odd |= escapes & (before_mark | before_quote);
      if (rules.crlf) odd |= returns & ~inside & ~before(lines, next == '\n');
      odd &= within;
      result.quotes |= quotes != 0;
      result.doubled_quotes |= (closing & before_quote) != 0;
      result.stopped = odd != 0;
      within &= ~inside & ((odd & (0 - odd)) - 1);
    }
    may_open = (marks | closing) >> 63;
    marks &= within;
    lines &= within;
    if (lines != 0) result.bytes = base + 64 - std::countl_zero(lines);
    if (ends == nullptr) continue;
    for (; lines != 0; lines &= lines - 1)
      row_ends[result.rows++] = static_cast<uint32_t>(count + std::popcount(marks & ((lines & (0 - lines)) - 1)));
    // Eight at a time whatever their number, which spares a branch that could not be predicted.
    uint32_t* to = ends + count;
    count += std::popcount(marks);
    for (; marks != 0; to += 8) {
      for (int i = 0; i < 8; ++i, marks &= marks - 1) to[i] = static_cast<uint32_t>(base + std::countr_zero(marks));
    }
  }
  return result;
}

size_t CountByteWide(std::string_view text, char byte) {
  size_t count = 0;
  for (size_t base = 0; base < text.size(); base += 64)
    count += std::popcount(Where(text.data() + base, byte) & FirstBits(text.size() - base));
  return count;
}

size_t FindAnyWide(std::string_view text, const ByteSet& bytes) {
  for (size_t base = 0; base < text.size(); base += 64) {
    uint64_t found = 0;
    for (const char byte : bytes) found |= Where(text.data() + base, byte);
    if (found != 0) return std::min(text.size(), base + std::countr_zero(found));
  }
  return text.size();
}

}  // namespace penstock::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace penstock {

HWY_EXPORT(ScanRowsWide);
HWY_EXPORT(CountByteWide);
HWY_EXPORT(FindAnyWide);

Scanned ScanRows(std::string_view text, const ScanRules& rules, uint32_t* ends, uint32_t* row_ends) {
  return HWY_DYNAMIC_DISPATCH(ScanRowsWide)(text, rules, ends, row_ends);
}

size_t CountByte(std::string_view text, char byte) { return HWY_DYNAMIC_DISPATCH(CountByteWide)(text, byte); }

size_t FindAny(std::string_view text, const ByteSet& bytes) { return HWY_DYNAMIC_DISPATCH(FindAnyWide)(text, bytes); }

}  // namespace penstock
#endif
