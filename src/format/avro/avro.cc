#include "format/avro/avro.h"

#include "core/text.h"
#include "format/avro/codec.h"
#include "format/avro/reader.h"
#include "format/avro/writer.h"
#include "format/common/binary_settings.h"

namespace penstock {
namespace {

class AvroFormat final : public Format {
 public:
  explicit AvroFormat(const FormatOptions& options) : settings_(options.settings, "Avro") {
    if (settings_.compression) compression_ = AvroCompressionNamed(*settings_.compression);
    if (settings_.for_hive) compat_ = AvroCompat::kHive;
  }

  std::string_view name() const override { return "avro"; }
  FileTypes types() const override { return FileTypes::kStated; }
  FormatSettings settings() const override { return settings_.shared(); }
  std::string extension() const override { return ".avro"; }
  // Hive gives its files no extension, and names that start with a number or, under Spark, with part-.
  bool IsDataName(std::string_view name) const override {
    return name.ends_with(extension()) || ((IsDigit(name.front()) || name.starts_with("part-")) && !name.contains('.'));
  }

  std::unique_ptr<Layout> MakeLayout(const Schema& schema) const override {
    return MakeAvroLayout(schema, compression_, compat_);
  }

  FileSummary Inspect(InputFile& file, const std::string& /*path*/) const override {
    return InspectAvro(file, compat_);
  }

  std::unique_ptr<FileDecoder> MakeDecoder(std::unique_ptr<InputFile> file,
                                           const std::shared_ptr<FileNotes>& /*notes*/) const override {
    return MakeAvroDecoder(std::move(file), compat_);
  }

 private:
  BinarySettings settings_;
  Compression compression_ = Compression::kSnappy;
  AvroCompat compat_ = AvroCompat::kCurrent;
};

}  // namespace

std::unique_ptr<Format> MakeAvroFormat(const FormatOptions& options) { return std::make_unique<AvroFormat>(options); }

}  // namespace penstock
