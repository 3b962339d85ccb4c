#include "format/orc/stripe_encoder.h"

#include <algorithm>

#include "core/text.h"

namespace penstock::orc {

StripeEncoder::StripeEncoder(const Type& row, CodecKind codec, Compat compat, size_t working_bytes)
    // A column's share holds the open chunks of up to three streams, or a dictionary.
    : row_(&row),
      context_{.store = ChunkStore{Codec(codec),
                                   std::clamp<size_t>(working_bytes / CountColumns(row) / 4, 2 << 10, kChunkBytes)},
               .compat = compat,
               .dictionary_bytes = std::clamp<size_t>(working_bytes / CountColumns(row), 16 << 10, 4 << 20),
               .max_replayed_bytes = working_bytes / 4},
      footer_(context_.store, StreamKind::kData) {
  AddColumnWriters(context_, root_, columns_);
  for (const Type& type : row.children) top_.push_back(&AddColumnWriters(context_, type, columns_));
}

void StripeEncoder::Add(const Batch& batch) {
  for (size_t done = 0; done < batch.rows();) {
    if (rows_ % kGroupRows == 0) std::ranges::for_each(columns_, &ColumnWriter::StartGroup);
    const size_t rows = std::min(batch.rows() - done, kGroupRows - rows_ % kGroupRows);
    CountOff(done, done + rows, slots_);
    columns_.front()->CountRows(rows);
    for (size_t i = 0; i < top_.size(); ++i) {
      try {
        top_[i]->Write(*batch.columns[i], slots_);
      } catch (Error& error) {
        error.AddContext("writing column " + Excerpt(row_->names[i]));
        throw;
      }
    }
    done += rows;
    rows_ += rows;
  }
  open_bytes_ = 0;
  for (const auto& column : columns_) open_bytes_ += column->open_bytes();
}

void StripeEncoder::Seal() {
  std::ranges::for_each(columns_, &ColumnWriter::Seal);
  Message footer;
  for (const bool index : {true, false}) {
    for (size_t number = 0; number < columns_.size(); ++number) {
      for (const StreamWriter* stream : columns_[number]->sealed_streams()) {
        if ((stream->kind() == StreamKind::kRowIndex) != index) continue;
        streams_.push_back(stream);
        footer.Inner(StripeFooterField::kStreams, Message()
                                                      .Number(StreamField::kKind, stream->kind())
                                                      .Number(StreamField::kColumn, number)
                                                      .Number(StreamField::kBytes, stream->stored_bytes()));
      }
    }
  }
  for (const auto& column : columns_) footer.Inner(StripeFooterField::kEncodings, column->Encoding());
  // liborc's own zone has this name, so it converts nothing.
  footer_.Append(footer.Bytes(StripeFooterField::kZone, "GMT").bytes());
  footer_.Finish();
  streams_.push_back(&footer_);
  open_bytes_ = 0;
}

size_t StripeEncoder::WriteTo(OutputStream& out, Message& entry) const {
  constexpr size_t kGatherBytes = size_t{256} << 10;
  Buffer gathered;
  size_t index_bytes = 0;
  size_t bytes = 0;
  for (const StreamWriter* stream : streams_) {
    for (const StreamWriter::Piece& piece : stream->pieces()) {
      if (gathered.size() >= kGatherBytes) {
        out.Append(gathered.view());
        gathered.Clear();
      }
      gathered.Append(context_.store.bytes.view().substr(piece.offset, piece.bytes));
    }
    if (stream->kind() == StreamKind::kRowIndex) index_bytes += stream->stored_bytes();
    bytes += stream->stored_bytes();
  }
  out.Append(gathered.view());
  entry.Number(StripeField::kIndexBytes, index_bytes)
      .Number(StripeField::kDataBytes, bytes - index_bytes - footer_.stored_bytes())
      .Number(StripeField::kFooterBytes, footer_.stored_bytes())
      .Number(StripeField::kRows, rows_);
  return bytes;
}

void StripeEncoder::Clear() {
  std::ranges::for_each(columns_, &ColumnWriter::Clear);
  footer_.Clear();
  streams_.clear();
  context_.store.bytes.Clear();
  context_.replayed_bytes = 0;
  context_.full = false;
  rows_ = 0;
}

}  // namespace penstock::orc
