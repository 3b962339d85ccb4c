#include "store/object/wire.h"

#include <openssl/evp.h>

#include <algorithm>
#include <charconv>
#include <ctime>

#include "core/formatted.h"
#include "core/text.h"
#include "store/object/bucket.h"

namespace penstock {
namespace {

const unsigned char* Unsigned(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }
unsigned char* UnsignedRoom(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

}  // namespace

bool IsPlainName(std::string_view name) {
  return name.find_first_not_of('.') != std::string_view::npos &&
         Lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._") == std::string::npos;
}

std::string Md5(std::string_view bytes) {
  std::string digest(16, '\0');
  EVP_Digest(bytes.data(), bytes.size(), UnsignedRoom(digest), nullptr, EVP_md5(), nullptr);
  return digest;
}

std::string ToBase64(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, '\0');
  text.resize(EVP_EncodeBlock(UnsignedRoom(text), Unsigned(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::string FromBase64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(UnsignedRoom(bytes), Unsigned(text), static_cast<int>(text.size()));
  bytes.resize(std::max<int64_t>(0, size - std::ranges::count(text, '=')));
  return bytes;
}

int64_t ParseServerTime(const std::string& text) {
  for (const char* spelling : {"%a, %d %b %Y %H:%M:%S", "%Y-%m-%dT%H:%M:%S"}) {
    std::tm parts{};
    if (strptime(text.c_str(), spelling, &parts) != nullptr) return int64_t{timegm(&parts)} * 1000;
  }
  return 0;
}

std::string RangeHeader(int64_t offset, size_t bytes) { return Formatted("bytes={}-{}", offset, offset + bytes - 1); }

int64_t CheckRange(const std::string& content_range, int64_t offset, size_t asked, size_t got) {
  if ((content_range.empty() || content_range.ends_with("/0")) && offset == 0 && got <= asked)
    return static_cast<int64_t>(got);
  const std::string start = Formatted("bytes {}-{}/", offset, offset + static_cast<int64_t>(got) - 1);
  int64_t size = -1;
  if (content_range.starts_with(start)) {
    std::from_chars(content_range.data() + start.size(), content_range.data() + content_range.size(), size);
  }
  if (size >= offset && got == std::min<size_t>(asked, size - offset)) return size;
  throw BucketFailure(0, "", "the answer was not the range that was asked for");
}

}  // namespace penstock
