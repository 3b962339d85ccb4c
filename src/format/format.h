#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/batch.h"
#include "core/column_builder.h"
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
  // Past this, a larger block is no better.
  virtual size_t enough_bytes() const { return SIZE_MAX; }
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

// The columns of a file, with the types that they are read as. Where that is not the file's own type, and no database's
// was stored, `source_type` names the file's.
struct FileColumns {
  Schema schema{};
  bool own = false;                       // penstock or the user gave the schema. No other has NOT NULL or a key.
  bool guessed = false;                   // The types are from the first rows, and text holds all the values.
  std::vector<std::string> unwritable{};  // penstock would not store these the same way.
  std::vector<std::string> unreadable{};  // No type holds these.
  std::vector<std::string> zoneless{};    // Timestamps that do not say whether they are in UTC.

  bool operator==(const FileColumns&) const = default;
};

// What a format has learnt of a file, for its own decoders.
class FileNotes {
 public:
  virtual ~FileNotes() = default;
};

struct FileSummary : FileColumns {
  // Rows that can be read without the others.
  struct Block {
    int64_t rows = 0;
    int64_t bytes = 0;          // Uncompressed.
    int64_t working_bytes = 0;  // About the memory that decoding it takes.
  };
  int64_t rows = 0;
  std::vector<Block> blocks{};
  uint64_t fingerprint = 0;   // Tells the file from another that takes its place.
  bool counted = true;        // If not, the numbers of rows are estimates.
  std::string description{};  // Of what was taken for granted, such as "with a header".
  std::shared_ptr<FileNotes> notes{};
};

// Reads the blocks of one file, a few rows at a time. For one thread at a time. Every call throws Error if the file is
// damaged, after which the decoder can only be destroyed.
class FileDecoder {
 public:
  // A readable column of the file, and the builder that gets its values.
  struct Route {
    size_t column;
    ColumnBuilder* out;
  };
  struct Step {
    size_t rows = 0;
    size_t bytes = 0;  // Of strings and lists.
  };

  virtual ~FileDecoder() = default;

  virtual const FileSummary& summary() const = 0;

  // Goes to a row of a block. Any but the first may take some reading.
  virtual void Start(size_t block, int64_t first_row, std::span<const Route> routes) = 0;
  // Appends the next rows to each route: about as many as `most` allows, and none only at the end of a block that is
  // not counted. One that is must have `most.rows` left.
  virtual Step Decode(Step most) = 0;

  // Where a row of a block is, such as "line 7"; or an empty string.
  virtual std::string Locate(size_t /*block*/, int64_t /*row*/) { return ""; }
};

// Each by the name of its option, such as "delimiter".
using FormatSettings = std::map<std::string, std::string>;

enum class FormatUse : uint8_t { kRead, kWriteFile, kWriteTable };

// What a format's files say of their columns' types.
enum class FileTypes : uint8_t {
  kStated,
  kKinds,     // Each value shows whether it is a string, a number or so on.
  kUnstated,  // All is text.
  kAssumed,   // NOT NULL and the source's types decide the layout, so all of a table's files must be written by the
              // same.
};

class ReadLog;

struct FormatOptions {
  std::string name{};
  FormatUse use = FormatUse::kRead;
  FormatSettings settings{};
  std::optional<Schema> schema{};  // For files that have none of their own.
  std::shared_ptr<ReadLog> log{};
};

// A file format with its options. Safe to share between threads.
class Format {
 public:
  virtual ~Format() = default;

  virtual std::string_view name() const = 0;
  virtual FileTypes types() const = 0;
  // What all the files of a table must have in common, and what it takes to read them.
  virtual FormatSettings settings() const = 0;
  // With the dot.
  virtual std::string extension() const = 0;
  // Whether a file of that name, in a table directory, is one of its data files.
  virtual bool IsDataName(std::string_view name) const = 0;

  virtual std::unique_ptr<Layout> MakeLayout(const Schema& schema) const = 0;

  // Both throw Error if the file is not in this format.
  virtual FileSummary Inspect(InputFile& file, const std::string& path) const = 0;
  // `notes` are those of the file's summary.
  virtual std::unique_ptr<FileDecoder> MakeDecoder(std::unique_ptr<InputFile> file,
                                                   const std::shared_ptr<FileNotes>& notes) const = 0;
};

}  // namespace penstock
