#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "format/bcp/field_reader.h"
#include "format/bcp/record_stream.h"
#include "format/common/compression.h"
#include "format/common/read_log.h"
#include "format/format.h"

namespace penstock {

// All that it takes to read some files.
struct BcpReading {
  BcpRecord record;
  std::vector<FieldEncoding> encodings{};  // For each column.
  bool header = false;                     // The first row is passed over.
  std::shared_ptr<ReadLog> log{};
};

// What the decoders of one file share. Safe to share between threads.
//
// Nothing marks a row's start, so a block's is found by passing over the block before, which is several times quicker
// than decoding it; unless that block has been decoded by then.
class BcpFile final : public FileNotes {
 public:
  // Looks at the first rows.
  BcpFile(InputFile& file, std::string path, std::shared_ptr<const BcpReading> reading);

  const std::string& path() const { return path_; }
  const BcpReading& reading() const { return *reading_; }

  // With `file`'s own fingerprint, and no notes.
  FileSummary Summary(InputFile& file) const;
  // `file` must outlive the result.
  std::unique_ptr<RecordStream> OpenBlock(InputFile& file, size_t block);
  void NoteEnd(size_t block, RecordPlace end);

 private:
  std::unique_ptr<ByteStream> OpenBytes(InputFile& file, int64_t start) const;
  std::unique_ptr<RecordStream> OpenRows(InputFile& file, RecordPlace start, int64_t stop) const;
  // One whose start is known.
  std::unique_ptr<RecordStream> OpenFoundBlock(InputFile& file, size_t block) const;
  int64_t SkipByteOrderMark(InputFile& file) const;
  void Sample(InputFile& file);

  std::string path_;
  std::shared_ptr<const BcpReading> reading_;
  Compression compression_;
  Schema schema_;
  size_t blocks_ = 1;
  double row_bytes_ = 0;  // On average; 0 if it has no rows.
  std::mutex mutex_;
  std::vector<RecordPlace> starts_;  // Of the first so many blocks.
};

}  // namespace penstock
