#include "db/postgres/messages.h"

#include <algorithm>

#include "core/bytes.h"
#include "core/formatted.h"
#include "core/text.h"
#include "db/postgres/connection.h"

namespace penstock {
namespace {

constexpr size_t kHeaderBytes = 5;  // The type, then a length that counts itself.
// The server cannot build a message of more than a gigabyte.
constexpr uint32_t kMaxMessageBytes = (uint32_t{1} << 30) + kHeaderBytes;

template <class T>
std::string BigEndian(size_t value) {
  const T swapped = std::byteswap(static_cast<T>(value));
  return {reinterpret_cast<const char*>(&swapped), sizeof swapped};
}

std::string Message(char type, const std::string& body) { return type + BigEndian<uint32_t>(body.size() + 4) + body; }

[[noreturn]] void ThrowMalformed(std::string_view what) {
  throw Error(ErrorKind::kSource, Formatted("PostgreSQL sent a malformed answer: {}", what));
}

}  // namespace

std::string EncodeStatement(std::string_view statement, const std::vector<bool>& binary) {
  const std::string unnamed(1, '\0');
  const std::string none = BigEndian<uint16_t>(0);
  std::string formats = BigEndian<uint16_t>(binary.size());
  for (const bool column : binary) formats += BigEndian<uint16_t>(column ? 1 : 0);
  return Message('P', unnamed + std::string(statement) + '\0' + none) +
         Message('B', unnamed + unnamed + none + none + formats) + Message('E', unnamed + BigEndian<uint32_t>(0)) +
         Message('S', "");
}

CellTable::CellTable(size_t columns)
    : columns_(columns),
      // An odd number of cache lines, so that a row's cells do not all fall into one set of the cache.
      capacity_((std::clamp<size_t>(1024 / columns, 8, 128) | 1) * 8),
      cells_(columns * capacity_) {}

void CellTable::AddRow(const char* bytes, uint32_t start, uint32_t end) {
  if (end - start < 2 || LoadBigEndian<uint16_t>(bytes + start) != columns_) ThrowMalformed("a row has other columns");
  size_t at = start + 2;
  const size_t stride = capacity_;
  WireCell* cell = cells_.data() + rows_;
  for (size_t left = columns_; left > 0; --left, cell += stride) {
    if (at + 4 > end) ThrowMalformed("a row ends early");
    const auto size = LoadBigEndian<int32_t>(bytes + at);
    at += 4;
    *cell = {static_cast<uint32_t>(at), size};
    at += static_cast<uint32_t>(std::max(size, 0));
  }
  if (at != end) ThrowMalformed("a row's fields do not add up to its length");
  ++rows_;
}

size_t AnswerParser::Parse(std::string_view bytes, size_t start, CellTable& rows) {
  wanted_bytes_ = 0;
  while (!done_ && !rows.full() && bytes.size() - start >= kHeaderBytes) {
    const auto length = LoadBigEndian<uint32_t>(bytes.data() + start + 1);
    if (length < 4 || length > kMaxMessageBytes) ThrowMalformed("a message has an impossible length");
    const size_t end = start + 1 + length;
    if (end > bytes.size()) {
      wanted_bytes_ = end - start;
      break;
    }
    if (bytes[start] == 'D') {
      rows.AddRow(bytes.data(), start + kHeaderBytes, end);
      ++rows_;
    } else {
      TakeOther(bytes[start], bytes.substr(start + kHeaderBytes, length - 4));
    }
    start = end;
  }
  return start;
}

void AnswerParser::TakeOther(char type, std::string_view body) {
  switch (type) {
    case '1':  // ParseComplete
    case '2':  // BindComplete
    case 'N':  // NoticeResponse
    case 'S':  // ParameterStatus
    case 'A':  // NotificationResponse
      return;
    case 'C':
      if (body != Formatted("SELECT {}", rows_) + '\0') ThrowMalformed("it counted other rows than it sent");
      complete_ = true;
      return;
    case 'Z':
      if (!complete_) ThrowMalformed("the statement did not complete");
      done_ = true;
      return;
    case 'E':
      throw PostgresError([fields = SplitAt(body, '\0')](char code) {
        const auto found =
            std::ranges::find_if(fields, [&](const std::string& field) { return field.starts_with(code); });
        return found == fields.end() ? "" : found->substr(1);
      });
    default:
      ThrowMalformed("a message is of an unknown type");
  }
}

}  // namespace penstock
