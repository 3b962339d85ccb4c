#include "format/text/text.h"

#include <algorithm>

#include "core/text.h"
#include "format/common/file_names.h"
#include "format/common/read_log.h"
#include "format/text/reader.h"
#include "format/text/sequence_file.h"
#include "format/text/sequence_lines.h"
#include "format/text/writer.h"

namespace penstock {
namespace {

std::shared_ptr<TextFile> OpenAs(InputFile& file, const std::string& path, const FormatOptions& options) {
  return options.name == "sequence" ? OpenSequenceFile(file, path, options) : OpenTextFile(file, path, options);
}

class TextFormat final : public Format {
 public:
  explicit TextFormat(const FormatOptions& options) : options_(options), dialect_(MakeDialect(options)) {
    if (!options_.log) options_.log = std::make_shared<ReadLog>();
  }

  std::string_view name() const override { return dialect_.name; }
  FileTypes types() const override { return FileTypes::kUnstated; }
  FormatSettings settings() const override { return SettingsOf(dialect_); }
  std::string extension() const override {
    return dialect_.extension + std::string(dialect_.records ? "" : SuffixOf(dialect_.compression));
  }

  bool IsDataName(std::string_view file_name) const override {
    file_name.remove_suffix(SuffixOf(CompressionBySuffix(file_name)).size());
    if (file_name.ends_with(".c000")) file_name.remove_suffix(5);  // Spark counts a task's files so.
    const std::string lower = Lower(file_name);
    if (!lower.contains('.')) return !lower.empty() && IsHiveFileName(lower);
    // Such files go by many names, but one called .csv or .tsv says that it is not of the other kind.
    const bool named_kind = dialect_.spelling == Spelling::kCommon;
    return lower.ends_with(dialect_.extension) || lower.ends_with(".dat") ||
           (lower.ends_with(".txt") && lower != "readme.txt") || (!named_kind && lower.ends_with(".csv"));
  }

  std::unique_ptr<Layout> MakeLayout(const Schema& schema) const override {
    return dialect_.records ? MakeSequenceLayout(schema, dialect_) : MakeTextLayout(schema, dialect_);
  }

  FileSummary Inspect(InputFile& file, const std::string& path) const override {
    const std::shared_ptr<TextFile> notes = OpenAs(file, path, options_);
    FileSummary summary = notes->Summary(file);
    summary.notes = notes;
    return summary;
  }

  std::unique_ptr<FileDecoder> MakeDecoder(std::unique_ptr<InputFile> file,
                                           const std::shared_ptr<FileNotes>& notes) const override {
    return MakeTextDecoder(std::move(file), std::static_pointer_cast<TextFile>(notes));
  }

 private:
  FormatOptions options_;
  TextDialect dialect_;
};

}  // namespace

std::unique_ptr<Format> MakeTextFormat(const FormatOptions& options) { return std::make_unique<TextFormat>(options); }

std::optional<FormatSettings> SettingsToMatch(InputFile& file, const std::string& path, const std::string& name,
                                              const FormatSettings& given) {
  const FormatOptions options{.name = name, .settings = given, .log = std::make_shared<ReadLog>()};
  const std::shared_ptr<TextFile> text = OpenAs(file, path, options);
  const TextShape& shape = text->shape();
  if (shape.columns.schema.columns.empty()) return std::nullopt;
  if (!shape.peculiarity.empty()) {
    throw Error(ErrorKind::kDestination, "the rows that penstock writes would not match it: " + shape.peculiarity)
        .WithHint("give its dialect, as with --escape; or copy the directory into a new one, and add to that");
  }
  return SettingsOf(shape.dialect.records ? DialectOfRows(shape.dialect) : shape.dialect);
}

}  // namespace penstock
