#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "format/common/compression.h"
#include "format/common/encoding.h"
#include "format/format.h"

namespace penstock {

// Turns UTF-8 text into that encoding, in place. Throws if it lacks a character.
void Recode(const std::string& encoding, Buffer& text);

// Spells rows in UTF-8. For one thread at a time.
class RowWriter {
 public:
  virtual ~RowWriter() = default;

  virtual void Write(const Batch& batch, Buffer& out) = 0;
};

// Files that are a head and then rows of text, encoded and compressed as a whole.
class TextLayout : public Layout {
 public:
  std::unique_ptr<BlockEncoder> MakeBlockEncoder(size_t working_bytes) const final;
  std::unique_ptr<FileEncoder> MakeFileEncoder(OutputStream& out) const final;

 protected:
  explicit TextLayout(Compression compression, std::string encoding = std::string(kUtf8))
      : compression_(compression), encoding_(std::move(encoding)) {}

  // What each file starts with. Throws if the encoding lacks a character.
  void SetHead(std::string_view utf8);
  virtual std::unique_ptr<RowWriter> MakeRowWriter() const = 0;

 private:
  Compression compression_;
  std::string encoding_;
  Buffer head_;
};

// A block that is only bytes, which go into the file as they are.
class BytesBlock : public BlockEncoder {
 public:
  int64_t rows() const final { return rows_; }
  size_t bytes() const override { return bytes_.size(); }
  // Text gains nothing from large blocks, and small ones stay in the processor's cache.
  size_t enough_bytes() const final { return size_t{1} << 20; }

  std::string_view view() const { return bytes_.view(); }
  void Clear() {
    bytes_.Clear();
    rows_ = 0;
  }

 protected:
  // Counts the rows, and returns where their bytes go.
  Buffer& Extend(size_t rows) {
    rows_ += static_cast<int64_t>(rows);
    return bytes_;
  }

 private:
  Buffer bytes_;
  int64_t rows_ = 0;
};

// Writes `head` and then BytesBlocks, which are compressed already if streams of that compression can be joined.
std::unique_ptr<FileEncoder> MakeBytesFileEncoder(OutputStream& out, std::string_view head, Compression compression);

}  // namespace penstock
