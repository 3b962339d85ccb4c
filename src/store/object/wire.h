#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Spellings that the clouds have in common.
namespace penstock {

// Whether it can stand in a host name or a URL as it is: letters, digits and "-._", and not only dots.
bool IsPlainName(std::string_view name);

// The 16 bytes, not their spelling.
std::string Md5(std::string_view bytes);
std::string ToBase64(std::string_view bytes);
// Empty if it is malformed.
std::string FromBase64(std::string_view text);

// Milliseconds since 1970, to the second, of "Sun, 06 Nov 1994 08:49:37 GMT" or "1994-11-06T08:49:37Z"; or 0.
int64_t ParseServerTime(const std::string& text);

// "bytes=0-99".
std::string RangeHeader(int64_t offset, size_t bytes);
// The size of the whole object, from the answer to a request for that range. Throws BucketFailure unless what came is
// all that the object has of it. `content_range` is empty if the server sent the object whole.
int64_t CheckRange(const std::string& content_range, int64_t offset, size_t asked, size_t got);

}  // namespace penstock
