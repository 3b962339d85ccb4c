#include "format/parquet/parquet.h"

#include <array>

#include "core/text.h"
#include "format/parquet/footer.h"
#include "format/parquet/reader.h"
#include "format/parquet/writer.h"

namespace penstock {
namespace {

arrow::Compression::type FindCodec(const std::string& name) {
  using arrow::Compression;
  constexpr std::array kCodecs = {Compression::SNAPPY, Compression::ZSTD, Compression::GZIP, Compression::LZ4,
                                  Compression::UNCOMPRESSED};
  return kCodecs[RequireName(name, {"snappy", "zstd", "gzip", "lz4", "none"}, "compression")];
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

  FileSummary Inspect(InputFile& file) const override { return ReadParquetFooter(file).summary; }

  std::unique_ptr<FileDecoder> MakeDecoder(std::unique_ptr<InputFile> file) const override {
    return MakeParquetDecoder(std::move(file));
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
