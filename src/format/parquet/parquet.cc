#include "format/parquet/parquet.h"

#include <array>

#include "core/text.h"
#include "format/common/binary_settings.h"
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
  explicit ParquetFormat(const FormatOptions& options) : settings_(options.settings, "Parquet") {
    if (settings_.compression) codec_ = FindCodec(*settings_.compression);
    if (settings_.for_hive) compat_ = ParquetCompat::kHive;
  }

  std::string_view name() const override { return "parquet"; }
  FileTypes types() const override { return FileTypes::kStated; }
  FormatSettings settings() const override { return settings_.shared(); }
  std::string extension() const override { return ".parquet"; }
  // Hive and Trino give their files no extension, and names that start with a number.
  bool IsDataName(std::string_view name) const override {
    return name.ends_with(extension()) || (IsDigit(name.front()) && !name.contains('.'));
  }

  std::unique_ptr<Layout> MakeLayout(const Schema& schema) const override {
    return MakeParquetLayout(schema, codec_, compat_);
  }

  FileSummary Inspect(InputFile& file, const std::string& /*path*/) const override {
    return ReadParquetFooter(file).summary;
  }

  std::unique_ptr<FileDecoder> MakeDecoder(std::unique_ptr<InputFile> file,
                                           const std::shared_ptr<FileNotes>& /*notes*/) const override {
    return MakeParquetDecoder(std::move(file));
  }

 private:
  BinarySettings settings_;
  arrow::Compression::type codec_ = arrow::Compression::SNAPPY;
  ParquetCompat compat_ = ParquetCompat::kCurrent;
};

}  // namespace

std::unique_ptr<Format> MakeParquetFormat(const FormatOptions& options) {
  return std::make_unique<ParquetFormat>(options);
}

}  // namespace penstock
