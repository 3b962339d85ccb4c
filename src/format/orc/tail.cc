#include "format/orc/tail.h"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "core/formatted.h"
#include "format/common/stored_schema.h"

namespace penstock::orc {
namespace {

constexpr size_t kMaxChunkBytes = size_t{1} << 23;
constexpr size_t kUnstatedChunkBytes = size_t{256} << 10;

[[noreturn]] void ThrowNotWhole() { throw Error(ErrorKind::kData, "it is not a whole ORC file"); }

std::string ReadEnd(InputFile& file, size_t bytes) {
  std::string end(std::min<size_t>(bytes, file.size()), '\0');
  file.ReadAt(file.size() - std::ssize(end), end);
  return end;
}

// The last byte is its length.
std::string ReadPostScript(InputFile& file) {
  const std::string end = ReadEnd(file, 256);
  const size_t length = static_cast<uint8_t>(end.back());
  if (length == 0 || length >= end.size()) ThrowNotWhole();
  std::string script = end.substr(end.size() - 1 - length, length);
  if (script.contains(kMagic)) return script;
  // Hive 0.11 put the magic only at the start.
  std::string start(kMagic.size(), '\0');
  if (end.size() > start.size()) file.ReadAt(0, start);
  try {
    const Fields fields(script);
    if (start == kMagic && fields.Has(PostScriptField::kFooterBytes) && fields.Has(PostScriptField::kCodec))
      return script;
  } catch (const Error&) {
    ThrowNotWhole();
  }
  ThrowNotWhole();
}

void ReadCodec(const Fields& script, Tail& tail) {
  const std::vector<uint64_t> version = script.Numbers(PostScriptField::kVersion);
  if (!version.empty() && version.front() != 0) {
    throw Error(ErrorKind::kSource, "it is in an experimental or later version of ORC than 0.12");
  }
  const uint64_t codec = script.Number(PostScriptField::kCodec);
  if (codec == std::to_underlying(CodecKind::kLzo) || codec > std::to_underlying(CodecKind::kZstd)) {
    const bool lzo = codec == std::to_underlying(CodecKind::kLzo);
    throw Error(ErrorKind::kSource, Formatted("it is compressed with {}, which penstock does not read",
                                              lzo ? "LZO" : "Brotli or a later codec"))
        .WithHint("have its writer use zlib, snappy, lz4 or zstd");
  }
  tail.codec = static_cast<CodecKind>(codec);
  tail.chunk_bytes = script.Number(PostScriptField::kChunkBytes);
  if (tail.chunk_bytes == 0 || tail.codec == CodecKind::kNone) tail.chunk_bytes = kUnstatedChunkBytes;
  if (tail.chunk_bytes > kMaxChunkBytes) ThrowDamaged("its chunks are too large");
}

void RefuseSpecial(const Fields& footer, const Node& root) {
  if (footer.Has(FooterField::kEncryption)) {
    throw Error(ErrorKind::kSource, "it has encrypted columns, and penstock does not decrypt ORC");
  }
  constexpr std::array kEventColumns = {"operation", "originalTransaction", "bucket",
                                        "rowId",     "currentTransaction",  "row"};
  if (std::ranges::equal(root.names, kEventColumns)) {
    throw Error(ErrorKind::kSource, "it is part of a transactional (ACID) Hive table, and holds changes to rows")
        .WithHint("have Hive copy the rows into an external table first");
  }
}

FileSummary::Block DescribeStripe(int64_t rows, uint64_t stored_bytes, const Tail& tail) {
  const uint64_t bytes = stored_bytes * (tail.codec == CodecKind::kNone ? 1 : 2);
  // A column has about two streams, and each holds a chunk.
  const uint64_t chunks =
      tail.codec == CodecKind::kNone ? 0 : std::min(bytes, tail.nodes.size() * 2 * tail.chunk_bytes);
  return {rows, static_cast<int64_t>(bytes), static_cast<int64_t>(chunks + std::min(stored_bytes, kFetchBytes))};
}

// The stripes must lie in order, before `end`.
void ReadStripes(const Fields& footer, uint64_t end, Tail& tail) {
  FileSummary& summary = tail.summary;
  uint64_t reached = 0;
  for (const std::string_view message : footer.Each(FooterField::kStripes)) {
    const Fields stripe(message);
    const auto size = [&](int field) { return std::min(stripe.Number(field), end + 1); };
    const Extent streams{size(StripeField::kOffset), size(StripeField::kIndexBytes) + size(StripeField::kDataBytes)};
    const StripePlace& place =
        tail.stripes.emplace_back(streams, Extent{streams.end(), size(StripeField::kFooterBytes)});
    if (streams.offset < reached || place.footer.end() > end) ThrowDamaged("a stripe is out of place");
    reached = place.footer.end();
    const auto rows = static_cast<int64_t>(stripe.Number(StripeField::kRows));
    if (rows < 0 || __builtin_add_overflow(summary.rows, rows, &summary.rows)) ThrowDamaged("it has too many rows");
    summary.blocks.push_back(DescribeStripe(rows, size(StripeField::kDataBytes), tail));
  }
  if (std::cmp_not_equal(summary.rows, footer.Number(FooterField::kRows))) {
    ThrowDamaged(Formatted("it counts {} rows, and its stripes {}", footer.Number(FooterField::kRows), summary.rows));
  }
  if (summary.rows > 0 && summary.schema.columns.empty()) throw Error(ErrorKind::kSource, "it has rows but no columns");
}

}  // namespace

Tail ReadTail(InputFile& file) {
  Tail tail;
  if (file.size() == 0) return tail;  // Hive leaves such a file for a bucket with no rows.
  const std::string script_bytes = ReadPostScript(file);
  const Fields script(script_bytes);
  const uint64_t footer_end = file.size() - 1 - script_bytes.size();
  const uint64_t footer_size = script.Number(PostScriptField::kFooterBytes);
  if (footer_size > footer_end) ThrowNotWhole();
  ReadCodec(script, tail);

  Codec codec(tail.codec, tail.chunk_bytes);
  const Buffer footer_bytes =
      StreamReader(file, codec, {footer_end - footer_size, footer_size}, kMaxChunkBytes).TakeAll(kMaxFooterBytes);
  const Fields footer(footer_bytes.view());
  tail.nodes = ReadNodes(footer);
  RefuseSpecial(footer, tail.nodes.front());
  tail.summary = {ColumnsOf(tail.nodes)};
  tail.summary.fingerprint = XXH3_64bits_withSeed(footer_bytes.data(), footer_bytes.size(), file.size());
  ReadStripes(footer, footer_end - footer_size, tail);

  // Java's library took Java's own calendar for granted until it began to state one. No other writer did.
  tail.by_java = footer.Number(FooterField::kWriter) == 0;
  const uint64_t calendar = footer.Number(FooterField::kCalendar);
  if (calendar == std::to_underlying(CalendarKind::kHybrid) ||
      (calendar == std::to_underlying(CalendarKind::kUnstated) && tail.by_java)) {
    tail.calendar = Calendar::kHybrid;
  }
  for (const std::string_view item : footer.Each(FooterField::kUserItems)) {
    const Fields pair(item);
    if (pair.Bytes(PairField::kKey) != kSchemaKey) continue;
    AdoptStoredSchema(pair.Bytes(PairField::kValue), footer.Bytes(FooterField::kSoftware).starts_with(kSoftware),
                      tail.summary);
  }
  return tail;
}

}  // namespace penstock::orc
