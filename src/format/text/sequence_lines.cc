#include "format/text/sequence_lines.h"

#include <cstring>

#include "core/text.h"
#include "format/common/encoding.h"
#include "format/text/scan.h"

namespace penstock {
namespace {

// Hive uses every other control character but the line breaks as a separator at some depth.
constexpr char kOwnEscape = '\x1b';

// Where the first marker that starts in that range is, or the file's size.
int64_t FindSync(InputFile& file, const std::string& sync, int64_t start, int64_t end) {
  constexpr int64_t kStepBytes = 128 << 10;
  const std::string marker = std::string(kSyncEscape) + sync;
  for (std::string window; start < end; start += kStepBytes) {
    window.resize(std::min(std::min(kStepBytes, end - start) + std::ssize(marker) - 1, file.size() - start));
    file.ReadAt(start, window);
    if (const size_t at = window.find(marker); at != std::string::npos) return start + static_cast<int64_t>(at);
  }
  return file.size();
}

// The stored values, one after another. Compressed ones then make streams that follow one another.
class StoredValues final : public ByteStream {
 public:
  // Adds to `records` as it comes to them.
  StoredValues(InputFile& file, const SequenceHeader& header, int64_t start, int64_t end, size_t& records)
      : in_(std::make_unique<FileRange>(file, start, file.size())),
        header_(&header),
        enough_(end - start),
        records_(&records) {}

  size_t Read(std::span<char> into) override {
    size_t size = 0;
    while (size < into.size() && !ended_) {
      if (left_ == 0) {
        ended_ = !Advance();
        continue;
      }
      const std::string_view some = in_.Some(std::min(left_, into.size() - size));
      Copy(into.data() + size, some.data(), some.size());
      size += some.size();
      left_ -= some.size();
    }
    return size;
  }

 private:
  bool Advance() {
    if (in_.AtEnd()) return false;
    const bool beyond = in_.position() >= enough_;
    const int32_t length = in_.Int();
    if (length == -1) {
      if (in_.Bytes(kSyncBytes) != header_->sync) throw DamagedSequenceFile("a sync marker is wrong");
      if (beyond) return false;
      if (header_->by_block) AdvanceToBlock();
      return true;
    }
    const int32_t key_length = in_.Int();
    if (header_->by_block || key_length < 0 || key_length > length) throw DamagedSequenceFile("a length is wrong");
    in_.Skip(key_length);
    left_ = length - key_length;
    ++*records_;
    return true;
  }

  void AdvanceToBlock() {
    *records_ += in_.Length();
    // The keys' lengths, the keys and the values' lengths. Each value tells its own length too.
    for (int part = 0; part < 3; ++part) in_.Skip(in_.Length());
    left_ = in_.Length();
  }

  WritableReader in_;
  const SequenceHeader* header_;
  int64_t enough_;
  size_t* records_;
  size_t left_ = 0;
  bool ended_ = false;
};

class SequenceLines final : public ByteStream {
 public:
  SequenceLines(InputFile& file, const SequenceHeader& header, char escape, int64_t start, int64_t end)
      : values_(Decompress(std::make_unique<StoredValues>(file, header, start, end, records_), header.compression)),
        text_values_(header.text_values),
        rows_escape_(escape != '\0'),
        escape_(rows_escape_ ? escape : kOwnEscape) {}

  size_t Read(std::span<char> into) override {
    char* to = into.data();
    const char* const limit = into.data() + into.size() - 4;  // Leaves room for an escaped byte and a row's end.
    while (to < limit && (left_ > 0 || StartRow())) {
      if (left_ > 0) {
        const std::string_view some = values_.Some(std::min<size_t>(left_, (limit - to + 1) / 2));
        left_ -= some.size();
        to = Escape(some, to);
      }
      if (left_ > 0) continue;
      // An escape that ends a row stands for itself.
      if (std::exchange(escaping_, false)) *to++ = escape_;
      *to++ = '\n';
    }
    return to - into.data();
  }

 private:
  bool StartRow() {
    if (values_.AtEnd()) {
      if (rows_ != records_) throw DamagedSequenceFile("its values do not match its records");
      return false;
    }
    left_ = text_values_ ? values_.Length() : static_cast<uint32_t>(values_.Int());
    ++rows_;
    return true;
  }

  char* Escape(std::string_view text, char* to) {
    const size_t plain = escaping_ ? 0 : FindAny(text, {'\n', '\r', escape_, escape_, escape_, escape_});
    Copy(to, text.data(), plain);
    to += plain;
    for (const char c : text.substr(plain)) {
      if (!escaping_ && (c == '\n' || c == '\r' || (c == escape_ && !rows_escape_))) *to++ = escape_;
      *to++ = c == '\n' ? 'n' : c == '\r' ? 'r' : c;
      escaping_ = rows_escape_ && !escaping_ && c == escape_;
    }
    return to;
  }

  size_t records_ = 0;
  WritableReader values_;
  bool text_values_;
  bool rows_escape_;
  char escape_;
  size_t rows_ = 0;
  size_t left_ = 0;        // Of the row.
  bool escaping_ = false;  // The last byte was the row's own escape.
};

}  // namespace

TextDialect DialectOfLines(TextDialect rows) {
  if (rows.escape != '\0') return rows;
  if ((rows.delimiter + rows.null).contains(kOwnEscape))
    throw Error(ErrorKind::kUsage, R"(in a SequenceFile, \033 cannot be the delimiter or part of NULL's marker)");
  rows.escape = kOwnEscape;
  return rows;
}

TextDialect DialectOfRows(TextDialect lines) {
  if (lines.escape == kOwnEscape) lines.escape = '\0';
  return lines;
}

std::unique_ptr<ByteStream> OpenSequenceLines(InputFile& file, const SequenceHeader& header, const TextDialect& rows,
                                              int64_t start, int64_t end) {
  start = start == 0 ? header.bytes : FindSync(file, header.sync, std::max(start, header.bytes), end);
  return DecodeText(std::make_unique<SequenceLines>(file, header, rows.escape, start, end), rows.encoding);
}

}  // namespace penstock
