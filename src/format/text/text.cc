#include "format/text/text.h"

#include <algorithm>

#include "core/text.h"
#include "format/common/read_log.h"
#include "format/text/reader.h"
#include "format/text/writer.h"

namespace penstock {
namespace {

class TextFormat final : public Format {
 public:
  explicit TextFormat(const FormatOptions& options)
      : dialect_(MakeDialect(options)),
        schema_(options.schema),
        log_(options.log ? options.log : std::make_shared<ReadLog>()) {}

  std::string_view name() const override { return dialect_.name; }
  FormatSettings settings() const override { return SettingsOf(dialect_); }
  std::string extension() const override { return dialect_.extension + std::string(SuffixOf(dialect_.compression)); }

  bool IsDataName(std::string_view file_name) const override {
    file_name.remove_suffix(SuffixOf(CompressionBySuffix(file_name)).size());
    const std::string lower = Lower(file_name);
    if (!lower.contains('.')) return lower.starts_with("part-") || (!lower.empty() && IsDigit(lower.front()));
    // Such files go by many names, but one called .csv or .tsv says that it is not of the other kind.
    const bool named_kind = dialect_.spelling == Spelling::kCommon;
    return lower.ends_with(dialect_.extension) || lower.ends_with(".dat") ||
           (lower.ends_with(".txt") && lower != "readme.txt") || (!named_kind && lower.ends_with(".csv"));
  }

  std::unique_ptr<Layout> MakeLayout(const Schema& schema) const override { return MakeTextLayout(schema, dialect_); }

  FileSummary Inspect(InputFile& file, const std::string& path) const override {
    return InspectText(file, path, dialect_, schema_, log_);
  }

  std::unique_ptr<FileDecoder> MakeDecoder(std::unique_ptr<InputFile> file,
                                           const std::shared_ptr<FileNotes>& notes) const override {
    return MakeTextDecoder(std::move(file), notes);
  }

 private:
  TextDialect dialect_;
  std::optional<Schema> schema_;
  std::shared_ptr<ReadLog> log_;
};

}  // namespace

std::unique_ptr<Format> MakeTextFormat(const FormatOptions& options) { return std::make_unique<TextFormat>(options); }

}  // namespace penstock
