#pragma once

#include <memory>
#include <string>

#include "format/common/read_log.h"
#include "format/text/file_guess.h"

namespace penstock {

// What the decoders of one file share. Safe to share between threads.
class TextFile : public FileNotes {
 public:
  const std::string& path() const { return path_; }
  const TextShape& shape() const { return shape_; }
  ReadLog& log() const { return *log_; }
  // What the column's numbers have shown so far, in any block.
  SeenPlaces& places(size_t column) { return places_[column]; }

  // With `file`'s own fingerprint, and no notes.
  virtual FileSummary Summary(InputFile& file) const = 0;
  // `file` must outlive the result.
  virtual std::unique_ptr<RowStream> OpenBlock(InputFile& file, size_t block) = 0;
  // What must be added to the numbers of that block's lines. It may take some reading.
  virtual int64_t LinesBefore(InputFile& /*file*/, size_t /*block*/) { return 0; }

 protected:
  TextFile(std::string path, std::shared_ptr<ReadLog> log) : path_(std::move(path)), log_(std::move(log)) {}

  // Settles the shape. `text` begins at `start`.
  void Guess(std::unique_ptr<ByteStream> text, TextPlace start, const TextDialect& dialect,
             const std::optional<Schema>& schema);
  std::unique_ptr<RowStream> Rows(std::unique_ptr<ByteStream> in, TextPlace start) const;

 private:
  std::string path_;
  std::shared_ptr<ReadLog> log_;
  TextShape shape_;
  std::vector<SeenPlaces> places_;
};

// Looks at the first rows of a file of lines.
std::shared_ptr<TextFile> OpenTextFile(InputFile& file, const std::string& path, const FormatOptions& options);

}  // namespace penstock
