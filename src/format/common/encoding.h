#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/buffer.h"
#include "format/common/byte_stream.h"

namespace penstock {

inline constexpr std::string_view kUtf8 = "UTF-8";
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The name that iconv knows for a character set or a Windows code page's number. Throws a usage error if it has none.
std::string EncodingNamed(std::string_view typed);

// Gives UTF-8. Reading the result throws at bytes that are not of the encoding.
std::unique_ptr<ByteStream> DecodeText(std::unique_ptr<ByteStream> in, const std::string& encoding);

// Appends the text in that encoding, up to the first character that it lacks. Returns how much of the text that was.
size_t EncodeText(std::string_view utf8, const std::string& encoding, Buffer& out);

}  // namespace penstock
