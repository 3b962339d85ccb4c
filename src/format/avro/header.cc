#include "format/avro/header.h"

#include "core/formatted.h"
#include "core/text.h"
#include "format/avro/wire.h"

namespace penstock {
namespace {

constexpr int64_t kMaxHeaderBytes = int64_t{16} << 20;

void AppendLong(int64_t value, Buffer& out) { out.EndAt(PutLong(out.Room(kMaxLongBytes), value)); }

std::string ReadHeaderText(AvroFileCursor& cursor) {
  const int64_t bytes = cursor.ReadLong();
  if (bytes > kMaxHeaderBytes - cursor.offset()) {
    throw Error(ErrorKind::kData,
                Formatted("its header claims more than {} at byte {}", FormatBytes(kMaxHeaderBytes), cursor.offset()));
  }
  return std::string(cursor.Read(bytes));
}

}  // namespace

AvroHeader AvroHeader::Read(AvroFileCursor& cursor) {
  if (!cursor.Peek(kAvroMagic.size()).starts_with(kAvroMagic)) {
    throw Error(ErrorKind::kData, "it does not start as an Avro container file does");
  }
  cursor.Skip(kAvroMagic.size());
  AvroHeader header;
  for (int64_t count = 0; (count = cursor.ReadLong()) != 0;) {
    if (count < 0) cursor.ReadLong();  // The size of those entries.
    for (; count != 0; count += count < 0 ? 1 : -1) {
      std::string key = ReadHeaderText(cursor);
      header.metadata[std::move(key)] = ReadHeaderText(cursor);
    }
  }
  header.marker = cursor.Read(kAvroMarkerBytes);
  return header;
}

void AvroHeader::Write(Buffer& out) const {
  out.Append(kAvroMagic);
  AppendLong(std::ssize(metadata), out);
  for (const auto& [key, value] : metadata) {
    for (const std::string_view text : {std::string_view(key), std::string_view(value)}) {
      AppendLong(std::ssize(text), out);
      out.Append(text);
    }
  }
  AppendLong(0, out);
  out.Append(marker);
}

AvroBlockHead AvroBlockHead::Read(AvroFileCursor& cursor) {
  const int64_t start = cursor.offset();
  const AvroBlockHead head{.rows = cursor.ReadLong(), .bytes = cursor.ReadLong()};
  if (head.rows < 0 || head.bytes < 0) {
    throw Error(ErrorKind::kData, Formatted("it is damaged: byte {} starts a block of {} rows in {} bytes", start,
                                            head.rows, head.bytes));
  }
  if (head.bytes > cursor.left() - static_cast<int64_t>(kAvroMarkerBytes)) cursor.ThrowTruncated();
  return head;
}

void AvroBlockHead::Write(Buffer& out) const {
  AppendLong(rows, out);
  AppendLong(bytes, out);
}

}  // namespace penstock
