#include "format/avro/avro.h"

#include "core/formatted.h"
#include "core/text.h"
#include "format/avro/codec.h"
#include "format/avro/reader.h"
#include "format/avro/writer.h"

namespace penstock {
namespace {

class AvroFormat final : public Format {
 public:
  explicit AvroFormat(const FormatOptions& options) {
    for (const auto& [key, value] : options.settings) {
      if (key == "compression") {
        compression_ = AvroCompressionNamed(value);
      } else if (key == "compat") {
        RequireName(value, {"hive"}, "--compat target");
        compat_ = AvroCompat::kHive;
      } else {
        throw Error(ErrorKind::kUsage, Formatted("Avro files have no {}", key))
            .WithHint("for text, name its format too, as with --format csv or --from-format csv");
      }
    }
  }

  std::string_view name() const override { return "avro"; }
  FormatSettings settings() const override {
    return compat_ == AvroCompat::kHive ? FormatSettings{{"compat", "hive"}} : FormatSettings();
  }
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
  Compression compression_ = Compression::kSnappy;
  AvroCompat compat_ = AvroCompat::kCurrent;
};

}  // namespace

std::unique_ptr<Format> MakeAvroFormat(const FormatOptions& options) { return std::make_unique<AvroFormat>(options); }

}  // namespace penstock
