#include "format/parquet/footer.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <xxhash.h>

#include <algorithm>
#include <array>

#include "format/common/stored_schema.h"
#include "format/parquet/types.h"
#include "format/parquet/writer.h"

namespace penstock {
namespace {

std::string ReadFooterBytes(InputFile& file) {
  constexpr int64_t kTailBytes = 8;  // The footer's length, then the magic.
  std::array<char, kTailBytes> tail{};
  if (file.size() > kTailBytes) file.ReadAt(file.size() - kTailBytes, tail);
  const auto length = Load<uint32_t>(tail.data());
  const std::string_view magic(tail.data() + 4, 4);
  if (magic == "PARE") throw Error(ErrorKind::kSource, "it is encrypted, and penstock does not decrypt Parquet");
  if (magic != "PAR1" || length > file.size() - kTailBytes) {
    throw Error(ErrorKind::kData, "it is not a whole Parquet file");
  }
  std::string footer(length, '\0');
  file.ReadAt(file.size() - kTailBytes - length, footer);
  return footer;
}

FileSummary::Block DescribeRowGroup(const parquet::RowGroupMetaData& group) {
  // A column holds one page, and perhaps a dictionary. Most writers keep each within this size.
  constexpr int64_t kPageBytes = int64_t{1} << 20;
  FileSummary::Block block{.rows = group.num_rows()};
  for (int i = 0; i < group.num_columns(); ++i) {
    const auto chunk = group.ColumnChunk(i);
    if (!chunk->file_path().empty()) throw Error(ErrorKind::kSource, "it only describes rows that other files hold");
    const int64_t bytes = std::clamp<int64_t>(chunk->total_uncompressed_size(), 0, int64_t{1} << 40);
    block.bytes += bytes;
    block.working_bytes += std::min(bytes, kPageBytes * (chunk->has_dictionary_page() ? 2 : 1));
  }
  return block;
}

}  // namespace

ParquetFooter ReadParquetFooter(InputFile& file) {
  const std::string bytes = ReadFooterBytes(file);
  return BlamingDamage("footer", [&] {
    auto length = static_cast<uint32_t>(bytes.size());
    const auto metadata = parquet::FileMetaData::Make(bytes.data(), &length);
    FileSummary summary{FromParquetSchema(*metadata->schema()->schema_root())};
    if (const auto& values = metadata->key_value_metadata(); values && values->Contains(kParquetSchemaKey)) {
      const bool ours = metadata->created_by().starts_with("penstock ");
      AdoptStoredSchema(values->Get(kParquetSchemaKey).ValueOr(""), ours, summary);
    }
    summary.fingerprint = XXH3_64bits_withSeed(bytes.data(), bytes.size(), file.size());
    for (int i = 0; i < metadata->num_row_groups(); ++i) {
      const int64_t rows = summary.blocks.emplace_back(DescribeRowGroup(*metadata->RowGroup(i))).rows;
      if (rows < 0 || __builtin_add_overflow(summary.rows, rows, &summary.rows)) {
        throw parquet::ParquetException("a row group has ", rows, " rows");
      }
    }
    // Some writers leave the total at 0.
    if (summary.rows != metadata->num_rows() && metadata->num_rows() != 0) {
      throw parquet::ParquetException("it counts ", metadata->num_rows(), " rows, and its row groups ", summary.rows);
    }
    return ParquetFooter{metadata, std::move(summary)};
  });
}

}  // namespace penstock
