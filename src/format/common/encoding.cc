#include "format/common/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr size_t kStepBytes = size_t{64} << 10;

class Iconv {
 public:
  Iconv(const std::string& from, const std::string& to) : handle_(iconv_open(to.c_str(), from.c_str())) {
    if (reinterpret_cast<intptr_t>(handle_) != -1) return;
    throw Error(ErrorKind::kUsage, "there is no encoding named " + Excerpt(from))
        .WithHint("name one such as utf-8, utf-16le, latin1, windows-1252 or cp850");
  }
  Iconv(const Iconv&) = delete;
  Iconv& operator=(const Iconv&) = delete;
  ~Iconv() { iconv_close(handle_); }

  // Moves the start of both on. Returns 0, or the errno that stopped it.
  int Convert(std::string_view& in, std::span<char>& out) {
    char* from = const_cast<char*>(in.data());
    size_t from_left = in.size();
    char* to = out.data();
    size_t to_left = out.size();
    const bool stopped = iconv(handle_, &from, &from_left, &to, &to_left) == static_cast<size_t>(-1);
    in = {from, from_left};
    out = {to, to_left};
    return stopped ? errno : 0;
  }

 private:
  iconv_t handle_;
};

class Decoder final : public ByteStream {
 public:
  Decoder(std::unique_ptr<ByteStream> in, const std::string& encoding)
      : in_(std::move(in)), encoding_(encoding), iconv_(encoding, std::string(kUtf8)) {}

  size_t Read(std::span<char> into) override {
    for (std::span<char> room = into;;) {
      const int error = waiting_.empty() ? 0 : iconv_.Convert(waiting_, room);
      if (room.size() < into.size()) return into.size() - room.size();
      if (error != EILSEQ && Refill()) continue;
      if (waiting_.empty()) return 0;
      throw Error(ErrorKind::kData,
                  Formatted("at offset {} it has bytes that are not {}: {}", FormatCount(read_ - std::ssize(waiting_)),
                            encoding_, ToHex(waiting_.substr(0, 4))))
          .WithHint("name its encoding with --from-encoding; or it was cut short");
    }
  }

 private:
  bool Refill() {
    const std::string rest(waiting_);  // The start of a character.
    input_.Clear();
    input_.Append(rest);
    const size_t got = in_->Read({input_.Room(kStepBytes), kStepBytes});
    read_ += static_cast<int64_t>(got);
    waiting_ = {input_.data(), rest.size() + got};
    return got > 0;
  }

  std::unique_ptr<ByteStream> in_;
  std::string encoding_;
  Iconv iconv_;
  Buffer input_;
  std::string_view waiting_;
  int64_t read_ = 0;
};

}  // namespace

std::string EncodingNamed(std::string_view typed) {
  // A suffix such as //IGNORE would have iconv change or drop characters.
  std::string name = Lower(typed.contains('/') ? "?" : typed);
  if (name == "utf8" || name == "utf-8" || name == "65001") return std::string(kUtf8);
  if (name == "utf16" || name == "utf-16" || name == "1200") name = "utf-16le";
  if (name == "latin-1") name = "latin1";
  if (std::ranges::all_of(name, IsDigit)) name = "cp" + name;
  const Iconv known(name, std::string(kUtf8));
  return name;
}

std::unique_ptr<ByteStream> DecodeText(std::unique_ptr<ByteStream> in, const std::string& encoding) {
  if (encoding == kUtf8) return in;
  return std::make_unique<Decoder>(std::move(in), encoding);
}

size_t EncodeText(std::string_view utf8, const std::string& encoding, Buffer& out) {
  Iconv iconv(std::string(kUtf8), encoding);
  std::string_view left = utf8;
  for (int error = E2BIG; error == E2BIG && !left.empty();) {
    std::span room(out.Room(kStepBytes), kStepBytes);
    error = iconv.Convert(left, room);
    out.EndAt(room.data());
  }
  return utf8.size() - left.size();
}

}  // namespace penstock
