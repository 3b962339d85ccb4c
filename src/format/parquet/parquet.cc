#include "format/parquet/parquet.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include <array>
#include <format>

#include "core/error.h"
#include "core/text.h"
#include "format/parquet/types.h"
#include "format/parquet/writer.h"

namespace penstock {
namespace {

arrow::Compression::type FindCodec(const std::string& name) {
  using arrow::Compression;
  constexpr std::array kCodecs = {Compression::SNAPPY, Compression::ZSTD, Compression::GZIP, Compression::LZ4,
                                  Compression::UNCOMPRESSED};
  return kCodecs[RequireName(name, {"snappy", "zstd", "gzip", "lz4", "none"}, "compression")];
}

std::string ReadFooter(InputFile& file) {
  constexpr int64_t kTailBytes = 8;  // The footer's length, then the magic.
  std::array<char, kTailBytes> tail{};
  if (file.size() > kTailBytes) file.ReadAt(file.size() - kTailBytes, tail);
  const auto length = Load<uint32_t>(tail.data());
  if (std::string_view(tail.data() + 4, 4) != "PAR1" || length > file.size() - kTailBytes) {
    throw Error(ErrorKind::kData, "it is not a whole Parquet file");
  }
  std::string footer(length, '\0');
  file.ReadAt(file.size() - kTailBytes - length, footer);
  return footer;
}

class ParquetFormat final : public Format {
 public:
  explicit ParquetFormat(const ParquetOptions& options)
      : codec_(FindCodec(options.compression)), compat_(options.compat) {}

  std::string_view name() const override { return "parquet"; }
  std::string_view compat() const override { return compat_ == ParquetCompat::kHive ? "hive" : ""; }
  std::string extension() const override { return ".parquet"; }

  std::unique_ptr<Layout> MakeLayout(const Schema& schema) const override {
    return MakeParquetLayout(schema, codec_, compat_);
  }

  FileSummary Inspect(InputFile& file) const override {
    const std::string footer = ReadFooter(file);
    try {
      auto length = static_cast<uint32_t>(footer.size());
      const auto metadata = parquet::FileMetaData::Make(footer.data(), &length);
      FileSummary summary = FromParquetSchema(*metadata->schema()->schema_root());
      summary.rows = metadata->num_rows();
      if (const auto& values = metadata->key_value_metadata(); values && values->Contains(kParquetSchemaKey)) {
        // A tool that rewrote the file may have carried this over while it changed the columns.
        Schema stored = Schema::FromJson(values->Get(kParquetSchemaKey).ValueOr(""));
        const auto same = [](const Column& written, const Column& found) {
          return written.name == found.name &&
                 (written.type == found.type ||
                  (written.type.id == TypeId::kTimestampTz && found.type.id == TypeId::kTimestamp));
        };
        if (std::ranges::equal(stored.columns, summary.schema.columns, same)) summary.schema = std::move(stored);
      }
      return summary;
    } catch (const parquet::ParquetException& error) {
      throw Error(ErrorKind::kData, std::format("its Parquet footer is damaged: {}", error.what()));
    }
  }

 private:
  arrow::Compression::type codec_;
  ParquetCompat compat_;
};

}  // namespace

std::unique_ptr<Format> MakeParquetFormat(const ParquetOptions& options) {
  return std::make_unique<ParquetFormat>(options);
}

}  // namespace penstock
