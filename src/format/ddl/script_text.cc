#include "format/ddl/script_text.h"

#include <algorithm>

#include "core/error.h"

namespace penstock {
namespace {

constexpr int64_t kPieceBytes = 64 << 10;

void AppendUtf8(uint32_t code, std::string& text) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(more == 0 ? code : (0xff80U >> more) | (code >> (6 * more)));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f));
}

}  // namespace

ScriptText::ScriptText(InputFile& file, const CancelToken& cancel) : file_(&file), cancel_(&cancel) {
  std::string head(std::min<int64_t>(file.size(), 4), '\0');
  file.ReadAt(0, head);
  // Without a byte-order mark, the zero in its first character gives UTF-16 away.
  if (head.starts_with("\xff\xfe") || head.find('\0') == 1) encoding_ = Encoding::kLittleEndian;
  if (head.starts_with("\xfe\xff") || head.starts_with('\0')) encoding_ = Encoding::kBigEndian;
  if (encoding_ != Encoding::kBytes && file.size() % 2 != 0) {
    throw Error(ErrorKind::kSource, "it starts as UTF-16, but ends in half a character").WithHint("was it cut short?");
  }
}

bool ScriptText::TakeIf(std::string_view expected) {
  if (Ahead(expected.size()) != expected) return false;
  for (size_t i = 0; i < expected.size(); ++i) Take();
  return true;
}

void ScriptText::SkipLine() {
  while (!done() && buffer_[at_] != '\n') at_ = std::min(buffer_.find('\n', at_), buffer_.size());
}

void ScriptText::Fill(size_t count) {
  while (buffer_.size() - at_ < count && offset_ < file_->size()) {
    cancel_->ThrowIfCancelled();
    buffer_.erase(0, std::exchange(at_, 0));
    std::string piece(std::min(kPieceBytes, file_->size() - offset_), '\0');
    file_->ReadAt(offset_, piece);
    offset_ += std::ssize(piece);
    if (encoding_ == Encoding::kBytes) {
      buffer_ += piece;
    } else {
      AppendUtf16(piece);
    }
  }
}

// Half a pair may stand in a dump's data. It gives bytes that are not UTF-8, which matters only in a name.
void ScriptText::AppendUtf16(std::string_view bytes) {
  const size_t high = encoding_ == Encoding::kLittleEndian ? 1 : 0;
  const auto unit = [&](size_t at) {
    return uint32_t{static_cast<uint8_t>(bytes[at + high])} << 8 | static_cast<uint8_t>(bytes[at + 1 - high]);
  };
  for (size_t at = 0; at < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    const bool opens_pair = (code & 0xfc00) == 0xd800;
    if (opens_pair && at + 2 == bytes.size() && offset_ < file_->size()) {
      offset_ -= 2;  // The next piece will have both halves.
      return;
    }
    if (opens_pair && at + 2 < bytes.size() && (unit(at + 2) & 0xfc00) == 0xdc00) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10) + (unit(at) & 0x3ff);
    }
    AppendUtf8(code, buffer_);
  }
}

}  // namespace penstock
