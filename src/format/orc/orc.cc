#include "format/orc/orc.h"

#include <array>

#include "core/text.h"
#include "format/common/binary_settings.h"
#include "format/common/file_names.h"
#include "format/orc/reader.h"
#include "format/orc/tail.h"
#include "format/orc/writer.h"

namespace penstock {
namespace {

orc::CodecKind FindOrcCodec(const std::string& name) {
  using enum orc::CodecKind;
  constexpr std::array kCodecs = {kSnappy, kZstd, kZlib, kZlib, kLz4, kNone};
  return kCodecs[RequireName(name, {"snappy", "zstd", "zlib", "gzip", "lz4", "none"}, "compression")];
}

class OrcFormat final : public Format {
 public:
  explicit OrcFormat(const FormatOptions& options) : settings_(options.settings, "ORC") {
    if (settings_.compression) codec_ = FindOrcCodec(*settings_.compression);
    if (settings_.for_hive) compat_ = orc::Compat::kHive;
    if (compat_ == orc::Compat::kHive && codec_ == orc::CodecKind::kZstd) {
      throw Error(ErrorKind::kUsage, "Hive 2 and 3 cannot read ORC that is compressed with zstd")
          .WithHint("use --compression zlib");
    }
  }

  std::string_view name() const override { return "orc"; }
  FileTypes types() const override { return FileTypes::kStated; }
  FormatSettings settings() const override { return settings_.shared(); }
  std::string extension() const override { return ".orc"; }
  bool IsDataName(std::string_view name) const override { return name.ends_with(extension()) || IsHiveFileName(name); }

  std::unique_ptr<Layout> MakeLayout(const Schema& schema) const override {
    return orc::MakeLayout(schema, codec_, compat_);
  }

  FileSummary Inspect(InputFile& file, const std::string& /*path*/) const override {
    return orc::ReadTail(file).summary;
  }

  std::unique_ptr<FileDecoder> MakeDecoder(std::unique_ptr<InputFile> file,
                                           const std::shared_ptr<FileNotes>& /*notes*/) const override {
    return orc::MakeDecoder(std::move(file));
  }

 private:
  BinarySettings settings_;
  orc::CodecKind codec_ = orc::CodecKind::kSnappy;
  orc::Compat compat_ = orc::Compat::kCurrent;
};

}  // namespace

std::unique_ptr<Format> MakeOrcFormat(const FormatOptions& options) { return std::make_unique<OrcFormat>(options); }

}  // namespace penstock
