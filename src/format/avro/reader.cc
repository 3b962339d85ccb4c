#include "format/avro/reader.h"

#include <xxhash.h>

#include <algorithm>

#include "core/formatted.h"
#include "core/read_ahead.h"
#include "core/text.h"
#include "format/avro/blocks.h"
#include "format/avro/reading.h"
#include "format/avro/scanner.h"
#include "format/avro/value_decoder.h"
#include "format/avro/wire.h"
#include "format/common/stored_schema.h"

namespace penstock {
namespace {

// All that the start of a file tells.
class AvroFile {
 public:
  AvroFile(InputFile& file, AvroCompat compat)
      : cursor_(file, kHeadBytes),
        header_(AvroHeader::Read(cursor_)),
        compression_(AvroCodecNamed(header_.Get(kAvroCodecKey, "null"))),
        schema_(header_.Get(kAvroSchemaKey)),
        columns_(PlanAvroColumns(schema_, header_)),
        first_marker_(cursor_.offset() - static_cast<int64_t>(kAvroMarkerBytes)) {
    for (const AvroColumn& planned : columns_) {
      summary_.schema.columns.push_back(planned.column);
      if (!planned.reading) summary_.unreadable.push_back(planned.column.name);
      if (!(compat == AvroCompat::kHive ? planned.as_hive : planned.as_default))
        summary_.unwritable.push_back(planned.column.name);
    }
    if (header_.metadata.contains(kAvroOwnSchemaKey) && summary_.unreadable.empty()) {
      AdoptStoredSchema(header_.Get(kAvroOwnSchemaKey), header_.Get(kAvroOwnMarkerKey) == ToHex(header_.marker),
                        summary_);
    }
    summary_.counted = false;
    if (cursor_.left() > 0) CutIntoPieces(AvroBlockHead::Read(cursor_), file.size());
    // Most writers draw a new marker for each file, but not all.
    cursor_.MoveTo(0);
    const std::string_view head =
        cursor_.Read(std::min<int64_t>(file.size(), std::max<int64_t>(kHeadBytes, first_marker_ + kAvroMarkerBytes)));
    summary_.fingerprint = XXH3_64bits_withSeed(head.data(), head.size(), file.size());
  }

  const FileSummary& summary() const { return summary_; }
  const AvroNode& record() const { return schema_.root(); }
  const AvroColumn& column(size_t index) const { return columns_[index]; }
  AvroBlocks OpenBlocks(InputFile& file) const { return {file, header_.marker, compression_}; }
  int64_t PieceStart(size_t piece) const { return first_marker_ + static_cast<int64_t>(piece) * piece_bytes_; }

 private:
  static constexpr size_t kHeadBytes = size_t{32} << 10;

  void CutIntoPieces(const AvroBlockHead& first, int64_t file_bytes) {
    constexpr int64_t kPieceBytes = int64_t{8} << 20;
    constexpr int64_t kBufferBytes = int64_t{2} << 20;
    constexpr int64_t kMaxRowsPerByte = 1000;
    // A piece searches about one block for its start and one for its end, so it should have several.
    const int64_t bytes = file_bytes - first_marker_;
    const int64_t pieces = (bytes - 1) / std::max(kPieceBytes, 3 * first.bytes) + 1;
    piece_bytes_ = (bytes - 1) / pieces + 1;
    const double rows_per_byte = static_cast<double>(first.rows) / static_cast<double>(first.bytes + kAvroMarkerBytes);
    const double rows = std::min<double>(rows_per_byte, kMaxRowsPerByte) * static_cast<double>(piece_bytes_);
    // A file whose estimate is 0 would not be read.
    const FileSummary::Block piece{.rows = std::max<int64_t>(static_cast<int64_t>(rows), 1),
                                   .bytes = piece_bytes_,
                                   .working_bytes = kBufferBytes + std::min(4 * first.bytes, 4 * kBufferBytes)};
    summary_.blocks.assign(pieces, piece);
    summary_.rows = pieces * piece.rows;
  }

