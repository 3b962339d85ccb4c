#include "format/common/snappy.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

// A block is its uncompressed size, as a varint, and then elements: literals, and copies of earlier output. The low two
// bits of an element's first byte, its tag, say which: 0 for a literal, and 1, 2 or 3 for a copy whose distance takes
// one, two or four more bytes.
namespace penstock {
namespace {

constexpr ptrdiff_t kStride = 16;

struct Tag {
  uint8_t head_bytes;  // The tag and the number that follows it.
  uint8_t length;      // For a literal of more than 60 bytes this is 1, and the number is added to it.
  uint16_t distance;   // For a copy, the number is added to this.
  uint16_t mask;       // Takes a short element's number from the next two bytes.
  uint16_t least;      // The least distance at which it is short: one move of kStride bytes does for it.
};

constexpr auto kTags = [] {
  std::array<Tag, 256> tags{};
  for (unsigned byte = 0; Tag& tag : tags) {
    const unsigned kind = byte & 3;
    const unsigned high = byte++ >> 2;
    const unsigned more = kind == 0 ? std::max(high, 59U) - 59 : 1U << (kind - 1);
    tag.head_bytes = 1 + more;
    tag.length = kind == 1 ? 4 + (high & 7) : (kind == 0 && more > 0 ? 1 : high + 1);
    tag.distance = kind == 1 ? high >> 3 << 8 : 0;
    const bool never_short = kind == 3 || (kind != 1 && high >= kStride);
    tag.mask = never_short ? 0 : (1U << 8 * more) - 1;
    tag.least = kind == 0 && !never_short ? 0 : tag.length;
  }
  return tags;
}();

struct Cursor {
  const char* in;
  const char* in_end;
  char* out;
  char* out_start;
  char* out_end;
};

// Takes elements for as long as they are short, and clear of the block's end. Which kind comes next is unpredictable,
// so nothing branches on it.
void TakeShortElements(Cursor& cursor) {
  auto [in, in_end, out, out_start, out_end] = cursor;
  while (in_end - in > kStride && out_end - out >= kStride) {
    const size_t byte = static_cast<uint8_t>(*in);
    const Tag& tag = kTags[byte];
    const ptrdiff_t distance = (Load<uint16_t>(in + 1) & tag.mask) + tag.distance;
    if (distance < tag.least || distance > out - out_start) [[unlikely]]
      break;
    const size_t kind = byte & 3;
    const size_t literal = 0 - static_cast<size_t>(kind == 0);
    const std::array<const char*, 2> sources = {in + 1, out - distance};
    Put(out, Load<Int128>(sources[1 + literal]));
    out += tag.length;
    in += 1 + kind + ((byte / 4 + 1) & literal);
  }
  cursor.in = in;
  cursor.out = out;
}

bool TakeElement(Cursor& cursor) {
  auto& [in, in_end, out, out_start, out_end] = cursor;
  const auto byte = static_cast<uint8_t>(*in);
  const Tag tag = kTags[byte];
  if (tag.head_bytes > in_end - in) return false;
  size_t number = 0;
  for (size_t i = tag.head_bytes - 1; i > 0; --i) number = number << 8 | static_cast<uint8_t>(in[i]);
  in += tag.head_bytes;
  const bool literal = (byte & 3) == 0;
  const size_t length = tag.length + (literal ? number : 0);
  if (std::cmp_greater(length, out_end - out)) return false;
  if (literal) {
    if (std::cmp_greater(length, in_end - in)) return false;
    Copy(out, std::exchange(in, in + length), length);
  } else {
    const size_t distance = number + tag.distance;
    if (distance == 0 || std::cmp_greater(distance, out - out_start)) return false;
    // A copy may run into its own output, which then repeats.
    for (size_t done = 0; done < length; done += distance + done) {
      Copy(out + done, out - distance, std::min(distance + done, length - done));
    }
  }
  out += length;
  return true;
}

// Stops before one that is damaged, is not all there, or has no room.
void TakeElements(Cursor& cursor) {
  while (true) {
    TakeShortElements(cursor);
    const char* const element = cursor.in;
    if (element != cursor.in_end && TakeElement(cursor)) continue;
    cursor.in = element;
    return;
  }
}

}  // namespace

void AppendSnappyElements(std::string_view& elements, size_t room, Buffer& out) {
  char* const start = out.Room(room);
  Cursor cursor{elements.data(), elements.data() + elements.size(), start, out.data(), start + room};
  TakeElements(cursor);
  elements = {cursor.in, cursor.in_end};
  out.EndAt(cursor.out);
}

bool AppendUnsnappied(std::string_view block, Buffer& out) {
  size_t size = 0;
  for (int shift = 0, more = 1; more != 0; shift += 7) {
    if (block.empty() || shift > 28) return false;
    size |= static_cast<size_t>(block.front() & 0x7F) << shift;
    more = block.front() & 0x80;
    block.remove_prefix(1);
  }
  // Three bytes stand for at most 64, so a damaged size cannot take all memory.
  if (size / 22 > block.size()) return false;
  char* const start = out.Extend(size);
  Cursor cursor{block.data(), block.data() + block.size(), start, start, start + size};
  TakeElements(cursor);
  return cursor.in == cursor.in_end && cursor.out == cursor.out_end;
}

}  // namespace penstock
