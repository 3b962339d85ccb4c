#include "duck/api.h"

#include <dlfcn.h>

#include "core/error.h"
#include "core/formatted.h"

namespace penstock {

const DuckApi& Duck() {
  static const DuckApi kApi = [] {
    const auto loaded = [](void* found) {
      if (found != nullptr) return found;
      throw Error(ErrorKind::kIo, Formatted("DuckDB, which evaluates SQL on files, cannot be loaded: {}", dlerror()));
    };
    void* const library = loaded(dlopen("libduckdb.so", RTLD_LAZY));
#define PENSTOCK_DUCK_LOAD(Result, name, ...) \
  reinterpret_cast<decltype(DuckApi::name)>(loaded(dlsym(library, "duckdb_" #name))),
    return DuckApi{PENSTOCK_DUCK_FUNCTIONS(PENSTOCK_DUCK_LOAD)};
#undef PENSTOCK_DUCK_LOAD
  }();
  return kApi;
}

}  // namespace penstock
