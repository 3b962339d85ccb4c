#include "db/odbc/api.h"

#include <dlfcn.h>
#include <simdutf.h>

#include "core/error.h"
#include "core/formatted.h"

namespace penstock {
namespace {

static_assert(sizeof(SQLWCHAR) == sizeof(char16_t));

// The system's own comes first, since it knows the directory in which the system's drivers are. Ours, which the bare
// name finds, reads the same files in /etc.
void* OpenDriverManager() {
  for (const char* path : {"/usr/lib/x86_64-linux-gnu/libodbc.so.2", "/usr/lib/aarch64-linux-gnu/libodbc.so.2",
                           "/usr/lib64/libodbc.so.2", "libodbc.so.2"}) {
    if (void* library = dlopen(path, RTLD_NOW)) return library;
  }
  throw Error(ErrorKind::kConnection, Formatted("the ODBC driver manager cannot be loaded: {}", dlerror()))
      .WithHint("install unixODBC");
}

void* FindFunction(void* library, const char* name) {
  if (void* function = dlsym(library, name)) return function;
  throw Error(ErrorKind::kConnection, Formatted("the ODBC driver manager lacks {}", name));
}

}  // namespace

const OdbcApi& Odbc() {
  static const OdbcApi kApi = [] {
    void* library = OpenDriverManager();
#define PENSTOCK_ODBC_LOAD(name) reinterpret_cast<decltype(&SQL##name)>(FindFunction(library, "SQL" #name)),
    return OdbcApi{PENSTOCK_ODBC_FUNCTIONS(PENSTOCK_ODBC_LOAD)};
#undef PENSTOCK_ODBC_LOAD
  }();
  return kApi;
}

std::u16string ToUtf16(std::string_view utf8) {
  std::u16string utf16(utf8.size(), 0);
  utf16.resize(simdutf::convert_utf8_to_utf16(utf8.data(), utf8.size(), utf16.data()));
  if (utf16.empty() && !utf8.empty()) throw Error(ErrorKind::kUsage, "ODBC takes only text that is valid UTF-8");
  return utf16;
}

size_t WriteUtf8(std::u16string_view utf16, char* out) {
  const simdutf::result done = simdutf::convert_utf16_to_utf8_with_errors(utf16.data(), utf16.size(), out);
  if (done.error == simdutf::SUCCESS) return done.count;
  size_t bytes = 0;
  while (true) {
    const size_t valid = simdutf::validate_utf16_with_errors(utf16.data(), utf16.size()).count;
    bytes += simdutf::convert_valid_utf16_to_utf8(utf16.data(), valid, out + bytes);
    if (valid == utf16.size()) return bytes;
    out[bytes++] = static_cast<char>(0xE0 | utf16[valid] >> 12);
    out[bytes++] = static_cast<char>(0x80 | (utf16[valid] >> 6 & 0x3F));
    out[bytes++] = static_cast<char>(0x80 | (utf16[valid] & 0x3F));
    utf16.remove_prefix(valid + 1);
  }
}

std::string ToUtf8(std::u16string_view utf16) {
  std::string utf8(3 * utf16.size(), 0);
  utf8.resize(WriteUtf8(utf16, utf8.data()));
  return utf8;
}

}  // namespace penstock
