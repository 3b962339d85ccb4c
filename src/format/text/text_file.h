#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "format/common/read_log.h"
#include "format/common/text_input.h"
#include "format/text/file_guess.h"

namespace penstock {

// What the decoders of one file share. Safe to share between threads.
//
// Plain UTF-8 is cut into blocks at rows. Only the rows before it can tell whether a line break is inside quotes, so
// each block's start is found by passing over the block before, which is several times quicker than decoding it.
class TextFile final : public FileNotes {
 public:
  TextFile(InputFile& file, std::string path, const TextDialect& dialect, const std::optional<Schema>& schema,
           std::shared_ptr<ReadLog> log);

  const std::string& path() const { return path_; }
  const TextShape& shape() const { return shape_; }
  ReadLog& log() const { return *log_; }

  // With `file`'s own fingerprint, and no notes.
  FileSummary Summary(InputFile& file) const;
  // `file` must outlive the result.
  std::unique_ptr<RowStream> OpenBlock(InputFile& file, size_t block);

 private:
  std::unique_ptr<RowStream> Rows(std::unique_ptr<ByteStream> in, TextPlace start) const;
  TextPlace StartOf(InputFile& file, size_t block);

  std::string path_;
  std::shared_ptr<ReadLog> log_;
  TextInput input_;
  TextShape shape_;
  
  std::mutex mutex_;
  std::vector<TextPlace> starts_;  // Of the first so many blocks.
};

}  // namespace penstock