  AvroFileCursor cursor_;
  AvroHeader header_;
  Compression compression_;
  AvroSchema schema_;
  std::vector<AvroColumn> columns_;
  int64_t first_marker_;
  int64_t piece_bytes_ = 0;
  FileSummary summary_;
};

class AvroDecoder final : public FileDecoder {
 public:
  AvroDecoder(std::unique_ptr<InputFile> input, AvroCompat compat)
      : input_(std::move(input)),
        file_(*input_, compat),
        blocks_(file_.OpenBlocks(*input_)),
        scanner_(file_.record()) {}

  const FileSummary& summary() const override { return file_.summary(); }

  // The rows are not counted, so a piece is read from its start.
  void Start(size_t piece, int64_t /*first_row*/, std::span<const Route> routes) override {
    routes_.assign(routes.begin(), routes.end());
    const int64_t start = file_.PieceStart(piece);
    const int64_t end = file_.PieceStart(piece + 1);
    constexpr int64_t kLastBlockBytes = int64_t{1} << 20;  // It ends in the next piece.
    WillRead(*input_, start, end - start + kLastBlockBytes);
    blocks_.Start(start, end);
    rows_left_ = 0;
  }

  Step Decode(Step most) override {
    try {
      while (rows_left_ == 0) {
        const std::optional<int64_t> rows = blocks_.Next();
        if (!rows) return {};
        scanner_.StartBlock(*rows);
        rows_left_ = *rows;
        CheckEnd();
      }
      return DecodeRows(most);
    } catch (Error& error) {
      error.AddContext(Formatted("the block at byte {}", blocks_.offset()));
      throw;
    }
  }

  std::string Locate(size_t piece, int64_t row) override {
    if (piece == 0) return "row " + FormatCount(row + 1);
    Start(piece, 0, {});
    for (std::optional<int64_t> rows; (rows = blocks_.Next()) && row >= *rows;) row -= *rows;
    return Formatted("row {} of the block at byte {}", FormatCount(row + 1), blocks_.offset());
  }

 private:
  Step DecodeRows(Step most) {
    std::string_view bytes;
    AvroScanner::Rows rows;
    for (size_t wanted = size_t{32} << 10; rows.count == 0; wanted = std::min(2 * bytes.size(), kMaxAvroRowBytes)) {
      if (bytes.size() == kMaxAvroRowBytes) {
        throw Error(ErrorKind::kData, "a row takes more than " + FormatBytes(kMaxAvroRowBytes));
      }
      bytes = blocks_.Peek(wanted).substr(0, kMaxAvroRowBytes);
      rows = scanner_.Scan(bytes, std::min<uint64_t>(most.rows, rows_left_), most.bytes);
      if (rows.count == 0 && bytes.size() < wanted) {
        throw Error(ErrorKind::kData, "it is damaged: the block ends before its rows do");
      }
    }
    for (const Route& route : routes_) {
      const AvroColumn& column = file_.column(route.column);
      try {
        DecodeAvroColumn(*column.reading, bytes.data(), {scanner_.starts(route.column), rows.count}, *route.out);
      } catch (Error& error) {
        error.AddContext("column " + column.column.name);
        throw;
      }
    }
    blocks_.Skip(rows.encoded_bytes);
    rows_left_ -= static_cast<int64_t>(rows.count);
    CheckEnd();
    return {rows.count, rows.decoded_bytes};
  }

  void CheckEnd() {
    if (rows_left_ > 0 || blocks_.Peek(1).empty()) return;
    throw Error(ErrorKind::kData, "it is damaged: the block goes on after its last row");
  }

  std::unique_ptr<InputFile> input_;
  AvroFile file_;
  AvroBlocks blocks_;
  AvroScanner scanner_;
  std::vector<Route> routes_;
  int64_t rows_left_ = 0;  // In this block.
};

}  // namespace

FileSummary InspectAvro(InputFile& file, AvroCompat compat) { return AvroFile(file, compat).summary(); }

std::unique_ptr<FileDecoder> MakeAvroDecoder(std::unique_ptr<InputFile> file, AvroCompat compat) {
  return std::make_unique<AvroDecoder>(std::move(file), compat);
}

}  // namespace penstock
