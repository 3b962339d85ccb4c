#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/cancel.h"
#include "format/common/text_input.h"
#include "format/jsonl/json_rows.h"
#include "format/jsonl/shape.h"

namespace penstock {

// The row's object. Throws if it is not one.
const JsonToken& ReadRow(std::string_view text, JsonTokenizer& tokenizer);

// What the decoders of one file share. Safe to share between threads once it has been sampled.
class JsonFile final : public FileNotes {
 public:
  struct Survey {
    JsonShape shape{};
    int64_t rows = 0;  // Bad ones too.
    int64_t bytes = 0;
    std::optional<Error> first_error{};
  };

  JsonFile(InputFile& file, std::string path, const std::string& encoding);

  const std::string& path() const { return path_; }

  // Looks at about so much of its start, and at some of its end if that can be had.
  Survey Sample(InputFile& file, int64_t bytes);
  Survey Study(InputFile& file, size_t block, const CancelToken& cancel) const;
  // With `file`'s own fingerprint, and no notes.
  FileSummary Summary(InputFile& file, const FileColumns& columns) const;

  // `file` must outlive the result.
  std::unique_ptr<JsonRows> OpenBlock(InputFile& file, size_t block) const;
  // That of the last row that was read from the block. Lines are counted only when a message needs one.
  int64_t LineOf(InputFile& file, size_t block, JsonRows& rows);

 private:
  bool splits() const { return input_.seeks() && framing_ == JsonFraming::kLines; }
  // A line belongs where it begins, which the byte before tells.
  int64_t StreamStartOf(size_t block) const { return input_.OffsetOf(block) - (block > 0 ? 1 : 0); }
  std::unique_ptr<JsonRows> OpenLines(InputFile& file, int64_t start, int64_t end) const;
  std::unique_ptr<JsonRows> OpenAfterLine(InputFile& file, int64_t start, int64_t end) const;
  void Observe(JsonRows& rows, int64_t bytes, const CancelToken& cancel, Survey& survey) const;

  std::string path_;
  TextInput input_;
  JsonFraming framing_;
  double row_bytes_ = 0;
  std::mutex mutex_;
  std::vector<int64_t> first_lines_{1};  // Of the streams of the first so many blocks.
};

}  // namespace penstock
