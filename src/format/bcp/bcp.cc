#include "format/bcp/bcp.h"

#include <algorithm>
#include <map>

#include "core/formatted.h"
#include "core/text.h"
#include "format/bcp/reader.h"
#include "format/bcp/writer.h"
#include "format/common/encoding.h"

namespace penstock {
namespace {

class BcpFormat final : public Format {
 public:
  BcpFormat(const FormatOptions& options, const BcpRecord* described)
      : name_(options.name), wide_(described == nullptr && name_.ends_with("-wide")) {
    BcpReading reading{.record = {}, .log = options.log ? options.log : std::make_shared<ReadLog>()};
    for (const auto& [key, value] : options.settings) {
      if (key == "encoding" && !wide_) {
        encoding_ = FieldEncoding::Named(EncodingNamed(value));
      } else if (key == "compression") {
        compression_ = CompressionNamed(value);
      } else if (key == "header" && (described != nullptr || value == "false")) {
        reading.header = value == "true";
      } else if (described != nullptr) {
        throw Error(ErrorKind::kUsage, Formatted("a format file decides the layout, so --from-{} has no place", key));
      } else {
        throw Error(ErrorKind::kUsage, Formatted("{} files have no setting --{}", name_, key));
      }
    }
    if (described == nullptr && !options.schema) return;
    reading.record = described != nullptr ? *described : RecordFor(*options.schema);
    ChooseEncodings(options.settings.contains("encoding"), reading);
    reading_ = std::make_shared<const BcpReading>(std::move(reading));
  }

  std::string_view name() const override { return name_; }
  FileTypes types() const override { return name_ == "bcp" ? FileTypes::kUnstated : FileTypes::kAssumed; }
  FormatSettings settings() const override {
    return wide_ ? FormatSettings() : FormatSettings{{"encoding", encoding_.name}};
  }
  std::string extension() const override { return ".bcp" + std::string(SuffixOf(compression_)); }

  bool IsDataName(std::string_view file_name) const override {
    file_name.remove_suffix(SuffixOf(CompressionBySuffix(file_name)).size());
    const std::string lower = Lower(file_name);
    const bool text = lower.ends_with(".csv") || (lower.ends_with(".txt") && lower != "readme.txt");
    return lower.ends_with(".bcp") || lower.ends_with(".dat") || (text && !name_.contains("native"));
  }

  std::unique_ptr<Layout> MakeLayout(const Schema& schema) const override {
    return MakeNativeLayout(RecordFor(schema), encoding_, compression_);
  }

  FileSummary Inspect(InputFile& file, const std::string& path) const override {
    if (!reading_) {
      throw Error(ErrorKind::kUsage, "a native file does not say what its columns are")
          .WithHint("give --from-schema its format file, or the CREATE TABLE script of its table");
    }
    const auto notes = std::make_shared<BcpFile>(file, path, reading_);
    FileSummary summary = notes->Summary(file);
    summary.notes = notes;
    return summary;
  }

  std::unique_ptr<FileDecoder> MakeDecoder(std::unique_ptr<InputFile> file,
                                           const std::shared_ptr<FileNotes>& notes) const override {
    return MakeBcpDecoder(std::move(file), std::static_pointer_cast<BcpFile>(notes));
  }

 private:
  BcpRecord RecordFor(const Schema& schema) const {
    return NativeRecord(schema, wide_ ? FieldForm::kWide : FieldForm::kChar);
  }

  // As in bcp, a field's collation wins over the encoding that is given for the file.
  void ChooseEncodings(bool given, BcpReading& reading) const {
    std::map<int, FieldEncoding> pages;
    for (const size_t source : reading.record.sources) {
      const BcpField& field = reading.record.fields[source];
      FieldEncoding& encoding = reading.encodings.emplace_back(encoding_);
      if (field.form != FieldForm::kChar || field.collation.empty()) continue;
      const std::optional<int> page = CodePageOfCollation(field.collation);
      if (!page) {
        throw Error(ErrorKind::kSource, Formatted("column {} has the collation {}, whose code page is not known",
                                                  field.name, Excerpt(field.collation)))
            .WithHint("take it out of the format file, and name the code page with --from-encoding");
      }
      if (!pages.contains(*page)) pages.emplace(*page, FieldEncoding::Named(EncodingNamed(std::to_string(*page))));
      encoding = pages.at(*page);
      if (given && encoding.name != encoding_.name && encoding_.name != Formatted("windows-{}", *page)) {
        reading.log->Warn(Formatted("fields with the collation {} are read as {}, whatever --from-encoding says",
                                    field.collation, encoding.name));
      }
    }
  }

  std::string name_;
  bool wide_;
  FieldEncoding encoding_{std::string(kUtf8)};
  Compression compression_ = Compression::kNone;
  std::shared_ptr<const BcpReading> reading_;  // Null if the columns are not known.
};

}  // namespace

std::unique_ptr<Format> MakeNativeFormat(const FormatOptions& options) {
  return std::make_unique<BcpFormat>(options, nullptr);
}

std::unique_ptr<Format> MakeDescribedFormat(const FormatOptions& options, const BcpRecord& record) {
  return std::make_unique<BcpFormat>(options, &record);
}

}  // namespace penstock
