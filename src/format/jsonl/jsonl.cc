#include "format/jsonl/jsonl.h"

#include "core/formatted.h"
#include "format/common/file_names.h"
#include "format/common/guessing_format.h"
#include "format/jsonl/json_reader.h"
#include "format/jsonl/json_writer.h"

namespace penstock {
namespace {

class JsonlFormat final : public GuessingFormat {
 public:
  explicit JsonlFormat(const FormatOptions& options)
      : table_(std::make_shared<JsonTable>(options.schema, options.log ? options.log : std::make_shared<ReadLog>())) {
    for (const auto& [key, value] : options.settings) {
      if (key == "compression") {
        compression_ = CompressionNamed(value);
      } else if (key == "encoding" && (options.use == FormatUse::kRead || EncodingNamed(value) == kUtf8)) {
        encoding_ = EncodingNamed(value);
      } else {
        throw Error(ErrorKind::kUsage, key == "encoding" ? "JSON is written only in UTF-8"
                                                         : Formatted("jsonl files have no setting --{}", key));
      }
    }
  }

  std::string_view name() const override { return "jsonl"; }
  FileTypes types() const override { return FileTypes::kKinds; }
  FormatSettings settings() const override { return {}; }
  std::string extension() const override { return Formatted(".jsonl{}", SuffixOf(compression_)); }

  bool IsDataName(std::string_view file_name) const override {
    if (KindOfFile(file_name).value_or(FileKind()).format == name()) return true;
    file_name.remove_suffix(SuffixOf(CompressionBySuffix(file_name)).size());
    return !file_name.contains('.') &&
           (file_name.starts_with("part-") || (!file_name.empty() && IsDigit(file_name[0])));
  }

  std::unique_ptr<Layout> MakeLayout(const Schema& schema) const override {
    return MakeJsonLayout(schema, compression_);
  }

  FileSummary Inspect(InputFile& file, const std::string& path) const override {
    const int64_t sample_bytes = table_->given() ? 64 << 10 : 1 << 20;
    const auto notes = std::make_shared<JsonFile>(file, path, encoding_);
    JsonFile::Survey survey = notes->Sample(file, sample_bytes);
    const bool hopeless = survey.shape.is_null() && !table_->given();
    if (survey.first_error && (hopeless || !table_->log().takes_rejects())) throw *std::move(survey.first_error);
    FileSummary summary = notes->Summary(file, JsonColumns(survey.shape, table_->given(), {}));
    summary.notes = notes;
    if (!doubts()) table_->Add(std::move(survey.shape));
    return summary;
  }

  bool doubts() const override { return table_->log().guess_failed(); }

  void Study(InputFile& file, FileNotes& notes, size_t block, const CancelToken& cancel) const override {
    table_->Add(dynamic_cast<JsonFile&>(notes).Study(file, block, cancel).shape);
  }

  FileColumns Conclude(const std::vector<std::string>& partition_keys) const override {
    return table_->Conclude(partition_keys);
  }

  std::unique_ptr<FileDecoder> MakeDecoder(std::unique_ptr<InputFile> file,
                                           const std::shared_ptr<FileNotes>& notes) const override {
    return MakeJsonDecoder(std::move(file), std::static_pointer_cast<JsonFile>(notes), table_);
  }

 private:
  std::shared_ptr<JsonTable> table_;
  Compression compression_ = Compression::kNone;
  std::string encoding_{kUtf8};
};

}  // namespace

std::unique_ptr<Format> MakeJsonlFormat(const FormatOptions& options) { return std::make_unique<JsonlFormat>(options); }

bool LooksLikeJson(std::string_view head) {
  if (head.starts_with(kByteOrderMark)) head.remove_prefix(kByteOrderMark.size());
  head = Trim(head);
  if (head.starts_with('[')) head = Trim(head.substr(1));
  return head.starts_with('{') && Trim(head.substr(1)).starts_with('"');
}

}  // namespace penstock
