#include "format/orc/stripe.h"

#include <algorithm>

#include "core/read_ahead.h"

namespace penstock::orc {

Stripe::Stripe(InputFile& file, Codec& codec, const Tail& tail, size_t number)
    : file_(&file), codec_(&codec), tail_(&tail), stored_bytes_(tail.stripes[number].streams.bytes) {
  const StripePlace& place = tail.stripes[number];
  const Buffer bytes = StreamReader(file, codec, place.footer, kFetchBytes).TakeAll(kMaxFooterBytes);
  const Fields footer(bytes.view());
  zone_ = footer.Bytes(StripeFooterField::kZone);

  uint64_t offset = place.streams.offset;
  for (const std::string_view message : footer.Each(StripeFooterField::kStreams)) {
    const Fields stream(message);
    const Extent extent{offset, stream.Number(StreamField::kBytes)};
    if (extent.bytes > place.streams.end() - offset) ThrowDamaged("a stream lies outside its stripe");
    if (extent.bytes > 0) streams_[{stream.Number(StreamField::kColumn), stream.Number(StreamField::kKind)}] = extent;
    offset = extent.end();
  }
  if (offset != place.streams.end()) ThrowDamaged("a stripe is larger than its streams");

  for (const std::string_view message : footer.Each(StripeFooterField::kEncodings)) {
    const Fields column(message);
    const uint64_t encoding = column.Number(EncodingField::kKind);
    if (encoding > std::to_underlying(ColumnEncoding::kDictionaryV2)) ThrowDamaged("a column's encoding is unknown");
    columns_.emplace_back(static_cast<ColumnEncoding>(encoding), column.Number(EncodingField::kDictionarySize));
  }
  if (columns_.size() < tail.nodes.size()) ThrowDamaged("a stripe lacks a column");
}

bool Stripe::HasDictionary(size_t column) const {
  const ColumnEncoding encoding = columns_[column].encoding;
  return encoding == ColumnEncoding::kDictionary || encoding == ColumnEncoding::kDictionaryV2;
}

StreamReader& Stripe::Open(size_t column, StreamKind kind) {
  const auto found = streams_.find({column, std::to_underlying(kind)});
  const Extent extent = found != streams_.end() ? found->second : Extent();
  if (extent.bytes > 0) WillRead(*file_, static_cast<int64_t>(extent.offset), static_cast<int64_t>(extent.bytes));
  // The streams are used up at the same pace, so each has a share by its size.
  const size_t share = extent.bytes / (stored_bytes_ / kFetchBytes + 1);
  return open_.emplace_back(*file_, *codec_, extent, std::clamp<size_t>(share, 8 << 10, 512 << 10));
}

IntegerReader& Stripe::OpenIntegers(size_t column, StreamKind kind, Sign sign) {
  return integers_.emplace_back(Open(column, kind), sign,
                                columns_[column].encoding < ColumnEncoding::kDirectV2 ? 1 : 2);
}

void Stripe::ExpectEnd() {
  const auto used_up = [](const auto& reader) { return reader.waiting() == 0; };
  if (!std::ranges::all_of(integers_, used_up) || !std::ranges::all_of(bytes_, used_up) ||
      !std::ranges::all_of(open_, &StreamReader::AtEnd)) {
    ThrowDamaged("a stream has more values than its stripe has rows");
  }
}

}  // namespace penstock::orc
