#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/batch.h"
#include "core/schema.h"
#include "core/stream.h"

namespace penstock {

// Encodes rows, in memory, into a block that can go at the end of any file of its layout: for Parquet, a row group.
// So threads encode side by side and still share files. For one thread at a time.
class BlockEncoder {
 public:
  virtual ~BlockEncoder() = default;

  virtual void Add(const Batch& batch) = 0;
  // Finishes the encoding. The next call must be FileEncoder::Write().
  virtual void Seal() = 0;

  virtual int64_t rows() const = 0;
  // What the block takes so far. Sealing can only make it smaller, bar a few headers.
  virtual size_t bytes() const = 0;
};

// One file under way. For one thread at a time.
class FileEncoder {
 public:
  virtual ~FileEncoder() = default;

  // Appends a sealed block of the same layout, which is then empty and can be filled again.
  virtual void Write(BlockEncoder& block) = 0;
  virtual void Finish() = 0;

  virtual int64_t bytes_written() const = 0;
  // About how large the finished file would be if this sealed block were its last; rather more than less.
  virtual int64_t BytesWith(const BlockEncoder& block) const = 0;
  // The memory that it keeps until Finish().
  virtual size_t bytes_held() const = 0;
};

// How rows of one schema are laid out in a format. Safe to share between threads; it must outlive what it makes.
class Layout {
 public:
  virtual ~Layout() = default;

  // `working_bytes` bounds the memory that the encoder uses beside the block itself.
  virtual std::unique_ptr<BlockEncoder> MakeBlockEncoder(size_t working_bytes) const = 0;
  // `out` must outlive the result.
  virtual std::unique_ptr<FileEncoder> MakeFileEncoder(OutputStream& out) const = 0;
};

struct FileSummary {
  Schema schema;
  int64_t rows = 0;
  // Columns that penstock would not store the same way. Each has the nearest type, and its own as `source_type`.
  std::vector<std::string> unwritable{};
};

// A file format with its options. Safe to share between threads.
class Format {
 public:
  virtual ~Format() = default;

  virtual std::string_view name() const = 0;
  // The value of --compat that its files are written with, or an empty string.
  virtual std::string_view compat() const = 0;
  // With the dot.
  virtual std::string extension() const = 0;

  virtual std::unique_ptr<Layout> MakeLayout(const Schema& schema) const = 0;

  // Throws Error if the file is not in this format.
  virtual FileSummary Inspect(InputFile& file) const = 0;
};

}  // namespace penstock
