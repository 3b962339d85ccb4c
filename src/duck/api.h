#pragma once

#include <cstdint>
#include <memory>

// The part of DuckDB's stable C interface that penstock calls. The library is packaged without its header.
namespace penstock {

// Every object of DuckDB's is an opaque pointer.
using DuckHandle = void*;

// DuckDB's numbers.
enum class DuckTypeId : int32_t {  // NOLINT(performance-enum-size): it is a C enum.
  kBoolean = 1,
  kTinyint = 2,
  kSmallint = 3,
  kInteger = 4,
  kBigint = 5,
  kFloat = 10,
  kDouble = 11,
  kTimestamp = 12,
  kDate = 13,
  kVarchar = 17,
  kBlob = 18,
  kDecimal = 19,
  kTimestampNs = 22,
  kTimestampTz = 31,
};

struct DuckResult {
  uint64_t unused[5];  // NOLINT(modernize-avoid-c-arrays)
  void* internal;
};

inline constexpr size_t kDuckChunkRows = 2048;

// Those that return an int give 0 for success.
#define PENSTOCK_DUCK_FUNCTIONS(F)                                                       \
  F(void, bind_add_result_column, DuckHandle, const char*, DuckHandle)                   \
  F(void*, bind_get_extra_info, DuckHandle)                                              \
  F(void, close, DuckHandle*)                                                            \
  F(int, connect, DuckHandle, DuckHandle*)                                               \
  F(int, create_config, DuckHandle*)                                                     \
  F(DuckHandle, create_decimal_type, uint8_t, uint8_t)                                   \
  F(DuckHandle, create_list_type, DuckHandle)                                            \
  F(DuckHandle, create_logical_type, DuckTypeId)                                         \
  F(DuckHandle, create_map_type, DuckHandle, DuckHandle)                                 \
  F(DuckHandle, create_struct_type, DuckHandle*, const char**, uint64_t)                 \
  F(DuckHandle, create_table_function)                                                   \
  F(uint64_t, data_chunk_get_size, DuckHandle)                                           \
  F(DuckHandle, data_chunk_get_vector, DuckHandle, uint64_t)                             \
  F(void, data_chunk_set_size, DuckHandle, uint64_t)                                     \
  F(uint8_t, decimal_scale, DuckHandle)                                                  \
  F(uint8_t, decimal_width, DuckHandle)                                                  \
  F(void, destroy_config, DuckHandle*)                                                   \
  F(void, destroy_data_chunk, DuckHandle*)                                               \
  F(void, destroy_logical_type, DuckHandle*)                                             \
  F(void, destroy_prepare, DuckHandle*)                                                  \
  F(void, destroy_result, DuckResult*)                                                   \
  F(void, destroy_table_function, DuckHandle*)                                           \
  F(void, disconnect, DuckHandle*)                                                       \
  F(int, execute_prepared, DuckHandle, DuckResult*)                                      \
  F(DuckHandle, fetch_chunk, DuckResult)                                                 \
  F(void*, function_get_extra_info, DuckHandle)                                          \
  F(void, function_set_error, DuckHandle, const char*)                                   \
  F(DuckTypeId, get_type_id, DuckHandle)                                                 \
  F(DuckHandle, list_vector_get_child, DuckHandle)                                       \
  F(int, list_vector_reserve, DuckHandle, uint64_t)                                      \
  F(int, list_vector_set_size, DuckHandle, uint64_t)                                     \
  F(int, open_ext, const char*, DuckHandle*, DuckHandle, char**)                         \
  F(int, prepare, DuckHandle, const char*, DuckHandle*)                                  \
  F(const char*, prepare_error, DuckHandle)                                              \
  F(DuckHandle, prepared_statement_column_logical_type, DuckHandle, uint64_t)            \
  F(int, register_table_function, DuckHandle, DuckHandle)                                \
  F(const char*, result_error, DuckResult*)                                              \
  F(int, set_config, DuckHandle, const char*, const char*)                               \
  F(DuckHandle, struct_vector_get_child, DuckHandle, uint64_t)                           \
  F(void, table_function_set_bind, DuckHandle, void (*)(DuckHandle))                     \
  F(void, table_function_set_extra_info, DuckHandle, void*, void (*)(void*))             \
  F(void, table_function_set_function, DuckHandle, void (*)(DuckHandle, DuckHandle))     \
  F(void, table_function_set_init, DuckHandle, void (*)(DuckHandle))                     \
  F(void, table_function_set_name, DuckHandle, const char*)                              \
  F(void, vector_assign_string_element_len, DuckHandle, uint64_t, const char*, uint64_t) \
  F(void, vector_ensure_validity_writable, DuckHandle)                                   \
  F(void*, vector_get_data, DuckHandle)                                                  \
  F(uint64_t*, vector_get_validity, DuckHandle)

struct DuckApi {
#define PENSTOCK_DUCK_MEMBER(Result, name, ...) Result (*name)(__VA_ARGS__);
  PENSTOCK_DUCK_FUNCTIONS(PENSTOCK_DUCK_MEMBER)
#undef PENSTOCK_DUCK_MEMBER
};

// Loads the library on first use.
const DuckApi& Duck();

struct DuckDestroyer {
  void (*destroy)(DuckHandle*) = nullptr;

  void operator()(DuckHandle handle) const { destroy(&handle); }
};
using DuckObject = std::unique_ptr<void, DuckDestroyer>;

}  // namespace penstock
